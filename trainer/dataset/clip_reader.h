#pragma once

#include "trainer/dataset/cache/clip_cache.h"
#include "trainer/dataset/sampling/clip_views.h"
#include "trainer/media/decode/nvdec/nvdec.h"

namespace reelsmith {

/// Reads a run's training clips faster than readFrames() does, as `data.decoder` and `cache.clips` ask. Safe
/// to use from several threads.
class ClipReader {
public:
    struct Options {
        bool usesNvdec = false;
        bool cachesClips = false;
        fs::path cachePath;
        int64_t cacheBytes = 0;

        /// Neither, for a recipe without the settings.
        static Options from(const Config& config);
    };

    /// `gpu` is CUDA's index of the rank's device, and `ranks` counts those of the run.
    ClipReader(const Options& options, std::optional<int> gpu, int ranks, Log& log);

    /// `video` says how the cache keeps the file, if there is one. Throws as readFrames() does.
    Frames read(const ClipCache::Video& video, const ClipView& view);

private:
    std::unique_ptr<Nvdec> nvdec_;
    std::optional<ClipCache> cache_;
};

/// The size at which the cache keeps an `image`: the smallest from which no crop to `output` is enlarged, but
/// at most its own. The sides are even.
Size preparedSize(Size image, Size output, const ViewOptions& options);

}  // namespace reelsmith
