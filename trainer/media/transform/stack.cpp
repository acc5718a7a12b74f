#include "trainer/media/transform/stack.h"

#include <algorithm>
#include <stdexcept>

namespace reelsmith {

Frames hstack(const std::vector<const Frames*>& panels) {
    int count = 0;
    Size size;
    for (const Frames* panel : panels) {
        if (panel->count == 0) continue;
        if (count > 0 && panel->size.height != size.height) throw std::logic_error("panels differ in height");
        count = std::max(count, panel->count);
        size = {size.width + panel->size.width, panel->size.height};
    }
    Frames all(count, size);
    for (int left = 0; const Frames* panel : panels) {
        if (panel->count == 0) continue;
        for (int frame = 0; frame < count; ++frame) {
            for (int y = 0; y < size.height; ++y)
                std::copy_n(panel->pixel(std::min(frame, panel->count - 1), 0, y), 3 * panel->size.width,
                            all.pixel(frame, left, y));
        }
        left += panel->size.width;
    }
    return all;
}

Frames vstack(const Frames& top, const Frames& bottom) {
    Frames both(top.count,
                {std::max(top.size.width, bottom.size.width), top.size.height + bottom.size.height});
    for (int above = 0; const Frames* part : {&top, &bottom}) {
        const auto [width, height] = part->size;
        for (int frame = 0; frame < both.count; ++frame) {
            for (int y = 0; y < height; ++y)
                std::copy_n(part->pixel(frame, 0, y), 3 * width,
                            both.pixel(frame, (both.size.width - width) / 2, above + y));
        }
        above += height;
    }
    return both;
}

void append(Frames& clip, const Frames& more) {
    clip.count += more.count;
    clip.rgb.insert(clip.rgb.end(), more.rgb.begin(), more.rgb.end());
}

}  // namespace reelsmith
