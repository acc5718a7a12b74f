#include "trainer/nn/checkpoint.h"

#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/utils.h>

#include "trainer/ops/autocast.h"
#include "trainer/ops/cpu/fused.h"
#include "trainer/weights/parameter_set.h"

namespace reelsmith {
namespace {

thread_local bool recomputing = false;
thread_local bool replaying = false;  // a block, whose backward pass follows at once

bool trains(const Tensor& tensor) {
    return tensor.defined() && tensor.requires_grad();
}

/// Stands for a whole block in the graph. The parameters are among its inputs, so their gradients arrive as
/// any others do: once for each backward pass, however often the block is used, and even behind frozen
/// inputs.
class BlockBackward : public torch::autograd::Node {
public:
    BlockBackward(const Tensors& inputs, const Tensors& parameters,
                  std::function<Tensor(const Tensors&)> compute, at::DeviceType device)
        : compute_(std::move(compute)), device_(device), precision_(Autocast::current(device)) {
        for (const Tensor& input : inputs) {
            inputs_.push_back(input.defined() ? input.detach().requires_grad_(input.requires_grad()) : input);
            if (!trains(input)) continue;
            sources_.push_back(inputs_.back());
            add_next_edge(torch::autograd::impl::gradient_edge(input));
        }
        for (const Tensor& parameter : parameters) {
            sources_.push_back(parameter);
            add_next_edge(torch::autograd::impl::gradient_edge(parameter));
        }
    }

    void release_variables() override {
        inputs_.clear();
        sources_.clear();
    }

protected:
    Tensors apply(Tensors&& gradients) override {
        TORCH_CHECK(!sources_.empty(),
                    "a checkpointed block is differentiated twice without retaining the graph");
        if (!gradients.at(0).defined()) return Tensors(sources_.size());
        const Tensor output = [&] {
            const at::AutoGradMode withGradients(true);
            const Autocast autocast(device_, precision_);
            const ParameterWatch inBlock;
            const auto restore =
                c10::make_scope_exit([before = std::exchange(replaying, true)] { replaying = before; });
            return compute_(inputs_);
        }();
        return torch::autograd::grad({output}, sources_, gradients, /*retain_graph=*/false,
                                     /*create_graph=*/false, /*allow_unused=*/true);
    }

private:
    std::function<Tensor(const Tensors&)> compute_;
    at::DeviceType device_;
    at::ScalarType precision_;
    Tensors inputs_;
    Tensors sources_;  // one for each edge
};

}  // namespace

Recomputing::Recomputing(bool enabled) : before_(std::exchange(recomputing, enabled)) {}

Recomputing::~Recomputing() {
    recomputing = before_;
}

Tensor checkpointBlock(const Tensors& inputs, std::function<Tensor(const Tensors&)> compute) {
    if (ParameterWatch::isActive()) return compute(inputs);  // part of a larger block

    const bool recomputes = recomputing && at::GradMode::is_enabled();
    const ParameterWatch parameters;
    Tensor output = [&] {
        const at::AutoGradMode recording(at::GradMode::is_enabled() && !recomputes);
        return compute(inputs);
    }();
    if (recomputes && (!parameters.seen().empty() || std::ranges::any_of(inputs, trains))) {
        // A tensor of its own over the same memory, since a view or an input has a history already.
        output = output.variable_data();
        torch::autograd::set_history(
            output, std::make_shared<BlockBackward>(inputs, parameters.seen(), std::move(compute),
                                                    output.device().type()));
    }
    if (ParameterProvider* lender = parameters.lender()) {
        lender->reshard(parameters.lentUnits());
        if (output.grad_fn())
            output.register_hook(
                [lender, units = parameters.lentUnits()](const Tensor&) { lender->beginBackward(units); });
    }
    return output;
}

// The saved tensor stays in the graph, over a storage that is emptied here and filled by the hook.
Tensor rematerialize(std::function<Tensor()> make, const std::function<Tensor(const Tensor&)>& use) {
    Tensor cheap = make();
    Tensor result = use(cheap);
    // Without a history of its own, its input is not kept anyway.
    if (replaying || !cheap.requires_grad() || !suitsFusing(cheap) || result.is_alias_of(cheap))
        return result;
    c10::Storage storage = cheap.storage();
    cheap.reset();
    if (storage.use_count() == 1) return result;

    storage.set_data_ptr_noswap({nullptr, storage.device()});
    const auto pending = std::make_shared<std::function<void()>>([storage, make = std::move(make)] {
        const at::NoGradGuard noGrad;
        const ParameterWatch inBlock;
        const Tensor again = make();
        TORCH_CHECK(again.storage().nbytes() == storage.nbytes(),
                    "a tensor came out differently the second time");
        storage.set_data_ptr_noswap(again.storage().set_data_ptr({nullptr, storage.device()}));
    });
    result.register_hook([pending](const Tensor&) {
        if (*pending) std::exchange(*pending, nullptr)();
    });
    return result;
}

}  // namespace reelsmith
