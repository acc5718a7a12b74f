#include "trainer/recipes/outpaint/window_source.h"

#include <cstring>

#include "trainer/recipes/outpaint/spec/info.h"

namespace reelsmith::outpaint {
namespace {

/// The framing that crops `box` from a clip scaled to `cover`, perhaps mirrored, and resizes it to `size`.
Framing framingOf(const Box& box, Size cover, Size size, bool mirrored) {
    const auto scaled = [](int position, int from, int to) {
        return static_cast<int>(std::lround(1.0 * position * to / from));
    };
    const Size zoomed{scaled(cover.width, box.width, size.width),
                      scaled(cover.height, box.height, size.height)};
    const int left = mirrored ? cover.width - box.right() : box.left;
    return {size, zoomed, std::min(scaled(left, box.width, size.width), zoomed.width - size.width),
            std::min(scaled(box.top, box.height, size.height), zoomed.height - size.height), mirrored};
}

// Copied without ATen, which would start OpenMP threads for each loader thread.
Tensor padToSquare(const Frames& frames, int side) {
    const Tensor square = at::empty({frames.count, side, side, 3}, at::kByte);
    auto* bytes = square.data_ptr<uint8_t>();
    std::memset(bytes, 0, square.nbytes());
    for (int frame = 0; frame < frames.count; ++frame) {
        for (int y = 0; y < frames.size.height; ++y)
            std::copy_n(frames.pixel(frame, 0, y), 3 * frames.size.width,
                        bytes + frame * square.stride(0) + y * square.stride(1));
    }
    return square;
}

/// The mean stride, up to where a short clip begins to repeat. An image has a stride of 0.
int64_t actualStride(std::span<const int> frames) {
    const auto last = std::ranges::adjacent_find(
        frames, [&](int a, int b) { return b < a || a == std::ranges::max(frames); });
    const int64_t steps = std::min(last - frames.begin(), std::ssize(frames) - 1);
    return steps == 0 ? 0
                      : std::max<int64_t>(
                            std::lround(1.0 * (frames[steps] - frames[0]) / static_cast<double>(steps)), 1);
}

}  // namespace

Tensor boxMask(const Box& box, Size size) {
    const Tensor mask = at::empty({size.height, size.width, 1}, at::kByte);
    auto* bytes = mask.data_ptr<uint8_t>();
    std::memset(bytes, 0, mask.nbytes());
    for (int64_t y = box.top; y < box.bottom(); ++y)
        std::memset(bytes + y * size.width + box.left, 1, box.width);
    return mask;
}

WindowSourceOptions WindowSourceOptions::from(const Config& config) {
    const WindowSourceOptions options{.minStride = config.integer("data.stride"),
                                      .maxStride = config.integer("data.max_stride"),
                                      .multiScale = config.flag("train.multi_scale")};
    if (options.maxStride == 0) return options;
    if (options.maxStride < options.minStride)
        config.reject("data.max_stride", fmt::format("is {}, below data.stride, which is {}",
                                                     options.maxStride, options.minStride));
    if (config.real("data.fps") > 0)
        config.reject("data.max_stride", "give either this or data.fps, not both");
    return options;
}

WindowSource::WindowSource(const Config& config, Log& log, int sizeMultiple, int anchorSide)
    : ClipSource(ClipDataset(config, log, clipRequirements(config, sizeMultiple))),
      layoutSampler_(config),
      options_(WindowSourceOptions::from(config)),
      anchorSide_(anchorSide) {}

NamedTensors WindowSource::load(const SampleRequest& request) const {
    const int64_t strides = std::max<int64_t>(options_.maxStride - options_.minStride + 1, 1);
    ClipView view = dataset().randomView(
        request.index, request.seed,
        static_cast<int>(options_.minStride + (request.seed / "stride").randint(strides)));
    dataset().keepBefore(request.index, request.wholeFrames, view.frames);
    const int64_t stride = actualStride(view.frames);
    if (options_.multiScale && request.globalBatchSeed &&
        (*request.globalBatchSeed / "shortened").randint(2) == 1)
        view.frames.resize(1 + (*request.globalBatchSeed / "length").randint(std::ssize(view.frames)));

    const Size sourceSize = dataset().scanned(request.index).probe.media().size;
    const auto [cover, anchor, window] =
        layoutSampler_.draw(sourceSize, view.framing.size, request.seed / "layout");
    std::vector framings{framingOf(window, cover, window.size(), view.framing.mirrored)};
    if (anchorSide_ > 0)
        framings.push_back(
            framingOf(anchor, cover, fittedInto(anchor.size(), anchorSide_), view.framing.mirrored));
    const std::vector<Frames> crops = dataset().read(request.index, view.frames, framings);

    NamedTensors tensors{{"video", toBytes(crops[0])},
                         {"known", boxMask(anchor.clippedTo(window), window.size())},
                         {"position", at::tensor(at::IntArrayRef(positionOf(window, anchor)))},
                         {"stride", at::scalar_tensor(stride, at::kLong)}};
    if (anchorSide_ > 0) {
        tensors["anchor"] = padToSquare(crops[1], anchorSide_);
        tensors["anchor_inside"] =
            boxMask({0, 0, crops[1].size.width, crops[1].size.height}, {anchorSide_, anchorSide_});
    }
    return tensors;
}

}  // namespace reelsmith::outpaint
