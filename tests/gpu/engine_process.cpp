#include "engine_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include "trainer/base/text/strings.h"
#include "trainer/jobs/host/launch.h"

namespace reelsmith::gpu {
namespace {

std::mutex livingMutex;
std::set<int> livingEngines;

/// With the ranks that it has started.
void killEngine(int process) {
    ::kill(-process, SIGKILL);
    ::waitpid(process, nullptr, 0);
}

}  // namespace

EngineProcess::EngineProcess(TextList arguments, fs::path log) : log_(std::move(log)) {
    arguments.insert(arguments.begin(), enginePath());
    const std::scoped_lock lock(livingMutex);
    // Several run at once, and the models are too small to gain from threads.
    process_ = spawnDetached(arguments, log_.parent_path(), File(log_, O_WRONLY | O_CREAT | O_TRUNC),
                             {"OMP_NUM_THREADS=1"});
    livingEngines.insert(process_);
}

EngineProcess::~EngineProcess() {
    const std::scoped_lock lock(livingMutex);
    if (livingEngines.erase(process_) > 0) killEngine(process_);
}

void EngineProcess::wait(const std::function<bool()>& isEnough) {
    int status = 0;
    while (::waitpid(process_, &status, WNOHANG) == 0) {
        if (isEnough()) return;
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    const std::scoped_lock lock(livingMutex);
    livingEngines.erase(std::exchange(process_, 0));
    if (status == 0) return;
    const std::string output = trimmed(readText(log_));
    const size_t error = output.find("error: ");
    throw std::runtime_error(
        fmt::format("{} {}: {}", WIFEXITED(status) ? "status" : "signal",
                    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
                    output.substr(error == std::string::npos ? output.rfind('\n') + 1 : error)));
}

void EngineProcess::killAll() {
    livingMutex.lock();  // for good
    std::ranges::for_each(livingEngines, killEngine);
}

}  // namespace reelsmith::gpu
