#include "trainer/jobs/launch.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <system_error>

#include "trainer/run/line_tail.h"

namespace reelsmith {

fs::path enginePath() {
    return fs::read_symlink("/proc/self/exe").parent_path() / "reelsmith";
}

BackgroundEngine::BackgroundEngine(const Config& config, RunFolder folder, const fs::path& engine)
    : folder_(std::move(folder)) {
    folder_.expectRunOrFree();
    fs::create_directories(folder_.root());
    writeAtomically(folder_.launchConfig(), config.toYaml());
    const File output(folder_.launchOutput(), O_WRONLY | O_CREAT | O_TRUNC);

    std::array<std::string, 5> words{engine, "train", folder_.launchConfig(), "--run-dir", folder_.root()};
    std::array<char*, words.size() + 1> arguments{};
    for (size_t i = 0; i < words.size(); ++i) arguments.at(i) = words.at(i).data();

    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&streams, output.descriptor(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&streams, output.descriptor(), STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    const int code = posix_spawn(&process_, engine.c_str(), &streams, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&streams);
    if (code != 0) throw std::system_error(code, std::generic_category(), "cannot start " + engine.string());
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
