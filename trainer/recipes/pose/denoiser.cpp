#include "trainer/recipes/pose/denoiser.h"

#include "trainer/config/values/list_values.h"

namespace reelsmith::pose {
namespace {

Shape readGuiderWidths(const Config& config) {
    constexpr auto key = "model.guider_widths";
    const Setting width{.type = SettingType::Integer, .min = 2, .max = 4096};
    Shape widths;
    for (const std::string& word : splitListSetting(config, key))
        widths.push_back(config.blame(key, [&] { return std::get<int64_t>(width.parse(word)); }));
    if (widths.empty()) config.reject(key, "must not be empty");
    return widths;
}

/// By default stage 2 adapts only the motion modules, which are also what it trains without a LoRA.
Weights injectUnetAdapters(ParameterSet& parameters, const LoraOptions& lora, bool hasMotion) {
    return configureLora(parameters, lora, [hasMotion](const std::string& layer) {
        return isAttentionProjection(layer) && (!hasMotion || UNetMotionModel::isMotionKey(layer));
    });
}

}  // namespace

DenoiserConfig DenoiserConfig::from(const Config& config, const UNetMotionConfig& base,
                                    int64_t imageEmbedDim) {
    DenoiserConfig c{.unetRef = base,
                     .unetMain = base,
                     .poseGuider = {.widths = readGuiderWidths(config),
                                    .unetWidths = base.widths,
                                    .groups = base.norm.groups},
                     .imageEmbedDim = imageEmbedDim,
                     .fusesMidUp = config.text("model.fusion_blocks") == "midup",
                     .fixesReferenceTimestep = config.flag("model.fix_ref_t")};
    if (config.text("model.stage") == "1") return c;
    const MotionOptions motion{.heads = config.integer("model.motion_heads"),
                               .blocks = config.integer("model.motion_blocks"),
                               .positions = config.integer("model.positions")};
    for (const int64_t width : base.widths) {
        if (width % motion.heads != 0)
            config.reject("model.motion_heads", fmt::format("must divide the UNet's width of {}", width));
    }
    c.unetMain.motion = c.poseGuider.motion = motion;
    c.unetMain.useMotionMidBlock = config.flag("model.mid_module");
    c.unetMain.norm.pooled = config.flag("model.pooled_norms");
    return c;
}

Denoiser::Projector::Projector(const Weights& w, int64_t in, int64_t out)
    : identity_(w / "identity", in, out),
      ff_(w / "ff", in, 2 * in, out),
      postNorm_(w / "post_norm", out),
      postProj_(w / "post_proj", out, out, {.initMode = InitMode::Zero}) {}

Denoiser::Denoiser(DenoiserConfig config, const LoraOptions& lora)
    : config_(std::move(config)),
      clipProjector_(Weights(clipProjectorParameters_), config_.imageEmbedDim, config_.unetMain.textWidth),
      unetRef_(injectUnetAdapters(unetRefParameters_, lora, config_.hasMotion()), config_.unetRef),
      poseGuider_(Weights(poseGuiderParameters_), config_.poseGuider),
      unetMain_(injectUnetAdapters(unetMainParameters_, lora, config_.hasMotion()), config_.unetMain) {}

std::vector<Network> Denoiser::networks() {
    return {{"clip_projector", &clipProjectorParameters_, true},
            {"unet_ref", &unetRefParameters_, true},
            {"pose_guider", &poseGuiderParameters_, true},
            {"unet_main", &unetMainParameters_, true}};
}

Denoiser::ReferenceFeatures Denoiser::encodeReference(const Tensor& imageEmbeds, const Tensor& latents,
                                                      const Tensor& timesteps) const {
    const Tensor encoderHiddenStates = clipProjector_(imageEmbeds);
    const Tensor refTimesteps = config_.fixesReferenceTimestep ? at::zeros_like(timesteps) : timesteps;
    return {
        encoderHiddenStates,
        unetRef_.referenceFeatures(latents, refTimesteps, {.text = encoderHiddenStates}, config_.fusesMidUp)};
}

Tensor Denoiser::operator()(const Tensor& sample, const Tensor& timesteps, const ReferenceFeatures& reference,
                            const std::vector<Tensor>& residuals) const {
    return unetMain_(
        sample, timesteps,
        {.text = reference.encoderHiddenStates, .reference = reference.hiddenStates, .residuals = residuals});
}

}  // namespace reelsmith::pose
