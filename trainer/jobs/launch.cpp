#include "trainer/jobs/launch.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <system_error>

#include "trainer/jobs/device_claim.h"
#include "trainer/run/line_tail.h"

namespace reelsmith {
namespace {

/// Ends with a null, as exec wants.
std::vector<char*> pointersTo(TextList& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
}

}  // namespace

fs::path enginePath() {
    return fs::read_symlink("/proc/self/exe").parent_path() / "reelsmith";
}

int spawnDetached(TextList words, const File& output, TextList variables, int inherited) {
    const auto nameOf = [](std::string_view variable) { return variable.substr(0, variable.find('=')); };
    for (char** own = environ; *own != nullptr; ++own) {
        if (std::ranges::count(variables, nameOf(*own), nameOf) == 0) variables.emplace_back(*own);
    }
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_adddup2(&streams, output.descriptor(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&streams, output.descriptor(), STDERR_FILENO);
    if (inherited >= 0) posix_spawn_file_actions_adddup2(&streams, inherited, STDERR_FILENO + 1);
    posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    pid_t process = 0;
    const int code = posix_spawn(&process, words.front().c_str(), &streams, &attributes,
                                 pointersTo(words).data(), pointersTo(variables).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&streams);
    if (code != 0) throw std::system_error(code, std::generic_category(), "cannot start " + words.front());
    return process;
}

BackgroundEngine::BackgroundEngine(const std::string& yaml, RunFolder folder, const fs::path& engine,
                                   const EngineSetup& setup)
    : folder_(std::move(folder)) {
    folder_.expectRunOrFree();
    fs::create_directories(folder_.root());
    writeAtomically(folder_.launchConfig(), yaml);
    const File output(folder_.launchOutput(), O_WRONLY | O_CREAT | O_TRUNC);
    process_ = spawnDetached({engine, "train", folder_.launchConfig(), "--run-dir", folder_.root()}, output,
                             setup.variables, setup.claim ? setup.claim->descriptor() : -1);
}

void BackgroundEngine::interrupt() {
    if (!ending()) ::kill(process_, SIGTERM);  // not yet waited for, so the id is still its own
}

std::optional<std::string> BackgroundEngine::ending() {
    int status = 0;
    if (ending_ || ::waitpid(process_, &status, WNOHANG) == 0) return ending_;
    if (WIFSIGNALED(status)) {
        const int signal = WTERMSIG(status);
        ending_ = fmt::format("The engine was ended by signal {} ({}){}.", signal, strsignal(signal),
                              signal == SIGKILL ? ", which can mean that the machine ran out of memory" : "");
    } else {
        const auto lines = LineTail(folder_.launchOutput()).read();
        ending_ = lines.empty() ? fmt::format("The engine ended with status {}.", WEXITSTATUS(status))
                                : lines.back();
    }
    return ending_;
}

}  // namespace reelsmith
