#include "trainer/recipes/common/lora/frozen_loras.h"

#include "trainer/base/io/read_observer.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/values/list_values.h"
#include "trainer/recipes/common/lora/header_alpha.h"
#include "trainer/recipes/common/lora/lora_keys.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {
namespace {

std::vector<double> strengthsOf(const Config& config, const std::string& pathsKey, const std::string& key) {
    constexpr double strongest = 100;  // as in ComfyUI
    const size_t count = config.list(pathsKey).size();
    std::vector<double> strengths = parseNumberList(config, key, -strongest, strongest);
    if (strengths.empty()) strengths.assign(count, 1);
    if (strengths.size() == count) return strengths;
    config.reject(key, fmt::format("has {}, and {} has {}; give one for each, or none",
                                   pluralize(std::ssize(strengths), "strength"), pathsKey,
                                   pluralize(static_cast<int64_t>(count), "LoRA")));
}

/// The keys under which ComfyUI's and lightx2v's files hold a whole delta of the parameter `name`.
TextList diffKeysOf(const std::string& name) {
    const std::string layer = name.substr(0, name.rfind('.') + 1);
    const std::string last = name.substr(layer.size());
    if (last == "weight") return {layer + "diff"};
    if (last == "bias") return {layer + "diff_b"};
    if (last == "modulation") return {name + ".diff", layer + "diff_m"};
    return {name + ".diff"};
}

/// Maps each flattened key that a whole delta may have to its parameter.
std::map<std::string, std::string> diffAliases(const LoraModel& model) {
    const TextList prefixes = loraKeyPrefixes(model, /*isFirst=*/true);
    std::map<std::string, std::string> parameters;
    for (const std::string& name : model.parameters->names()) {
        if (isLoraKey(name)) continue;
        for (const std::string& spelling : {name, model.toOriginal ? model.toOriginal(name) : name}) {
            for (const std::string& key : diffKeysOf(spelling)) {
                for (const std::string& prefix : prefixes)
                    parameters.emplace(flattenedKey(prefix + key), name);
            }
        }
    }
    return parameters;
}

/// In the stored type. A dry run counts the tensor, and does not read it.
Tensor readOnto(Device device, const TensorFile& file, const std::string& key) {
    if (!c10::impl::tls_is_dispatch_key_included(c10::DispatchKey::Fake))
        return toDevice(file.readFinite(key), device);
    const TensorFile::Entry& stored = file.entries().at(key);
    return at::empty(stored.shape, at::dtype(stored.factor == 1 ? stored.type : at::kFloat));
}

}  // namespace

void FrozenLoras::Remove::operator()(ParameterSet* parameters) const {
    for (const std::string& name : parameters->names()) parameters->frozenDelta(name) = {};
}

FrozenLoras::FrozenLoras(const Config& config, const std::string& pathsKey, const std::string& strengthsKey,
                         const LoraModel& model, Log& log)
    : parameters_(model.parameters) {
    // These files may change while a run goes on, so they are no part of its model's description.
    const ReadObserver ignoreReads([](const fs::path&, std::string_view) {});
    const std::vector<double> strengths = strengthsOf(config, pathsKey, strengthsKey);
    for (size_t i = 0; i < strengths.size(); ++i) {
        config.blame(pathsKey, [&] {
            TensorFile file = openLora(config.list(pathsKey)[i], model.expert, log);
            std::vector<Term> terms = termsOf(config, file, model, log);
            if (strengths[i] != 0) loras_.push_back({std::move(file), std::move(terms), strengths[i]});
        });
    }
}

std::vector<FrozenLoras::Term> FrozenLoras::termsOf(const Config& config, const TensorFile& file,
                                                    const LoraModel& model, Log& log) {
    LoraFit fit(file);
    std::vector<Term> terms;
    // A second key for the same parameter stays unmatched.
    std::set<std::string> changed;
    const auto diffs = diffAliases(model);
    for (const auto& entry : file.entries()) {
        const auto diff = diffs.find(flattenedKey(entry.first));
        if (diff == diffs.end() || !changed.insert(diff->second).second) continue;
        fit.match(entry.first, model.parameters->slot(diff->second).shape);
        terms.push_back({.parameter = diff->second, .down = entry.first});
    }

    const auto stored = adaptersIn(file);
    if (stored.empty() && terms.empty()) throw BadInput("{} holds no LoRA", file.path().string());
    std::map<std::string, StoredAdapter> adapters;
    const auto layers = layerAliases(model, /*isFirst=*/true);
    for (const auto& [flat, adapter] : stored) {
        if (layers.contains(flat) && adapters.emplace(layers.at(flat), adapter).second)
            fit.match(adapter, *model.parameters, layers.at(flat));
    }
    fit.check();

    HeaderAlpha header(config, file, model, HeaderAlpha::Use::Preview, log);
    for (const auto& [layer, adapter] : adapters) {
        const std::optional<double> own = adapter.scale(file);
        terms.push_back({layer + "weight", adapter.down, adapter.up,
                         own ? *own : header.scale(layer, adapter.rank(file))});
    }
    return terms;
}

FrozenLoras::Scope FrozenLoras::apply(Device device) const {
    Scope scope(parameters_);
    for (const auto& [file, terms, strength] : loras_) {
        for (const Term& term : terms) {
            FrozenDelta& delta = parameters_->frozenDelta(term.parameter);
            const Tensor down = readOnto(device, file, term.down);
            if (term.up.empty()) {
                delta.wholes.push_back(
                    {down.view(parameters_->slot(term.parameter).shape), strength * term.scale});
            } else {
                delta.adapters.push_back(
                    {down.flatten(1), readOnto(device, file, term.up).flatten(1), strength * term.scale});
            }
        }
    }
    return scope;
}

std::vector<FrozenLoras> openPreviewLoras(const Config& config, const std::vector<LoraModel>& denoisers,
                                          Log& log) {
    constexpr auto lowNoisePaths = "preview.low_noise_loras";
    constexpr auto lowNoiseStrengths = "preview.low_noise_lora_strengths";
    for (const char* key : {lowNoisePaths, lowNoiseStrengths}) {
        if (denoisers.size() == 1 && !config.list(key).empty())
            config.reject(key,
                          "is for a model with two experts, and this has one transformer; use preview.loras");
    }
    std::vector<FrozenLoras> all;
    all.reserve(denoisers.size());
    for (const LoraModel& denoiser : denoisers) {
        const bool isLowNoise = denoiser.expert == "low_noise";
        all.emplace_back(config, isLowNoise ? lowNoisePaths : "preview.loras",
                         isLowNoise ? lowNoiseStrengths : "preview.lora_strengths", denoiser, log);
    }
    return all;
}

}  // namespace reelsmith
