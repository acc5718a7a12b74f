#include "trainer/nn/checkpoint.h"

#include <ATen/record_function.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/utils.h>

#include "trainer/ops/autocast.h"
#include "trainer/ops/kept_results.h"
#include "trainer/ops/ops.h"
#include "trainer/weights/forward_context.h"
#include "trainer/weights/parameter.h"

namespace reelsmith {
namespace {

/// Repeats `forward` for the backward pass, in the `state` of its first run.
Tensor recompute(ForwardContext::State state, const std::function<Tensor()>& forward) {
    RECORD_USER_SCOPE("recompute");
    BlockParameters parameters;
    state.block = &parameters;
    state.isRecomputing = true;
    const ForwardContext context(std::move(state));
    return forward();
}

bool isNextBlockCheckpointed(const ForwardContext::State& state) {
    const int64_t index = state.blocksRun == nullptr ? 0 : (*state.blocksRun)++;
    return state.gradientCheckpointing && (state.checkpointedBlocks == 0 || index < state.checkpointedBlocks);
}

/// Stands for a whole block in the autograd graph. The parameters are among its inputs, so each gets its
/// gradient once in a backward pass, however often the block is used, and even if no input requires one.
class CheckpointBackward : public torch::autograd::Node {
public:
    CheckpointBackward(const Tensors& inputs, const Tensors& parameters,
                       std::function<Tensor(const Tensors&)> forward, KeptResults kept, at::DeviceType device)
        : forward_(std::move(forward)),
          kept_(std::move(kept)),
          device_(device),
          precision_(Autocast::current(device)) {
        if (context_.isSelective) context_.keptResults = &kept_;
        context_.endsRecomputation = true;
        for (const Tensor& input : inputs) {
            inputs_.push_back(input.defined() ? input.detach().requires_grad_(input.requires_grad()) : input);
            if (!requiresGrad(input)) continue;
            leaves_.push_back(inputs_.back());
            add_next_edge(torch::autograd::impl::gradient_edge(input));
        }
        for (const Tensor& parameter : parameters) {
            leaves_.push_back(parameter);
            add_next_edge(torch::autograd::impl::gradient_edge(parameter));
        }
    }

    void release_variables() override {
        inputs_.clear();
        leaves_.clear();
        kept_ = {};
    }

protected:
    Tensors apply(Tensors&& gradients) override {
        TORCH_CHECK(!leaves_.empty(),
                    "a checkpointed block is differentiated twice without retaining the graph");
        if (!gradients.at(0).defined()) return Tensors(leaves_.size());
        kept_.rewind();
        const Tensor output = recompute(context_, [&] {
            const at::AutoGradMode enableGrad(true);
            const Autocast autocast(device_, precision_);
            return forward_(inputs_);
        });
        return torch::autograd::grad({output}, leaves_, gradients, /*retain_graph=*/false,
                                     /*create_graph=*/false, /*allow_unused=*/true);
    }

private:
    std::function<Tensor(const Tensors&)> forward_;
    KeptResults kept_;
    at::DeviceType device_;
    at::ScalarType precision_;
    ForwardContext::State context_ = ForwardContext::current();
    Tensors inputs_;
    Tensors leaves_;  // one for each edge
};

}  // namespace

Tensor checkpointBlock(const Tensors& inputs, std::function<Tensor(const Tensors&)> forward) {
    ForwardContext::State state = ForwardContext::current();
    if (state.block != nullptr) {  // part of a larger block
        state.endsRecomputation = false;
        const ForwardContext context(std::move(state));
        return forward(inputs);
    }

    RECORD_USER_SCOPE("block");
    const bool checkpoints = at::GradMode::is_enabled() && isNextBlockCheckpointed(state);
    BlockParameters parameters;
    KeptResults kept;
    state.block = &parameters;
    state.keptResults = checkpoints && state.isSelective ? &kept : nullptr;
    Tensor output = [&] {
        const ForwardContext context(std::move(state));
        const at::AutoGradMode gradMode(at::GradMode::is_enabled() && !checkpoints);
        return forward(inputs);
    }();
    if (checkpoints && (!parameters.trainable.empty() || std::ranges::any_of(inputs, requiresGrad))) {
        // A tensor of its own over the same memory, since a view or an input has a history already.
        output = output.variable_data();
        torch::autograd::set_history(
            output, std::make_shared<CheckpointBackward>(inputs, parameters.trainable, std::move(forward),
                                                         std::move(kept), output.device().type()));
    }
    if (ParameterProvider* provider = parameters.provider) {
        provider->reshard(parameters.units);
        if (output.grad_fn())
            output.register_hook(
                [provider, units = parameters.units](const Tensor&) { provider->preBackward(units); });
    }
    return output;
}

// The saved tensor stays in the graph, over a storage that is emptied here and filled by the hook.
Tensor rematerialize(std::function<Tensor()> make, const std::function<Tensor(const Tensor&)>& use) {
    Tensor activation = make();
    Tensor result = use(activation);
    // A recomputed block's backward pass follows at once. Without a history, `make` keeps no input to start
    // from.
    const ForwardContext::State& context = ForwardContext::current();
    if (context.isRecomputing || !activation.requires_grad() || !ops::rematerializationPays(activation) ||
        result.is_alias_of(activation))
        return result;
    c10::Storage storage = activation.storage();
    activation.reset();
    if (storage.use_count() == 1) return result;

    storage.set_data_ptr_noswap({nullptr, storage.device()});
    const auto refill = std::make_shared<std::function<void()>>([storage, context, make = std::move(make)] {
        const at::NoGradGuard noGrad;
        const Tensor again = recompute(context, make);
        TORCH_CHECK(again.storage().nbytes() == storage.nbytes(),
                    "a tensor came out differently the second time");
        storage.set_data_ptr_noswap(again.storage().set_data_ptr({nullptr, storage.device()}));
    });
    result.register_hook([refill](const Tensor&) {
        if (*refill) std::exchange(*refill, nullptr)();
    });
    return result;
}

}  // namespace reelsmith
