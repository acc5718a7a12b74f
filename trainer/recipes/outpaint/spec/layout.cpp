#include "trainer/recipes/outpaint/spec/layout.h"

#include "trainer/media/transform/framing.h"

namespace reelsmith::outpaint {
namespace {

/// An anchor in the middle of one side of a clip, and a window that sticks out beyond it.
struct Reach {
    Reach(int windowLength, int anchorLength, double overlap)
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
    : leastAnchor(static_cast<int>(config.integer(fmt::format("windows.min_anchor_{}", side)))),
      mostAnchor(static_cast<int>(config.integer(fmt::format("windows.max_anchor_{}", side)))),
      leastOverlap(config.real(fmt::format("windows.min_overlap_{}", direction))),
      mostOverlap(config.real(fmt::format("windows.max_overlap_{}", direction))) {
    const auto expectOrder = [&](const std::string& name, auto least, auto most) {
        if (least > most)
            config.reject("windows.min_" + name,
                          fmt::format("is {}, above windows.max_{}, which is {}", least, name, most));
    };
    expectOrder(fmt::format("anchor_{}", side), leastAnchor, mostAnchor);
    expectOrder(fmt::format("overlap_{}", direction), leastOverlap, mostOverlap);
}

LayoutSampler::LayoutSampler(const Config& config)
    : masks_(config.text("windows.kind") == "masks"),
      randomCrop_(config.flag("data.random_crop")),
      across_(config, "width", "x"),
      down_(config, "height", "y") {}

Size LayoutSampler::largestExtent(Size window) const {
    const auto along = [](const Axis& axis, int length) {
        return std::max(Reach(length, axis.mostAnchor, axis.leastOverlap).extent(),
                        Reach(length, axis.leastAnchor, axis.mostOverlap).extent());
    };
    return masks_ ? window : Size{along(across_, window.width), along(down_, window.height)};
}

Layout LayoutSampler::draw(Size picture, Size window, Seed seed) const {
    const auto reach = [&](const Axis& axis, int length, Seed draw) {
        if (masks_) return Reach(length, length, 1);
        return Reach(length,
                     axis.leastAnchor +
                         static_cast<int>((draw / "anchor").randint(axis.mostAnchor - axis.leastAnchor + 1)),
                     (draw / "overlap").uniform(axis.leastOverlap, axis.mostOverlap));
    };
    const Reach x = reach(across_, window.width, seed / "x");
    const Reach y = reach(down_, window.height, seed / "y");
    const Size extent = masks_ ? window : Size{x.extent(), y.extent()};
    const Size cover = Framing::centerCrop(picture, extent).cover;

    // The starts of the anchor and of the window.
    const auto place = [&](const Reach& side, int needed, int available, Seed draw) {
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
