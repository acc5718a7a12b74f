#pragma once

#include <set>

#include "trainer/weights/tensor.h"

namespace reelsmith::ops::cuda {

enum class Kernel : uint8_t {
#define REELSMITH_KERNEL(name, Arguments) name,
#include "trainer/ops/cuda/kernels/kernels.def"
#undef REELSMITH_KERNEL
};

/// Of its extern "C" function.
const char* nameOf(Kernel kernel);

/// The kernels of one operator, which are checked together and replaced by its reference together.
enum class Fusion : uint8_t {
    Linear,
    Fp8,
    Residual,
    RowNorm,
    Activation,
    GroupNorm,
    PatchLoss,
    AdamW,
    AdamW8bit,
    Nf4
};

struct LaunchRequest {
    Kernel kernel;
    int64_t blocks;
    int threads;
    const void* arguments;
    at::TensorList tensors;  ///< those that it reads, and those that it writes
};

/// Runs our CUDA kernels: on a GPU, or in name only for an estimate, or on the CPU for the tests.
class KernelRunner {
public:
    KernelRunner() = default;
    KernelRunner(const KernelRunner&) = delete;
    KernelRunner& operator=(const KernelRunner&) = delete;
    virtual ~KernelRunner() = default;

    /// That of the innermost KernelRunnerGuard on this thread, or else the GPU's own.
    static KernelRunner& of(Device device);

    virtual void run(const LaunchRequest& request) = 0;
    /// Such as 90.
    virtual int capability() const = 0;

    /// None, until enableFusedKernels() has checked them.
    std::set<Fusion> enabled;
    /// FP8 pays where rows × columns / (rows + columns) is above this. By their published rates, it is about
    /// 1,000 on an RTX 4090 and 1,450 on an H100.
    int64_t minFp8Side = 1200;
};

class KernelRunnerGuard {
public:
    explicit KernelRunnerGuard(KernelRunner& runner);
    KernelRunnerGuard(const KernelRunnerGuard&) = delete;
    KernelRunnerGuard& operator=(const KernelRunnerGuard&) = delete;
    ~KernelRunnerGuard();

private:
    KernelRunner* outer_;
};

/// Whether `fusion` is enabled on the device of `x`, and can read `x`.
bool canFuse(Fusion fusion, const Tensor& x);

}  // namespace reelsmith::ops::cuda
