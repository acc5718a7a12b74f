#include "trainer/recipes/common/lora/lora_loader.h"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/recipes/common/lora/lora_metadata.h"
#include "trainer/weights/files/safetensors.h"
#include "trainer/weights/lora_files.h"

namespace reelsmith {
namespace {

/// kohya's keys have underscores for dots, which cannot be undone, so all keys are compared in that form.
std::string flattened(const std::string& name) {
    return replaceAll(name, ".", "_");
}

/// The keys of one layer's tensors in a file; empty for those that it lacks.
struct StoredAdapter {
    std::string down;
    std::string up;
    std::string alpha;
};

/// By flattened layer. The keys of other tensors are in none.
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
                adapters[flattened(name.substr(0, at + 1))].*member = entry.first;
        }
    }
    return adapters;
}

/// Maps each flattened name that a file may give a layer to the layer's own prefix.
std::map<std::string, std::string> layerAliases(const LoraModel& model, bool isFirst) {
    TextList prefixes{model.prefix};
    if (isFirst) {
        prefixes.insert(prefixes.end(),
                        {"", "diffusion_model.", "base_model.model.", "lora_unet_", "lora_" + model.prefix});
    }
    std::map<std::string, std::string> layers;
    for (const std::string& name : model.parameters->names()) {
        if (!name.ends_with(".weight") || isLoraKey(name) || !model.parameters->slot(name).isMatmulWeight)
            continue;
        const std::string layer = name.substr(0, name.rfind('.') + 1);
        for (const std::string& alias : {layer, toDiffusersMotionKey(layer), model.originalLayer(layer)}) {
            for (const std::string& prefix : prefixes) layers.emplace(flattened(prefix + alias), layer);
        }
    }
    return layers;
}

/// A file's LoraConfig, which diffusers stores in its metadata, and PEFT in an adapter_config.json.
class PeftConfig {
public:
    PeftConfig(const TensorFile& file, const LoraModel& model)
        : json_(file.path(), nlohmann::json::object()) {
        const auto metadata = safetensorsMetadata(file.path());
        const fs::path adapterConfig = file.path().parent_path() / "adapter_config.json";
        if (const auto entry = metadata.find("lora_adapter_metadata"); entry != metadata.end()) {
            json_ = JsonFile(file.path(), parsed(entry->second, file));
            if (json_.has(model.prefix + "lora_alpha")) prefix_ = model.prefix;
        } else if (file.path().stem() == "adapter_model" && fs::exists(adapterConfig)) {
            json_ = JsonFile(adapterConfig);
        }
    }

    double scale(const std::string& layer, double rank) const {
        if (!json_.has(prefix_ + "lora_alpha")) return 1;
        auto alpha = json_.get<double>(prefix_ + "lora_alpha");
        const std::string name = "." + toDiffusersMotionKey(layer);
        for (const auto& [suffix, layerAlpha] :
             json_.get<std::map<std::string, double>>(prefix_ + "alpha_pattern", {})) {
            if (name.ends_with("." + suffix + ".")) alpha = layerAlpha;
        }
        return alpha / (json_.get(prefix_ + "use_rslora", false) ? std::sqrt(rank) : rank);
    }

private:
    static nlohmann::json parsed(const std::string& text, const TensorFile& file) {
        try {
            if (nlohmann::json json = parseJson(text); json.is_object()) return json;
        } catch (const nlohmann::json::exception&) {  // NOLINT(bugprone-empty-catch): refused below
        }
        throw BadInput("{} has a damaged lora_adapter_metadata", file.path().string());
    }

    JsonFile json_;
    std::string prefix_;
};

/// Without the sides of a 1×1 convolution's kernel.
Shape asMatrix(Shape shape) {
    while (shape.size() > 2 && shape.back() == 1) shape.pop_back();
    return shape;
}

/// Matches a file's keys with the layers of models, and collects what does not fit.
class LoraKeyMatcher {
public:
    explicit LoraKeyMatcher(const TensorFile& file) : file_(&file), stored_(adaptersIn(file)) {
        if (stored_.empty()) throw BadInput("{} holds no LoRA", file.path().string());
    }

