#pragma once

#include <sys/stat.h>

#include <map>
#include <mutex>
#include <span>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// A file that is kept open, so that every read returns the original content or throws, even if the path is
/// moved, deleted or replaced.
class PinnedFile {
public:
    /// Who detects modification. ByReader is for a file with its own checksum, whose mtime means nothing.
    enum class Checked : uint8_t { AtEachRead, ByReader };

    /// Throws std::system_error.
    PinnedFile(const fs::path& path, Checked checked);

    /// As it was opened, for messages.
    const fs::path& path() const { return path_; }
    /// A path to the open descriptor.
    fs::path ioPath() const { return file_.ioPath(); }

    /// Throws BadInput, naming the file. May be called from any thread.
    void read(int64_t offset, std::span<char> into) const;

private:
    using Status = struct stat;

    bool isUnmodified(int64_t offset, std::span<const char> bytes) const;

    fs::path path_;
    File file_;
    Checked checked_;
    Status opened_{};
    mutable std::mutex mutex_;
    mutable std::map<std::pair<int64_t, size_t>, uint64_t> hashes_;  // by the offset and size of each read
};

}  // namespace reelsmith
