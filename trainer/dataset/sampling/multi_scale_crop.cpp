#include "trainer/dataset/sampling/multi_scale_crop.h"

#include <array>

namespace reelsmith {
namespace {

/// Offsets (x, y), in quarters of the space around the crop.
constexpr std::array<std::array<int, 2>, 13> offsets{
    {{2, 2}, {0, 0}, {2, 0}, {4, 0}, {0, 2}, {4, 2}, {0, 4}, {2, 4}, {4, 4}, {1, 1}, {3, 1}, {1, 3}, {3, 3}}};

/// A side within this many pixels of the output's snaps to it, and needs no scaling.
constexpr int snapPixels = 2;

int sideOf(double exact, int output, int picture) {
    const auto side = static_cast<int>(exact + 1e-9);
    return std::clamp(std::abs(side - output) <= snapPixels ? output : side, 1, picture);
}

int scaled(int length, int output, int crop) {
    return static_cast<int>(std::lround(static_cast<double>(length) * output / crop));
}

}  // namespace

int64_t MultiScaleCrop::count() const {
    return (3 * std::ssize(scales_) - 2) * std::ssize(offsets);
}

Framing MultiScaleCrop::region(int64_t number) const {
    // The pairs go (0,0), (0,1), (1,0), (1,1), (1,2) and so on.
    const int64_t pair = number / std::ssize(offsets);
    const double across = scales_.at(pair / 3 + (pair % 3 == 2 ? 1 : 0));
    const double down = scales_.at(pair / 3 + (pair % 3 == 1 ? 1 : 0));
    const double zoom = std::min(static_cast<double>(picture_.width) / output_.width,
                                 static_cast<double>(picture_.height) / output_.height);
    const Size size{sideOf(across * zoom * output_.width, output_.width, picture_.width),
                    sideOf(down * zoom * output_.height, output_.height, picture_.height)};
    const auto [x, y] = offsets.at(number % offsets.size());
    return {.size = size,
            .cover = picture_,
            .left = x * ((picture_.width - size.width) / 4),
            .top = y * ((picture_.height - size.height) / 4),
            .bilinear = true};
}

Framing MultiScaleCrop::at(int64_t number) const {
    const Framing crop = region(number);
    const auto across = [&](int length) { return scaled(length, output_.width, crop.size.width); };
    const auto down = [&](int length) { return scaled(length, output_.height, crop.size.height); };
    const Size cover{across(picture_.width), down(picture_.height)};
    return {.size = output_,
            .cover = cover,
            .left = std::min(across(crop.left), cover.width - output_.width),
            .top = std::min(down(crop.top), cover.height - output_.height),
            .bilinear = true};
}

}  // namespace reelsmith
