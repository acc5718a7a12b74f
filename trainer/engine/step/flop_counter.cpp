#include "trainer/engine/step/flop_counter.h"

#include <ATen/record_function.h>
#include <c10/core/GradMode.h>
#include <c10/util/ScopeExit.h>
#include <c10/util/ThreadLocalDebugInfo.h>
#include <torch/csrc/autograd/graph_task.h>

#include <atomic>

#include "trainer/ops/linear_weights.h"

namespace reelsmith {
namespace {

/// LibTorch's callbacks cannot capture, so this reaches them as debug info, also on autograd's threads.
struct FlopTotal : c10::DebugInfoBase {
    static constexpr auto kind = c10::DebugInfoKind::PRODUCER_INFO;

    std::atomic<double> flops = 0;
};

/// An operator that is being counted. Those that it calls are not.
struct CountedCall : at::ObserverContext {
    /// `backwardPasses` is the cost of its backward pass, in forward passes.
    void add(int64_t multiplyAdds, int backwardPasses) {
        forward += static_cast<double>(multiplyAdds);
        backward += static_cast<double>(multiplyAdds * backwardPasses);
    }

    // Multiply-adds, for each element of its result unless they are totals.
    double forward = 0;
    double backward = 0;
    bool areTotals = false;
};

thread_local bool insideCountedCall = false;

using OperatorInputs = c10::ArrayRef<const c10::IValue>;

int backwardPassesOf(bool inputNeedsGrad, const Tensor& weight) {
    return weight.requires_grad() ? 2 : static_cast<int>(inputNeedsGrad);
}

std::unique_ptr<CountedCall> productCall(const Tensor& input, const Tensor& weight, int64_t depth) {
    auto call = std::make_unique<CountedCall>();
    call->add(depth, backwardPassesOf(input.requires_grad(), weight));
    return call;
}

/// (input, LinearWeights, flattened)
std::unique_ptr<CountedCall> linearsCall(OperatorInputs in) {
    const Tensor& x = in[0].toTensor();
    const int64_t rows = x.numel() / x.size(-1);
    auto call = std::make_unique<CountedCall>();
    call->areTotals = true;
    for (const auto& [weight, bias, loraA, loraB] : ops::LinearWeights::unflatten(in[1].toTensorVector())) {
        call->add(rows * weight.numel(), backwardPassesOf(x.requires_grad(), weight));
        if (!loraA.defined()) continue;
        call->add(rows * loraA.numel(), backwardPassesOf(x.requires_grad(), loraA));
        call->add(rows * loraB.numel(), backwardPassesOf(x.requires_grad() || loraA.requires_grad(), loraB));
    }
    return call;
}

/// [...,M,K] × [...,K,N], from argument `First` on.
template <size_t First>
std::unique_ptr<CountedCall> matmulCall(OperatorInputs in) {
    return productCall(in[First].toTensor(), in[First + 1].toTensor(), in[First].toTensor().size(-1));
}

/// (input, weight [out,in,...]), for linear layers and for convolutions that are not transposed.
std::unique_ptr<CountedCall> layerCall(OperatorInputs in) {
    const Tensor& weight = in[1].toTensor();
    return productCall(in[0].toTensor(), weight, weight.numel() / weight.size(0));
}

/// (query, key, value): two products, each as deep as there are keys for an element of the output.
template <int64_t SequenceDim>
std::unique_ptr<CountedCall> attentionCall(OperatorInputs in) {
    const bool needsGrad = std::ranges::any_of(
        in.slice(0, 3), [](const c10::IValue& x) { return x.toTensor().requires_grad(); });
    auto call = std::make_unique<CountedCall>();
    call->add(2 * in[1].toTensor().size(SequenceDim), needsGrad ? 2 : 0);
    return call;
}

using FlopFormula = std::unique_ptr<CountedCall> (*)(OperatorInputs);

constexpr auto flopFormulas = std::to_array<std::pair<std::string_view, FlopFormula>>(
    {{"aten::mm", matmulCall<0>},
     {"aten::bmm", matmulCall<0>},
     {"aten::addmm", matmulCall<1>},
     {"aten::baddbmm", matmulCall<1>},
     {"aten::convolution", layerCall},
     {"aten::scaled_dot_product_attention", attentionCall<-2>},
     {"reelsmith::linear", layerCall},
     {"reelsmith::linears", linearsCall},
     {"reelsmith::conv2d", layerCall},
     {"reelsmith::temporal_conv", layerCall},
     {"reelsmith::attention", attentionCall<1>}});

std::unique_ptr<at::ObserverContext> enterCountedCall(const at::RecordFunction& call) {
    if (insideCountedCall) return nullptr;
    const auto formula = std::ranges::find(flopFormulas, std::string_view(call.name()),
                                           &decltype(flopFormulas)::value_type::first);
    if (formula == flopFormulas.end()) return nullptr;
    std::unique_ptr<CountedCall> counted = formula->second(call.inputs());
    if (!c10::GradMode::is_enabled()) counted->backward = 0;
    insideCountedCall = true;
    return counted;
}

// The backward pass of an operator is counted where its graph is recorded: in the forward pass, or for a
// checkpointed block as it is recomputed. Nothing else in a backward pass has grad mode on.
void leaveCountedCall(const at::RecordFunction& call, at::ObserverContext* context) {
    const auto* counted = dynamic_cast<const CountedCall*>(context);
    if (counted == nullptr) return;
    insideCountedCall = false;
    if (call.outputs().empty()) return;  // it threw
    const bool inBackward = torch::autograd::get_current_graph_task_id() != -1;
    const int64_t times = counted->areTotals ? 1 : call.outputs().front().toTensor().numel();
    dynamic_cast<FlopTotal&>(*c10::ThreadLocalDebugInfo::get(FlopTotal::kind)).flops +=
        2 * (counted->backward + (inBackward ? 0 : counted->forward)) * static_cast<double>(times);
}

}  // namespace

double countFlops(const std::function<void()>& passes) {
    const auto total = std::make_shared<FlopTotal>();
    const c10::DebugInfoGuard info(FlopTotal::kind, total);
    const at::CallbackHandle callback =
        at::addThreadLocalCallback(at::RecordFunctionCallback(enterCountedCall, leaveCountedCall)
                                       .needsInputs(true)
                                       .needsOutputs(true)
                                       .scopes({at::RecordScope::FUNCTION}));
    const auto removal = c10::make_scope_exit([callback] { at::removeCallback(callback); });
    passes();
    return total->flops;
}

double FlopCounter::measure(const Update& update, const Batch& batch, const std::function<void()>& passes) {
    Shapes shapes;
    for (const auto& [name, tensor] : batch.tensors) shapes[name] = tensor.sizes().vec();
    std::tuple key{update.name, std::move(shapes),
                   update.costDraws ? update.costDraws(batch) : std::vector<int64_t>()};
    if (const auto known = known_.find(key); known != known_.end()) {
        passes();
        return known->second;
    }
    const double flops = countFlops(passes);
    known_.emplace(std::move(key), flops);
    return flops;
}

}  // namespace reelsmith
