#include "trainer/cli/process/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "trainer/base/errors.h"

namespace reelsmith {
namespace {

std::atomic<bool> signalled = false;

void handleWith(void (*handler)(int)) {
    for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGUSR1}) {
        struct sigaction action{};
        sigaction(number, nullptr, &action);
        if (number == SIGHUP && action.sa_handler == SIG_IGN) continue;  // under nohup
        action.sa_handler = handler;
        action.sa_flags = static_cast<int>(SA_RESTART | (number == SIGINT ? SA_RESETHAND : 0));
        sigaction(number, &action, nullptr);
    }
}

}  // namespace

void exitOnSignals() {
    handleWith([](int) { ::_exit(static_cast<int>(ExitCode::Unfinished)); });
}

void stopOnSignals() {
    handleWith([](int) { signalled = true; });
    // Neither a closed `| tee` nor a limit on file size may end training without a word.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
}

bool wasSignalled() {
    return signalled;
}

}  // namespace reelsmith
