#include "trainer/ops/cuda/residual.h"

#include "trainer/ops/cuda/implementations.h"
#include "trainer/ops/reference.h"
#include "trainer/weights/forward_context.h"

namespace reelsmith::ops::cuda {

RowGroups::RowGroups(const Tensor& x, const Tensors& vectors) : shape_(x.sizes().vec()) {
    const auto varies = [&](int64_t dim) {
        return std::ranges::any_of(vectors, [&](const Tensor& vector) {
            return vector.defined() && vector.dim() >= -dim && vector.size(dim) != 1;
        });
    };
    for (int64_t dim = -2; dim >= -x.dim() && !varies(dim); --dim) shape_[x.dim() + dim] = 1;
}

Tensor RowGroups::flatten(const Tensor& vector) const {
    if (!vector.defined()) return vector;
    const Tensor rows = vector.expand(shape_).reshape({count(), shape_.back()});
    return rows.stride(1) == 1 ? rows : rows.contiguous();
}

bool canAddBranch(const Tensor& x, const Tensor& branch) {
    return canFuse(Fusion::Residual, x) && canFuse(Fusion::Residual, branch) && branch.sizes() == x.sizes();
}

BranchBackward::BranchBackward(const Tensor& branch) : recipient_(branch) {
    if (branch.defined()) dtype_ = branch.scalar_type();
}

BranchBackward::Pass BranchBackward::prepare(const BackwardNode& node, Launch& launch, const Tensor& x,
                                             int64_t groups, const Tensor& branch, const Tensor& gate,
                                             std::vector<kernels::ColumnSum> moreSums, bool wholeRows) const {
    Pass pass{.sums = std::move(moreSums)};
    if (node.needsGrad(1) && (gate.defined() || dtype_ != x.scalar_type()))
        pass.gradBranch = at::empty(x.sizes(), x.options().dtype(dtype_));
    if (node.needsGrad(1) && recipient_) pass.sums.push_back(kernels::BranchSum);
    if (node.needsGrad(2)) pass.sums.push_back(kernels::GateSum);
    pass.tiling = tilingOf(x, groups, {.wholeRows = wholeRows, .sumsColumns = !pass.sums.empty()});
    pass.arguments = {.branch = launch.buffer(branch),
                      .gate = launch.vectors(gate),
                      .gradBranch = launch.buffer(pass.gradBranch)};
    if (pass.sums.empty()) return pass;

    pass.partials = at::empty({std::ssize(pass.sums), groups, pass.tiling.chunks, x.size(-1)},
                              x.options().dtype(at::kFloat));
    for (int64_t index = 0; const kernels::ColumnSum sum : pass.sums)
        pass.arguments.sums[sum] = launch.pointer<float>(pass.partials[index++]);
    return pass;
}

Tensors BranchBackward::finish(const Pass& pass, const Tensor& gradX) const {
    std::array<Tensor, kernels::ColumnSumCount> totals;
    if (pass.partials.defined()) {
        const Tensor all = pass.partials.sum(2);
        for (int64_t index = 0; const kernels::ColumnSum sum : pass.sums) totals.at(sum) = all[index++];
    }
    Tensor gradBranch = pass.gradBranch;
    if (!gradBranch.defined() && dtype_ == gradX.scalar_type()) gradBranch = gradX;
    if (const Tensor& sums = totals[kernels::BranchSum]; sums.defined())
        recipient_.offer(gradBranch, sums.size(0) == 1 ? sums[0] : sums.sum(0));
    return {gradX, gradBranch, totals[kernels::GateSum], totals[kernels::ScaleSum],
            totals[kernels::ShiftSum]};
}

Tensor gatedResidual(const Tensor& x, const Tensor& branch, const Tensor& gate) {
    if (!canAddBranch(x, branch)) return reference::gatedResidual(x, branch, gate);
    const RowGroups groups(x, {gate});
    const Tensors inputs{x.contiguous(), branch.contiguous(), groups.flatten(gate)};
    Tensor sum = at::empty(x.sizes(), x.options());
    if (ForwardContext::current().needsValues) {
        Launch launch;
        const kernels::Residual residual{launch.buffer(inputs[0]), launch.buffer(inputs[1]),
                                         launch.vectors(inputs[2]), launch.buffer(sum)};
        launch.runTiled(Kernel::residualForward, groups.count(),
                        kernels::ResidualForward{tilingOf(x, groups.count()), residual});
    }
    if (!BackwardNode::isNeeded(inputs)) return sum;

    const auto formula = [backward = BranchBackward(inputs[1]), count = groups.count()](
                             BackwardNode& node, const Tensors& grads, const Tensors& saved) {
        Launch launch;
        auto pass =
            backward.prepare(node, launch, grads[0], count, saved[0], saved[1], {}, /*wholeRows=*/false);
        if (pass.gradBranch.defined() || pass.partials.defined()) {
            pass.arguments.gradSum = launch.buffer(grads[0]);
            launch.runTiled(Kernel::residualBackward, count,
                            kernels::ResidualBackward{pass.tiling, pass.arguments});
        }
        Tensors gradients = backward.finish(pass, grads[0]);
        gradients.resize(3);
        return gradients;
    };
    BackwardNode::attach("GatedResidualBackward", inputs, {sum},
                         {requiresGrad(gate) ? inputs[1] : Tensor(), inputs[2]}, formula);
    return sum;
}

}  // namespace reelsmith::ops::cuda
