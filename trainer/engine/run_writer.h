#pragma once

#include "trainer/engine/checkpoint/checkpoint_saver.h"

namespace reelsmith {

/// What writes to the run folder, which only rank 0 does.
struct RunWriter {
    RunWriter(const Job& job, const RunFolder& folder, const RunLock& held, int64_t step, Log& log,
              Reporter::Listener listener)
        : lock(held),
          reporter(job, folder, step, log, std::move(listener)),
          saver(folder, held, job.retention, reporter, log) {}

    const RunLock& lock;
    Reporter reporter;
    CheckpointSaver saver;
};

}  // namespace reelsmith
