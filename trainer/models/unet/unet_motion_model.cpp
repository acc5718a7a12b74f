#include "trainer/models/unet/unet_motion_model.h"

#include "trainer/models/io/model_files.h"

namespace reelsmith {
namespace {

void rejectUnsupportedOptions(const JsonFile& json) {
    for (const char* key :
         {"addition_embed_type", "class_embed_type", "num_class_embeds", "encoder_hid_dim",
          "encoder_hid_dim_type", "time_embedding_dim", "time_embedding_act_fn", "timestep_post_act",
          "cross_attention_norm", "reverse_transformer_layers_per_block"})
        json.expect(key, nullptr);
    for (const char* key : {"center_input_sample", "only_cross_attention", "dual_cross_attention",
                            "resnet_skip_time_act", "class_embeddings_concat"})
        json.expect(key, false);
    json.expect("transformer_layers_per_block", 1);
    json.expect("mid_block_type", "UNetMidBlock2DCrossAttn");
    json.expect("attention_type", "default");
    json.expect("time_embedding_type", "positional");
    json.expect("flip_sin_to_cos", true);
    json.expect("freq_shift", 0);
    json.expect("resnet_time_scale_shift", "default");
    json.expect("resnet_out_scale_factor", 1);
    json.expect("conv_in_kernel", 3);
    json.expect("conv_out_kernel", 3);
}

Tensor padInputChannels(const Tensor& weight, int64_t channels) {
    return at::constant_pad_nd(weight, {0, 0, 0, 0, 0, channels - weight.size(1)});
}

}  // namespace

// upcast_attention needs nothing: every kernel behind ops::attention() keeps its scores in fp32.
UNetMotionConfig UNetMotionConfig::read(const fs::path& folder) {
    const JsonFile json = readDiffusersConfig(folder, "UNet2DConditionModel");
    rejectUnsupportedOptions(json);
    UNetMotionConfig c;
    c.textWidth = 1280;  // the default of diffusers
    readUNetLayout(json, "2D", c);
    c.useLinearProjection = json.get("use_linear_projection", false);

    constexpr auto headsKey = "attention_head_dim";  // misnamed: it counts the heads
    const bool perLevel = json.has(headsKey) && json.root().at(headsKey).is_array();
    c.heads = perLevel ? json.sizes(headsKey, {}) : Shape(c.widths.size(), json.size(headsKey, 8));
    if (c.heads.size() != c.widths.size()) json.reject(headsKey, "must be as long as block_out_channels");
    for (size_t i = 0; i < c.widths.size(); ++i) {
        if (c.widths[i] % c.heads[i] != 0) json.reject(headsKey, "must divide block_out_channels");
    }
    return c;
}

UNetMotionModel::UNetLayer::UNetLayer(const Weights& block, const LayerPosition& position,
                                      const UNetMotionConfig& config)
    : resnet_(block / "resnets" / position.index, position.in, position.out, config.norm, config.timeWidth()),
      name_((block / position.index).prefix()) {
    if (position.hasAttention) {
        const Attention::Options attention{.width = position.out,
                                           .headSize = position.out / config.heads.at(position.level),
                                           .crossAttentionDim = config.textWidth,
                                           .imageWidth = config.imageWidth};
        attention_.emplace(block / "attentions" / position.index, position.out, config.norm.groups, attention,
                           config.useLinearProjection);
    }
    if (config.motion && (!position.inMidBlock || (config.useMotionMidBlock && position.index == 0)))
        motionModule_.emplace(block / "motion_modules" / position.index, position.out, config.norm.groups,
                              *config.motion);
}

Tensor UNetMotionModel::UNetLayer::operator()(Tensor x, const LayerInputs& inputs) const {
    x = resnet_(x, inputs.temb);
    if (attention_) {
        const Context& context = *inputs.context;
        if (inputs.features != nullptr && (inputs.includesDownBlocks || !name_.starts_with("down_blocks.")))
            (*inputs.features)[name_] = attention_->referenceFeatures(x);
        const auto reference = context.reference.find(name_);
        x = (*attention_)(x, context.text, context.image,
                          reference == context.reference.end() ? Tensor() : reference->second);
    }
    return motionModule_ ? (*motionModule_)(x) : x;
}

UNetMotionModel::UNetMotionModel(const Weights& w, const UNetMotionConfig& config)
    : timeEmbedding_(w / "time_embedding", config.widths.front(), config.timeWidth()),
      convIn_(w / "conv_in", config.inChannels + config.extraChannels, config.widths.front()),
      body_(w, config) {
    if (config.extraChannels > 0)
        w.set().loader().allowResizing(w.prefix() + "conv_in.weight", {.dim = 1, .apply = padInputChannels});
}

bool UNetMotionModel::isBaseKey(const std::string& name) {
    constexpr std::array parts{"time_embedding.", "conv_in.",       "down_blocks.", "mid_block.",
                               "up_blocks.",      "conv_norm_out.", "conv_out."};
    return std::ranges::any_of(parts, [&](const char* part) { return name.starts_with(part); }) &&
           !isMotionKey(name) && !name.ends_with("_ip.weight");
}

bool UNetMotionModel::isMotionKey(const std::string& name) {
    return name.find("motion_modules.") != std::string::npos;
}

Tensor UNetMotionModel::operator()(const Tensor& latents, const Tensor& timesteps,
                                   const Context& context) const {
    const Tensor temb = context.tembOffset.defined() ? timeEmbedding_(timesteps) + context.tembOffset
                                                     : timeEmbedding_(timesteps);
    return body_(convIn_(latents), LayerInputs{at::silu(temb), &context}, context.residuals);
}

NamedTensors UNetMotionModel::referenceFeatures(const Tensor& latents, const Tensor& timesteps,
                                                const Context& context, bool fromMidBlock) const {
    NamedTensors features;
    body_(convIn_(latents),
          LayerInputs{at::silu(timeEmbedding_(timesteps)), &context, &features, !fromMidBlock});
    return features;
}

}  // namespace reelsmith
