#include "trainer/distributed/launch_info.h"

#include <unistd.h>

#include <charconv>

#include "trainer/base/errors.h"
#include "trainer/base/io/files.h"

namespace reelsmith {
namespace {

constexpr int64_t maxRanks = 1'000'000;

class Variables {
public:
    explicit Variables(const Environment& environment) : get_(&environment) {}

    bool has(const char* name) const { return (*get_)(name).has_value(); }
    std::string text(const char* name, const std::string& fallback) const {
        return (*get_)(name).value_or(fallback);
    }

    std::string text(const char* name) const {
        if (!has(name)) throw BadInput("this process is one of several ranks, but {} is not set", name);
        return text(name, "");
    }

    template <typename T = int>
    T number(const char* name, int64_t least, int64_t most) const {
        const std::string digits = text(name);
        int64_t value = 0;
        const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
        if (error != std::errc() || end != digits.data() + digits.size() || value < least || value > most)
            throw BadInput("{} is \"{}\", but must be a number from {} to {}", name, digits, least, most);
        return static_cast<T>(value);
    }

private:
    const Environment* get_;
};

/// "gpu03-a" for "gpu[03-05,9]-a,login".
std::string firstHost(const std::string& list) {
    std::string host;
    for (size_t i = 0; i < list.size() && list[i] != ','; ++i) {
        if (list[i] != '[') {
            host += list[i];
            continue;
        }
        host += list.substr(i + 1, list.find_first_of(",-]", i) - i - 1);
        i = std::min(list.find(']', i), list.size());
    }
    return host;
}

LaunchInfo fromTorchrun(const Variables& variables) {
    LaunchInfo launch{.size = variables.number("WORLD_SIZE", 1, maxRanks), .sizeVariable = "WORLD_SIZE"};
    launch.rank = variables.number("RANK", 0, launch.size - 1);
    if (variables.has("LOCAL_RANK")) launch.localRank = variables.number("LOCAL_RANK", 0, launch.size - 1);
    if (launch.size == 1) return launch;
    launch.machine = variables.text("GROUP_RANK", hostName());
    launch.host = variables.text("MASTER_ADDR");
    launch.port = variables.number<uint16_t>("MASTER_PORT", 1, UINT16_MAX);
    launch.isSingleNode = variables.text("LOCAL_WORLD_SIZE", "") == std::to_string(launch.size) ||
                          launch.host == "localhost" || launch.host == "127.0.0.1" || launch.host == "::1";
    launch.useAgentStore = variables.text("TORCHELASTIC_USE_AGENT_STORE", "") == "True";
    launch.attempt = variables.text("TORCHELASTIC_RESTART_COUNT", "0");
    return launch;
}

/// As after `srun --pty bash`. Only the first task has the terminal, and the other shells have ended for want
/// of input. A shell gives what is typed a process group of its own, which a script does not.
bool isInteractiveShell(const Variables& variables) {
    if (!variables.has("SLURM_PTY_PORT") || !variables.has("SLURM_TASK_PID")) return false;
    const int task = variables.number("SLURM_TASK_PID", 1, INT32_MAX);
    std::error_code unreadable;
    // An srun that is started from that shell passes on the variables, but not the terminal.
    return fs::read_symlink(fmt::format("/proc/{}/fd/0", task), unreadable).parent_path() == "/dev/pts" &&
           ::getpgid(task) != ::getpgrp();
}

/// A batch script that was submitted from a step inherits that step's size, but is its node's only task.
bool hasInheritedStep(const Variables& variables) {
    const std::string counts = variables.text("SLURM_STEP_TASKS_PER_NODE", "1");  // as in "8(x2),4"
    return variables.text("SLURM_NODEID", "") == "0" && variables.text("SLURM_GTIDS", "") == "0" &&
           counts.substr(0, counts.find_first_of("(,")) != "1";
}

LaunchInfo fromSrun(const Variables& variables) {
    LaunchInfo launch{.size = variables.number("SLURM_STEP_NUM_TASKS", 1, maxRanks),
                      .sizeVariable = "SLURM_STEP_NUM_TASKS"};
    launch.rank = variables.number("SLURM_PROCID", 0, launch.size - 1);
    launch.localRank = variables.number("SLURM_LOCALID", 0, launch.size - 1);
    launch.machine = variables.text("SLURM_NODEID");
    launch.isSingleNode = variables.text("SLURM_STEP_NUM_NODES") == "1";
    launch.host = variables.has("MASTER_ADDR") ? variables.text("MASTER_ADDR")
                                               : firstHost(variables.text("SLURM_STEP_NODELIST"));
    if (variables.has("MASTER_PORT")) {
        launch.port = variables.number<uint16_t>("MASTER_PORT", 1, UINT16_MAX);
    } else {  // one that differs between the jobs and steps on a node, below those that Linux hands out
        const auto job = variables.number<int64_t>("SLURM_JOB_ID", 0, UINT32_MAX);
        const auto step = variables.number<int64_t>("SLURM_STEP_ID", 0, UINT32_MAX);
        launch.port = static_cast<uint16_t>(20000 + (job + 1009 * step) % 9000);
    }
    return launch;
}

}  // namespace

std::pair<int64_t, int64_t> WorldInfo::share(int64_t count) const {
    const auto before = [&](int64_t r) { return r * (count / size) + std::min(r, count % size); };
    return {before(rank), before(rank + 1)};
}

std::optional<LaunchInfo> detectLaunch(const Environment& environment) {
    const Variables variables(environment);
    if (variables.has("RANK") && variables.has("WORLD_SIZE")) return fromTorchrun(variables);
    // A batch script has SLURM_PROCID and SLURM_NTASKS too, though it is one process. Only srun sets this.
    if (variables.text("SLURM_STEP_NUM_TASKS", "1") == "1") return std::nullopt;
    if (isInteractiveShell(variables) || hasInheritedStep(variables)) return std::nullopt;
    return fromSrun(variables);
}

}  // namespace reelsmith
