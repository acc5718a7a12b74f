#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <functional>
#include <string>

#include "trainer/weights/tensor.h"

namespace reelsmith::gpu {

[[noreturn]] inline void exitChild(int status) {
    std::fflush(nullptr);
    ::_exit(status);
}

/// Runs `work` in a copy of this process, which has null GPUs of its own with these `variables`, and returns
/// its exit status, or -1 if it crashed. This process must not have used CUDA or LibTorch's threads.
inline int inChildProcess(const std::map<std::string, std::string>& variables,
                          const std::function<int()>& work) {
    std::fflush(nullptr);
    const pid_t child = ::fork();
    if (child == 0) {
        for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), /*replace=*/1);
        try {
            exitChild(work());
        } catch (const std::exception& error) {
            std::fprintf(stderr, "error: %s\n", messageOf(error).c_str());
            exitChild(1);
        }
    }
    int status = 0;
    return child > 0 && ::waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

}  // namespace reelsmith::gpu
