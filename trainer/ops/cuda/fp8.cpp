#include "trainer/ops/cuda/fp8.h"

#include "trainer/ops/cuda/launch.h"

namespace reelsmith::ops::cuda {

Fp8Matrix Fp8Matrix::of(const Tensor& matrix, at::ScalarType format) {
    const bool transposes = !matrix.is_contiguous();
    Tensor x = transposes ? matrix.t() : matrix;
    TORCH_INTERNAL_ASSERT(x.element_size() == 2);
    if (x.storage_offset() % kernels::packSize != 0) x = x.clone();
    const int64_t blocks =
        ceilDiv(x.numel(), int64_t{kernels::usualThreads} * kernels::packSize * kernels::packSize);
    const Tensor absmax =
        at::empty({std::min<int64_t>(blocks, kernels::maxAbsmaxBlocks)}, x.options().dtype(at::kFloat));
    Fp8Matrix result{at::empty(matrix.sizes(), x.options().dtype(format)), at::empty({1}, absmax.options())};

    Launch launch;
    kernels::Fp8Cast cast{.x = launch.buffer(x),
                          .rows = x.size(0),
                          .width = x.size(1),
                          .absmax = launch.pointer<float>(absmax),
                          .absmaxBlocks = static_cast<int>(absmax.numel()),
                          .isE5m2 = format == at::kFloat8_e5m2,
                          .transposes = transposes};
    launch.run(Kernel::findAbsmax, absmax.numel(), kernels::usualThreads, &cast);
    cast.codes = launch.pointer<uint8_t>(result.codes.view(at::kByte));
    cast.scale = launch.pointer<float>(result.scale);
    const int64_t tiles =
        ceilDiv(cast.rows, kernels::fp8TileSide) * ceilDiv(cast.width, kernels::fp8TileSide);
    launch.run(Kernel::castToFp8, transposes ? tiles : blocks, kernels::usualThreads, &cast);
    return result;
}

bool fp8Pays(Device device, int64_t rows, int64_t columns) {
    return rows * columns >= KernelRunner::of(device).minFp8Side * (rows + columns);
}

// cuBLAS wants both operands contiguous along K.
Tensor fp8Product(const Fp8Matrix& left, const Tensor& right, const Tensor& bias) {
    const Fp8Matrix columns = Fp8Matrix::of(right.t(), at::kFloat8_e4m3fn);
    return at::_scaled_mm(left.codes, columns.codes.t(), left.scale, columns.scale,
                          bias.defined() ? std::optional(bias) : std::nullopt, std::nullopt,
                          right.scalar_type());
}

}  // namespace reelsmith::ops::cuda
