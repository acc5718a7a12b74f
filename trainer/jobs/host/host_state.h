#pragma once

#include "trainer/base/io/files.h"

namespace reelsmith {

/// This host's part of the user's state folder. Homes may be shared, but devices and processes are not.
fs::path hostStateFolder();

/// An exclusive lock on a file, which is created if need be. It lasts while any process has the descriptor,
/// and the system releases it however they exit.
class FileLock {
public:
    /// Blocks until it has the lock.
    explicit FileLock(const fs::path& path);

    const File& file() const { return file_; }
    /// Tests the lock without taking it.
    static bool isHeld(const fs::path& path);

private:
    File file_;
};

}  // namespace reelsmith
