#include "trainer/data/clip_source.h"

#include <cstring>

namespace reelsmith {

ClipSource::ClipSource(ClipDataset dataset) : dataset_(std::move(dataset)) {
    if (dataset_.buckets().size() > 1) throw BadInput("the clips must all be cut to one size and length");
}

// Copied by hand: an ATen copy would start a team of OpenMP threads for each loader thread.
Sample ClipSource::load(int64_t index, Seed seed) const {
    const Clip clip = dataset_.clip(index);
    const Frames frames = dataset_.read(index, dataset_.cut(index, seed));
    const Tensor video = at::empty({frames.count, frames.size.height, frames.size.width, 3}, at::kByte);
    std::memcpy(video.data_ptr(), frames.rgb.data(), frames.rgb.size());
    return {.tensors = {{"video", video}},
            .caption = std::string(clip.caption.value_or("")),
            .source = clip.name()};
}

Tensor toPixels(const Tensor& bytes) {
    return bytes.to(at::kFloat) / 127.5 - 1;
}

Frames toFrames(const Tensor& pixels) {
    const Tensor bytes =
        ((pixels.nan_to_num() + 1) * 127.5).round().clamp(0, 255).to(at::kByte).cpu().contiguous();
    const auto side = [&](int dimension) { return static_cast<int>(bytes.size(dimension)); };
    Frames frames(side(0), {.width = side(2), .height = side(1)});
    std::memcpy(frames.rgb.data(), bytes.const_data_ptr(), frames.rgb.size());
    return frames;
}

void expectSidesDivisible(const Config& config, int64_t multiple) {
    for (const char* key : {"data.width", "data.height"}) {
        const int64_t side = config.integer(key);
        if (side % multiple == 0) continue;
        config.reject(key, fmt::format("must be a multiple of {} for this model, such as {}", multiple,
                                       std::max(multiple, (side + multiple / 2) / multiple * multiple)));
    }
}

}  // namespace reelsmith
