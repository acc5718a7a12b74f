#include "trainer/models/wan/spec/vae_config.h"

#include <algorithm>

namespace reelsmith {
namespace {

WanVaeConfig readWanVaeLevels(const JsonFile& json) {
    WanVaeConfig c;
    c.dimMult = json.sizes("dim_mult", c.dimMult);
    if (c.dimMult.size() > 8) json.reject("dim_mult", "has more than 8 levels");
    c.zDim = json.size("z_dim", c.zDim);
    c.temporalDownsample = json.get("temperal_downsample", c.temporalDownsample);  // as Wan spells it
    if (c.temporalDownsample.size() + 1 != c.dimMult.size())
        json.reject("temperal_downsample", "must be one shorter than dim_mult");
    c.patchSize = json.size("patch_size", c.patchSize);
    if (c.patchSize > 8) json.reject("patch_size", "is above 8");
    return c;
}

/// Whether each shortcut can average or repeat whole groups of channels.
bool wanShortcutsFit(const WanVaeConfig& c) {
    const auto& mult = c.dimMult;
    for (size_t level = 0; level < mult.size(); ++level) {
        const int64_t folded = level + 1 == mult.size() ? 1 : (c.temporalDownsample[level] ? 8 : 4);
        if ((level == 0 ? 1 : mult[level - 1]) * folded % mult[level] != 0) return false;
        if (level + 2 < mult.size() && mult[level + 1] * folded % mult[level + 2] != 0) return false;
    }
    return true;
}

}  // namespace

WanVaeConfig WanVaeConfig::wan22() {
    return {.baseDim = 160,
            .decoderBaseDim = 256,
            .zDim = 48,
            .latentsMean = {-0.2289, -0.0052, -0.1323, -0.2339, -0.2799, 0.0174,  0.1838,  0.1557,
                            -0.1382, 0.0542,  0.2813,  0.0891,  0.1570,  -0.0098, 0.0375,  -0.1825,
                            -0.2246, -0.1207, -0.0698, 0.5109,  0.2665,  -0.2108, -0.2158, 0.2502,
                            -0.2055, -0.0322, 0.1109,  0.1567,  -0.0729, 0.0899,  -0.2799, -0.1230,
                            -0.0313, -0.1649, 0.0117,  0.0723,  -0.2839, -0.2083, -0.0520, 0.3748,
                            0.0152,  0.1957,  0.1433,  -0.2944, 0.3573,  -0.0548, -0.1681, -0.0667},
            // NOLINTBEGIN(modernize-use-std-numbers): 1.4146 is no root
            .latentsStd = {0.4765, 1.0364, 0.4514, 1.1677, 0.5313, 0.4990, 0.4818, 0.5013, 0.8158, 1.0344,
                           0.5894, 1.0901, 0.6885, 0.6165, 0.8454, 0.4978, 0.5759, 0.3523, 0.7135, 0.6804,
                           0.5833, 1.4146, 0.8986, 0.5659, 0.7069, 0.5338, 0.4889, 0.4917, 0.4069, 0.4999,
                           0.6866, 0.4093, 0.5709, 0.6065, 0.6415, 0.4944, 0.5726, 1.2042, 0.5458, 1.6887,
                           0.3971, 1.0600, 0.3943, 0.5537, 0.5444, 0.4089, 0.7468, 0.7744},
            // NOLINTEND(modernize-use-std-numbers)
            .isResidual = true,
            .patchSize = 2};
}

LatentFormat WanVaeConfig::latentFormat() const {
    return {.spatialCompression = patchSize << temporalDownsample.size(),
            .temporalCompression = int64_t{1} << std::ranges::count(temporalDownsample, true),
            .channels = zDim};
}

LatentFormat WanVaeConfig::readLatentFormat(const JsonFile& json) {
    return readWanVaeLevels(json).latentFormat();
}

WanVaeConfig WanVaeConfig::from(const JsonFile& json) {
    json.expect("_class_name", className);
    json.expect("quantization_config", nullptr);
    json.expect("attn_scales", nlohmann::json::array());
    WanVaeConfig c = readWanVaeLevels(json);
    json.expect("in_channels", 3 * c.patchSize * c.patchSize);
    json.expect("out_channels", 3 * c.patchSize * c.patchSize);
    c.baseDim = json.size("base_dim", c.baseDim);
    if (c.baseDim % 2 != 0) json.reject("base_dim", "must be even");
    c.decoderBaseDim = json.size("decoder_base_dim", c.baseDim);
    if (c.decoderBaseDim % 2 != 0) json.reject("decoder_base_dim", "must be even");
    c.isResidual = json.get("is_residual", c.isResidual);
    if (c.isResidual && !wanShortcutsFit(c))
        json.reject("dim_mult", "has widths that the shortcuts of is_residual cannot join");
    c.numResBlocks = json.size("num_res_blocks", c.numResBlocks);
    c.latentsMean = json.get("latents_mean", c.latentsMean);
    c.latentsStd = json.get("latents_std", c.latentsStd);
    if (std::ssize(c.latentsMean) != c.zDim) json.reject("latents_mean", "must have z_dim numbers");
    if (std::ssize(c.latentsStd) != c.zDim || std::ranges::min(c.latentsStd) <= 0)
        json.reject("latents_std", "must have z_dim numbers above 0");
    return c;
}

}  // namespace reelsmith
