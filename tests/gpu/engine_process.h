#pragma once

#include "trainer/config/config.h"

namespace reelsmith::gpu {

/// One call of `reelsmith`, which does not outlive this object.
class EngineProcess {
public:
    /// What it prints goes to `log`.
    EngineProcess(TextList arguments, fs::path log);
    EngineProcess(const EngineProcess&) = delete;
    EngineProcess& operator=(const EngineProcess&) = delete;
    ~EngineProcess();

    /// Until it has ended, or `isEnough` says so. Throws, with its last words, if it fails.
    void wait(const std::function<bool()>& isEnough = [] { return false; });

    /// For a program that is about to end without unwinding. None can be started afterwards.
    static void killAll();

private:
    fs::path log_;
    int process_ = 0;  // 0 once it has ended
};

}  // namespace reelsmith::gpu
