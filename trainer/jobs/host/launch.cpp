#include "trainer/jobs/host/launch.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <system_error>

#include "trainer/base/installation.h"
#include "trainer/base/io/line_tail.h"
#include "trainer/base/text/strings.h"
#include "trainer/jobs/host/device_claim.h"

namespace reelsmith {
namespace {

/// Those that an engine reads, and that name a file or a folder.
constexpr auto pathVariables = std::to_array<std::string_view>(
    {"XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "TMPDIR", "HF_HOME", "HF_HUB_CACHE",
     "HUGGINGFACE_HUB_CACHE", "HF_TOKEN_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE",
     "CURL_CA_BUNDLE"});

/// They would make an engine wait for the other ranks of whatever started it.
constexpr auto rankVariables =
    std::to_array<std::string_view>({"RANK", "WORLD_SIZE", "SLURM_STEP_NUM_TASKS"});

std::string_view nameOf(std::string_view variable) {
    return variable.substr(0, variable.find('='));
}

/// "NAME=VALUE", with any relative path in it made to mean the same from another folder.
std::string withAbsolutePaths(const std::string& variable) {
    const std::string_view name = nameOf(variable);
    const bool isList = name == "LD_LIBRARY_PATH";
    if (name == variable || (!isList && std::ranges::count(pathVariables, name) == 0)) return variable;
    const std::string value = variable.substr(name.size() + 1);
    TextList paths = isList ? split(value, ':') : TextList{value};
    for (std::string& path : paths) {
        if (path.empty() || path.find_first_of("/~$") == 0) continue;
        std::error_code noFolder;
        const fs::path here = fs::current_path(noFolder);
        if (!noFolder) path = resolvePath(path, here);
    }
    return fmt::format("{}={}", name, fmt::join(paths, ":"));
}

}  // namespace

std::vector<char*> toArgv(TextList& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
}

std::string describeSignal(int signal) {
    return fmt::format("signal {} ({}){}", signal, strsignal(signal),
                       signal == SIGKILL ? ", which can mean that the machine ran out of memory" : "");
}

fs::path enginePath() {
    return programPath().parent_path() / "reelsmith";
}

int spawnDetached(TextList words, const fs::path& folder, const File& output, TextList variables,
                  int inherited) {
    for (char** own = environ; *own != nullptr; ++own) {
        if (std::ranges::count(rankVariables, nameOf(*own)) > 0) continue;
        if (std::ranges::count(variables, nameOf(*own), nameOf) == 0)
            variables.push_back(withAbsolutePaths(*own));
    }
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_adddup2(&streams, output.descriptor(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&streams, output.descriptor(), STDERR_FILENO);
    if (inherited >= 0) posix_spawn_file_actions_adddup2(&streams, inherited, STDERR_FILENO + 1);
    posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addchdir_np(&streams, folder.c_str());
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    pid_t process = 0;
    const int code = posix_spawn(&process, words.front().c_str(), &streams, &attributes, toArgv(words).data(),
                                 toArgv(variables).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&streams);
    if (code != 0) throw std::system_error(code, std::generic_category(), "cannot start " + words.front());
    return process;
}

BackgroundEngine::BackgroundEngine(const std::string& yaml, RunFolder folder, const fs::path& engine,
                                   const EngineSetup& setup)
    : folder_(std::move(folder)) {
    folder_.expectRunOrEmpty();
    fs::create_directories(folder_.root());
    writeAtomically(folder_.launchConfig(), yaml);
    const File output(folder_.launchOutput(), O_WRONLY | O_CREAT | O_TRUNC);
    process_ =
        spawnDetached({engine, "train", folder_.launchConfig(), "--run-dir", folder_.root()}, folder_.root(),
                      output, setup.variables, setup.claim ? setup.claim->descriptor() : -1);
}

void BackgroundEngine::interrupt() {
    if (!exitMessage()) ::kill(process_, SIGTERM);  // not yet waited for, so the id is still its own
}

std::optional<std::string> BackgroundEngine::exitMessage() {
    int status = 0;
    if (exitMessage_ || ::waitpid(process_, &status, WNOHANG) == 0) return exitMessage_;
    if (WIFSIGNALED(status)) {
        exitMessage_ = fmt::format("The engine was ended by {}.", describeSignal(WTERMSIG(status)));
    } else {
        const auto lines = LineTail(folder_.launchOutput()).read();
        exitMessage_ = lines.empty() ? fmt::format("The engine ended with status {}.", WEXITSTATUS(status))
                                     : lines.back();
    }
    return exitMessage_;
}

}  // namespace reelsmith
