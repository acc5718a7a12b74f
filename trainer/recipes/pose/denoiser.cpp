#include "trainer/recipes/pose/denoiser.h"

#include "trainer/config/list_values.h"

namespace reelsmith::pose {
namespace {

Shape guiderWidths(const Config& config) {
    constexpr auto key = "model.guider_widths";
    const Setting width{.type = SettingType::Integer, .min = 2, .max = 4096};
    Shape widths;
    for (const std::string& word : splitListSetting(config, key))
        widths.push_back(config.blame(key, [&] { return std::get<int64_t>(width.parse(word)); }));
    if (widths.empty()) config.reject(key, "must not be empty");
    return widths;
}

/// As without a LoRA, stage 2 keeps to the motion modules unless it is told otherwise.
Weights unetWeights(ParameterSet& parameters, const Config* settings, bool hasMotion) {
    if (settings == nullptr) return Weights(parameters);
    return injectAdapters(parameters, *settings, [hasMotion](const std::string& layer) {
        return isAttentionProjection(layer) && (!hasMotion || UNetMotionModel::isMotionKey(layer));
    });
}

}  // namespace

DenoiserConfig DenoiserConfig::from(const Config& config, const UNetMotionConfig& base,
                                    int64_t featureWidth) {
    DenoiserConfig c{
        .reference = base,
        .main = base,
        .guider = {.widths = guiderWidths(config), .unetWidths = base.widths, .groups = base.norm.groups},
        .featureWidth = featureWidth,
        .fusesFromMiddle = config.text("model.fusion_blocks") == "midup",
        .fixesReferenceTime = config.flag("model.fix_ref_t")};
    if (config.text("model.stage") == "1") return c;
    const MotionOptions motion{.heads = config.integer("model.motion_heads"),
                               .blocks = config.integer("model.motion_blocks"),
                               .positions = config.integer("model.positions")};
    for (const int64_t width : base.widths) {
        if (width % motion.heads != 0)
            config.reject("model.motion_heads", fmt::format("must divide the UNet's width of {}", width));
    }
    c.main.motion = c.guider.motion = motion;
    c.main.useMotionMidBlock = config.flag("model.mid_module");
    c.main.norm.pooled = config.flag("model.pooled_norms");
    return c;
}

Denoiser::Projector::Projector(const Weights& w, int64_t in, int64_t out)
    : direct_(w / "identity", in, out),
      feedForward_(w / "ff", in, 2 * in, out),
      norm_(w / "post_norm", out),
      out_(w / "post_proj", out, out, {.initMode = InitMode::Zero}) {}

Denoiser::Denoiser(const DenoiserConfig& config, const Config* settings)
    : sizes_(config),
      projector_(Weights(projectorParameters_), config.featureWidth, config.main.textWidth),
      reference_(unetWeights(referenceParameters_, settings, config.main.motion.has_value()),
                 config.reference),
      guider_(Weights(guiderParameters_), config.guider),
      main_(unetWeights(mainParameters_, settings, config.main.motion.has_value()), config.main) {}

std::vector<Network> Denoiser::networks() {
    return {{"clip_projector", &projectorParameters_, true},
            {"unet_ref", &referenceParameters_, true},
            {"pose_guider", &guiderParameters_, true},
            {"unet_main", &mainParameters_, true}};
}

Denoiser::ReferenceFeatures Denoiser::appearance(const Tensor& features, const Tensor& latents,
                                                 const Tensor& timesteps) const {
    const Tensor context = projector_(features);
    const Tensor times = sizes_.fixesReferenceTime ? at::zeros_like(timesteps) : timesteps;
    return {context, reference_.referenceFeatures(latents, times, {.text = context}, sizes_.fusesFromMiddle)};
}

Tensor Denoiser::operator()(const Tensor& noisy, const Tensor& timesteps, const ReferenceFeatures& appearance,
                            const std::vector<Tensor>& residuals) const {
    return main_(noisy, timesteps,
                 {.text = appearance.context, .reference = appearance.tokens, .residuals = residuals});
}

}  // namespace reelsmith::pose
