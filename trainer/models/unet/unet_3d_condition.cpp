#include "trainer/models/unet/unet_3d_condition.h"

#include "trainer/models/io/model_files.h"

namespace reelsmith {
namespace {

constexpr int64_t stemHeads = 8;

}  // namespace

UNet3DConfig UNet3DConfig::read(const fs::path& folder) {
    const JsonFile json = readDiffusersConfig(folder, "UNet3DConditionModel");
    UNet3DConfig c;
    readUNetLayout(json, "3D", c);
    c.headSize = json.size("attention_head_dim", c.headSize);
    return c;
}

UNet3DConditionModel::Stage::Stage(const Weights& level, const StagePlace& place, const UNet3DConfig& config)
    : residual_(level / "resnets" / place.index, place.in, place.out, config.norm, config.timeWidth()),
      temporalConv_(level / "temp_convs" / place.index, place.out, config.norm.groups) {
    if (!place.attends) return;
    const int64_t index = place.index;
    const int64_t out = place.out;
    const int64_t groups = config.norm.groups;
    attention_.emplace(level / "attentions" / index, out, groups,
                       Attention::Options{out, config.headSize, config.textWidth});
    tempAttention_.emplace(level / "temp_attentions" / index, out, groups,
                           Attention::Options{out, config.headSize});
}

Tensor UNet3DConditionModel::Stage::operator()(Tensor x, const Conditions& conditions) const {
    x = temporalConv_(residual_(x, conditions.time, *conditions.pass), *conditions.pass);
    return attention_ ? (*tempAttention_)((*attention_)(x, conditions.text)) : x;
}

UNet3DConditionModel::UNet3DConditionModel(const Weights& w, const UNet3DConfig& config)
    : time_(w / "time_embedding", config.widths.front(), config.timeWidth()),
      convIn_(w / "conv_in", config.inChannels, config.widths.front()),
      transformerIn_(w / "transformer_in", config.widths.front(), config.norm.groups,
                     {stemHeads * config.headSize, config.headSize}),
      body_(w, config) {}

Tensor UNet3DConditionModel::operator()(const Tensor& latents, const Tensor& timesteps, const Tensor& text,
                                        const DropoutArgs& pass) const {
    const Conditions conditions{at::silu(time_(timesteps)), text, &pass};
    return body_(transformerIn_(convIn_(latents)), conditions);
}

}  // namespace reelsmith
