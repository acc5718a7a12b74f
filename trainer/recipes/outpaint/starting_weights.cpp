#include "trainer/recipes/outpaint/starting_weights.h"

#include <fmt/ranges.h>

#include <set>

#include "trainer/hub/hub.h"
#include "trainer/models/model_files.h"
#include "trainer/models/motion_files.h"

namespace reelsmith::outpaint {
namespace {

bool isAnchorAttention(const std::string& name) {
    return name.ends_with("_ip.weight");
}

/// Which of outpainting's additions a tensor belongs to; empty for those of an AnimateDiff UNet.
std::string additionOf(const std::string& name) {
    if (InflatedUnet::isBaseKey(name) || InflatedUnet::isMotionKey(name)) return {};
    return isAnchorAttention(name) ? "to_k_ip and to_v_ip" : name.substr(0, name.find('.'));
}

/// An addition may be absent, but not in part.
void bindCheckpoint(ParameterSet& unet, const TensorFile& file, Log& log) {
    std::set<std::string> absent;
    for (const std::string& name : unet.names()) absent.insert(additionOf(name));
    for (const auto& entry : file.entries()) absent.erase(additionOf(entry.first));
    absent.erase("");
    unet.bindPart(
        file, [&](const std::string& name) { return !absent.contains(additionOf(name)); },
        "the base model and the anchor settings");
    if (!absent.empty())
        log.info(fmt::format("{} has no {}", file.path().filename().string(), fmt::join(absent, ", ")));
}

/// IP-Adapter files number the attention layers as diffusers lists them: down, up, and the middle last. The
/// odd ones are the cross-attentions.
std::map<std::string, std::string> adapterNames(const ParameterSet& unet) {
    std::map<std::string, std::string> names;
    int number = -1;
    for (const char* part : {"down_blocks.", "up_blocks.", "mid_block."}) {
        for (const std::string& name : unet.names()) {
            if (!name.starts_with(part) || !isAnchorAttention(name)) continue;
            const std::string layer = name.substr(name.rfind(".to_"));
            if (layer == ".to_k_ip.weight") number += 2;
            names[fmt::format("ip_adapter.{}{}", number, layer)] = name;
        }
    }
    return names;
}

void bindAdapter(ParameterSet& unet, TensorFile file, Log& log) {
    constexpr std::string_view theirs = "image_proj.";
    constexpr std::string_view ours = "image_proj_model.";
    const auto names = adapterNames(unet);
    const bool hasResampler = file.entries().contains("image_proj.latents");
    file.rename([&](std::string name) {
        if (names.contains(name)) return names.at(name);
        if (!name.starts_with(theirs)) return name;
        return hasResampler ? name.replace(0, theirs.size(), ours) : "";
    });

    // These two follow from the image encoder and from the number of tokens, in which adapters differ.
    std::set<std::string> unfit;
    for (const char* name : {"image_proj_model.latents", "image_proj_model.proj_in.weight"}) {
        if (file.entries().contains(name) && file.entries().at(name).shape != unet.shapes().at(name))
            unfit.insert(name);
    }
    file.rename([&](const std::string& name) { return unfit.contains(name) ? "" : name; });
    const auto needed = [&](const std::string& name) {
        return isAnchorAttention(name) || (hasResampler && name.starts_with(ours) && !unfit.contains(name));
    };
    unet.bindPart(file, needed, "the base model and the anchor settings");
    const std::string source = file.path().filename().string();
    if (!hasResampler) log.warn(source + " has no resampler, so only its attention layers are taken");
    for (const std::string& name : unfit)
        log.warn(fmt::format("{} has another shape in {}, and is not taken", name, source));
}

}  // namespace

StartingWeights::StartingWeights(const Config& config, fs::path base, Log& log)
    : config_(&config),
      log_(&log),
      base_(std::move(base)),
      checkpoint_(open("model.checkpoint", openInflatedWeights)),
      motion_(open("model.motion_module", openInflatedWeights)),
      adapter_(open("model.ip_adapter", openWeights)) {
    if (adapter_ && !config.flag("anchor.enabled")) config.reject("model.ip_adapter", "needs anchor.enabled");
}

std::optional<TensorFile> StartingWeights::open(std::string_view key,
                                                TensorFile (*reader)(const fs::path&)) const {
    if (config_->text(key).empty()) return std::nullopt;
    return config_->blame(key, [&] { return reader(localModel(config_->text(key), *log_)); });
}

InflatedUnetConfig StartingWeights::unetConfig() const {
    MotionFacts facts{.middle = true};
    if (const auto& file = motion_ ? motion_ : checkpoint_) {
        facts = config_->blame(motion_ ? "model.motion_module" : "model.checkpoint", [&] {
            if (const auto found = recogniseMotion(*file)) return *found;
            throw BadInput("{} holds no motion modules", file->path().string());
        });
    }
    InflatedUnetConfig unet = InflatedUnetConfig::read(base_);
    unet.motion = {.heads = facts.heads.value_or(8),
                   .blocks = facts.blocks,
                   .positions = config_->integer("model.positions")};
    unet.middleMotion = facts.middle;
    unet.norm.pooled = facts.pooled.value_or(false);
    return unet;
}

void StartingWeights::bind(ParameterSet& unet) const {
    if (checkpoint_) {
        config_->blame("model.checkpoint", [&] { bindCheckpoint(unet, *checkpoint_, *log_); });
    } else {
        unet.bindPart(openWeights(base_), InflatedUnet::isBaseKey, "the model's config.json");
    }
    if (motion_) config_->blame("model.motion_module", [&] { bindMotion(unet, *motion_); });
    if (adapter_) config_->blame("model.ip_adapter", [&] { bindAdapter(unet, *adapter_, *log_); });
}

}  // namespace reelsmith::outpaint
