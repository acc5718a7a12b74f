#include "trainer/recipes/outpaint/spec/layout.h"

#include "trainer/media/transform/framing.h"

namespace reelsmith::outpaint {
namespace {

/// An anchor in the middle of one side of a clip, and a window that sticks out beyond it.
struct AxisPlacement {
    AxisPlacement(int windowLength, int anchorLength, double overlap)
        : window(windowLength),
          anchor(anchorLength),
          protrusion(static_cast<int>((1 - overlap) * windowLength)) {}

    /// From the anchor's centre to the window's.
    int offset() const { return protrusion + anchor / 2 - window / 2; }
    /// With a margin of 16 pixels in 512. A window longer than its anchor may stick out on the other side
    /// too.
    int extent() const {
        return std::max(2 * protrusion + anchor, 2 * std::abs(offset()) + window) + window / 32;
    }

    int window;
    int anchor;
    int protrusion;
};

/// A full-height strip, a full-width strip or a rectangle, in 2, 2 and 1 of 5.
Box drawKnown(const Box& window, Seed seed) {
    const int64_t kind = (seed / "mask").randint(5);
    const auto limit = [&](int& start, int& length, Seed draw) {
        const int known = std::max(1, static_cast<int>(length * (draw / "length").uniform(0.25, 0.75)));
        start += static_cast<int>((draw / "start").randint(length - known + 1));
        length = known;
    };
    Box box = window;
    if (kind != 2 && kind != 3) limit(box.left, box.width, seed / "across");
    if (kind >= 2) limit(box.top, box.height, seed / "down");
    return box;
}

}  // namespace

LayoutSampler::Axis::Axis(const Config& config, std::string_view side, std::string_view direction)
    : minAnchor(static_cast<int>(config.integer(fmt::format("windows.min_anchor_{}", side)))),
      maxAnchor(static_cast<int>(config.integer(fmt::format("windows.max_anchor_{}", side)))),
      minOverlap(config.real(fmt::format("windows.min_overlap_{}", direction))),
      maxOverlap(config.real(fmt::format("windows.max_overlap_{}", direction))) {
    const auto expectOrder = [&](const std::string& name, auto min, auto max) {
        if (min > max)
            config.reject("windows.min_" + name,
                          fmt::format("is {}, above windows.max_{}, which is {}", min, name, max));
    };
    expectOrder(fmt::format("anchor_{}", side), minAnchor, maxAnchor);
    expectOrder(fmt::format("overlap_{}", direction), minOverlap, maxOverlap);
}

LayoutSampler::LayoutSampler(const Config& config)
    : masks_(config.text("windows.kind") == "masks"),
      randomCrop_(config.flag("data.random_crop")),
      x_(config, "width", "x"),
      y_(config, "height", "y") {}

Size LayoutSampler::largestExtent(Size window) const {
    const auto along = [](const Axis& axis, int length) {
        return std::max(AxisPlacement(length, axis.maxAnchor, axis.minOverlap).extent(),
                        AxisPlacement(length, axis.minAnchor, axis.maxOverlap).extent());
    };
    return masks_ ? window : Size{along(x_, window.width), along(y_, window.height)};
}

Layout LayoutSampler::draw(Size picture, Size window, Seed seed) const {
    const auto reach = [&](const Axis& axis, int length, Seed draw) {
        if (masks_) return AxisPlacement(length, length, 1);
        return AxisPlacement(
            length,
            axis.minAnchor + static_cast<int>((draw / "anchor").randint(axis.maxAnchor - axis.minAnchor + 1)),
            (draw / "overlap").uniform(axis.minOverlap, axis.maxOverlap));
    };
    const AxisPlacement x = reach(x_, window.width, seed / "x");
    const AxisPlacement y = reach(y_, window.height, seed / "y");
    const Size extent = masks_ ? window : Size{x.extent(), y.extent()};
    const Size cover = Framing::centerCrop(picture, extent).cover;

    // The starts of the anchor and of the window.
    const auto place = [&](const AxisPlacement& side, int needed, int available, Seed draw) {
        const int spare = available - needed;
        const int middle =
            (randomCrop_ ? static_cast<int>((draw / "crop").randint(spare + 1)) : spare / 2) + needed / 2;
        const int offset = (draw / "sign").randint(2) == 0 ? side.offset() : -side.offset();
        return std::pair(middle - side.anchor / 2, middle + offset - side.window / 2);
    };
    const auto [anchorLeft, left] = place(x, extent.width, cover.width, seed / "x");
    const auto [anchorTop, top] = place(y, extent.height, cover.height, seed / "y");
    const Box target{left, top, window.width, window.height};
    return {cover, masks_ ? drawKnown(target, seed) : Box{anchorLeft, anchorTop, x.anchor, y.anchor}, target};
}

}  // namespace reelsmith::outpaint
