#include "trainer/recipes/outpaint/window_source.h"

#include <cstring>

#include "trainer/recipes/outpaint/spec/info.h"

namespace reelsmith::outpaint {
namespace {

/// Brings `box`, of a clip that is scaled to `cover` and perhaps mirrored, to `size`.
Framing framingOf(const Box& box, Size cover, Size size, bool mirrored) {
    const auto scaled = [](int place, int from, int to) {
        return static_cast<int>(std::lround(1.0 * place * to / from));
    };
    const Size zoomed{scaled(cover.width, box.width, size.width),
                      scaled(cover.height, box.height, size.height)};
    const int left = mirrored ? cover.width - box.right() : box.left;
    return {size, zoomed, std::min(scaled(left, box.width, size.width), zoomed.width - size.width),
            std::min(scaled(box.top, box.height, size.height), zoomed.height - size.height), mirrored};
}

// By hand, like toBytes().
Tensor inSquare(const Frames& frames, int side) {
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

/// The mean step, up to where a short clip begins to repeat. A still has none.
int64_t strideOf(std::span<const int> frames) {
    const auto last = std::ranges::adjacent_find(
        frames, [&](int a, int b) { return b < a || a == std::ranges::max(frames); });
    const int64_t steps = std::min(last - frames.begin(), std::ssize(frames) - 1);
    return steps == 0 ? 0
                      : std::max<int64_t>(
                            std::lround(1.0 * (frames[steps] - frames[0]) / static_cast<double>(steps)), 1);
}

}  // namespace

Tensor maskOf(const Box& box, Size size) {
    const Tensor mask = at::empty({size.height, size.width, 1}, at::kByte);
    auto* bytes = mask.data_ptr<uint8_t>();
    std::memset(bytes, 0, mask.nbytes());
    for (int64_t y = box.top; y < box.bottom(); ++y)
        std::memset(bytes + y * size.width + box.left, 1, box.width);
    return mask;
}

WindowSource::WindowSource(const Config& config, Log& log, int sizeMultiple, int anchorSide)
    : ClipSource(ClipDataset(config, log, clipRequirements(config, sizeMultiple))),
      rules_(config),
      anchorSide_(anchorSide),
      leastStride_(config.integer("data.stride")),
      mostStride_(config.integer("data.max_stride")),
      variesLength_(config.flag("train.multi_scale")) {
    if (mostStride_ > 0 && mostStride_ < leastStride_)
        config.reject("data.max_stride",
                      fmt::format("is {}, below data.stride, which is {}", mostStride_, leastStride_));
    if (mostStride_ > 0 && config.real("data.fps") > 0)
        config.reject("data.max_stride", "give either this or data.fps, not both");
}

NamedTensors WindowSource::load(const SampleRequest& request) const {
    const int64_t strides = std::max<int64_t>(mostStride_ - leastStride_ + 1, 1);
    ClipView cut =
        dataset().randomView(request.index, request.seed,
                             static_cast<int>(leastStride_ + (request.seed / "stride").randint(strides)));
    const int64_t stride = strideOf(cut.frames);
    if (variesLength_ && request.globalBatchSeed && (*request.globalBatchSeed / "shortened").randint(2) == 1)
        cut.frames.resize(1 + (*request.globalBatchSeed / "length").randint(std::ssize(cut.frames)));

    const Size picture = dataset().scanned(request.index).probe.media().size;
    const auto [cover, anchor, window] = rules_.draw(picture, cut.framing.size, request.seed / "layout");
    std::vector framings{framingOf(window, cover, window.size(), cut.framing.mirrored)};
    if (anchorSide_ > 0)
        framings.push_back(
            framingOf(anchor, cover, fittedInto(anchor.size(), anchorSide_), cut.framing.mirrored));
    const std::vector<Frames> parts = dataset().read(request.index, cut.frames, framings);

    NamedTensors tensors{{"video", toBytes(parts[0])},
                         {"known", maskOf(anchor.clippedTo(window), window.size())},
                         {"position", at::tensor(at::IntArrayRef(positionOf(window, anchor)))},
                         {"stride", at::scalar_tensor(stride, at::kLong)}};
    if (anchorSide_ > 0) {
        tensors["anchor"] = inSquare(parts[1], anchorSide_);
        tensors["anchor_inside"] =
            maskOf({0, 0, parts[1].size.width, parts[1].size.height}, {anchorSide_, anchorSide_});
    }
    return tensors;
}

}  // namespace reelsmith::outpaint
