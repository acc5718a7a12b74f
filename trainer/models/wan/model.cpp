#include "trainer/models/wan/model.h"

#include "trainer/models/spec/experts.h"
#include "trainer/models/wan/image_encoders.h"
#include "trainer/models/wan/spec/ti2v.h"
#include "trainer/models/wan/transformer.h"

namespace reelsmith::wan {
namespace {

/// The `sample_neg_prompt` of Wan's configs: garish, overexposed, still, blurred, subtitles and so on.
constexpr auto publishedNegativePrompt =
    "色调艳丽，过曝，静态，细节模糊不清，字幕，风格，作品，画作，画面，静止，整体发灰，最差质量，低质量，"
    "JPEG压缩残留，丑陋的，残缺的，多余的手指，画得不好的手部，画得不好的脸部，畸形的，毁容的，"
    "形态畸形的肢体，手指融合，静止不动的画面，杂乱的背景，三条腿，背景人很多，倒着走";
constexpr auto cameraShake = "镜头晃动，";
constexpr auto cameraCut = "镜头切换，";

constexpr int64_t pixelsOf480p = int64_t{832} * 480;

}  // namespace

WanModel::WanModel(const WanTransformerConfig& config, std::optional<double> boundary)
    : VideoModel(wan::family(), config.sizes), config_(config), boundary_(boundary) {
    if (!boundary_ && config_.takesCondition && config_.imageDim == 0) boundary_ = publishedBoundary();
}

bool WanModel::isTi2v() const {
    return !config_.takesCondition && sizes().latentChannels == ti2vLatentFormat.channels;
}

std::string WanModel::name() const {
    if (boundary_) return config_.takesCondition ? "Wan 2.2 I2V-A14B" : "Wan 2.2 T2V-A14B";
    if (isTi2v()) return "Wan 2.2 TI2V-5B";
    if (takesLastFrame()) return "Wan 2.1 FLF2V";
    return config_.takesCondition ? "Wan 2.1 I2V" : "Wan 2.1";
}

double WanModel::fps() const {
    return isTi2v() ? ti2vFps : spec().fps;
}

SamplerDefaults WanModel::samplerDefaults(int64_t pixels) const {
    SamplerDefaults defaults{.steps = 50, .negativePrompt = publishedNegativePrompt};
    if (boundary_) {
        defaults.steps = 40;
        defaults.shift = config_.takesCondition ? 5 : 12;
        defaults.guidance = config_.takesCondition ? 3.5 : 4;
        defaults.lowNoiseGuidance = config_.takesCondition ? 3.5 : 3;
    } else if (takesLastFrame()) {
        defaults.shift = 16;
        defaults.negativePrompt.insert(0, std::string(cameraCut) + cameraShake);
    } else if (config_.takesCondition) {
        defaults.steps = 40;
        defaults.shift = pixels <= pixelsOf480p ? 3 : 5;
        defaults.negativePrompt.insert(0, cameraShake);
    }
    return defaults;
}

std::vector<DenoiserSpec> WanModel::denoisers() const {
    if (!boundary_) return {DenoiserSpec()};
    const auto specOf = [](const ExpertNames& names, double minSigma) {
        return DenoiserSpec{std::string(names.denoiser), minSigma, std::string(names.word)};
    };
    return {specOf(highNoiseExpert, *boundary_), specOf(lowNoiseExpert, 0)};
}

std::unique_ptr<VideoModel> WanModel::withExperts(std::optional<double> boundary) const {
    if (isTi2v()) return nullptr;
    const WanTransformerConfig withoutClip{.sizes = config_.sizes, .takesCondition = config_.takesCondition};
    return std::make_unique<WanModel>(withoutClip, boundary.value_or(publishedBoundary()));
}

std::unique_ptr<VideoTransformer> WanModel::makeTransformer(const Weights& root) const {
    return std::make_unique<WanTransformer3DModel>(root, config_);
}

std::vector<std::string> WanModel::imageComponents() const {
    if (config_.imageDim == 0) return {};
    return {"image_encoder"};
}

std::vector<ImageEncoder> WanModel::openImageEncoders(
    VideoVae& vae, const std::map<std::string, fs::path>& components) const {
    std::vector<ImageEncoder> encoders;
    if (config_.takesCondition) encoders.push_back(conditionEncoder(vae, config_));
    if (config_.imageDim > 0) encoders.push_back(openClipEncoder(components.at("image_encoder"), config_));
    return encoders;
}

}  // namespace reelsmith::wan
