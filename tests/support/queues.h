#pragma once

// For tests of the queue and of claims on devices.

#include "tests/support/testing.h"
#include "trainer/jobs/queue/runner.h"

namespace reelsmith::testing {

/// Of the null GPUs.
inline constexpr const char* firstGpu = "GPU-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadaeaf";
inline constexpr const char* secondGpu = "GPU-b0b1b2b3-b4b5-b6b7-b8b9-babbbcbdbebf";

/// A folder for runs, and an empty queue. What is still queued or running at its end is stopped.
struct QueueHome : Scratch {
    QueueHome() { qputenv("XDG_STATE_HOME", (path() / "state").c_str()); }
    Q_DISABLE_COPY_MOVE(QueueHome)
    ~QueueHome() {
        if (QueueRunner::isRunning()) {
            editQueue([](Queue& queue) {
                for (QueueEntry& entry : queue.entries) {
                    if (!entry.hasEnded()) queue.stop(entry.id);
                }
            });
            std::ignore = QTest::qWaitFor([] { return !QueueRunner::isRunning(); }, patience);
        }
        qputenv("XDG_STATE_HOME", before);
    }

    QByteArray before = qgetenv("XDG_STATE_HOME");
};

/// "running waiting failed"
inline std::string queueStates() {
    std::string text;
    for (const QueueEntry& entry : readQueue().entries)
        text += fmt::format("{}{}", text.empty() ? "" : " ", stateName(entry.state));
    return text;
}

inline DeviceClaim::Attempt claimAs(const fs::path& run, const TextList& devices) {
    return DeviceClaim::take({devices, run}, DeviceClaim::IfBusy::Yield);
}

/// Programs started meanwhile have two null GPUs.
class NullGpus {
public:
    NullGpus() {
        qputenv("LD_LIBRARY_PATH", folder().c_str() + (before_.isEmpty() ? before_ : ":" + before_));
        qputenv("LD_PRELOAD", "libcuda.so.1");
        qputenv("NULL_GPU_COUNT", "2");
    }
    Q_DISABLE_COPY_MOVE(NullGpus)
    ~NullGpus() {
        qputenv("LD_LIBRARY_PATH", before_);
        qunsetenv("LD_PRELOAD");
    }

    /// They are built only where there are CUDA's headers.
    static bool exist() { return fs::exists(folder() / "libcuda.so.1"); }

private:
    static fs::path folder() { return enginePath().parent_path().replace_filename("null-gpu"); }

    QByteArray before_ = qgetenv("LD_LIBRARY_PATH");
};

}  // namespace reelsmith::testing
