#include "trainer/dataset/clip_reader.h"

#include "trainer/dataset/cache/cache_settings.h"
#include "trainer/media/decode/video_reader.h"

namespace reelsmith {

ClipReader::Options ClipReader::Options::from(const Config& config) {
    Options options{.usesNvdec = config.valueOr<std::string>("data.decoder") == "nvdec",
                    .cachesClips = config.valueOr<bool>("cache.clips")};
    if (!options.cachesClips) return options;
    options.cachePath = cacheRoot(config);
    options.cacheBytes = cacheLimitBytes(config);
    return options;
}

ClipReader::ClipReader(const Options& options, std::optional<int> gpu, int ranks, Log& log) {
    if (options.usesNvdec && gpu) nvdec_ = std::make_unique<Nvdec>(*gpu, log);
    if (options.usesNvdec && !gpu) log.warn("decoding in software, since NVDEC needs a run on a GPU");
    if (options.cachesClips) cache_.emplace(options.cachePath, options.cacheBytes, ranks, log);
}

Frames ClipReader::read(const ClipCache::Video& video, const ClipView& view) {
    return cache_ ? cache_->read(video, view.frames, view.framing, nvdec_.get())
                  : readFrames(video.file, video.info, view.frames, view.framing, nvdec_.get());
}

Size preparedSize(Size image, Size output, const ViewOptions& options) {
    const bool hasScales = options.randomCrop && !options.cropScales.empty();
    const double covering = std::max(1.0 * output.width / image.width, 1.0 * output.height / image.height);
    const double zoom = std::min(covering / (hasScales ? std::ranges::min(options.cropScales) : 1), 1.0);
    const auto even = [&](int side) { return 2 * static_cast<int>(std::ceil(side * zoom / 2 - 1e-9)); };
    return {even(image.width), even(image.height)};
}

}  // namespace reelsmith
