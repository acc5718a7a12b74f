#pragma once

#include <torch/csrc/autograd/function.h>

#include "trainer/weights/tensor.h"

namespace reelsmith::ops::cuda {

/// The backward pass of a fused operator in autograd's graph. Unlike torch::autograd::Function, it takes any
/// number of inputs, undefined ones too.
class BackwardNode final : public torch::autograd::Node {
public:
    /// Gives a gradient for each input. That of an output which nothing has used is undefined. Unless the
    /// graph is retained, it can free a saved tensor by dropping it.
    using Formula = std::function<Tensors(BackwardNode& node, const Tensors& grads, Tensors& saved)>;

    static bool isNeeded(const Tensors& inputs);
    /// Makes a new node the history of `outputs`, which have none.
    static BackwardNode& attach(const char* name, const Tensors& inputs, const Tensors& outputs,
                                const Tensors& saved, Formula formula);

    bool needsGrad(size_t input) const { return task_should_compute_output(input); }
    std::string name() const override { return name_; }
    void will_release_variables() override { isLastCall_ = true; }
    void release_variables() override;

    bool takesAnyLayout = false;  ///< or else the formula gets contiguous gradients

    // A bias's gradient is the sum of the rows of its layer's. The kernel that writes those can add them up
    // on its way, which saves reading them again.

    void askForColumnSums(size_t output) { offers_[output] = {}; }
    /// In fp32, of the gradient of an output.
    Tensor columnSums(size_t output, const Tensor& grad);

    /// The node that made `x`, if it has asked for the sums of that gradient.
    class SumsRecipient {
    public:
        explicit SumsRecipient(const Tensor& x);

        explicit operator bool() const { return node_ != nullptr; }
        void offer(const Tensor& grad, const Tensor& sums) const { node_->offers_[output_] = {grad, sums}; }

    private:
        std::shared_ptr<BackwardNode> node_;
        size_t output_ = 0;
    };

protected:
    Tensors apply(Tensors&& grads) override;

private:
    struct Offer {
        Tensor grad;  ///< while it is held here, autograd adds nothing to it in place
        Tensor sums;
    };

    const char* name_ = "";
    Formula formula_;
    bool isLastCall_ = false;
    std::vector<torch::autograd::SavedVariable> saved_;
    std::map<size_t, Offer> offers_;
};

}  // namespace reelsmith::ops::cuda
