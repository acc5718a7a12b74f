#include "trainer/recipes/common/lora/lora_loader.h"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "trainer/base/text/strings.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/recipes/common/lora/header_alpha.h"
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
        // The second underscore is Wan-Fun's.
        prefixes.insert(prefixes.end(), {"", "diffusion_model.", "base_model.model.", "lora_unet_",
                                         "lora_unet__", "lora_" + model.prefix});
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

/// Without the sides of a 1×1 convolution's kernel.
Shape asMatrix(Shape shape) {
    while (shape.size() > 2 && shape.back() == 1) shape.pop_back();
    return shape;
}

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

/// Matches a file's keys with the layers of models, and collects what does not fit.
class LoraKeyMatcher {
public:
    explicit LoraKeyMatcher(const TensorFile& file) : file_(&file), stored_(adaptersIn(file)) {
        if (stored_.empty()) throw BadInput("{} holds no LoRA", file.path().string());
    }

    /// The file's tensors for `model`, under its keys.
    TensorFile extract(const LoraModel& model, bool isFirst, HeaderAlpha header) {
        const auto layers = layerAliases(model, isFirst);
        const auto shapes = model.parameters->shapes();
        const LoraConfig& loraConfig = model.parameters->lora;
        TensorFile part = *file_;
        std::map<std::string, std::string> names;
        std::set<std::string> seen;  // a second key for the same layer stays unmatched
        for (const auto& [flat, adapter] : stored_) {
            if (!layers.contains(flat) || !seen.insert(layers.at(flat)).second) continue;
            const std::string& layer = layers.at(flat);
            matched_.insert({adapter.down, adapter.up, adapter.alpha});
            if (!fits(adapter, layer, shapes)) continue;
            const int64_t rank = rankOf(adapter);
            for (const auto& [key, matrix] : {std::pair(adapter.down, loraA), std::pair(adapter.up, loraB)}) {
                file_->readFinite(key);  // now, so that every command refuses it at once
                part.reshape(key, asMatrix(file_->entries().at(key).shape));
                names[key] = layer + matrix;
            }
            if (rank < loraConfig.rank) {
                allowLowerRank(*model.parameters, layer);
                ++padded_;
            }
            const double scale = adapter.alpha.empty() ? header.scale(layer, rank)
                                                       : alphaOf(adapter) / static_cast<double>(rank);
            part.multiply(adapter.up, scale / loraConfig.scale);
        }
        part.rename([&](const std::string& key) { return names.contains(key) ? names.at(key) : ""; });
        return part;
    }

    /// How many adapters have a lower rank than the model's.
    int64_t padded() const { return padded_; }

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
        if (neededRank_ > 0)
            problems += fmt::format(" Its highest rank is {0}, so model.lora_rank must be at least {0}.",
                                    neededRank_);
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
        const int64_t rank = rankOf(adapter);
        const size_t before = misshapen_.size();
        const auto expect = [&](const std::string& key, const Shape& wanted) {
            const Shape& shape = file_->entries().at(key).shape;
            if (asMatrix(shape) != wanted)
                misshapen_.push_back(fmt::format("{} is {}, not {}", key, shape, wanted));
        };
        expect(adapter.down, {rank, shapes.at(layer + loraA)[1]});
        expect(adapter.up, {shapes.at(layer + loraB)[0], rank});
        const bool isTooHigh = rank > shapes.at(layer + loraA)[0];
        if (isTooHigh) neededRank_ = std::max(neededRank_, rank);
        return !isTooHigh && misshapen_.size() == before;
    }

    /// At least 1, so that an empty adapter is misshapen.
    int64_t rankOf(const StoredAdapter& adapter) const {
        const Shape& down = file_->entries().at(adapter.down).shape;
        return down.empty() ? 1 : std::max<int64_t>(down.front(), 1);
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
    int64_t neededRank_ = 0;  ///< 0 unless it is above the model's
    int64_t padded_ = 0;
};

}  // namespace

void loadLoraWeights(const Config& config, const TensorFile& file, const std::vector<LoraModel>& models,
                     Log& log) {
    const auto metadata = safetensorsMetadata(file.path());
    if (metadata.contains(loraFormatKey) && metadata.at(loraFormatKey) != loraFormat)
        throw BadInput("{} is from a newer Reelsmith; update to open it", file.path().string());

    LoraKeyMatcher matcher(file);
    int64_t loaded = 0;
    int64_t total = 0;
    for (const LoraModel& model : models) {
        TensorFile part = matcher.extract(model, model.prefix == models.front().prefix,
                                          {config, file, model, HeaderAlpha::Use::Start, log});
        loaded += std::ssize(part.entries()) / 2;
        total += std::ranges::count_if(model.parameters->names(), isLoraKey) / 2;
        model.parameters->loader().bindPartial(std::move(part), [](const std::string&) { return false; });
    }
    matcher.checkAllMatched();
    if (matcher.padded() > 0) {
        log.info(
            fmt::format("{} of the adapters in {} have a lower rank than model.lora_rank; the added ranks "
                        "start with no effect",
                        matcher.padded(), file.path().filename().string()));
    }
    if (loaded < total) {
        log.warn(fmt::format("{} has {} of the {} adapters; the others start with no effect",
                             file.path().filename().string(), loaded, total));
    }
}

}  // namespace reelsmith
