#include "trainer/models/unet/unet_3d_condition.h"

#include "trainer/models/io/model_files.h"

namespace reelsmith {
namespace {

constexpr int64_t transformerInHeads = 8;

}  // namespace

UNet3DConfig UNet3DConfig::read(const fs::path& folder) {
    const JsonFile json = readDiffusersConfig(folder, "UNet3DConditionModel");
    UNet3DConfig c;
    readUNetLayout(json, "3D", c);
    c.headSize = json.size("attention_head_dim", c.headSize);
    return c;
}

UNet3DConditionModel::UNetLayer::UNetLayer(const Weights& block, const LayerPosition& position,
                                           const UNet3DConfig& config)
    : resnet_(block / "resnets" / position.index, position.in, position.out, config.norm, config.timeWidth()),
      tempConv_(block / "temp_convs" / position.index, position.out, config.norm.groups) {
    if (!position.hasAttention) return;
    const int64_t index = position.index;
    const int64_t out = position.out;
    const int64_t groups = config.norm.groups;
    attention_.emplace(block / "attentions" / index, out, groups,
                       Attention::Options{out, config.headSize, config.textWidth});
    tempAttention_.emplace(block / "temp_attentions" / index, out, groups,
                           Attention::Options{out, config.headSize});
}

Tensor UNet3DConditionModel::UNetLayer::operator()(Tensor x, const LayerInputs& inputs) const {
    x = tempConv_(resnet_(x, inputs.temb, *inputs.dropout), *inputs.dropout);
    return attention_ ? (*tempAttention_)((*attention_)(x, inputs.text)) : x;
}

UNet3DConditionModel::UNet3DConditionModel(const Weights& w, const UNet3DConfig& config)
    : timeEmbedding_(w / "time_embedding", config.widths.front(), config.timeWidth()),
      convIn_(w / "conv_in", config.inChannels, config.widths.front()),
      transformerIn_(w / "transformer_in", config.widths.front(), config.norm.groups,
                     {transformerInHeads * config.headSize, config.headSize}),
      body_(w, config) {}

Tensor UNet3DConditionModel::operator()(const Tensor& latents, const Tensor& timesteps, const Tensor& text,
                                        const DropoutArgs& dropout) const {
    const LayerInputs inputs{at::silu(timeEmbedding_(timesteps)), text, &dropout};
    return body_(transformerIn_(convIn_(latents)), inputs);
}

}  // namespace reelsmith
