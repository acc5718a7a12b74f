#include "trainer/ops/kept_results.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/ScopeExit.h>
#include <torch/library.h>

#include "trainer/weights/forward_context.h"

namespace reelsmith::ops {
namespace {

thread_local KeptResults::Slot* attentionSlot = nullptr;

/// Autograd gives a history to the tensors that a kernel returns, so the kept ones are others.
c10::IValue withoutHistory(const c10::IValue& value) {
    return value.isTensor() && value.toTensor().defined() ? value.toTensor().tensor_data() : value;
}

void keepOrReuse(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
    const auto run = [&] { op.redispatchBoxed(keys & c10::after_ADInplaceOrView_keyset, stack); };
    KeptResults::Slot* slot = std::exchange(attentionSlot, nullptr);
    if (slot == nullptr) return run();
    const c10::FunctionSchema& schema = op.schema();
    const size_t arguments = schema.arguments().size();
    if (ForwardContext::current().isRecomputing) {
        if (slot->operation != schema.name()) return run();  // ATen may choose another kernel with gradients
        torch::jit::drop(*stack, arguments);
        std::ranges::transform(slot->results, std::back_inserter(*stack), withoutHistory);
        return;
    }
    if (const auto index = schema.argumentIndexWithName("compute_log_sumexp"))
        torch::jit::peek(*stack, *index, arguments) = true;
    run();
    slot->operation = schema.name();
    std::ranges::transform(torch::jit::last(*stack, schema.returns().size()),
                           std::back_inserter(slot->results), withoutHistory);
}

/// At the first key below autograd, where these operators have no kernel of their own.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): as TORCH_LIBRARY_IMPL does
const torch::Library attentionInterception = [] {
    torch::Library library(torch::Library::IMPL, "aten", c10::DispatchKey::ADInplaceOrView, __FILE__,
                           __LINE__);
    for (const char* name :
         {"_scaled_dot_product_flash_attention", "_scaled_dot_product_flash_attention_for_cpu",
          "_scaled_dot_product_efficient_attention", "_scaled_dot_product_cudnn_attention"})
        library.impl(name, torch::CppFunction::makeFromBoxedFunction<&keepOrReuse>());
    return library;
}();

}  // namespace

Tensor keepResult(const std::function<Tensor()>& compute) {
    KeptResults* kept = ForwardContext::current().keptResults;
    if (kept == nullptr) return compute();
    KeptResults::Slot& slot = kept->next();
    if (slot.results.empty()) slot.results = {compute()};
    return slot.results[0].toTensor();
}

Tensor keepAttention(const std::function<Tensor()>& attend) {
    const ForwardContext::State& context = ForwardContext::current();
    if (context.keptResults == nullptr) return attend();
    attentionSlot = &context.keptResults->next();
    const auto reset = c10::make_scope_exit([] { attentionSlot = nullptr; });
    return attend();
}

}  // namespace reelsmith::ops
