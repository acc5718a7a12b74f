#pragma once

#include <vector>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// Follows a file that another process appends lines to.
class LineTail {
public:
    explicit LineTail(fs::path file) : file_(std::move(file)) {}

    /// The complete lines added since the last call. An incomplete last line is left for the next.
    std::vector<std::string> read();
    void restart() { offset_ = 0; }

private:
    fs::path file_;
    int64_t offset_ = 0;
};

}  // namespace reelsmith
