#include "trainer/distributed/storage/quantized_weight.h"

namespace reelsmith {

QuantizedWeight QuantizedWeight::of(const Tensor& weight, at::ScalarType type, Device device) {
    constexpr double maxCode = 127;
    // The fp32 copies stay in the CPU's cache, and take little of a GPU.
    const int64_t chunkElements = int64_t{1} << (device.is_cpu() ? 17U : 22U);
    const Tensor rows = weight.reshape({weight.size(0), -1});
    const Tensor codes = at::empty(rows.sizes(), rows.options().dtype(at::kChar));
    const Tensor scales = at::empty({rows.size(0), 1}, at::device(device).dtype(type));
    const int64_t height = std::max<int64_t>(chunkElements / rows.size(1), 1);
    for (int64_t top = 0; top < rows.size(0); top += height) {
        const auto chunkOf = [&](const Tensor& tensor) { return tensor.slice(0, top, top + height); };
        const Tensor values = chunkOf(rows).to(device).to(at::kFloat);
        const Tensor scale = chunkOf(scales).copy_(values.abs().amax(1, true) / maxCode).to(at::kFloat);
        const Tensor steps = values / scale.masked_fill(scale == 0, 1);
        chunkOf(codes).copy_(steps.round_().clamp_(-maxCode, maxCode).to(at::kChar));
    }
    return {codes.view(weight.sizes()), scales};
}

Tensor QuantizedWeight::dequantize() const {
    Tensor values = codes.to(scales.scalar_type());
    values.view({scales.size(0), -1}).mul_(scales);
    return values;
}

}  // namespace reelsmith
