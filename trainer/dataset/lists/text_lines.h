#pragma once

#include "trainer/base/io/local_file.h"

namespace reelsmith {

inline constexpr int64_t maxListBytes = int64_t{16} << 30U;
/// For a list that must be loaded whole: one that is not UTF-8, or one JSON value.
inline constexpr int64_t maxInMemoryListBytes = int64_t{1} << 30U;
inline constexpr size_t maxRowBytes = size_t{1} << 20U;

/// Blank, or the fence around text copied from a README or a chat.
bool isFiller(std::string_view line);

/// Streams a text file's lines, decoded as by decodeText(), whatever their ends. Failures are UndecodableText
/// or another BadInput, and do not name the file.
class LineReader {
public:
    LineReader(const fs::path& file, const std::string& encoding);

    /// False at the end.
    bool next(std::string& line);
    /// The number of the last line read, from 1.
    int64_t number() const { return number_; }
    void rewind();

private:
    bool refill();

    LocalFile file_;
    bool hasEncoding_;
    bool inMemory_ = false;
    int64_t offset_ = 0;  // in the file, of what follows buffer_
    std::string buffer_;
    size_t position_ = 0;
    int64_t number_ = 0;
};

}  // namespace reelsmith
