#include "trainer/engine/setup/data_loading.h"

#include <ATen/Version.h>

#include "trainer/dataloader/cache/cache_builder.h"
#include "trainer/dataloader/distributed_sampler.h"
#include "trainer/dataset/clip_reader.h"
#include "trainer/engine/device/memory.h"
#include "trainer/engine/schedule.h"
#include "trainer/engine/validation.h"

namespace reelsmith {

namespace {

/// Bounds the time and memory of looking ahead. Later samples are cached when they are first used.
constexpr int64_t maxLookahead = 2'000'000;

/// A machine with clips of its own samples them as a separate run would.
DistributedSampler trainingSampler(const Job& job, const DistributedContext& dist, Seed seed,
                                   int64_t position) {
    const WorldInfo& world = job.compute.world;
    const int64_t globalBatchSize = job.plan.samplesPerStep();
    if (!job.dataOptions.perNode) return {job.data.training(), seed, globalBatchSize, position, world};
    return {job.data.training(),
            seed / "machine" / dist.nodeLeaderRank(),
            globalBatchSize / world.size * world.localSize,
            position / world.size * world.localSize,
            {.rank = world.localRank, .size = world.localSize}};
}

std::shared_ptr<ClipReader> makeClipReader(const Job& job, Log& log) {
    const auto options = ClipReader::Options::from(job.config);
    if (!options.usesNvdec && !options.cachesClips) return nullptr;
    const Device device = job.compute.device;
    return std::make_shared<ClipReader>(options,
                                        device.is_cuda() ? std::optional<int>(device.index()) : std::nullopt,
                                        job.compute.world.size, log);
}

}  // namespace

EncoderRunner::Options encodingOptions(const Config& config, const Compute& compute) {
    std::string numerics = compute.device.is_cpu() ? at::get_cpu_capability()
                                                   : fmt::format("tf32 {}", config.flag("train.tf32"));
    if (const std::string& storage = config.text("train.frozen_precision"); storage != "fp32")
        numerics += " " + storage;
    return {.device = compute.device,
            .precision = compute.precision,
            .hardware = compute.hardware,
            .numerics = numerics,
            .cache = CacheOptions::from(config),
            .trigger = TriggerWord::from(config),
            .wrapEncoding = std::bind_front(withMemoryAdvice, Activity::Encoding, config)};
}

EncoderRunner makeEncoderRunner(const Recipe& recipe, const Config& config, const Compute& compute,
                                Log& log) {
    return {recipe.encoders(), encodingOptions(config, compute), log};
}

std::unique_ptr<BatchLoader> makeTrainingLoader(const Job& job, DistributedContext& dist, Seed seed,
                                                int64_t position, EncoderRunner& encoderRunner,
                                                BrokenClips& broken) {
    const DataOptions& options = job.dataOptions;
    return std::make_unique<BatchLoader>(
        *job.data.training().source, trainingSampler(job, dist, seed, position), encoderRunner, broken,
        BatchLoader::Options{.loader = {.workers = options.numWorkers, .prefetch = options.prefetchDepth()},
                             .captionDropout = options.captionDropout,
                             .device = job.compute.device,
                             .reader = makeClipReader(job, dist.log())});
}

bool buildCache(const Job& job, Seed seed, int64_t position, int64_t stepsLeft, EncoderRunner& encoderRunner,
                ParallelStrategy& strategy, const std::function<bool()>& shouldContinue) {
    if (encoderRunner.cache() == nullptr || job.cacheOptions.mode != CacheOptions::Mode::Ahead ||
        stepsLeft == 0)
        return true;
    const auto noTimeout = strategy.dist().suspendTimeout();
    const int64_t globalBatchSize = job.plan.samplesPerStep();
    const std::vector<SampleRequest> validation = validationRequests(job);
    CacheWorkload workload{
        .validation = {job.data.validation().source, [&](int64_t index) { return validation[index]; },
                       std::ssize(validation)},
        .training = {job.data.training().source,
                     DistributedSampler(job.data.training(), seed, globalBatchSize, position, WorldInfo()),
                     std::min(stepsLeft * globalBatchSize, maxLookahead)},
        .numWorkers = job.dataOptions.numWorkers};
    if (job.dataOptions.captionDropout > 0) workload.texts.emplace_back(textEmbeddingName, "");
    if (encodesBeforeLoading(job.config, job.compute) && TaskSchedule::of(job).preview.period > 0)
        std::ranges::copy(job.recipe->encoders().previewTexts, std::back_inserter(workload.texts));
    return fillCache(workload, encoderRunner, strategy, shouldContinue);
}

bool encodesBeforeLoading(const Config& config, const Compute& compute) {
    return compute.device.is_cuda() && CacheOptions::from(config).mode == CacheOptions::Mode::Ahead;
}

}  // namespace reelsmith
