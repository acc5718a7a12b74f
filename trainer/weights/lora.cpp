#include "trainer/weights/lora.h"

#include <fmt/ranges.h>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

/// Empty unless `down` [r,in...] and `up` [out,r...] fail to multiply into `weight` [out,in...].
std::string misfit(const Shape& down, const Shape& up, const Shape& weight) {
    const auto columns = [](const Shape& shape) {
        return c10::multiply_integers(shape.begin() + 1, shape.end());
    };
    if (down.size() > 1 && up.size() > 1 && weight.size() > 1 && down[0] > 0 && columns(up) == down[0] &&
        up[0] == weight[0] && columns(down) == columns(weight))
        return {};
    return fmt::format("is {}, not {} × {}", weight, up, down);
}

}  // namespace

bool isLoraKey(const std::string& name) {
    return name.ends_with(loraA) || name.ends_with(loraB);
}

std::string toPeftKey(std::string name) {
    name = replaceAll(replaceAll(std::move(name), ".processor.", "."), ".to_out_lora.", ".to_out.0_lora.");
    for (const auto& [side, ours] : {std::pair("down", loraA), std::pair("up", loraB)}) {
        for (const char* joint : {"_lora.", ".lora.", ".lora_"})
            name = replaceAll(std::move(name), fmt::format("{}{}.weight", joint, side),
                              fmt::format(".{}", ours));
    }
    return name;
}

std::string toProcessorKey(const std::string& name) {
    std::string result = replaceAll(replaceAll(name, ".to_out.0.", ".to_out."), ".to_", ".processor.to_");
    return replaceAll(replaceAll(std::move(result), ".lora_A.", "_lora.down."), ".lora_B.", "_lora.up.");
}

void mergeLora(ParameterSet& parameters, TensorFile file, double strength) {
    file.rename(toPeftKey);
    const auto shared = std::make_shared<const TensorFile>(std::move(file));
    const auto& entries = shared->entries();
    const auto shapes = parameters.shapes();

    std::map<std::string, LowRankTerm> terms;
    std::set<std::string> used;
    std::vector<std::string> faults;
    for (const auto& [name, down] : entries) {
        if (!name.ends_with(loraA)) continue;
        const std::string layer = name.substr(0, name.size() - std::string_view(loraA).size());
        LowRankTerm term{.file = shared, .down = name, .up = layer + loraB, .strength = strength};
        if (const auto alpha = entries.find(layer + "alpha");
            alpha != entries.end() && c10::multiply_integers(alpha->second.shape) == 1)
            term.alpha = alpha->first;
        used.insert({term.down, term.up, term.alpha});

        const std::string weight = layer + "weight";
        std::string fault = "is not in the model";
        if (!entries.contains(term.up)) {
            fault = "has only half an adapter";
        } else if (shapes.contains(weight)) {
            fault = misfit(down.shape, entries.at(term.up).shape, shapes.at(weight));
        }
        if (!fault.empty()) faults.push_back(fmt::format("{} {}", weight, fault));
        terms[weight] = std::move(term);
    }
    if (terms.empty()) throw BadInput("{} holds no LoRA", shared->path().string());
    for (const auto& entry : entries) {
        if (!used.contains(entry.first)) faults.push_back(entry.first + " is no part of an adapter");
    }
    if (!faults.empty())
        throw BadInput("{} does not fit the model: {}", shared->path().string(), joinTruncated(faults, "; "));
    for (auto& [weight, term] : terms) parameters.merge(weight, std::move(term));
}

NamedTensors loraStateDict(const ParameterSet& parameters, at::ScalarType type) {
    NamedTensors result;
    const auto shapes = parameters.shapes();
    for (const std::string& name : parameters.names()) {
        if (!isLoraKey(name)) continue;
        const bool isUp = name.ends_with(loraB);
        Tensor tensor = parameters.value(name).detach().to(at::kFloat);
        if (isUp) tensor = tensor * parameters.loraConfig().scale;
        const bool ofConvolution = shapes.at(name.substr(0, name.rfind(".lora_")) + ".weight").size() == 4;
        result[name] = toFiniteDtype(name, ofConvolution ? tensor.unsqueeze(2).unsqueeze(3) : tensor, type);
    }
    return result;
}

}  // namespace reelsmith
