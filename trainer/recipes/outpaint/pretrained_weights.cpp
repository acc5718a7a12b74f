#include "trainer/recipes/outpaint/pretrained_weights.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "trainer/models/io/model_files.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/recipes/common/stable_diffusion/motion_base.h"

namespace reelsmith::outpaint {
namespace {

bool isAnchorAttention(const std::string& name) {
    return name.ends_with("_ip.weight");
}

/// The module that a tensor belongs to, of those that outpainting adds; empty for one of the image model.
std::string addedModuleOf(const std::string& name) {
    if (UNetMotionModel::isBaseKey(name)) return {};
    if (UNetMotionModel::isMotionKey(name)) return "motion modules";
    return isAnchorAttention(name) ? "to_k_ip and to_v_ip" : name.substr(0, name.find('.'));
}

/// An added module may be absent from the file, but only as a whole.
void bindCheckpoint(ParameterSet& unet, const TensorFile& file, Log& log) {
    std::set<std::string> absent;
    for (const std::string& name : unet.names()) absent.insert(addedModuleOf(name));
    for (const auto& entry : file.entries()) absent.erase(addedModuleOf(entry.first));
    absent.erase("");
    unet.loader().bindPartial(
        file, [&](const std::string& name) { return !absent.contains(addedModuleOf(name)); },
        "the base model and the anchor settings");
    if (!absent.empty())
        log.info(fmt::format("{} has no {}", file.path().filename().string(), fmt::join(absent, ", ")));
}

/// IP-Adapter files number the attention layers as diffusers lists them: down, up, and the middle last. The
/// odd ones are the cross-attentions.
std::map<std::string, std::string> ipAdapterKeys(const ParameterSet& unet) {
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

void bindIpAdapter(ParameterSet& unet, TensorFile file, Log& log) {
    constexpr std::string_view storedPrefix = "image_proj.";
    constexpr std::string_view modelPrefix = "image_proj_model.";
    const auto names = ipAdapterKeys(unet);
    const bool hasResampler = file.entries().contains("image_proj.latents");
    file.rename([&](std::string name) {
        if (names.contains(name)) return names.at(name);
        if (!name.starts_with(storedPrefix)) return name;
        return hasResampler ? name.replace(0, storedPrefix.size(), modelPrefix) : "";
    });

    // These two follow from the image encoder and from the number of tokens, in which adapters differ.
    std::set<std::string> mismatched;
    for (const char* name : {"image_proj_model.latents", "image_proj_model.proj_in.weight"}) {
        if (file.entries().contains(name) && file.entries().at(name).shape != unet.shapes().at(name))
            mismatched.insert(name);
    }
    file.rename([&](const std::string& name) { return mismatched.contains(name) ? "" : name; });
    const auto needed = [&](const std::string& name) {
        return isAnchorAttention(name) ||
               (hasResampler && name.starts_with(modelPrefix) && !mismatched.contains(name));
    };
    unet.loader().bindPartial(file, needed, "the base model and the anchor settings");
    const std::string source = file.path().filename().string();
    if (!hasResampler) log.warn(source + " has no resampler, so only its attention layers are taken");
    for (const std::string& name : mismatched)
        log.warn(fmt::format("{} has another shape in {}, and is not taken", name, source));
}

bool poolsNorms(const MotionModuleInfo& stored, const Config& config, Log& log) {
    constexpr auto key = "model.resnet_norm";
    if (config.text(key) != "auto") return config.text(key) == "pooled";
    if (!stored.pooled)
        config.reject(key,
                      "cannot be recognised from the motion modules; set pooled for v1, or else per_frame");
    if (stored.mayBeConvertedV1)
        log.warn(
            "the adapter is taken for v3, but v1 looks the same once converted for diffusers; set "
            "model.resnet_norm to be sure");
    return *stored.pooled;
}

}  // namespace

PretrainedWeights::PretrainedWeights(const Config& config, const ModelSources& sources, fs::path base,
                                     Log& log)
    : config_(&config),
      log_(&log),
      base_(std::move(base)),
      checkpoint_(open(sources.checkpoint, openMotionWeights)),
      motion_(open(sources.motionModule, openMotionWeights)),
      ipAdapter_(open(sources.ipAdapter, openWeights)) {
    if (ipAdapter_ && !sources.anchorEncoder) config.reject(sources.ipAdapter.key, "needs anchor.enabled");
    const auto isImageLayer = [](const auto& entry) { return UNetMotionModel::isBaseKey(entry.first); };
    if (motion_ && std::ranges::any_of(motion_->entries(), isImageLayer))
        log.warn(
            "only the motion modules of model.motion_module are taken; model.checkpoint takes a whole UNet");
}

std::optional<TensorFile> PretrainedWeights::open(const ModelSource& source,
                                                  TensorFile (*reader)(const fs::path&)) const {
    if (!source.isSet()) return std::nullopt;
    return config_->blame(source.key, [&] { return reader(source.resolve(*log_)); });
}

UNetMotionConfig PretrainedWeights::unetConfig() const {
    MotionModuleInfo detected{.middle = true, .pooled = false};
    if (const auto& file = motion_ ? motion_ : checkpoint_) {
        config_->blame(motion_ ? "model.motion_module" : "model.checkpoint", [&] {
            const auto found = detectMotionModules(*file);
            if (!found && motion_) throw BadInput("{} holds no motion modules", file->path().string());
            detected = found.value_or(detected);
        });
    }
    UNetMotionConfig unet = UNetMotionConfig::read(base_);
    unet.motion = {.heads = detected.heads.value_or(8),
                   .blocks = detected.blocks,
                   .positions = config_->integer("model.positions")};
    unet.useMotionMidBlock = detected.middle;
    unet.norm.pooled = poolsNorms(detected, *config_, *log_);
    checkMotionModuleBase(unet, detected, *config_);
    return unet;
}

void PretrainedWeights::bind(ParameterSet& unet) const {
    if (checkpoint_) {
        config_->blame("model.checkpoint", [&] { bindCheckpoint(unet, *checkpoint_, *log_); });
    } else {
        unet.loader().bindPartial(openWeights(base_), UNetMotionModel::isBaseKey, "the model's config.json");
    }
    if (motion_) config_->blame("model.motion_module", [&] { bindMotion(unet, *motion_); });
    if (ipAdapter_) config_->blame("model.ip_adapter", [&] { bindIpAdapter(unet, *ipAdapter_, *log_); });
}

}  // namespace reelsmith::outpaint
