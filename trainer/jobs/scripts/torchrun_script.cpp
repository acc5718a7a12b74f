#include "trainer/jobs/scripts/script_parts.h"

namespace reelsmith {
namespace {

constexpr const char* signalHandling = R"sh(# shellcheck source=/dev/null
set -e

# A closing terminal sends HUP more than once, and a scheduler may repeat USR1. Neither means haste.
signalled='' demands=0
trap 'signalled=yes' HUP USR1
trap 'signalled=yes demands=$((demands + 1))' INT TERM
)sh";

// torchrun also rewrites "$$" and "$local_rank" in a worker's arguments, which paths must be kept from.
constexpr const char* worker = R"sh(
# torchrun hides its workers' exit statuses and takes 75 for a crash, so each rank notes its own.
private=$(mktemp -d)
statuses=$private/statuses
: >"$statuses"
request=$run_folder/requests/job-$node-$$.stop
trap 'rm -rf "$private" "$request"' EXIT
export JOB_ENGINE="$engine" JOB_CONFIG="$config" JOB_RUN_FOLDER="$run_folder" JOB_STATUSES="$statuses"

# torchrun's own store would listen on every interface. So it starts only this node's ranks, and keeps
# its state in a file; rank 0 opens the store, at the one address where the ranks meet.
export TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1
# shellcheck disable=SC2016
rank='trap : INT TERM
export RANK="$((JOB_NODE * LOCAL_WORLD_SIZE + LOCAL_RANK))" WORLD_SIZE="$((JOB_NODES * LOCAL_WORLD_SIZE))"
export GROUP_RANK="$JOB_NODE" MASTER_ADDR="$JOB_MASTER" MASTER_PORT="${JOB_PORT:-$MASTER_PORT}"
"$JOB_ENGINE" train "$JOB_CONFIG" --run-dir "$JOB_RUN_FOLDER"
status=$?
echo "$status" >>"$JOB_STATUSES"
[ "$status" -eq 75 ] || exit "$status"'

# It also kills them 30 s after a signal, saved or not. So it gets a session of its own, out of
# reach of Ctrl+C, and a signal to this script becomes a stop request.
[ -z "$signalled" ] || exit 75
)sh";

constexpr const char* torchrunSupervision = R"sh(launcher=$!
while kill -0 "$launcher" 2>/dev/null; do
  # Again and again, as an engine discards the requests that it finds when it starts.
  if [ -n "$signalled" ] && [ -d "$run_folder/requests" ]; then touch "$request" || true; fi
  if [ "$demands" -ge 2 ] && [ -z "${hurried:-}" ]; then
    hurried=yes
    kill -TERM "$launcher" 2>/dev/null || true
  fi
  sleep 0.5 || true
done
launcher_status=0
wait "$launcher" || launcher_status=$?

case $(grep -vx -e 0 -e 75 "$statuses" | head -n 1) in
  '') ;;
  2) exit 2 ;;
  *) exit 1 ;;
esac
if grep -qx 75 "$statuses"; then exit 75; fi
[ "$launcher_status" -eq 0 ] || exit 1
)sh";

std::string torchrunHeading(const JobSpec& spec) {
    const bool several = spec.nodes > 1;
    return fmt::format(
        R"sh(#!/bin/bash
# A Reelsmith training job for torchrun. Run it again to continue the run.
#
#   usage:        {}
#   environment:  REELSMITH and TORCHRUN name other programs{}
#   exit status:  0 done, 1 failed, 2 bad input, 75 saved but unfinished
)sh",
        several ? fmt::format("NODE_RANK=N bash THIS_SCRIPT [RUN_FOLDER], on each of the nodes 0 to {}",
                              spec.nodes - 1)
                : "bash THIS_SCRIPT [RUN_FOLDER]",
        several ? "; MASTER_ADDR and MASTER_PORT, node 0" : "");
}

/// Sets $node, $master and $port. With no port, the ranks take one that torchrun finds free.
std::string nodeChecks(const JobSpec& spec) {
    if (spec.nodes == 1) return "node=0 master=127.0.0.1 port=''\n";
    return fmt::format(R"sh(node=${{NODE_RANK:-}}
seq 0 {0} | grep -qxF -e "$node" || refuse "set NODE_RANK to this node's number, from 0 to {0}"
master=${{MASTER_ADDR:-{1}}} port=${{MASTER_PORT:-{2}}}
[ -n "$master" ] || refuse "set MASTER_ADDR to the address of node 0"
)sh",
                       spec.nodes - 1, spec.masterAddress, spec.masterPort);
}

std::string launch(const ResolvedJob& job) {
    return fmt::format(R"sh(export JOB_NODES={} JOB_NODE="$node" JOB_MASTER="$master" JOB_PORT="$port"
setsid "$torchrun" --nnodes 1 --nproc-per-node {} --max-restarts 0 --local-addr 127.0.0.1 \
  --rdzv-backend c10d --rdzv-conf store_type=file --rdzv-endpoint "$private/rendezvous" \
  --no-python sh -c "$rank" &
)sh",
                       job.spec.nodes, job.ranksPerNode);
}

/// torchrun would otherwise leave each rank one thread.
std::string threads(const ResolvedJob& job) {
    if (job.spec.cpus)
        return fmt::format("export OMP_NUM_THREADS={0} REELSMITH_CPUS_PER_RANK={0}\n", *job.spec.cpus);
    return fmt::format(
        "export OMP_NUM_THREADS=\"${{OMP_NUM_THREADS:-$(($(nproc) > {0} ? $(nproc) / {0} : 1))}}\"\n",
        job.ranksPerNode);
}

}  // namespace

std::string torchrunScript(const ResolvedJob& job) {
    return torchrunHeading(job.spec) + signalHandling + threads(job) + preparation(job) +
           "torchrun=${TORCHRUN:-torchrun}\nneed_program \"$torchrun\"\n" + nodeChecks(job.spec) +
           configWriting(job, ".job-$node.yaml") + worker + launch(job) + torchrunSupervision;
}

}  // namespace reelsmith
