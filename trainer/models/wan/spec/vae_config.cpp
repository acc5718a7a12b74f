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
    return c;
}

}  // namespace

LatentFormat WanVaeConfig::latentFormat() const {
    return {.spatialCompression = int64_t{1} << temporalDownsample.size(),
            .temporalCompression = int64_t{1} << std::ranges::count(temporalDownsample, true),
            .channels = zDim};
}

LatentFormat WanVaeConfig::readLatentFormat(const JsonFile& json) {
    return readWanVaeLevels(json).latentFormat();
}

WanVaeConfig WanVaeConfig::from(const JsonFile& json) {
    json.expect("_class_name", className);
    json.expect("quantization_config", nullptr);
    json.expect("is_residual", false);  // Wan 2.2's
    json.expect("patch_size", nullptr);
    json.expect("in_channels", 3);
    json.expect("out_channels", 3);
    json.expect("attn_scales", nlohmann::json::array());
    WanVaeConfig c = readWanVaeLevels(json);
    c.baseDim = json.size("base_dim", c.baseDim);
    json.expect("decoder_base_dim", c.baseDim);
    if (c.baseDim % 2 != 0) json.reject("base_dim", "must be even");
    c.numResBlocks = json.size("num_res_blocks", c.numResBlocks);
    c.latentsMean = json.get("latents_mean", c.latentsMean);
    c.latentsStd = json.get("latents_std", c.latentsStd);
    if (std::ssize(c.latentsMean) != c.zDim) json.reject("latents_mean", "must have z_dim numbers");
    if (std::ssize(c.latentsStd) != c.zDim || std::ranges::min(c.latentsStd) <= 0)
        json.reject("latents_std", "must have z_dim numbers above 0");
    return c;
}

}  // namespace reelsmith
