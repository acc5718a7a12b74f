#include "trainer/dataloader/workers.h"

#include <algorithm>

#include "trainer/dataloader/clip_source.h"

namespace reelsmith {

int coresOfRank(int localRanks, const Cores& cores, const Environment& environment) {
    int share = cores.affinity / localRanks;
    // srun may bind each rank to cores of its own, or not. torchrun's ranks all share one task's.
    const bool isSrunTask = !environment("RANK") && environment("SLURM_STEP_NUM_TASKS").value_or("1") != "1";
    if (const auto given = environment(isSrunTask ? "SLURM_CPUS_PER_TASK" : "REELSMITH_CPUS_PER_RANK"))
        share =
            static_cast<int>(std::clamp(std::strtol(given->c_str(), nullptr, 10), 1L, long{cores.affinity}));
    if (cores.quota) share = std::min(share, *cores.quota / localRanks);
    return std::max(share, 1);
}

int64_t decodingBytes(const Subset& clips) {
    const auto* source = dynamic_cast<const ClipSource*>(clips.source);
    if (source == nullptr) return 0;
    int64_t most = 0;
    for (const int64_t index : clips.members) {
        const MediaInfo media = source->dataset().scanned(index).probe.media();
        if (media.mediaType == MediaType::Encoded) continue;
        // H.264 in 8 bits was measured at 11 bytes a pixel. A picture has no frames to refer to.
        const int64_t perPixel = media.mediaType == MediaType::Video && media.frames > 1 ? 12 : 6;
        most = std::max(most, perPixel * media.size.width * media.size.height);
    }
    return most;
}

int64_t workerCount(const Config& config, int cores, int64_t workerBytes) {
    if (const auto* given = std::get_if<int64_t>(&config.value("data.workers"))) return *given;
    // Each worker adds two clips to those read ahead, once there are more workers than clips in a batch.
    constexpr int64_t prefetchBytes = int64_t{512} << 20U;
    int64_t clipBytes = 3;
    for (const char* key : {"data.frames", "data.height", "data.width"}) {
        const auto* side = config.has(key) ? std::get_if<int64_t>(&config.value(key)) : nullptr;
        clipBytes *= side != nullptr ? std::max<int64_t>(*side, 1) : 256;
    }
    const int64_t affordable = std::max(config.integer("train.batch_size"), prefetchBytes / (2 * clipBytes));
    constexpr int64_t allDecodersBytes = int64_t{1} << 30U;
    const int64_t decoders = allDecodersBytes / std::max<int64_t>(workerBytes, 1);
    // One core is left to the thread that trains. Two workers let one decode while the other waits for a
    // disk.
    return std::clamp<int64_t>(std::min<int64_t>(cores - 1, decoders), 2,
                               std::clamp<int64_t>(affordable, 4, 64));
}

}  // namespace reelsmith
