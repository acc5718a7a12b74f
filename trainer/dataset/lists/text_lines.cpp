#include "trainer/dataset/lists/text_lines.h"

#include <algorithm>

#include "trainer/base/errors.h"
#include "trainer/base/text/encoding.h"
#include "trainer/base/text/unicode.h"

namespace reelsmith {
namespace {

/// Searches in chunks, since a file may have no CR at all, or no LF.
size_t lineLength(std::string_view text) {
    constexpr size_t chunkSize = 256;
    for (size_t start = 0; start < text.size(); start += chunkSize) {
        const std::string_view part = text.substr(start, chunkSize);
        const size_t end = std::min(part.find('\n'), part.find('\r'));
        if (end != std::string_view::npos) return start + end;
    }
    return text.size();
}

[[noreturn]] void throwTooLargeToDecode() {
    throw BadInput("it is larger than {} GiB, the limit for a list that is not UTF-8",
                   maxInMemoryListBytes >> 30U);
}

}  // namespace

bool isFiller(std::string_view line) {
    return line.find_first_not_of(" \t") == std::string_view::npos || line.starts_with("```");
}

LineReader::LineReader(const fs::path& file, const std::string& encoding)
    : file_(file), hasEncoding_(!encoding.empty()) {
    if (file_.size() > maxListBytes)
        throw BadInput("it is larger than {} GiB, the limit for a list", maxListBytes >> 30U);
    const bool isWide = isWideText(file_.bytes(0, 4));
    if (isWide && file_.size() > maxInMemoryListBytes) throwTooLargeToDecode();
    inMemory_ = (isWide || hasEncoding_) && file_.size() <= maxInMemoryListBytes;
    if (inMemory_) buffer_ = decodeText(file_.bytes(0, file_.size()), encoding);
}

bool LineReader::refill() {
    if (inMemory_) return false;
    const std::string more = file_.bytes(offset_, int64_t{1} << 18U);
    offset_ += std::ssize(more);
    buffer_.erase(0, position_).append(more);
    position_ = 0;
    return !more.empty();
}

bool LineReader::next(std::string& line) {
    size_t length = 0;
    do {  // until the byte after the line's end is in view, which may be the LF of a CR LF
        const std::string_view rest = std::string_view(buffer_).substr(position_);
        length = lineLength(rest);
        if (length > maxRowBytes)
            throw BadInput("line {} is longer than {} MiB, the limit for a row", number_ + 1,
                           maxRowBytes >> 20U);
    } while (position_ + length + 1 >= buffer_.size() && refill());
    if (position_ == buffer_.size()) return false;

    const std::string_view rest = std::string_view(buffer_).substr(position_);
    position_ += std::min(rest.size(), length + (rest.substr(length).starts_with("\r\n") ? 2 : 1));
    ++number_;
    line = withoutByteOrderMark(rest.substr(0, length));  // lists that were joined have several
    if (line.find('\0') != std::string::npos || !isUtf8(line)) {
        if (hasEncoding_) throwTooLargeToDecode();
        throw UndecodableText("line {} is not UTF-8 text", number_);
    }
    return true;
}

void LineReader::rewind() {
    if (!inMemory_) buffer_.clear();
    offset_ = number_ = 0;
    position_ = 0;
}

}  // namespace reelsmith
