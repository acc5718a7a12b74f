#include "trainer/estimate/fake_tensor/fallback.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include "trainer/estimate/fake_tensor/fake_tensor_mode.h"
#include "trainer/estimate/fake_tensor/meta_kernels.h"

namespace reelsmith {
namespace {

using c10::DispatchKey;

/// Operators on no more elements than this are really run: they may be indices or masks that decide shapes.
constexpr int64_t maxComputedNumel = 4096;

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
c10::IValue mapTensors(const c10::IValue& value, const Make& make) {
    const auto map = [&](const Tensor& tensor) -> Tensor {
        if (!tensor.defined() || (tensor.is_cpu() && tensor.dim() == 0)) return tensor;
        return make(tensor.sizes(), tensor.strides(), tensor.scalar_type());
    };
    if (value.isTensor()) return map(value.toTensor());
    if (!value.isTensorList()) return value;
    Tensors list = value.toTensorVector();
    std::ranges::transform(list, list.begin(), map);
    return list;
}

/// Nothing if the operator has no Meta kernel, or one that needs values.
std::optional<Results> runMetaKernel(const c10::OperatorHandle& op, Values arguments) try {
    if (!op.hasKernelForDispatchKey(DispatchKey::Meta)) return std::nullopt;
    const c10::impl::ExcludeDispatchKeyGuard notFake(DispatchKey::Fake);
    Results values;
    for (const c10::IValue& argument : arguments)
        values.push_back(
            mapTensors(argument, [](auto... layout) { return at::detail::empty_strided_meta(layout...); }));
    op.redispatchBoxed(c10::DispatchKeySet(DispatchKey::Meta), &values);
    for (c10::IValue& result : values)
        result = mapTensors(result, [](auto... layout) { return at::detail::empty_strided_cpu(layout...); });
    return values;
} catch (const c10::Error&) {
    return std::nullopt;
}

/// What an in-place or `out` operator writes to, unless it has yet to resize that.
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

/// A composite only calls other operators, which reach this fallback in their turn.
bool isViewOrComposite(const c10::OperatorHandle& op) {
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

void traceOperator(const c10::OperatorHandle& op, const Tensors& inputs, const Tensors& results) {
    const std::string& name = op.schema().name();
    if (results.empty()) return;
    if ((name.ends_with("mm") || name.ends_with("mm_")) && inputs.size() >= 2)
        traceMatmul(inputs[inputs.size() - 2], results[0]);
    if (name == "aten::copy_" && changesLayout(inputs[0], inputs[1]))
        return traceWork({KernelClass::Kind::LayoutCopy}, static_cast<double>(results[0].numel()));
    if (op.hasTag(at::Tag::nondeterministic_seeded))
        return traceWork({KernelClass::Kind::Random}, static_cast<double>(results[0].numel()));
    size_t bytes = 0;
    for (const Tensor& tensor : inputs) bytes += std::min(tensor.nbytes(), tensor.storage().nbytes());
    for (const Tensor& tensor : results) bytes += op.schema().is_mutable() ? 0 : tensor.nbytes();
    traceMemoryTraffic(bytes);
}

void fakeFallback(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
    const c10::FunctionSchema& schema = op.schema();
    // Our own operators are composites. The Meta implementation stands for the CPU's, which needs values.
    if (schema.name().starts_with("reelsmith::") && !schema.is_mutable()) {
        const DispatchKey key = FakeTensorMode::simulatesCuda() ? DispatchKey::CUDA : DispatchKey::Meta;
        return op.redispatchBoxed(c10::DispatchKeySet(key), stack);
    }
    const Values arguments = torch::jit::last(*stack, schema.arguments().size());
    const Tensors inputs = tensorsIn(arguments);
    const auto run = [&] {
        op.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, DispatchKey::Fake),
                           stack);
    };
    const auto setResults = [&](Results results) {
        torch::jit::drop(*stack, arguments.size());
        std::ranges::move(results, std::back_inserter(*stack));
    };

    if (const MetaKernel metaKernel = findMetaKernel(schema.name());
        metaKernel != nullptr && !schema.is_mutable())
        return setResults(metaKernel(arguments));
    if (inputs.empty() || isViewOrComposite(op)) {
        run();
        if (schema.name() == "aten::_to_copy") traceCast(stack->back().toTensor(), inputs[0]);
        return;
    }
    std::optional<Results> results;
    if (std::ranges::any_of(inputs, [](const Tensor& tensor) { return tensor.numel() > maxComputedNumel; }))
        results = schema.is_mutable() ? writtenArguments(schema, arguments) : runMetaKernel(op, arguments);
    results ? setResults(*std::move(results)) : run();
    traceOperator(op, inputs, tensorsIn(torch::jit::last(*stack, schema.returns().size())));
}

}  // namespace

void registerFakeFallback() {
    [[maybe_unused]] static const auto* registration =  // never freed: the dispatcher may be gone by then
        new c10::RegistrationHandleRAII(c10::Dispatcher::singleton().registerFallback(
            DispatchKey::Fake, c10::KernelFunction::makeFromBoxedFunction<&fakeFallback>(),
            "Reelsmith's FakeTensorMode"));
}

}  // namespace reelsmith
