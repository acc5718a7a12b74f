#include "trainer/cli/process/supervisor.h"

#include <ATen/Parallel.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "trainer/base/installation.h"
#include "trainer/base/stopwatch.h"
#include "trainer/cli/process/signals.h"
#include "trainer/distributed/context.h"
#include "trainer/jobs/host/launch.h"

namespace reelsmith {
namespace {

constexpr const char* supervisorVariable = "REELSMITH_SUPERVISOR";
/// How long the other ranks get to end by themselves once one has.
constexpr double graceSeconds = 5;

void setVariable(const char* name, const auto& value) {
    ::setenv(name, fmt::format("{}", value).c_str(), /*replace=*/1);
}

/// The ranks read the user's own file where they can, so that errors name its lines.
TextList rankCommand(const Arguments& arguments, const Config& config) {
    TextList words{programPath().string(), "train"};
    std::string source = arguments.source;
    std::string folder = arguments.runFolder;
    if (std::error_code unreadable; source != "-" && fs::is_regular_file(source, unreadable)) {
        for (const std::string& setting : arguments.overrides) words.insert(words.end(), {"--set", setting});
    } else {
        source = fmt::format("/proc/self/fd/{}", ::memfd_create("config", 0));
        File(source, O_WRONLY).write(config.toYaml());
        if (folder.empty()) folder = newRunFolder(config).root();
    }
    if (!folder.empty()) words.push_back("--run-dir=" + folder);
    words.push_back(source.starts_with('-') ? "./" + source : source);
    return words;
}

pid_t spawn(TextList words) {
    const std::vector<char*> pointers = toArgv(words);
    pid_t process = 0;
    // By this name it is the same program, even if a new build has replaced the file.
    const char* program = startedThroughLoader() ? pointers[0] : "/proc/self/exe";
    if (const int code = ::posix_spawn(&process, program, nullptr, nullptr, pointers.data(), environ);
        code != 0)
        throw std::system_error(code, std::generic_category(), "cannot start a rank");
    return process;
}

/// Waits for all of `living`. Returns the exit status of each rank that had one.
std::map<int, ExitCode> watch(std::map<pid_t, int> living, const Store& keys) {
    std::map<int, ExitCode> exits;
    std::optional<Stopwatch> sinceFirstEnd;
    for (bool forwarded = false; !living.empty();) {
        if (wasSignalled() && !std::exchange(forwarded, true)) {
            for (const auto& entry : living) ::kill(entry.first, SIGTERM);
        }
        for (const auto& [process, rank] : living) {
            if (!sinceFirstEnd) break;
            const bool isSaving = rank == 0 && keys.has({faultAckKey});
            if (sinceFirstEnd->seconds() > graceSeconds + (isSaving ? faultHandlerTimeout.count() : 0))
                ::kill(process, SIGKILL);
        }
        int status = 0;
        const auto ended = living.extract(::waitpid(-1, &status, WNOHANG));
        if (!ended) {
            std::this_thread::sleep_for(std::chrono::milliseconds(50));
            continue;
        }
        if (WIFEXITED(status)) exits[ended.mapped()] = static_cast<ExitCode>(WEXITSTATUS(status));
        if (!sinceFirstEnd && WIFSIGNALED(status))
            keys.setIfAbsent(faultKey, fmt::format("rank {} was ended by {}", ended.mapped(),
                                                   describeSignal(WTERMSIG(status))));
        if (!sinceFirstEnd) sinceFirstEnd.emplace();
    }
    return exits;
}

}  // namespace

ExitCode superviseRanks(const Arguments& arguments, const Config& config, int ranks) {
    const Store store = Store::serve(loopback, 0);
    setVariable(supervisorVariable, ::getpid());
    setVariable("OMP_NUM_THREADS", std::max(at::get_num_threads() / ranks, 1));
    setVariable("WORLD_SIZE", ranks);
    setVariable("MASTER_ADDR", loopback);
    setVariable("MASTER_PORT", store.port());
    setVariable("TORCHELASTIC_USE_AGENT_STORE", "True");
    setVariable("TORCHELASTIC_RESTART_COUNT", 0);

    const TextList command = rankCommand(arguments, config);
    std::signal(SIGCHLD,
                SIG_DFL);  // if it is ignored, as a parent may have left it, there is nothing to wait for
    stopOnSignals();
    std::map<pid_t, int> living;
    for (int rank = 0; rank < ranks; ++rank) {
        setVariable("RANK", rank);
        setVariable("LOCAL_RANK", rank);
        living[spawn(command)] = rank;
    }
    const Store keys = contextStore(store, "0");
    const std::map<int, ExitCode> exits = watch(std::move(living), keys);
    if (exits.contains(0)) return exits.at(0);
    // Rank 0 was killed before it could report.
    if (const auto fault = keys.find(faultKey)) throw std::runtime_error(*fault);
    return exits.empty() ? ExitCode::Failed : exits.begin()->second;
}

bool attachToSupervisor() {
    const auto supervisor = environmentVariable(supervisorVariable);
    if (!supervisor) return false;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (*supervisor != std::to_string(::getppid())) ::_exit(static_cast<int>(ExitCode::Failed));
    return true;
}

}  // namespace reelsmith