    /// The file's tensors for `model`, under its keys.
    TensorFile extract(const LoraModel& model, bool isFirst) {
        const auto layers = layerAliases(model, isFirst);
        const auto shapes = model.parameters->shapes();
        const PeftConfig peft(*file_, model);
        const LoraConfig& loraConfig = model.parameters->lora;
        TensorFile part = *file_;
        std::map<std::string, std::string> names;
        std::set<std::string> seen;  // a second key for the same layer stays unmatched
        for (const auto& [flat, adapter] : stored_) {
            if (!layers.contains(flat) || !seen.insert(layers.at(flat)).second) continue;
            const std::string& layer = layers.at(flat);
            matched_.insert({adapter.down, adapter.up, adapter.alpha});
            if (!fits(adapter, layer, shapes)) continue;
            for (const auto& [key, matrix] : {std::pair(adapter.down, loraA), std::pair(adapter.up, loraB)}) {
                part.reshape(key, shapes.at(layer + matrix));
                names[key] = layer + matrix;
            }
            const auto rank = static_cast<double>(loraConfig.rank);
            const double scale = adapter.alpha.empty() ? peft.scale(layer, rank) : alphaOf(adapter) / rank;
            part.multiply(adapter.up, scale / loraConfig.scale);
        }
        part.rename([&](const std::string& key) { return names.contains(key) ? names.at(key) : ""; });
        return part;
    }

    void checkAllMatched() const {
        std::vector<std::string> unmatched;
        for (const auto& entry : file_->entries()) {
            if (!matched_.contains(entry.first)) unmatched.push_back(entry.first);
        }
        std::string problems;
        const auto describe = [&](const std::vector<std::string>& items, std::string_view problem) {
            if (!items.empty())
                problems += fmt::format(" {} ({}): {}.", problem, items.size(), joinTruncated(items, "; "));
        };
        describe(misshapen_, "Misshapen tensors");
        describe(unmatched, "Unmatched keys");
        describe(incomplete_, "Layers with only half an adapter");
        describe(untargeted_, "Layers that are not among the linear ones of model.lora_targets");
        if (otherRanks_.size() == 1)
            problems += fmt::format(" Its rank is {}, which model.lora_rank must be.", *otherRanks_.begin());
        if (!problems.empty())
            throw BadInput("{} does not fit the model.{}", file_->path().string(), problems);
    }

private:
    bool fits(const StoredAdapter& adapter, const std::string& layer,
              const std::map<std::string, Shape>& shapes) {
        const bool isComplete = !adapter.down.empty() && !adapter.up.empty();
        if (!isComplete || !shapes.contains(layer + loraA)) {
            (isComplete ? untargeted_ : incomplete_).push_back(layer.substr(0, layer.size() - 1));
            return false;
        }
        const size_t before = misshapen_.size();
        for (const auto& [key, matrix] : {std::pair(adapter.down, loraA), std::pair(adapter.up, loraB)}) {
            const Shape& shape = file_->entries().at(key).shape;
            if (asMatrix(shape) != shapes.at(layer + matrix))
                misshapen_.push_back(fmt::format("{} is {}, not {}", key, shape, shapes.at(layer + matrix)));
        }
        const Shape& down = file_->entries().at(adapter.down).shape;
        if (down.size() > 1 && down[0] != shapes.at(layer + loraA)[0]) otherRanks_.insert(down[0]);
        return misshapen_.size() == before;
    }

    double alphaOf(const StoredAdapter& adapter) const {
        if (c10::multiply_integers(file_->entries().at(adapter.alpha).shape) == 1) {
            const auto alpha = file_->read(adapter.alpha).item<double>();
            if (std::isfinite(alpha)) return alpha;
        }
        throw BadInput("{}: {} is not one finite number", file_->path().string(), adapter.alpha);
    }

    const TensorFile* file_;
    std::map<std::string, StoredAdapter> stored_;
    std::set<std::string> matched_;
    std::vector<std::string> misshapen_;
    std::vector<std::string> incomplete_;
    std::vector<std::string> untargeted_;
    std::set<int64_t> otherRanks_;
};

}  // namespace

void loadLoraWeights(const TensorFile& file, const std::vector<LoraModel>& models, Log& log) {
    const auto metadata = safetensorsMetadata(file.path());
    if (metadata.contains(loraFormatKey) && metadata.at(loraFormatKey) != loraFormat)
        throw BadInput("{} is from a newer Reelsmith; update to open it", file.path().string());

    LoraKeyMatcher matcher(file);
    int64_t loaded = 0;
    int64_t total = 0;
    for (const LoraModel& model : models) {
        TensorFile part = matcher.extract(model, model.prefix == models.front().prefix);
        loaded += std::ssize(part.entries()) / 2;
        total += std::ranges::count_if(model.parameters->names(), isLoraKey) / 2;
        model.parameters->loader().bindPartial(std::move(part), [](const std::string&) { return false; });
    }
    matcher.checkAllMatched();
    if (loaded < total) {
        log.warn(fmt::format("{} has {} of the {} adapters; the others start with no effect",
                             file.path().filename().string(), loaded, total));
    }
}

}  // namespace reelsmith
