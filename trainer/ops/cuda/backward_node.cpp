#include "trainer/ops/cuda/backward_node.h"

#include <torch/csrc/autograd/functions/utils.h>

#include "trainer/ops/no_autocast_guard.h"

namespace reelsmith::ops::cuda {

bool BackwardNode::isNeeded(const Tensors& inputs) {
    return at::GradMode::is_enabled() && std::ranges::any_of(inputs, requiresGrad);
}

BackwardNode& BackwardNode::attach(const char* name, const Tensors& inputs, const Tensors& outputs,
                                   const Tensors& saved, Formula formula) {
    const std::shared_ptr<BackwardNode> node(new BackwardNode, torch::autograd::deleteNode);
    node->name_ = name;
    node->formula_ = std::move(formula);
    node->set_next_edges(torch::autograd::collect_next_edges(inputs));
    // Detached, or a saved output would own its node.
    for (const Tensor& tensor : saved)
        node->saved_.emplace_back(tensor.defined() ? tensor.detach() : tensor, /*is_output=*/false);
    torch::autograd::set_history(outputs, node);
    return *node;
}

void BackwardNode::release_variables() {
    for (torch::autograd::SavedVariable& tensor : saved_) tensor.reset_data();
}

Tensors BackwardNode::apply(Tensors&& grads) {
    if (std::ranges::none_of(grads, &Tensor::defined)) return Tensors(num_outputs());
    TORCH_CHECK(!at::GradMode::is_enabled(), name_, " has no second derivative");
    const NoAutocastGuard noAutocast;
    Tensors saved;
    for (const torch::autograd::SavedVariable& tensor : saved_) saved.push_back(tensor.unpack());
    if (isLastCall_) release_variables();
    for (Tensor& grad : grads) {
        if (grad.defined() && !takesAnyLayout) grad = grad.contiguous();
    }
    return formula_(*this, grads, saved);
}

Tensor BackwardNode::columnSums(size_t output, const Tensor& grad) {
    const Offer offer = std::exchange(offers_[output], {});
    if (offer.grad.is_same(grad)) return offer.sums;
    return grad.view({-1, grad.size(-1)}).sum(0, /*keepdim=*/false, at::kFloat);
}

BackwardNode::SumsRecipient::SumsRecipient(const Tensor& x) {
    if (!x.defined()) return;
    node_ = std::dynamic_pointer_cast<BackwardNode>(x.grad_fn());
    output_ = x.output_nr();
    if (node_ != nullptr && !node_->offers_.contains(output_)) node_.reset();
}

}  // namespace reelsmith::ops::cuda
