#pragma once

#include <sys/stat.h>

#include <span>

#include "trainer/base/files.h"

namespace reelsmith {

/// A file that stays open, so that every read gives the content that it had at first, or throws. It may be
/// moved, deleted or replaced by another meanwhile.
class HeldFile {
public:
    /// Throws std::system_error.
    explicit HeldFile(const fs::path& path);

    /// A path that leads to this very file.
    fs::path place() const { return file_.place(); }

    /// Throws BadInput, naming the file. May be called from any thread.
    void read(int64_t offset, std::span<char> into) const;

private:
    using Status = struct stat;

    fs::path path_;
    File file_;
    Status opened_{};
};

}  // namespace reelsmith
