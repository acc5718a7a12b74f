#include "trainer/recipes/outpaint/tiling.h"

#include <cmath>

namespace reelsmith::outpaint {
namespace {

int tileStride(int tile, double overlap) {
    return std::max(1, tile - static_cast<int>(tile * overlap));
}

}  // namespace

std::vector<int> tileStarts(int length, int tile, double overlap) {
    std::vector<int> starts;
    for (int start = 0; start + tile < length; start += tileStride(tile, overlap)) starts.push_back(start);
    starts.push_back(std::max(length - tile, 0));
    return starts;
}

std::vector<Box> planRounds(Size canvas, const Box& source, Size tile, double overlap) {
    const int right = canvas.width - source.right();
    const int bottom = canvas.height - source.bottom();
    const auto roundsFor = [&](int border, int side) { return (border - 1) / tileStride(side, overlap) + 1; };
    const int count = std::max({1, roundsFor(std::max(source.left, right), tile.width),
                                roundsFor(std::max(source.top, bottom), tile.height)});
    std::vector<Box> rounds;
    rounds.reserve(count);
    for (int round = 1; round <= count; ++round) {
        const auto grown = [&](int border) { return border * round / count; };
        rounds.push_back({source.left - grown(source.left), source.top - grown(source.top),
                          source.width + grown(source.left) + grown(right),
                          source.height + grown(source.top) + grown(bottom)});
    }
    return rounds;
}

Box paddedArea(const Box& box, Size tile, int sizeMultiple) {
    const auto widened = [&](int length, int min) {
        return std::max((length + sizeMultiple - 1) / sizeMultiple * sizeMultiple, min);
    };
    const Size size{widened(box.width, tile.width), widened(box.height, tile.height)};
    return {box.left - (size.width - box.width) / 2, box.top - (size.height - box.height) / 2, size.width,
            size.height};
}

Tensor tileWeights(int64_t frames, int64_t height, int64_t width, bool shiftsDown) {
    const auto gaussian = [](int64_t count, double shift) {
        const auto length = static_cast<double>(count);
        return at::exp(((at::arange(count, at::kFloat) - (length - 1) / 2 - shift) / length).square() /
                       -0.02);
    };
    return gaussian(frames, 0).view({-1, 1, 1, 1}) * gaussian(height, shiftsDown ? 0.5 : 0).view({-1, 1, 1}) *
           gaussian(width, 0).view({-1, 1});
}

Tensor featherWeights(const Box& known, const Box& canvas, int feather) {
    const auto ramp = [&](int length, bool fadesIn, bool fadesOut) {
        const Tensor rising =
            (at::arange(1, length + 1, at::kFloat) / (std::min(feather, length / 4) + 1)).clamp_max(1);
        const Tensor flat = at::ones({length});
        return (fadesIn ? rising : flat) * (fadesOut ? rising.flip(0) : flat);
    };
    return ramp(known.height, canvas.top < known.top, known.bottom() < canvas.bottom()).view({-1, 1, 1}) *
           ramp(known.width, canvas.left < known.left, known.right() < canvas.right()).view({-1, 1});
}

}  // namespace reelsmith::outpaint
