#include "trainer/recipes/common/lora/lora_loader.h"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/ops/pretending.h"
#include "trainer/recipes/common/lora/lora_metadata.h"
#include "trainer/weights/files/safetensors.h"
#include "trainer/weights/lora.h"

namespace reelsmith {
namespace {

/// kohya's names cannot be given their dots back, so all are compared without.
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
        for (const auto& [mark, ending, member] : {std::tuple(".lora_A.", ".weight", &StoredAdapter::down),
                                                   std::tuple(".lora_B.", ".weight", &StoredAdapter::up),
                                                   std::tuple(".alpha", ".alpha", &StoredAdapter::alpha)}) {
            const size_t at = name.rfind(mark);
            if (at != std::string::npos && name.ends_with(ending))
                adapters[flattened(name.substr(0, at + 1))].*member = entry.first;
        }
    }
    return adapters;
}

/// From each flattened name that a layer may have in a file to its prefix here.
std::map<std::string, std::string> spellingsOf(const LoraModel& network, bool isFirst) {
    TextList prefixes{network.prefix};
    if (isFirst) {
        prefixes.insert(prefixes.end(), {"", "diffusion_model.", "base_model.model.", "lora_unet_",
                                         "lora_" + network.prefix});
    }
    std::map<std::string, std::string> layers;
    for (const std::string& name : network.parameters->names()) {
        if (!name.ends_with(".weight") || isLoraKey(name) || !network.parameters->slot(name).isMatmulWeight)
            continue;
        const std::string layer = name.substr(0, name.rfind('.') + 1);
        for (const std::string& spelt : {layer, toDiffusersMotionKey(layer), originalLayer(network, layer)}) {
            for (const std::string& prefix : prefixes) layers.emplace(flattened(prefix + spelt), layer);
        }
    }
    return layers;
}

/// PEFT's LoraConfig, which diffusers puts into the metadata and PEFT itself beside the file.
class PeftSettings {
public:
    PeftSettings(const TensorFile& file, const LoraModel& network)
        : json_(file.path(), nlohmann::json::object()) {
        const auto notes = safetensorsMetadata(file.path());
        const fs::path beside = file.path().parent_path() / "adapter_config.json";
        if (const auto note = notes.find("lora_adapter_metadata"); note != notes.end()) {
            json_ = JsonFile(file.path(), parsed(note->second, file));
            if (json_.has(network.prefix + "lora_alpha")) prefix_ = network.prefix;
        } else if (file.path().stem() == "adapter_model" && fs::exists(beside)) {
            json_ = JsonFile(beside);
        }
    }

