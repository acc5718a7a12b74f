#pragma once

#include "trainer/ops/ceil_div.h"
#include "trainer/ops/cuda/kernel_runner.h"
#include "trainer/ops/cuda/kernels/arguments.h"

namespace reelsmith::ops::cuda {

/// One launch of a kernel. It notes the tensors that its arguments point to, so that a profile shows them.
/// Each is dense, and an undefined one gives a null pointer.
class Launch {
public:
    kernels::Buffer buffer(const Tensor& tensor);
    /// Of [groups,width], whose rows may lie apart.
    kernels::GroupVectors vectors(const Tensor& tensor);
    template <typename T>
    T* pointer(const Tensor& tensor) {
        if (!tensor.defined()) return nullptr;
        touches(tensor);
        return tensor.data_ptr<T>();
    }
    /// For a tensor that is both read and written, or whose address comes by another way.
    void touches(const Tensor& tensor) { tensors_.push_back(tensor); }

    void run(Kernel kernel, int64_t blocks, int threads, const void* arguments) const;

    /// With a block for each tile and chunk of each group.
    template <typename Arguments>
    void runTiled(Kernel kernel, int64_t groups, const Arguments& arguments) const {
        const kernels::Tiling& tiling = arguments.tiling;
        run(kernel, groups * tiling.chunks * tiling.tiles, tiling.lanes * tiling.teams, &arguments);
    }

private:
    std::vector<Tensor> tensors_;
};

struct TilingOptions {
    bool wholeRows = false;    ///< a team has all of a row
    bool sumsColumns = false;  ///< so that fewer and longer chunks pay
};

/// For `x` as [groups,rows,x.size(-1)]. It does not depend on the GPU, and so neither does any rounding.
kernels::Tiling tilingOf(const Tensor& x, int64_t groups, TilingOptions options = {});

}  // namespace reelsmith::ops::cuda
