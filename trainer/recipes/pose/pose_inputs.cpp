#include "trainer/recipes/pose/pose_inputs.h"

#include <cstring>

#include "trainer/media/transform/stack.h"

namespace reelsmith::pose {

// Copied without ATen, which would start OpenMP threads for each loader thread.
Tensor PoseInputs::controlsAt(std::span<const int> frames) const {
    constexpr int64_t channels = 3 * controlNames.size();
    const Size size = reference.size;
    const Tensor all = at::empty({std::ssize(frames), size.height, size.width, channels}, at::kByte);
    auto* target = all.data_ptr<uint8_t>();
    std::memset(target, 0, all.nbytes());
    const int64_t pixels = int64_t{size.width} * size.height;
    for (const int frame : frames) {
        for (size_t i = 0; i < controls.size(); ++i) {
            if (controls.at(i).count == 0) continue;
            const uint8_t* source = controls.at(i).pixel(frame, 0, 0);
            for (int64_t p = 0; p < pixels; ++p)
                std::memcpy(target + p * channels + 3 * i, source + 3 * p, 3);
        }
        target += pixels * channels;
    }
    return all;
}

Frames PoseInputs::beside(const Frames& video) const {
    return hstack({&reference, &controls[0], &controls[1], &controls[2], &video});
}

PoseInputOptions PoseInputOptions::from(const Config& config) {
    return {.encoderImageSize = {static_cast<int>(config.integer("data.encoder_width")),
                                 static_cast<int>(config.integer("data.encoder_height"))},
            .drawsFaces = config.flag("data.draw_faces"),
            .fps = config.real("data.fps"),
            .stride = static_cast<int>(config.integer("data.stride"))};
}

int PoseInputOptions::strideFor(double clipFps) const {
    return fps > 0 && clipFps > 0 ? static_cast<int>(std::clamp(std::round(clipFps / fps), 1.0, 4096.0))
                                  : stride;
}

std::vector<int> stridedRange(int end, int stride, int maxCount) {
    std::vector<int> frames;
    for (int frame = 0; frame < end && (maxCount == 0 || std::ssize(frames) < maxCount); frame += stride)
        frames.push_back(frame);
    return frames;
}

}  // namespace reelsmith::pose
