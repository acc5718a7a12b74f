#include "trainer/formats/torch/torch_tensor.h"

#include "trainer/base/errors.h"

namespace reelsmith {
namespace {

using Kind = PickleValue::Kind;

struct Call {
    const PickleValue* function;
    const PickleValue* arguments;

    bool is(std::string_view name) const { return function->isGlobal("torch._utils", name); }
};

/// Parameters, tensor subclasses and tensors with attributes wrap the call that rebuilds the plain tensor.
Call unwrapped(Call call) {
    if (call.is("_rebuild_parameter") || call.is("_rebuild_parameter_with_state")) {
        const PickleValue& data = (*call.arguments)[0];
        if (data.kind == Kind::Object) call = {data.callable, data.arguments};
    }
    if (call.function->isGlobal("torch._tensor", "_rebuild_from_type_v2"))
        call = {&(*call.arguments)[0], &(*call.arguments)[2]};
    return call;
}

std::vector<int64_t> integers(const PickleValue& tuple) {
    std::vector<int64_t> values;
    for (const PickleValue* item : tuple.asSequence()) values.push_back(item->asInteger());
    return values;
}

const DTypeInfo& supported(const DTypeInfo* type, const PickleValue& name) {
    if (type == nullptr || name.kind != Kind::Global)
        throw BadInput("it has the unsupported type {}", name.text);
    return *type;
}

/// `count` elements of `storage`, from the element `offset`.
ByteRange storageSlice(ByteRange storage, int64_t offset, int64_t count, const DTypeInfo& type) {
    const int64_t available = storage.size / type.bytes;
    if (count == 0) return {storage.start, 0};
    if (offset < 0 || count < 0 || offset > available || count > available - offset)
        throw BadInput("it reaches outside its storage");
    return {storage.start + offset * type.bytes, count * type.bytes};
}

ByteRange findStorage(const PickleValue& id, const Storages& storages) {
    const auto found = storages.find(storageKey(id));
    if (found == storages.end()) throw BadInput("its storage is missing");
    if (id.items.size() < 6 || id[5].kind == Kind::None) return found->second;
    const PickleValue& view = id[5];  // before PyTorch 1.0, a storage could be a view of another
    return storageSlice(found->second, view[1].asInteger(), view[2].asInteger(), storageType(id[1]));
}

}  // namespace

std::string_view storageKey(const PickleValue& id) {
    constexpr size_t maxKeyBytes = 64;  // keys are counters or addresses, and are compared for each tensor
    if (!id[0].isText("storage") || id[2].asText().size() > maxKeyBytes)
        throw BadInput("a reference to a storage is damaged");
    return id[2].text;
}

const DTypeInfo& storageType(const PickleValue& storageClass) {
    const std::string_view name = storageClass.text == "UntypedStorage" ? "ByteStorage" : storageClass.text;
    return supported(findDType(&DTypeInfo::torchStorage, name), storageClass);
}

std::optional<TensorInfo> locateTensor(const PickleValue& value, const Storages& storages) {
    if (value.kind != Kind::Object) return std::nullopt;
    const Call call = unwrapped({value.callable, value.arguments});
    const bool hasDTypeArgument = call.is("_rebuild_tensor_v3");
    if (!hasDTypeArgument && !call.is("_rebuild_tensor_v2") && !call.is("_rebuild_tensor"))
        return std::nullopt;

    // storage, offset, shape, strides, requires_grad, hooks, the type (only in v3), flags (if any are set)
    const PickleValue& arguments = *call.arguments;
    if (arguments[0].kind != Kind::Persistent) throw BadInput("its storage is missing");
    const PickleValue& id = *arguments[0].arguments;
    const DTypeInfo& type = hasDTypeArgument
                                ? supported(findDType(&DTypeInfo::torch, arguments[6].text), arguments[6])
                                : storageType(id[1]);
    const size_t flags = hasDTypeArgument ? 7 : 6;
    if (arguments.items.size() > flags && !arguments[flags].pairs.empty())
        throw BadInput("it is a negated or conjugated view");

    TensorInfo tensor{&type, integers(arguments[2]), integers(arguments[3]), 0};
    const int64_t span = checkedStorageExtent(tensor.shape, tensor.strides);
    tensor.offset = storageSlice(findStorage(id, storages), arguments[1].asInteger(), span, type).start;
    return tensor;
}

}  // namespace reelsmith
