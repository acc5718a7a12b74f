#pragma once

// For tests of several ranks. They use the real program, since a fault among ranks ends its process.

#include "tests/support/jobs.h"
#include "tests/support/processes.h"
#include "tests/support/runs.h"
#include "trainer/run/control/requests.h"

namespace reelsmith::testing {

/// `count` ranks that share a batch of four. Under hybrid, pairs of them have a copy each.
inline TextList onRanks(int count, const std::string& strategy = "ddp", const std::string& kind = "threads") {
    std::string devices = "cpu";
    for (int rank = 1; rank < count; ++rank) devices += ", cpu";
    return {"devices=[" + devices + "]", fmt::format("train.batch_size={}", 4 / count),
            "parallel.strategy=" + strategy, "parallel.ranks=" + kind,
            fmt::format("parallel.shard_size={}", std::min(count, 2))};
}

/// Throws, with what the engine said, unless it finishes.
inline RunFolder finishedRun(const fs::path& folder, const TextList& settings) {
    const Outcome outcome = engine(demoArguments("train", folder, settings));
    if (outcome.status != 0)
        throw std::runtime_error(fmt::format("exit {}: {}", outcome.status, outcome.err));
    return RunFolder(folder);
}

/// The arguments for `env` that start one of two ranks by hand, with the variables that torchrun would set.
inline TextList asRank(int rank, const std::string& host, const std::string& port, const fs::path& run,
                       const TextList& settings) {
    return joined({"OMP_NUM_THREADS=1", "WORLD_SIZE=2", fmt::format("RANK={}", rank), "MASTER_ADDR=" + host,
                   "MASTER_PORT=" + port, enginePath()},
                  demoArguments("train", run, settings));
}

}  // namespace reelsmith::testing

#define VERIFY_EXIT(outcome, expected)       \
    QVERIFY2((outcome).status == (expected), \
             fmt::format("exit {}: {}{}", (outcome).status, (outcome).out, (outcome).err).c_str())
