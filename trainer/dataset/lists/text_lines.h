#pragma once

#include "trainer/base/io/local_file.h"

namespace reelsmith {

inline constexpr int64_t maxListBytes = int64_t{16} << 30U;
/// For a list that must be loaded whole: one in UTF-16, or a JSON array.
inline constexpr int64_t maxInMemoryListBytes = int64_t{1} << 30U;
inline constexpr size_t maxRowBytes = size_t{1} << 20U;

/// Streams a text file's lines as UTF-8, whatever its encoding and line ends. Failures are BadInput, and do
/// not name the file.
class LineReader {
public:
    explicit LineReader(const fs::path& file);

    /// False at the end.
    bool next(std::string& line);
    /// The number of the last line read, from 1.
    int64_t number() const { return number_; }
    void rewind();

private:
    bool refill();

    LocalFile file_;
    bool inMemory_ = false;
    int64_t offset_ = 0;  // in the file, of what follows buffer_
    std::string buffer_;
    size_t position_ = 0;
    int64_t number_ = 0;
};

}  // namespace reelsmith
