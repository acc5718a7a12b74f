#include <algorithm>

#include "trainer/base/text/strings.h"
#include "trainer/jobs/scripts/script_parts.h"

namespace reelsmith {
namespace {

constexpr const char* slurmHeading = R"sh(#
# A Reelsmith training job for Slurm. Before its time limit, or when it is pre-empted, it saves,
# requeues itself and continues. After any other end, submit it again to continue the run.
#
#   usage:        sbatch THIS_SCRIPT [RUN_FOLDER]
#   environment:  REELSMITH names another reelsmith program
#   exit status:  0 done, 1 failed, 2 bad input, 75 saved but unfinished
# shellcheck source=/dev/null
set -e

# Slurm sends USR1 ahead of the time limit. It sends TERM to the ranks too, and they need this
# script to stay while they save.
warned='' ending=''
trap 'warned=yes' USR1
trap 'ending=yes' TERM
export OMP_NUM_THREADS="${SLURM_CPUS_PER_TASK:-1}"
unset RANK WORLD_SIZE # the submitter's would give every task the same rank
)sh";

constexpr const char* allocationCheck = R"sh(if [ -z "${SLURM_JOB_ID:-}" ]; then
  "$engine" --version >/dev/null || refuse "$engine does not start on $(uname -n)"
  parent=$run_folder
  until [ -e "$parent" ]; do parent=$(dirname "$parent"); done
  if [ ! -d "$parent" ] || [ ! -w "$parent" ]; then refuse "cannot make the run folder $run_folder"; fi
  refuse "all paths are there; now submit this script with sbatch"
fi

# Only the job's own output can tell a requeued job that it has had a run folder.
begun="job $SLURM_JOB_ID is starting its ranks"
if [ "${SLURM_RESTART_COUNT:-0}" -gt 0 ] && [ ! -e "$run_folder/.job.yaml" ] &&
  [ -f "/proc/$$/fd/2" ] && grep -qsF "$begun" "/proc/$$/fd/2"; then
  refuse "the run folder $run_folder is gone, or not on $(uname -n); put it back and submit the script again"
fi
)sh";

