#pragma once

#include "trainer/base/text/strings.h"
#include "trainer/dataset/captions/file_patch.h"

namespace reelsmith {

/// Replaces parts of a text file in its own encoding, and leaves every other byte alone.
class TextEditor {
public:
    /// A file that is not there counts as empty, and is created. Throws BadInput.
    explicit TextEditor(std::string file);
    TextEditor(const TextEditor&) = delete;
    TextEditor& operator=(const TextEditor&) = delete;

    /// Without a byte-order mark. In UTF-8, or in Windows-1252 where the file is: ASCII is ASCII either way.
    std::string_view text() const { return text_; }
    /// The first line ending in `part`, or else in the file.
    std::string_view lineEnd(std::string_view part) const;
    bool canEncode(std::string_view utf8) const;

    /// `part` is a view into text(), after those replaced before. `line`, if given, is the line around it:
    /// lists that were joined from several have an encoding for each line. Throws BadInput.
    void replace(std::string_view part, std::string_view utf8, std::string_view line = {});

    FilePatch patch() && { return {std::move(file_), bytes_, std::move(splices_)}; }

private:
    /// A part of text() in the file's encoding.
    std::string stored(std::string_view part) const;

    std::string file_;
    std::optional<std::string> bytes_;
    const char* encoding_ = "UTF-8";
    bool isWide_ = false;
    std::string decoded_;  // if it is wide
    std::string_view text_;
    size_t passedText_ = 0;  // the end of the last part, in text() and in the file
    size_t passedBytes_ = 0;
    std::vector<FilePatch::Splice> splices_;
};

}  // namespace reelsmith
