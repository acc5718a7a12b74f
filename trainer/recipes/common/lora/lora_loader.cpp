#include "trainer/recipes/common/lora/lora_loader.h"

#include "trainer/recipes/common/lora/header_alpha.h"
#include "trainer/recipes/common/lora/lora_keys.h"

namespace reelsmith {
namespace {

/// Has an adapter of a lower rank fill the first ranks of the model's, whose others start as a new adapter's
/// do. Those add nothing, as lora_B is zero, but they can learn, which they could not if lora_A were zero
/// too.
void allowLowerRank(ParameterSet& parameters, const std::string& layer) {
    for (const auto& [matrix, dim] : {std::pair(loraA, 0), std::pair(loraB, 1)}) {
        const std::string name = layer + matrix;
        const auto pad = [name, dim, slot = &parameters.slot(name)](const Tensor& stored, int64_t /*size*/) {
            Tensor padded = slot->init.sample(slot->shape, Seed() / "lora_padding" / name);
            padded.narrow(dim, 0, stored.size(dim)).copy_(stored);
            return padded;
        };
        parameters.loader().allowResizing(name, {.dim = dim, .apply = pad});
    }
}

/// By the layer's prefix.
using LayerAdapters = std::map<std::string, StoredAdapter>;

/// The adapters of `file` for each of `models`. Reads only the header, and throws BadInput unless all fit.
std::vector<LayerAdapters> matchAdapters(const TensorFile& file, const std::vector<LoraModel>& models) {
    const auto stored = adaptersIn(file);
    if (stored.empty()) throw BadInput("{} holds no LoRA", file.path().string());
    LoraFit fit(file);
    std::vector<LayerAdapters> matches;
    std::vector<std::string> untargeted;
    int64_t neededRank = 0;  // 0 unless it is above the model's
    for (const LoraModel& model : models) {
        const auto layers = layerAliases(model, /*isFirst=*/matches.empty());
        LayerAdapters& own = matches.emplace_back();
        for (const auto& [flat, adapter] : stored) {
            // A second key for the same layer stays unmatched.
            if (!layers.contains(flat) || !own.emplace(layers.at(flat), adapter).second) continue;
            const std::string& layer = layers.at(flat);
            fit.match(adapter, *model.parameters, layer);
            if (!adapter.isComplete()) continue;
            if (!model.parameters->contains(layer + loraA)) {
                untargeted.push_back(layer.substr(0, layer.size() - 1));
            } else if (adapter.rank(file) > model.parameters->lora.rank) {
                neededRank = std::max(neededRank, adapter.rank(file));
            }
        }
    }
    std::string problems =
        describeMisfits(untargeted, "Layers that are not among the linear ones of model.lora_targets");
    if (neededRank > 0)
        problems +=
            fmt::format(" Its highest rank is {0}, so model.lora_rank must be at least {0}.", neededRank);
    fit.check(problems);
    return matches;
}

/// The tensors of `adapters`, under the keys of `parameters` and at their scale.
TensorFile extractAdapters(TensorFile file, const LayerAdapters& adapters, const ParameterSet& parameters,
                           HeaderAlpha header) {
    std::map<std::string, std::string> names;
    for (const auto& [layer, adapter] : adapters) {
        for (const auto& [key, matrix] : {std::pair(adapter.down, loraA), std::pair(adapter.up, loraB)}) {
            const Tensor values = file.readFinite(key);  // now, so that every command refuses it at once
            file.reshape(key, values.flatten(1).sizes().vec());
            names[key] = layer + matrix;
        }
        const std::optional<double> own = adapter.scale(file);
        file.multiply(adapter.up,
                      (own ? *own : header.scale(layer, adapter.rank(file))) / parameters.lora.scale);
    }
    file.rename([&](const std::string& key) { return names.contains(key) ? names.at(key) : ""; });
    return file;
}

}  // namespace

void loadLoraWeights(const Config& config, const TensorFile& file, const std::vector<LoraModel>& models,
                     Log& log) {
    const std::vector<LayerAdapters> matches = matchAdapters(file, models);
    int64_t padded = 0;
    int64_t loaded = 0;
    int64_t total = 0;
    for (size_t i = 0; i < models.size(); ++i) {
        ParameterSet& parameters = *models[i].parameters;
        for (const auto& [layer, adapter] : matches[i]) {
            if (adapter.rank(file) == parameters.lora.rank) continue;
            allowLowerRank(parameters, layer);
            ++padded;
        }
        loaded += std::ssize(matches[i]);
        total += std::ranges::count_if(parameters.names(), isLoraKey) / 2;
        parameters.loader().bindPartial(
            extractAdapters(file, matches[i], parameters,
                            {config, file, models[i], HeaderAlpha::Use::Start, log}),
            [](const std::string&) { return false; });
    }
    if (padded > 0) {
        log.info(
            fmt::format("{} of the adapters in {} have a lower rank than model.lora_rank; the added ranks "
                        "start with no effect",
                        padded, file.path().filename().string()));
    }
    if (loaded < total) {
        log.warn(fmt::format("{} has {} of the {} adapters; the others start with no effect",
                             file.path().filename().string(), loaded, total));
    }
}

}  // namespace reelsmith
