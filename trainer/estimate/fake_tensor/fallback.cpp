#include "trainer/estimate/fake_tensor/fallback.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include "trainer/estimate/fake_tensor/fake_tensor_mode.h"
#include "trainer/estimate/fake_tensor/meta_kernels.h"

namespace reelsmith {
namespace {

using c10::DispatchKey;
using Tensors = std::vector<Tensor>;

/// Operations on no more elements than this are really run: they may be indices or masks that decide shapes.
constexpr int64_t mostComputed = 4096;

Tensors tensorsIn(Values values) {
    Tensors tensors;
    for (const c10::IValue& value : values) {
        if (value.isTensorList()) std::ranges::move(value.toTensorVector(), std::back_inserter(tensors));
        if (value.isTensor() && value.toTensor().defined()) tensors.push_back(value.toTensor());
    }
    return tensors;
}

/// Tensors of the same layout from `make`, but for scalars, which may stand for plain numbers.
template <typename Make>
c10::IValue mirrored(const c10::IValue& value, const Make& make) {
    const auto mirror = [&](const Tensor& tensor) -> Tensor {
        if (!tensor.defined() || (tensor.is_cpu() && tensor.dim() == 0)) return tensor;
        return make(tensor.sizes(), tensor.strides(), tensor.scalar_type());
    };
    if (value.isTensor()) return mirror(value.toTensor());
    if (!value.isTensorList()) return value;
    Tensors list = value.toTensorVector();
    std::ranges::transform(list, list.begin(), mirror);
    return list;
}

/// Asks the operation's kernel for the Meta device. Nothing if it has none that can tell.
std::optional<Results> foretell(const c10::OperatorHandle& op, Values arguments) try {
    if (!op.hasKernelForDispatchKey(DispatchKey::Meta)) return std::nullopt;
    const c10::impl::ExcludeDispatchKeyGuard offStage(DispatchKey::Fake);
    Results values;
    for (const c10::IValue& argument : arguments)
        values.push_back(
            mirrored(argument, [](auto... layout) { return at::detail::empty_strided_meta(layout...); }));
    op.redispatchBoxed(c10::DispatchKeySet(DispatchKey::Meta), &values);
    for (c10::IValue& result : values)
        result = mirrored(result, [](auto... layout) { return at::detail::empty_strided_cpu(layout...); });
    return values;
} catch (const c10::Error&) {
    return std::nullopt;
}

/// For an operation in place or with `out` arguments: those, unless it has yet to give them a size.
std::optional<Results> writtenArguments(const c10::FunctionSchema& schema, Values arguments) {
    Results written;
    for (size_t i = 0; i < arguments.size(); ++i) {
        const c10::AliasInfo* alias = schema.arguments()[i].alias_info();
        if (alias != nullptr && alias->isWrite()) written.push_back(arguments[i]);
    }
    if (std::ranges::any_of(tensorsIn(written), [](const Tensor& tensor) { return tensor.numel() == 0; }))
        return std::nullopt;
    if (schema.returns().empty()) written.clear();
    return written.size() == schema.returns().size() ? std::optional(written) : std::nullopt;
}

/// Views, and operations that only call others, which come here in their turn.
bool computesNothingItself(const c10::OperatorHandle& op) {
    if (op.hasTag(at::Tag::inplace_view)) return true;
    if (op.schema().is_mutable()) return false;
    return op.schema().hasAnyAliasInfo() || !op.hasKernelForDispatchKey(DispatchKey::CPU);
}

/// Whether a copy cannot read and write in long runs.
bool changesLayout(const Tensor& to, const Tensor& from) {
    if (to.sizes() != from.sizes()) return false;
    for (int64_t d = 0; d < to.dim(); ++d) {
        if (to.size(d) > 1 && to.stride(d) == 1) return from.stride(d) > 1;
    }
    return false;
}

void noteOperation(const c10::OperatorHandle& op, const Tensors& inputs, const Tensors& results) {
    const std::string& name = op.schema().name();
    if (results.empty()) return;
    if (name.ends_with("mm") && inputs.size() >= 2) traceMatmul(inputs[inputs.size() - 2], results[0]);
    if (name == "aten::copy_" && changesLayout(inputs[0], inputs[1]))
        return traceWork({KernelClass::Kind::LayoutCopy}, static_cast<double>(results[0].numel()));
    if (op.hasTag(at::Tag::nondeterministic_seeded))
        return traceWork({KernelClass::Kind::Random}, static_cast<double>(results[0].numel()));
    size_t bytes = 0;
    for (const Tensor& tensor : inputs) bytes += std::min(tensor.nbytes(), tensor.storage().nbytes());
    for (const Tensor& tensor : results) bytes += op.schema().is_mutable() ? 0 : tensor.nbytes();
    traceMemoryTraffic(bytes);
}

void intercept(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
    const c10::FunctionSchema& schema = op.schema();
    const Values arguments = torch::jit::last(*stack, schema.arguments().size());
    const Tensors inputs = tensorsIn(arguments);
    const auto run = [&] {
        op.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, DispatchKey::Fake),
                           stack);
    };
    const auto answer = [&](Results results) {
        torch::jit::drop(*stack, arguments.size());
        std::ranges::move(results, std::back_inserter(*stack));
    };

    if (const MetaKernel standIn = findMetaKernel(schema.name()); standIn != nullptr && !schema.is_mutable())
        return answer(standIn(arguments));
    if (inputs.empty() || computesNothingItself(op)) {
        run();
        if (schema.name() == "aten::_to_copy") traceCast(stack->back().toTensor(), inputs[0]);
        return;
    }
    std::optional<Results> results;
    if (std::ranges::any_of(inputs, [](const Tensor& tensor) { return tensor.numel() > mostComputed; }))
        results = schema.is_mutable() ? writtenArguments(schema, arguments) : foretell(op, arguments);
    results ? answer(*std::move(results)) : run();
    noteOperation(op, inputs, tensorsIn(torch::jit::last(*stack, schema.returns().size())));
}

}  // namespace

void registerFakeFallback() {
    [[maybe_unused]] static const auto* registration =  // never freed: the dispatcher may be gone by then
        new c10::RegistrationHandleRAII(c10::Dispatcher::singleton().registerFallback(
            DispatchKey::Fake, c10::KernelFunction::makeFromBoxedFunction<&intercept>(),
            "Reelsmith's stage"));
}

}  // namespace reelsmith
