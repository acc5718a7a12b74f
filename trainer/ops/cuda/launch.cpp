#include "trainer/ops/cuda/launch.h"

#include <ATen/record_function.h>

#include <bit>

namespace reelsmith::ops::cuda {
namespace {

kernels::Dtype kernelDtype(const Tensor& tensor) {
    if (tensor.scalar_type() == at::kHalf) return kernels::Dtype::Half;
    if (tensor.scalar_type() == at::kBFloat16) return kernels::Dtype::BFloat16;
    TORCH_CHECK(tensor.scalar_type() == at::kFloat, "a kernel is given ", tensor.scalar_type());
    return kernels::Dtype::Float;
}

int64_t lanesFor(int64_t packs, bool wholeRows) {
    constexpr int64_t warp = kernels::lanesPerWarp;
    if (wholeRows && packs > warp) return ceilDiv(packs, warp) * warp;
    // Eight lanes read a whole cache line, so narrower tiles are worth it if they leave no lane idle.
    if (const int64_t divisor = std::gcd(packs, warp); !wholeRows && divisor >= 8) return divisor;
    return std::min(warp, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(packs))));
}

}  // namespace

kernels::Buffer Launch::buffer(const Tensor& tensor) {
    if (!tensor.defined()) return {};
    TORCH_INTERNAL_ASSERT(tensor.is_non_overlapping_and_dense());
    touches(tensor);
    return {tensor.data_ptr(), kernelDtype(tensor)};
}

kernels::GroupVectors Launch::vectors(const Tensor& tensor) {
    if (!tensor.defined()) return {};
    touches(tensor);
    return {{tensor.data_ptr(), kernelDtype(tensor)}, tensor.stride(0)};
}

void Launch::run(Kernel kernel, int64_t blocks, int threads, const void* arguments) const {
    const Device device = tensors_.at(0).device();
    for (const Tensor& tensor : tensors_)
        TORCH_CHECK(tensor.device() == device, nameOf(kernel), " is given tensors on ", device, " and ",
                    tensor.device());
    RECORD_FUNCTION(std::string("reelsmith_cuda::") + nameOf(kernel), std::vector<c10::IValue>{tensors_});
    KernelRunner::of(device).run({kernel, blocks, threads, arguments, tensors_});
}

kernels::Tiling tilingOf(const Tensor& x, int64_t groups, TilingOptions options) {
    const int64_t width = x.size(-1);
    const int64_t rows = x.numel() / width / groups;
    const int64_t packs = ceilDiv(width, kernels::packSize);
    const int64_t lanes = lanesFor(packs, options.wholeRows);
    const int64_t teams = std::max<int64_t>(kernels::usualThreads / lanes, 1);

    int64_t rowsPerTeam = 4;  // which share one reading of the scales and gates
    if (options.sumsColumns) {
        constexpr int64_t threadsOfLargeGpu = int64_t{1} << 17U;  // at these kernels' registers
        rowsPerTeam = std::clamp<int64_t>(groups * rows * packs / threadsOfLargeGpu,
                                          std::max(rowsPerTeam, 16 / teams), 64);
    }
    rowsPerTeam = std::min(rowsPerTeam, ceilDiv(rows, teams));
    return {.rows = rows,
            .width = static_cast<int>(width),
            .lanes = static_cast<int>(lanes),
            .teams = static_cast<int>(teams),
            .tiles = static_cast<int>(ceilDiv(packs, lanes)),
            .chunks = static_cast<int>(ceilDiv(rows, teams * rowsPerTeam)),
            .rowsPerTeam = static_cast<int>(rowsPerTeam)};
}

}  // namespace reelsmith::ops::cuda
