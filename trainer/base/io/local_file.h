#pragma once

#include <optional>
#include <span>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// A regular file, opened read-only. Rejects pipes and devices, which could block forever.
class LocalFile {
public:
    /// Throws BadInput with a reason that does not name the file.
    explicit LocalFile(const fs::path& path);

    int64_t size() const { return size_; }
    /// How many bytes were read, which is fewer than asked only at the end; -1 on failure, with errno set.
    int64_t readAt(int64_t offset, std::span<char> buffer) const;
    /// Reads up to `count` bytes. Throws BadInput.
    std::string bytes(int64_t offset, int64_t count) const;

private:
    std::optional<File> file_;
    int64_t size_ = 0;
};

}  // namespace reelsmith
