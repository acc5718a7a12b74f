#include "trainer/jobs/scripts/job_options.h"

#include <algorithm>

namespace reelsmith {

bool JobOption::appliesTo(JobKind kind) const {
    return std::ranges::find(kinds, kind) != kinds.end();
}

const std::vector<JobOption>& jobOptions() {
    using enum JobKind;
    static const std::vector<JobOption> options{
        {.key = "kind",
         .label = "Kind",
         .valueName = "KIND",
         .help = "shell, which is the default, torchrun or slurm"},
        {.key = "nodes",
         .label = "Nodes",
         .valueName = "N",
         .hint = "1",
         .help = "How many machines train together",
         .kinds = {Torchrun, Slurm}},
        {.key = "gpus",
         .label = "GPUs per node",
         .valueName = "N",
         .hint = "as in devices",
         .help = "GPUs on each node, with a rank for each; 0 trains on CPUs"},
        {.key = "cpu-ranks",
         .label = "Or CPU ranks",
         .valueName = "N",
         .hint = "as in devices",
         .help = "Ranks on each node that train on its CPUs, in place of GPUs"},
        {.key = "cpus",
         .label = "CPUs per rank",
         .valueName = "N",
         .hint = "automatic",
         .help = "CPU cores for each rank",
         .kinds = {Torchrun, Slurm}},
        {.key = "gpu-type",
         .label = "GPU type",
         .valueName = "NAME",
         .hint = "any",
         .help = "The cluster's name for the GPUs wanted, such as a100",
         .kinds = {Slurm}},
        {.key = "memory",
         .label = "Memory per node",
         .valueName = "SIZE",
         .hint = "such as 64G",
         .help = "Memory on each node, such as 64G; 0 takes all of it",
         .kinds = {Slurm}},
        {.key = "time",
         .label = "Time limit",
         .valueName = "TIME",
         .hint = "such as 12h",
         .help = "The limit of each stretch, such as 90m, 12h, 2d or 1-12:00:00",
         .kinds = {Slurm}},
        {.key = "save-seconds",
         .label = "Seconds to save",
         .valueName = "N",
         .hint = "up to 300",
         .help = "How long before the limit to stop; enough for a step and a checkpoint",
         .kinds = {Slurm}},
        {.key = "partition",
         .label = "Partition",
         .valueName = "NAME",
         .hint = "default",
         .help = "The partition, or several with commas between",
         .kinds = {Slurm}},
        {.key = "account",
         .label = "Account",
         .valueName = "NAME",
         .hint = "default",
         .help = "The account to charge",
         .kinds = {Slurm}},
        {.key = "master-addr",
         .label = "Address of node 0",
         .valueName = "HOST",
         .hint = "$MASTER_ADDR",
         .help = "With several nodes, the name or address at which the others reach the first",
         .kinds = {Torchrun}},
        {.key = "master-port",
         .label = "Port of node 0",
         .valueName = "PORT",
         .hint = "29500",
         .help = "With several nodes, a free port on the first",
         .kinds = {Torchrun}},
        {.key = "engine",
         .label = "Engine",
         .valueName = "PATH",
         .hint = "this machine's, mapped",
         .help = "The reelsmith program where the script runs: a path, or a name to find in PATH"},
        {.key = "map",
         .label = "Path mapping",
         .valueName = "LOCAL=REMOTE",
         .hint = "/local/folder = /cluster/folder",
         .help = "Where a folder of this machine is on the one that runs the script",
         .isList = true},
        {.key = "setup",
         .label = "Set-up lines",
         .valueName = "LINE",
         .hint = "such as module load cuda",
         .help = "A shell command to run before training",
         .isList = true},
        {.key = "sbatch",
         .label = "More sbatch options",
         .valueName = "OPTION",
         .hint = "such as --qos=long",
         .help = "One more #SBATCH line, as in --sbatch=--qos=long",
         .kinds = {Slurm},
         .isList = true},
    };
    return options;
}

const JobOption* findJobOption(std::string_view key) {
    const auto found = std::ranges::find(jobOptions(), key, &JobOption::key);
    return found == jobOptions().end() ? nullptr : &*found;
}

JobKind kindOf(const JobEntries& entries) {
    const auto entry = entries.find("kind");
    for (size_t i = 0; entry != entries.end() && i < jobKindNames.size(); ++i) {
        if (entry->second == RawValue(std::string(jobKindNames.at(i)))) return static_cast<JobKind>(i);
    }
    return JobKind::Shell;
}

}  // namespace reelsmith
