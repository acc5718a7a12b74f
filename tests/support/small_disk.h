#pragma once

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include "tests/support/testing.h"
#include "trainer/run/run_folder.h"

namespace reelsmith::testing {

/// A small file system that only this thread, and those that it starts, can see.
class SmallDisk {
public:
    SmallDisk()
        : mounted_(::unshare(CLONE_NEWNS) == 0 &&
                   ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
                   ::mount("none", folder_.path().c_str(), "tmpfs", 0, "size=80m") == 0) {}
    SmallDisk(const SmallDisk&) = delete;
    SmallDisk& operator=(const SmallDisk&) = delete;
    ~SmallDisk() {
        if (mounted_) ::umount2(folder_.path().c_str(), MNT_DETACH);
    }

    bool isMounted() const { return mounted_; }
    RunFolder run() const { return RunFolder(folder_ / "run"); }

    void fill(int64_t leaving) const {
        const auto bytes = static_cast<int64_t>(fs::space(folder_.path()).available) - leaving;
        QCOMPARE(::posix_fallocate(File(folder_ / "filler", O_WRONLY | O_CREAT).descriptor(), 0, bytes), 0);
    }
    void free() const { fs::remove(folder_ / "filler"); }

private:
    Scratch folder_;
    bool mounted_;
};

}  // namespace reelsmith::testing
