#include "trainer/ops/nf4.h"

#include "trainer/ops/cuda/implementations.h"
#include "trainer/ops/cuda/launch.h"
#include "trainer/ops/reference.h"

namespace reelsmith::ops::cuda {

void dequantizeNf4(const Tensor& packed, const Tensor& weight) {
    if (!canFuse(Fusion::Nf4, weight)) return reference::dequantizeNf4(packed, weight);
    Launch launch;
    launch.touches(packed);
    kernels::Nf4Dequantization arguments{.packed = static_cast<const unsigned*>(packed.data_ptr()),
                                         .weight = launch.buffer(weight),
                                         .count = weight.numel()};
    std::ranges::copy(nf4::levels, arguments.levels);
    constexpr int blockElements = kernels::nf4PacksPerThread * kernels::usualThreads * kernels::packSize;
    launch.run(Kernel::dequantizeNf4, ceilDiv(weight.numel(), blockElements), kernels::usualThreads,
               &arguments);
}

}  // namespace reelsmith::ops::cuda
