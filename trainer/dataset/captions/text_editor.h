#pragma once

#include "trainer/base/text/strings.h"
#include "trainer/dataset/captions/file_patch.h"

namespace reelsmith {

/// Replaces parts of a text file in its own encoding, and leaves every other byte alone.
class TextEditor {
public:
    /// A file that is not there counts as empty, and is created. `encoding` is data.encoding. Throws
    /// BadInput.
    TextEditor(std::string file, const std::string& encoding);
    TextEditor(const TextEditor&) = delete;
    TextEditor& operator=(const TextEditor&) = delete;

    /// In UTF-8, without a byte-order mark.
    std::string_view text() const { return text_; }
    /// The first line ending in `part`, or else in the file.
    std::string_view lineEnd(std::string_view part) const;
    bool canEncode(std::string_view utf8) const;

    /// `part` is a view into text(), after those replaced before. Throws BadInput.
    void replace(std::string_view part, std::string_view utf8);

    FilePatch patch() && { return {std::move(file_), bytes_, std::move(splices_)}; }

private:
    std::string_view bytes() const { return bytes_ ? std::string_view(*bytes_) : std::string_view(); }
    /// The bytes that a part of text() takes in the file.
    size_t storedSize(std::string_view part) const;

    std::string file_;
    std::optional<std::string> bytes_;
    std::string encoding_;
    std::string text_;
    size_t passedText_ = 0;  // the end of the last part, in text() and in the file
    size_t passedBytes_ = 0;
    std::vector<FilePatch::Splice> splices_;
};

}  // namespace reelsmith
