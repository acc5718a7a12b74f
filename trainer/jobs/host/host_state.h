#pragma once

#include "trainer/base/io/files.h"

namespace reelsmith {

/// This host's part of the user's state folder. Homes may be shared, but devices and processes are not.
fs::path hostStateFolder();

/// Holds a file, which it makes if need be, for as long as any process has its descriptor. The system frees
/// it however they end.
class FileLock {
public:
    /// Waits for its turn.
    explicit FileLock(const fs::path& path);

    const File& file() const { return file_; }
    /// Asks without taking it.
    static bool isHeld(const fs::path& path);

private:
    File file_;
};

}  // namespace reelsmith
