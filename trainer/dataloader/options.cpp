#include "trainer/dataloader/options.h"

#include "trainer/dataloader/workers.h"
#include "trainer/dataset/cache/cache_settings.h"
#include "trainer/dataset/clip_reader.h"

namespace reelsmith {

DataOptions DataOptions::from(const Config& config, const WorldInfo& world, int64_t workerBytes) {
    return {.batchSize = config.integer("train.batch_size"),
            .accumulationSteps = config.integer("train.accumulate"),
            .numWorkers = workerCount(config, coresOfRank(world.localSize), workerBytes),
            .workerBytes = workerBytes,
            .maxBrokenFraction = config.real("data.max_broken"),
            .captionDropout = config.valueOr<double>("train.caption_dropout", 0),
            .perNode = config.valueOr<bool>("data.per_machine", false),
            .epochSamples = config.valueOr<int64_t>("data.epoch_clips", 0),
            .validationDraws = config.integer("validation.draws"),
            .decoderBytes = ClipReader::Options::from(config).usesNvdec ? Nvdec::defaultMaxBytes : 0};
}

CacheOptions CacheOptions::from(const Config& config) {
    const auto mode = config.valueOr<std::string>("cache.mode", "off");
    if (mode == "off") return {};
    return {.mode = mode == "ahead" ? Mode::Ahead : Mode::AsNeeded,
            .folder = cacheRoot(config),
            .maxBytes = cacheLimitBytes(config)};
}

}  // namespace reelsmith