    double scale(const std::string& layer, double rank) const {
        if (!json_.has(prefix_ + "lora_alpha")) return 1;
        auto alpha = json_.get<double>(prefix_ + "lora_alpha");
        const std::string name = "." + toDiffusersMotionKey(layer);
        for (const auto& [ending, own] :
             json_.get<std::map<std::string, double>>(prefix_ + "alpha_pattern", {})) {
            if (name.ends_with("." + ending + ".")) alpha = own;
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

/// Matches a file's keys with networks, and gathers what does not fit.
class Matcher {
public:
    explicit Matcher(const TensorFile& file) : file_(&file), stored_(adaptersIn(file)) {
        if (stored_.empty()) throw BadInput("{} holds no LoRA", file.path().string());
    }

    /// The file's tensors for `network`, under its names.
    TensorFile take(const LoraModel& network, bool isFirst) {
        const auto layers = spellingsOf(network, isFirst);
        const auto shapes = network.parameters->shapes();
        const PeftSettings peft(*file_, network);
        const LoraConfig& plan = network.parameters->lora;
        TensorFile part = *file_;
        std::map<std::string, std::string> names;
        std::set<std::string> taken;  // a layer's second spelling stays unmatched
        for (const auto& [flat, adapter] : stored_) {
            if (!layers.contains(flat) || !taken.insert(layers.at(flat)).second) continue;
            const std::string& layer = layers.at(flat);
            matched_.insert({adapter.down, adapter.up, adapter.alpha});
            if (!fits(adapter, layer, shapes)) continue;
            for (const auto& [key, side] : {std::pair(adapter.down, loraA), std::pair(adapter.up, loraB)}) {
                part.reshape(key, shapes.at(layer + side));
                names[key] = layer + side;
            }
            const auto rank = static_cast<double>(plan.rank);
            const double scale = adapter.alpha.empty() ? peft.scale(layer, rank) : alphaOf(adapter) / rank;
            part.multiply(adapter.up, scale / plan.scale);
        }
        part.rename([&](const std::string& key) { return names.contains(key) ? names.at(key) : ""; });
        return part;
    }

    void expectAllTaken() const {
        std::vector<std::string> unmatched;
        for (const auto& entry : file_->entries()) {
            if (!matched_.contains(entry.first)) unmatched.push_back(entry.first);
        }
        std::string faults;
        const auto describe = [&](const std::vector<std::string>& items, std::string_view fault) {
            if (!items.empty())
                faults += fmt::format(" {} ({}): {}.", fault, items.size(), joinTruncated(items, "; "));
        };
        describe(misshapen_, "Misshapen tensors");
        describe(unmatched, "Unmatched keys");
        describe(halves_, "Layers with only half an adapter");
        describe(untargeted_, "Layers that are not among the linear ones of model.lora_targets");
        if (otherRanks_.size() == 1)
            faults += fmt::format(" Its rank is {}, which model.lora_rank must be.", *otherRanks_.begin());
        if (!faults.empty()) throw BadInput("{} does not fit the model.{}", file_->path().string(), faults);
    }

private:
    bool fits(const StoredAdapter& adapter, const std::string& layer,
              const std::map<std::string, Shape>& shapes) {
        const bool isWhole = !adapter.down.empty() && !adapter.up.empty();
        if (!isWhole || !shapes.contains(layer + loraA)) {
            (isWhole ? untargeted_ : halves_).push_back(layer.substr(0, layer.size() - 1));
            return false;
        }
        const size_t before = misshapen_.size();
        for (const auto& [key, side] : {std::pair(adapter.down, loraA), std::pair(adapter.up, loraB)}) {
            const Shape& shape = file_->entries().at(key).shape;
            if (asMatrix(shape) != shapes.at(layer + side))
                misshapen_.push_back(fmt::format("{} is {}, not {}", key, shape, shapes.at(layer + side)));
        }
        const Shape& down = file_->entries().at(adapter.down).shape;
        if (down.size() > 1 && down[0] != shapes.at(layer + loraA)[0]) otherRanks_.insert(down[0]);
        return misshapen_.size() == before;
    }

    double alphaOf(const StoredAdapter& adapter) const {
        if (c10::multiply_integers(file_->entries().at(adapter.alpha).shape) == 1) {
            const double alpha = isPretending() ? 1 : file_->read(adapter.alpha).item<double>();
            if (std::isfinite(alpha)) return alpha;
        }
        throw BadInput("{}: {} is not one finite number", file_->path().string(), adapter.alpha);
    }

    const TensorFile* file_;
    std::map<std::string, StoredAdapter> stored_;
    std::set<std::string> matched_;
    std::vector<std::string> misshapen_;
    std::vector<std::string> halves_;
    std::vector<std::string> untargeted_;
    std::set<int64_t> otherRanks_;
};

}  // namespace

std::string originalLayer(const LoraModel& network, const std::string& layer) {
    if (!network.toOriginal) return layer;
    const std::string weight = network.toOriginal(layer + "weight");
    return weight.substr(0, weight.rfind('.') + 1);
}

void loadLoraWeights(const TensorFile& file, const std::vector<LoraModel>& networks, Log& log) {
    const auto notes = safetensorsMetadata(file.path());
    if (notes.contains(loraFormatKey) && notes.at(loraFormatKey) != loraFormat)
        throw BadInput("{} is from a newer Reelsmith; update to open it", file.path().string());

    Matcher matcher(file);
    int64_t taken = 0;
    int64_t planned = 0;
    for (const LoraModel& network : networks) {
        TensorFile part = matcher.take(network, network.prefix == networks.front().prefix);
        taken += std::ssize(part.entries()) / 2;
        planned += std::ranges::count_if(network.parameters->names(), isLoraKey) / 2;
        network.parameters->loader().bindPartial(std::move(part), [](const std::string&) { return false; });
    }
    matcher.expectAllTaken();
    if (taken < planned) {
        log.warn(fmt::format("{} has {} of the {} adapters; the others start with no effect",
                             file.path().filename().string(), taken, planned));
    }
}

}  // namespace reelsmith
