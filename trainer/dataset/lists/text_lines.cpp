#include "trainer/dataset/lists/text_lines.h"

#include <algorithm>

#include "trainer/base/errors.h"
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

}  // namespace

LineReader::LineReader(const fs::path& file) : file_(file), inMemory_(isWideText(file_.bytes(0, 4096))) {
    const int64_t limit = inMemory_ ? maxInMemoryListBytes : maxListBytes;
    if (file_.size() > limit)
        throw BadInput("it is larger than {} GiB, the limit for a list{}", limit >> 30U,
                       inMemory_ ? " in UTF-16" : "");
    if (inMemory_) buffer_ = decodeText(file_.bytes(0, file_.size()));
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
    line = rest.substr(0, length);
    if (line.find('\0') != std::string::npos)
        throw BadInput("line {} has a NUL byte, so this is not plain text", number_);
    try {
        if (!isAscii(line)) line = decodeText(line);
    } catch (const BadInput& error) {
        throw BadInput("line {}: {}", number_, error.what());
    }
    return true;
}

void LineReader::rewind() {
    if (!inMemory_) buffer_.clear();
    offset_ = number_ = 0;
    position_ = 0;
}

}  // namespace reelsmith