// srun passes USR1 on to the ranks. A rank that gets a signal before it can handle one dies of it, with
// 138 or 143, and has nothing to save. With a grace time, pre-emption signals the ranks but not the script,
// and the job still counts as running. Without one, Slurm has already requeued or cancelled it.
constexpr const char* slurmSupervision = R"sh(
saved_step() { sed -n 's/^ *"saved_step": \([0-9]*\).*/\1/p' "$run_folder/status.json" 2>/dev/null | grep . || echo 0; }
insist() { "$@" || { sleep 2 && "$@"; } || { sleep 8 && "$@"; }; } # a busy controller times out
job_field() { insist squeue --noheader --jobs "$SLURM_JOB_ID" --Format "$1" | tr -d ' '; }
first_step=$(saved_step)
idle_file=$run_folder/.job-idle
[ "${SLURM_RESTART_COUNT:-0}" -gt 0 ] || rm -f "$idle_file"
rm -f "$run_folder"/requests/*.stop

requeue() {
  if [ "$(saved_step)" -gt "$first_step" ]; then
    rm -f "$idle_file"
  else
    echo "$SLURM_JOB_ID" >>"$idle_file"
    if [ "$(wc -l <"$idle_file")" -ge 3 ]; then
      say "three starts in a row saved no new step, so the job is not requeued; it needs more time"
      return 1
    fi
  fi
  say "requeueing, to continue from step $(saved_step)"
  insist scontrol requeue "$SLURM_JOB_ID" || say "Slurm refused to requeue the job; submit it again to continue"
}
# A save has overrun the time limit. Slurm is about to kill this script, so it cannot wait for the ranks.
requeue_if_overrun() {
  if [ -z "$ending" ] || [ -n "$stopped$judged" ]; then return 0; fi
  judged=yes
  [ "$(job_field Reason)" != TimeLimit ] || requeue || true
}

# /etc/hosts often makes a node's own name loopback, so another node is asked where the ranks meet.
if [ -z "${MASTER_ADDR:-}" ] && [ "${SLURM_JOB_NUM_NODES:-1}" -gt 1 ]; then
  first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
  if getent ahostsv4 "$first_node" | grep -q '^127\.'; then
    address=$(srun --nodes 1 --ntasks 1 --relative 1 getent ahostsv4 "$first_node" | awk 'NR == 1 { print $1 }')
    [ -z "$address" ] || export MASTER_ADDR="$address"
  fi
fi

status=75 stopped='' judged=''
if [ -z "$warned$ending" ]; then
  say "$begun"
  srun --cpus-per-task "${SLURM_CPUS_PER_TASK:-1}" --export ALL --kill-on-bad-exit=0 \
    "$engine" train "$config" --run-dir "$run_folder" &
  launcher=$! beats=0
  while kill -0 "$launcher" 2>/dev/null; do
    # Again every ten seconds, as a step that is still starting can miss it.
    if [ -n "$warned" ]; then
      [ $((beats % 20)) -ne 0 ] || kill -USR1 "$launcher" 2>/dev/null || true
      beats=$((beats + 1))
    fi
    for request in "$run_folder"/requests/*.stop; do [ ! -e "$request" ] || stopped=yes; done
    requeue_if_overrun
    sleep 0.5 || true
  done
  status=0
  wait "$launcher" || status=$?
  [ "$status" -eq 0 ] || requeue_if_overrun
fi
case $status in
  0 | 2) exit "$status" ;;
  75 | 138 | 143) ;;
  *) exit 1 ;;
esac

# Requeue only a job that Slurm interrupted, and has neither ended nor requeued itself.
preempted=$(job_field PreemptTime | grep '[0-9]' || true)
state=$(job_field State)
if [ -n "$stopped$ending" ] || [ -z "$warned$preempted" ] || [ "${state:-RUNNING}" != RUNNING ]; then
  say "stopped, with step $(saved_step) saved"
  exit 75
fi
requeue || exit 1
exit 75
)sh";

/// sbatch splits its lines by rules of its own, which have quotes and backslashes but no line breaks.
std::string sbatchWord(std::string text) {
    const auto isPlain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.' || letter == ',';
    };
    if (!text.empty() && std::ranges::all_of(text, isPlain)) return text;
    std::ranges::replace_if(text, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
    return '"' + replaceAll(replaceAll(text, "\\", "\\\\"), "\"", "\\\"") + '"';
}

/// Slurm's default of one core would have a GPU wait for its loaders.
int64_t cpusPerRank(const ResolvedJob& job) {
    if (job.spec.cpus || !job.onGpus) return job.spec.cpus.value_or(1);
    if (const auto* workers = std::get_if<int64_t>(&job.config.value("data.workers"))) return 1 + *workers;
    // `auto` uses what it is given. More than this may be more than a node has for each GPU.
    return 1 + std::clamp<int64_t>(job.config.integer("train.batch_size"), 4, 8);
}

std::string directives(const ResolvedJob& job) {
    const JobSpec& spec = job.spec;
    TextList options{"--job-name=" + sbatchWord(job.config.name()), fmt::format("--nodes={}", spec.nodes),
                     fmt::format("--ntasks-per-node={}", job.ranksPerNode),
                     fmt::format("--cpus-per-task={}", cpusPerRank(job))};
    // By node, not by task: NCCL is fastest between ranks that can see each other's GPUs.
    if (job.onGpus) {
        options.push_back(
            fmt::format("--gres=gpu:{}{}", spec.gpuType.empty() ? "" : spec.gpuType + ":", job.ranksPerNode));
    }
    if (!spec.memory.empty()) options.push_back("--mem=" + spec.memory);
    if (spec.time) {
        const int64_t minutes = spec.time->count();
        options.push_back(
            fmt::format("--time={}-{:02}:{:02}:00", minutes / 60 / 24, minutes / 60 % 24, minutes % 60));
    }
    if (!spec.partition.empty()) options.push_back("--partition=" + sbatchWord(spec.partition));
    if (!spec.account.empty()) options.push_back("--account=" + sbatchWord(spec.account));
    options.insert(options.end(), {fmt::format("--signal=B:USR1@{}", spec.saveTime.count()), "--requeue",
                                   "--open-mode=append"});
    options.insert(options.end(), spec.sbatch.begin(), spec.sbatch.end());  // last, so that they prevail

    std::string text;
    for (const auto& option : options) text += "#SBATCH " + option + "\n";
    return text;
}

}  // namespace

std::string slurmScript(const ResolvedJob& job) {
    return "#!/bin/bash\n" + directives(job) + slurmHeading + preparation(job) + allocationCheck +
           configWriting(job) + slurmSupervision;
}

}  // namespace reelsmith
