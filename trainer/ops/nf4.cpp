#include "trainer/ops/nf4.h"

namespace reelsmith::nf4 {

Tensor quantize(const Tensor& weight, Device device) {
    const Tensor table = at::tensor(at::ArrayRef(levels));
    const Tensor midpoints = ((table.slice(0, 0, -1) + table.slice(0, 1)) / 2).to(device);
    const Tensor packed = at::empty({packedBytes(weight.numel())}, weight.options().dtype(at::kByte));
    int64_t offset = 0;
    for (const Tensor& chunk : weight.flatten().split(chunkElements(device))) {
        Tensor values = chunk.to(device).to(at::kFloat);
        if (const int64_t rest = values.numel() % blockSize; rest > 0)
            values = at::constant_pad_nd(values, {0, blockSize - rest});
        values = values.view({-1, blockSize});
        const Tensor absmax = values.abs().amax(1, true);
        const Tensor scaled = values * absmax.clamp_min(std::numeric_limits<float>::min()).reciprocal();
        const Tensor codes = at::bucketize(scaled, midpoints, /*out_int32=*/true).to(at::kByte);
        const Tensor pairs = at::add(codes.slice(1, 1, {}, 2), codes.slice(1, 0, {}, 2), /*alpha=*/16);
        const Tensor blocks = at::cat({pairs, absmax.view(at::kByte)}, 1).view(-1);
        packed.narrow(0, std::exchange(offset, offset + blocks.numel()), blocks.numel()).copy_(blocks);
    }
    return packed;
}

}  // namespace reelsmith::nf4
