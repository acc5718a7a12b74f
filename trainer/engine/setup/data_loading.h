#pragma once

// Makes a job's data loaders and fills its cache.

#include "trainer/dataloader/batch_loader.h"
#include "trainer/distributed/parallel/strategy.h"
#include "trainer/engine/setup/job.h"

namespace reelsmith {

EncoderRunner::Options encodingOptions(const Config& config, const Compute& compute);

EncoderRunner makeEncoderRunner(const Recipe& recipe, const Config& config, const Compute& compute, Log& log);

/// This rank's training batches, once the run has drawn `position` samples on all ranks together.
/// `job`, `encoderRunner` and `broken` must outlive the loader.
std::unique_ptr<BatchLoader> makeTrainingLoader(const Job& job, DistributedContext& dist, Seed seed,
                                                int64_t position, EncoderRunner& encoderRunner,
                                                BrokenClips& broken);

/// Under `cache.mode: ahead`, calls fillCache() with what the run will need from `position` on.
bool buildCache(const Job& job, Seed seed, int64_t position, int64_t stepsLeft, EncoderRunner& encoderRunner,
                ParallelStrategy& strategy, const std::function<bool()>& shouldContinue);

/// Whether the cache is built before the model is loaded, so that the encoders have the GPU to themselves. On
/// the CPU, where encoding is slow, the first previews come first instead.
bool encodesBeforeLoading(const Config& config, const Compute& compute);

}  // namespace reelsmith
