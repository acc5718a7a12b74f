#include "trainer/dataset/captions/text_editor.h"

#include "trainer/base/text/unicode.h"

namespace reelsmith {

TextEditor::TextEditor(std::string file)
    : file_(std::move(file)), bytes_(readForEditing(file_)), text_(decoded_) {
    if (!bytes_) return;
    encoding_ = encodingOf(*bytes_);
    isWide_ = isWideText(*bytes_);
    if (isWide_) decoded_ = decodeText(*bytes_);
    text_ = isWide_ ? decoded_ : withoutByteOrderMark(*bytes_);
    passedBytes_ = bytes_->size() - (isWide_ ? stored(text_).size() : text_.size());
}

std::string_view TextEditor::lineEnd(std::string_view part) const {
    for (const std::string_view text : {part, text_}) {
        const size_t at = text.find_first_of("\r\n");
        if (at != std::string_view::npos) return text.substr(at, text.substr(at).starts_with("\r\n") ? 2 : 1);
    }
    return "\n";
}

bool TextEditor::canEncode(std::string_view utf8) const {
    return encodeText(utf8, encoding_).has_value();
}

std::string TextEditor::stored(std::string_view part) const {
    return isWide_ ? encodeText(part, encoding_).value_or("") : std::string(part);
}

void TextEditor::replace(std::string_view part, std::string_view utf8, std::string_view line) {
    const bool lineIsUtf8 = !isWide_ && !isAscii(line) && isUtf8(line);
    auto inserted = encodeText(utf8, lineIsUtf8 ? "UTF-8" : encoding_);
    if (!inserted)
        throw BadInput("{} is in Windows-1252, which lacks a character of the caption; save it as UTF-8",
                       file_);
    const auto start = static_cast<size_t>(part.data() - text_.data());
    const size_t offset = passedBytes_ + stored(text_.substr(passedText_, start - passedText_)).size();
    splices_.push_back({offset, stored(part), *std::move(inserted)});
    passedText_ = start + part.size();
    passedBytes_ = offset + splices_.back().removed.size();
}

}  // namespace reelsmith
