#pragma once

// What the kernels of a residual and of a row norm share on the host.

#include "trainer/ops/cuda/backward_node.h"
#include "trainer/ops/cuda/launch.h"

namespace reelsmith::ops::cuda {

/// The runs of a tensor's rows that share a gate, a scale and a shift, such as its samples.
class RowGroups {
public:
    /// `vectors` broadcast over x, or are undefined.
    RowGroups(const Tensor& x, const Tensors& vectors);

    int64_t count() const { return c10::multiply_integers(shape_) / shape_.back(); }
    /// One of the vectors as [count,width].
    Tensor flatten(const Tensor& vector) const;

private:
    Shape shape_;  // that of x, with ones for the rows of a group
};

/// Whether the kernels can add `branch` to `x`.
bool canAddBranch(const Tensor& x, const Tensor& branch);

/// The backward pass of x + branch × gate, and the sums over rows that its kernel takes.
class BranchBackward {
public:
    /// Called in the forward pass. `branch` may be undefined.
    explicit BranchBackward(const Tensor& branch);

    struct Pass {
        kernels::Tiling tiling;
        kernels::ResidualGradients arguments;
        Tensor gradBranch;  ///< undefined if it equals the gradient of the sum
        Tensor partials;    ///< [sums,groups,chunks,width], or undefined for no sums
        std::vector<kernels::ColumnSum> sums;
    };

    /// For a node whose inputs begin with x, the branch and the gate. `x` has the shape and dtype of the sum.
    Pass prepare(const BackwardNode& node, Launch& launch, const Tensor& x, int64_t groups,
                 const Tensor& branch, const Tensor& gate, std::vector<kernels::ColumnSum> moreSums,
                 bool wholeRows) const;
    /// After the kernel: the gradients of x, the branch, the gate, the scale and the shift.
    Tensors finish(const Pass& pass, const Tensor& gradX) const;

private:
    std::optional<at::ScalarType> dtype_;  // of the branch
    BackwardNode::SumsRecipient recipient_;
};

}  // namespace reelsmith::ops::cuda
