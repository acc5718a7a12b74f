#include "trainer/weights/state_dict.h"

#include "trainer/base/errors.h"

namespace reelsmith {
namespace {

Tensor valueOf(const ParameterSet& parameters, const std::string& name) {
    return (parameters.residency().isLoaded() ? parameters.tensor(name) : parameters.loader().read(name))
        .detach();
}

}  // namespace

Tensor toFiniteDtype(const std::string& name, const Tensor& tensor, at::ScalarType type) {
    Tensor converted = tensor.detach().to(type);
    if (!converted.isfinite().all().item<bool>())
        throw BadInput("{} has values that are not finite, or too large for {}", name, c10::toString(type));
    return converted;
}

Tensor mergedWeight(const ParameterSet& parameters, const std::string& name) {
    const std::string layer = name.substr(0, name.rfind('.') + 1);
    Tensor weight = valueOf(parameters, name);
    if (name != layer + "weight" || !parameters.contains(layer + loraB)) return weight;
    const auto factor = [&](const char* key) { return valueOf(parameters, layer + key).to(at::kFloat); };
    return weight.to(at::kFloat).add(factor(loraB).mm(factor(loraA)).view_as(weight), parameters.lora.scale);
}

NamedTensors stateDict(const ParameterSet& parameters, at::ScalarType type, const NameFilter& chosen) {
    NamedTensors result;
    for (const std::string& name : parameters.names()) {
        if (!isLoraKey(name) && (!chosen || chosen(name)))
            result[name] = toFiniteDtype(name, mergedWeight(parameters, name), type);
    }
    return result;
}

NamedTensors loraStateDict(const ParameterSet& parameters, at::ScalarType type) {
    NamedTensors result;
    for (const std::string& name : parameters.names()) {
        if (!isLoraKey(name)) continue;
        Tensor tensor = valueOf(parameters, name).to(at::kFloat);
        if (name.ends_with(loraB)) tensor = tensor * parameters.lora.scale;
        const bool ofConvolution =
            parameters.slot(name.substr(0, name.rfind(".lora_")) + ".weight").shape.size() == 4;
        result[name] = toFiniteDtype(name, ofConvolution ? tensor.unsqueeze(2).unsqueeze(3) : tensor, type);
    }
    return result;
}

}  // namespace reelsmith
