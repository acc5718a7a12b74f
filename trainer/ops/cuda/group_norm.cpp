#include "trainer/ops/autocast.h"
#include "trainer/ops/cuda/backward_node.h"
#include "trainer/ops/cuda/implementations.h"
#include "trainer/ops/cuda/launch.h"
#include "trainer/ops/reference.h"

namespace reelsmith::ops::cuda {
namespace {

/// The three launches of either pass. Each names only the tensors that it touches.
class GroupNormKernels {
public:
    GroupNormKernels(const Tensor& x, int64_t groups, double eps, bool silu, double p, at::IntArrayRef seeds)
        : images_(x.numel() / c10::multiply_integers(x.sizes().slice(x.dim() - 3))),
          groups_(groups),
          common_{.tiling = tilingOf(x, images_, {.sumsColumns = true}),
                  .channelsPerGroup = static_cast<int>(x.size(-1) / groups),
                  .eps = static_cast<float>(eps),
                  .silu = silu,
                  .dropBelow = static_cast<unsigned>(std::min(std::lround(p * 65536), 65535L)),
                  .imagesPerSeed = static_cast<int>(images_ / std::max<int64_t>(std::ssize(seeds), 1))} {
        std::ranges::copy(seeds, std::begin(common_.seeds));
    }

    /// Returns the statistics.
    Tensor forward(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& y) const {
        const Tensor partials = table(x, 2 * int64_t{common_.tiling.chunks});
        Tensor stats = table(x, kernels::groupNormStatCount);
        run(Kernel::groupNormSums, {.x = x, .partials = partials});
        run(Kernel::groupNormStats, {.x = x.view(-1).narrow(0, 0, 1),
                                     .weight = weight,
                                     .bias = bias,
                                     .partials = partials,
                                     .stats = stats});
        run(Kernel::groupNormForward, {.x = x, .y = y, .stats = stats});
        return stats;
    }

    Tensors backward(const BackwardNode& node, const Tensor& grad, const Tensor& x, const Tensor& weight,
                     const Tensor& stats) const {
        const Tensor partials = table(x, 2 * int64_t{common_.tiling.chunks});
        const Tensor totals = table(x, 2);
        const Tensor means = table(x, 2);
        run(Kernel::groupNormGradSums, {.x = x, .y = grad, .partials = partials, .stats = stats});
        run(Kernel::groupNormGradMeans,
            {.weight = weight, .partials = partials, .stats = stats, .totals = totals, .means = means});
        Tensors gradients(3);
        if (node.needsGrad(0)) {
            gradients[0] = at::empty_like(x);
            run(Kernel::groupNormBackward,
                {.x = x, .y = grad, .gradX = gradients[0], .stats = stats, .means = means});
        }
        if (node.needsGrad(1) || node.needsGrad(2)) {
            const Tensor sums = images_ == 1 ? totals[0] : totals.sum(0);
            gradients[1] = sums[1];
            gradients[2] = sums[0];
        }
        return gradients;
    }

private:
    struct Operands {
        Tensor x;  ///< groupNormStats reads one element of each group, and is given the first of all
        Tensor y;
        Tensor gradX;
        Tensor weight;
        Tensor bias;
        Tensor partials;
        Tensor stats;
        Tensor totals;
        Tensor means;
    };

    Tensor table(const Tensor& x, int64_t rows) const {
        return at::empty({images_, rows, x.size(-1)}, x.options().dtype(at::kFloat));
    }

    void run(Kernel kernel, const Operands& operands) const {
        Launch launch;
        kernels::GroupNormPass pass = common_;
        pass.x = launch.buffer(operands.x);
        pass.y = launch.buffer(operands.y);
        pass.gradX = launch.buffer(operands.gradX);
        pass.weight = launch.pointer<float>(operands.weight);
        pass.bias = launch.pointer<float>(operands.bias);
        pass.partials = launch.pointer<float>(operands.partials);
        pass.stats = launch.pointer<float>(operands.stats);
        pass.totals = launch.pointer<float>(operands.totals);
        pass.means = launch.pointer<float>(operands.means);
        if (kernel == Kernel::groupNormStats || kernel == Kernel::groupNormGradMeans)
            return launch.run(kernel, images_ * groups_, kernels::usualThreads, &pass);
        launch.runTiled(kernel, images_, pass);
    }

    int64_t images_;
    int64_t groups_;
    kernels::GroupNormPass common_;
};

}  // namespace

Tensor groupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t groups, double eps,
                 bool silu, double p, at::IntArrayRef seeds) {
    if (!canFuse(Fusion::GroupNorm, x) || seeds.size() > kernels::maxDropoutSeeds)
        return reference::groupNorm(x, weight, bias, groups, eps, silu, p, seeds);
    TORCH_CHECK(x.size(-1) == weight.numel() && x.size(-1) % groups == 0, "a norm of ", weight.numel(),
                " channels in ", groups, " groups is given ", x.size(-1));
    TORCH_CHECK(p == 0 || std::ssize(seeds) == x.size(0), "dropout needs a seed for each sample");
    const Tensors inputs{x.contiguous(), weight.contiguous(), bias.contiguous()};
    const GroupNormKernels passes(x, groups, eps, silu, p, seeds);
    Tensor y = at::empty(x.sizes(), x.options().dtype(Autocast::current(x.device().type())));
    const Tensor stats = passes.forward(inputs[0], inputs[1], inputs[2], y);
    if (!BackwardNode::isNeeded(inputs)) return y;

    BackwardNode::attach("GroupNormBackward", inputs, {y}, {inputs[0], inputs[1], stats},
                         [passes](BackwardNode& node, const Tensors& grads, const Tensors& saved) {
                             return passes.backward(node, grads[0], saved[0], saved[1], saved[2]);
                         });
    return y;
}

}  // namespace reelsmith::ops::cuda
