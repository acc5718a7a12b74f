#include "trainer/dataset/captions/text_editor.h"

#include "trainer/base/text/encoding.h"

namespace reelsmith {

TextEditor::TextEditor(std::string file, const std::string& encoding)
    : file_(std::move(file)), bytes_(readForEditing(file_)), encoding_(encodingOf(bytes(), encoding)) {
    try {
        text_ = decodeText(bytes(), encoding);
    } catch (const UndecodableText&) {
        throw ChangedOnDisk(file_);
    }
    const auto again = encodeText(text_, encoding_);
    if (!again || !bytes().ends_with(*again))
        throw BadInput("{} cannot be edited in {} without changing its other text; save it as UTF-8", file_,
                       encoding_);
    passedBytes_ = bytes().size() - again->size();
}

std::string_view TextEditor::lineEnd(std::string_view part) const {
    for (const std::string_view within : {part, text()}) {
        const size_t at = within.find_first_of("\r\n");
        if (at != std::string_view::npos)
            return within.substr(at, within.substr(at).starts_with("\r\n") ? 2 : 1);
    }
    return "\n";
}

bool TextEditor::canEncode(std::string_view utf8) const {
    return encodeText(utf8, encoding_).has_value();
}

size_t TextEditor::storedSize(std::string_view part) const {
    return encodeText(part, encoding_).value_or("").size();
}

void TextEditor::replace(std::string_view part, std::string_view utf8) {
    auto inserted = encodeText(utf8, encoding_);
    if (!inserted)
        throw BadInput("{} is in {}, which lacks a character of the caption; save it as UTF-8", file_,
                       encoding_);
    const auto start = static_cast<size_t>(part.data() - text_.data());
    const size_t offset = passedBytes_ + storedSize(text().substr(passedText_, start - passedText_));
    splices_.push_back({offset, std::string(bytes().substr(offset, storedSize(part))), *std::move(inserted)});
    passedText_ = start + part.size();
    passedBytes_ = offset + splices_.back().removed.size();
}

}  // namespace reelsmith
