#include "trainer/weights/lora_files.h"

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

void mergeLora(ParameterSet& parameters, TensorFile file, double strength,
               const std::function<double(const std::string& layer, int64_t rank)>& scaleOf) {
    file.rename(toPeftKey);
    const auto shared = std::make_shared<const TensorFile>(std::move(file));
    const auto& entries = shared->entries();
    const auto shapes = parameters.shapes();

    std::map<std::string, WeightLoader::LoraDelta> deltas;
    std::set<std::string> used;
    std::vector<std::string> faults;
    for (const auto& [name, down] : entries) {
        if (!name.ends_with(loraA)) continue;
        const std::string layer = name.substr(0, name.size() - std::string_view(loraA).size());
        WeightLoader::LoraDelta delta{
            .file = shared, .down = name, .up = layer + loraB, .strength = strength};
        if (const auto alpha = entries.find(layer + "alpha");
            alpha != entries.end() && c10::multiply_integers(alpha->second.shape) == 1)
            delta.alpha = alpha->first;
        used.insert({delta.down, delta.up, delta.alpha});

        const std::string weight = layer + "weight";
        std::string fault = "is not in the model";
        if (!entries.contains(delta.up)) {
            fault = "has only half an adapter";
        } else if (shapes.contains(weight)) {
            fault = misfit(down.shape, entries.at(delta.up).shape, shapes.at(weight));
        }
        if (!fault.empty()) faults.push_back(fmt::format("{} {}", weight, fault));
        deltas[weight] = std::move(delta);
    }
    if (deltas.empty()) throw BadInput("{} holds no LoRA", shared->path().string());
    for (const auto& entry : entries) {
        if (!used.contains(entry.first)) faults.push_back(entry.first + " is no part of an adapter");
    }
    if (!faults.empty())
        throw BadInput("{} does not fit the model: {}", shared->path().string(), joinTruncated(faults, "; "));
    for (const std::string& key : used) {
        if (!key.empty()) shared->readFinite(key);  // now, so that every command refuses it at once
    }
    for (auto& [weight, delta] : deltas) {
        if (delta.alpha.empty())
            delta.strength *=
                scaleOf(weight.substr(0, weight.rfind('.') + 1), entries.at(delta.down).shape[0]);
        parameters.loader().merge(weight, std::move(delta));
    }
}

}  // namespace reelsmith
