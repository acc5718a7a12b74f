#pragma once

#include <algorithm>

#include "trainer/config/config.h"
#include "trainer/distributed/launch_info.h"

namespace reelsmith {

struct DataOptions {
    int64_t batchSize = 1;          ///< on each rank
    int64_t accumulationSteps = 1;  ///< batches for each step
    int64_t numWorkers = 1;
    int64_t workerBytes = 0;  ///< of the host's memory, for each one's decoder
    double maxBrokenFraction = 0;
    double captionDropout = 0;
    bool perNode = false;         ///< each machine has clips of its own
    int64_t epochSamples = 0;     ///< the length of an epoch; 0 counts the dataset
    int64_t validationDraws = 1;  ///< of each validation clip
    int64_t decoderBytes = 0;     ///< of a GPU's memory, set aside for NVDEC

    /// `workerBytes` is known once the clips are scanned: see decodingBytes().
    static DataOptions from(const Config& config, const WorldInfo& world = {}, int64_t workerBytes = 0);

    /// The samples that a rank reads ahead in training.
    int64_t prefetchDepth() const { return 2 * std::max(batchSize, numWorkers); }
};

struct CacheOptions {
    enum class Mode : uint8_t { Off, AsNeeded, Ahead };

    Mode mode = Mode::Off;
    fs::path folder;
    int64_t maxBytes = 0;

    /// Off for a recipe without the `cache` settings.
    static CacheOptions from(const Config& config);
};

}  // namespace reelsmith
