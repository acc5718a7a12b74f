#include "trainer/recipes/common/lora/lora_keys.h"

#include <fmt/ranges.h>

#include <cmath>
#include <regex>

#include "trainer/base/text/strings.h"
#include "trainer/hub/hub.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/spec/experts.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/recipes/common/lora/lora_metadata.h"
#include "trainer/weights/lora_files.h"

namespace reelsmith {
namespace {

/// As LoraModel::expert has it; empty if `stem` names none.
std::string expertWordIn(const std::string& stem) {
    const Expert named = expertInName(stem);
    if (named == Expert::Unknown) return {};
    return std::string((named == Expert::HighNoise ? highNoiseExpert : lowNoiseExpert).word);
}

/// An export's folder has files for each expert that trained. The other expert's is chosen only to be
/// refused.
fs::path exportedLoraIn(const fs::path& place, const std::string& expert) {
    if (!fs::is_directory(place)) return place;
    for (const std::string& owner : TextList{expert, "", "high_noise", "low_noise"}) {
        if (fs::path file = place / loraFileName(diffusersLoraStem, owner); fs::exists(file)) return file;
    }
    return place;
}

Shape withoutOnes(Shape shape) {
    std::erase(shape, 1);
    return shape;
}

}  // namespace

std::string loraFileName(const std::string& stem, const std::string& expert) {
    return (expert.empty() ? stem : expert + "_" + stem) + ".safetensors";
}

TensorFile openLora(const std::string& path, const std::string& expert, Log& log) {
    const fs::path place = resolveModelPath(path, log);
    TensorFile file = openWeights(expert.empty() ? place : exportedLoraIn(place, expert));
    const auto metadata = safetensorsMetadata(file.path());
    if (metadata.contains(loraFormatKey) && metadata.at(loraFormatKey) != loraFormat)
        throw BadInput("{} is from a newer Reelsmith; update to open it", file.path().string());

    const std::string stated =
        metadata.contains(loraExpertKey) ? expertWordIn(metadata.at(loraExpertKey)) : "";
    const std::string owner = stated.empty() ? expertWordIn(file.path().stem()) : stated;
    if (expert.empty() || owner.empty() || owner == expert) return file;
    throw BadInput("{} is for the {} expert, by its {}, and this setting is for the {} one{}",
                   file.path().string(), replaceAll(owner, "_", "-"), stated.empty() ? "name" : "metadata",
                   replaceAll(expert, "_", "-"),
                   stated.empty() ? "; if the name misleads, rename the file" : "");
}

std::string flattenedKey(const std::string& name) {
    return replaceAll(name, ".", "_");
}

std::vector<std::string> loraKeyPrefixes(const LoraModel& model, bool isFirst) {
    if (!isFirst) return {model.prefix};
    // The second underscore is Wan-Fun's.
    return {model.prefix,          "", "diffusion_model.", "base_model.model.", "lora_unet_", "lora_unet__",
            "lora_" + model.prefix};
}

std::map<std::string, std::string> layerAliases(const LoraModel& model, bool isFirst) {
    const TextList prefixes = loraKeyPrefixes(model, isFirst);
    std::map<std::string, std::string> layers;
    for (const std::string& name : model.parameters->names()) {
        if (!name.ends_with(".weight") || isLoraKey(name) || !model.parameters->slot(name).isMatmulWeight)
            continue;
        const std::string layer = name.substr(0, name.rfind('.') + 1);
        for (const std::string& alias : {layer, toDiffusersMotionKey(layer), model.originalLayer(layer)}) {
            for (const std::string& prefix : prefixes) layers.emplace(flattenedKey(prefix + alias), layer);
        }
    }
    return layers;
}

int64_t StoredAdapter::rank(const TensorFile& file) const {
    const Shape& shape = file.entries().at(down).shape;
    return shape.empty() ? 1 : std::max<int64_t>(shape.front(), 1);
}

std::optional<double> StoredAdapter::scale(const TensorFile& file) const {
    if (alpha.empty()) return std::nullopt;
    if (c10::multiply_integers(file.entries().at(alpha).shape) == 1) {
        const auto value = file.read(alpha).item<double>();
        if (std::isfinite(value)) return value / static_cast<double>(rank(file));
    }
    throw BadInput("{}: {} is not one finite number", file.path().string(), alpha);
}

std::map<std::string, StoredAdapter> adaptersIn(const TensorFile& file) {
    std::map<std::string, StoredAdapter> adapters;
    for (const auto& entry : file.entries()) {
        const std::string name = toPeftKey(entry.first);
        // PEFT may put an adapter's name between lora_A and weight.
        for (const auto& [infix, suffix, member] : {std::tuple(".lora_A.", ".weight", &StoredAdapter::down),
                                                    std::tuple(".lora_B.", ".weight", &StoredAdapter::up),
                                                    std::tuple(".alpha", ".alpha", &StoredAdapter::alpha)}) {
            const size_t at = name.rfind(infix);
            if (at != std::string::npos && name.ends_with(suffix))
                adapters[flattenedKey(name.substr(0, at + 1))].*member = entry.first;
        }
    }
    return adapters;
}

void LoraFit::match(const StoredAdapter& adapter, const ParameterSet& parameters, const std::string& layer) {
    matched_.insert({adapter.down, adapter.up, adapter.alpha});
    if (!adapter.isComplete()) {
        incomplete_.push_back(layer.substr(0, layer.size() - 1));
        return;
    }
    const Shape& weight = parameters.slot(layer + "weight").shape;
    const int64_t rank = adapter.rank(*file_);
    const size_t before = misshapen_.size();
    // A convolution's matrices have the sides of a kernel.
    const auto expect = [&](const std::string& key, const Shape& wanted) {
        const Shape& shape = file_->entries().at(key).shape;
        if (shape.size() < 2 || shape.front() != wanted.front() ||
            c10::multiply_integers(shape) != c10::multiply_integers(wanted))
            misshapen_.push_back(fmt::format("{} is {}, not {}", key, shape, wanted));
    };
    expect(adapter.down, {rank, c10::multiply_integers(weight) / weight.front()});
    expect(adapter.up, {weight.front(), rank});
    isOfOtherSize_ = isOfOtherSize_ || misshapen_.size() == before + 2;
}

void LoraFit::match(const std::string& key, const Shape& wanted) {
    matched_.insert(key);
    const Shape& shape = file_->entries().at(key).shape;
    if (withoutOnes(shape) != withoutOnes(wanted))
        misshapen_.push_back(fmt::format("{} is {}, not {}", key, shape, wanted));
}

void LoraFit::check(const std::string& otherProblems) const {
    std::vector<std::string> unmatched;
    std::vector<std::string> misshapen = misshapen_;
    for (const auto& [key, entry] : file_->entries()) {
        if (!matched_.contains(key)) unmatched.push_back(key);
        if (!at::isFloatingType(entry.type) && !key.ends_with(".alpha"))
            misshapen.push_back(key + " holds integers");
    }
    const std::string problems =
        describeMisfits(misshapen, "Misshapen tensors") + describeMisfits(unmatched, "Unmatched keys") +

        describeMisfits(incomplete_, "Layers with only half an adapter") + otherProblems;
    if (problems.empty()) return;
    throw BadInput("{} does not fit the model.{}{}", file_->path().string(),
                   isOfOtherSize_ ? " It is for a model of another size." : "", problems);
}

std::string describeMisfits(const std::vector<std::string>& items, std::string_view problem) {
    return items.empty() ? ""
                         : fmt::format(" {} ({}): {}.", problem, items.size(), joinTruncated(items, "; "));
}

}  // namespace reelsmith
