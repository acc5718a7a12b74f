#include "trainer/models/unet3d.h"

#include "trainer/models/model_files.h"

namespace reelsmith {
namespace {

constexpr int64_t stemHeads = 8;

}  // namespace

UNet3dConfig UNet3dConfig::read(const fs::path& folder) {
    const JsonFile json = readDiffusersConfig(folder, "UNet3DConditionModel");
    UNet3dConfig c;
    readUnetLayout(json, "3D", c);
    c.headSize = json.size("attention_head_dim", c.headSize);
    return c;
}

UNet3d::Stage::Stage(const Weights& level, const StagePlace& place, const UNet3dConfig& config)
    : residual_(level / "resnets" / place.index, place.in, place.out, config.norm, config.timeWidth()),
      temporalConv_(level / "temp_convs" / place.index, place.out, config.norm.groups) {
    if (!place.attends) return;
    const int64_t index = place.index;
    const int64_t out = place.out;
    const int64_t groups = config.norm.groups;
    transformers_.emplace(
        ClipTransformer(level / "attentions" / index, out, groups, {out, config.headSize, config.textWidth}),
        ClipTransformer(level / "temp_attentions" / index, out, groups, {out, config.headSize}));
}

Tensor UNet3d::Stage::operator()(Tensor x, const Conditions& conditions) const {
    x = temporalConv_(residual_(x, conditions.time, *conditions.pass), *conditions.pass);
    if (!transformers_) return x;
    const auto& [inSpace, inTime] = *transformers_;
    return inTime.temporal(inSpace.spatial(x, conditions.text));
}

UNet3d::UNet3d(const Weights& w, const UNet3dConfig& config)
    : time_(w / "time_embedding", config.widths.front(), config.timeWidth()),
      convIn_(w / "conv_in", config.inChannels, config.widths.front()),
      transformerIn_(w / "transformer_in", config.widths.front(), config.norm.groups,
                     {stemHeads * config.headSize, config.headSize}),
      body_(w, config) {}

Tensor UNet3d::operator()(const Tensor& latents, const Tensor& timesteps, const Tensor& text,
                          const Pass& pass) const {
    const Conditions conditions{at::silu(time_(timesteps)), text, &pass};
    return body_(transformerIn_.temporal(convIn_(latents)), conditions);
}

}  // namespace reelsmith
