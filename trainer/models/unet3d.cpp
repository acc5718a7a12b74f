#include "trainer/models/unet3d.h"

#include "trainer/models/model_files.h"

namespace reelsmith {
namespace {

constexpr int64_t stemHeads = 8;

int64_t timeWidth(const UNet3dConfig& config) {
    return 4 * config.widths.front();
}

std::vector<bool> readAttention(const JsonFile& json, const std::string& key, const std::string& plainBlock,
                                std::vector<bool> attends, size_t levels) {
    if (json.has(key)) {
        attends.clear();
        for (const auto& type : json.get<std::vector<std::string>>(key)) {
            if (type != plainBlock && type != "CrossAttn" + plainBlock)
                json.reject(key, "names the unknown block " + type);
            attends.push_back(type != plainBlock);
        }
    }
    if (attends.size() != levels) json.reject(key, "must be as long as block_out_channels");
    return attends;
}

template <typename T>
T pop(std::vector<T>& stack) {
    T top = std::move(stack.back());
    stack.pop_back();
    return top;
}

}  // namespace

UNet3dConfig UNet3dConfig::read(const fs::path& folder) {
    const JsonFile json = readDiffusersConfig(folder, "UNet3DConditionModel");
    json.expect("act_fn", "silu");
    json.expect("mid_block_scale_factor", 1);
    json.expect("num_attention_heads", nullptr);
    json.expect("time_cond_proj_dim", nullptr);

    UNet3dConfig c;
    c.inChannels = json.size("in_channels", c.inChannels);
    c.outChannels = json.size("out_channels", c.outChannels);
    c.widths = json.sizes("block_out_channels", c.widths);
    if (c.widths.front() % 2 != 0) json.reject("block_out_channels", "must start with an even width");
    c.downAttention =
        readAttention(json, "down_block_types", "DownBlock3D", c.downAttention, c.widths.size());
    c.upAttention = readAttention(json, "up_block_types", "UpBlock3D", c.upAttention, c.widths.size());
    c.stagesPerLevel = json.size("layers_per_block", c.stagesPerLevel);
    c.headSize = json.size("attention_head_dim", c.headSize);
    c.textWidth = json.size("cross_attention_dim", c.textWidth);
    json.expect("downsample_padding", 1);
    c.norm = {.groups = json.size("norm_num_groups", c.norm.groups), .eps = json.get("norm_eps", c.norm.eps)};
    return c;
}

UNet3d::Stage::Stage(const Weights& level, int64_t index, int64_t in, int64_t out, bool attends,
                     const UNet3dConfig& config)
    : residual_(level / "resnets" / index, in, out, config.norm, timeWidth(config)),
      temporalConv_(level / "temp_convs" / index, out, config.norm.groups) {
    if (!attends) return;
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
    : time_(w / "time_embedding", config.widths.front(), timeWidth(config)),
      convIn_(w / "conv_in", config.inChannels, config.widths.front()),
      transformerIn_(w / "transformer_in", config.widths.front(), config.norm.groups,
                     {stemHeads * config.headSize, config.headSize}),
      down_(config.widths.size()),
      up_(config.widths.size()),
      normOut_(w / "conv_norm_out", config.widths.front(), config.norm),
      convOut_(w / "conv_out", config.widths.front(), config.outChannels, {.start = Start::Zero}) {
    const int64_t levels = std::ssize(config.widths);
    int64_t width = config.widths.front();
    Shape skips{width};  // the widths that the forward pass will stack

    for (int64_t l = 0; l < levels; ++l) {
        const Weights level = (w / "down_blocks" / l).asNextLayer();
        for (int64_t j = 0; j < config.stagesPerLevel; ++j) {
            down_[l].stages.emplace_back(level, j, width, config.widths[l], config.downAttention[l], config);
            skips.push_back(width = config.widths[l]);
        }
        if (l + 1 == levels) break;
        down_[l].resample.emplace(level / "downsamplers" / 0, width, 1);
        skips.push_back(width);
    }
    const Weights middle = (w / "mid_block").asNextLayer();
    for (const int64_t j : {0, 1}) middle_.emplace_back(middle, j, width, width, j == 0, config);
    for (int64_t l = 0; l < levels; ++l) {
        const Weights level = (w / "up_blocks" / l).asNextLayer();
        const int64_t out = config.widths[levels - 1 - l];
        for (int64_t j = 0; j <= config.stagesPerLevel; ++j) {
            up_[l].stages.emplace_back(level, j, width + pop(skips), out, config.upAttention[l], config);
            width = out;
        }
        if (l + 1 < levels) up_[l].resample.emplace(level / "upsamplers" / 0, width);
    }
    (w / "conv_norm_out").asNextLayer({w / "conv_out"});
}

Tensor UNet3d::operator()(const Tensor& latents, const Tensor& timesteps, const Tensor& text,
                          const Pass& pass) const {
    const Conditions conditions{at::silu(time_(timesteps)), text, &pass};
    Tensor x = transformerIn_.temporal(convIn_(latents));
    std::vector<Tensor> skips{x};
    for (const auto& [stages, downsample] : down_) {
        for (const Stage& stage : stages) skips.push_back(x = stage(x, conditions));
        if (downsample) skips.push_back(x = (*downsample)(x));
    }
    for (const Stage& stage : middle_) x = stage(x, conditions);
    for (const auto& [stages, upsample] : up_) {
        for (const Stage& stage : stages) x = stage(at::cat({x, pop(skips)}, -1), conditions);
        if (upsample) x = (*upsample)(x, skips.back().size(2), skips.back().size(3));  // odd sizes too
    }
    return convOut_(at::silu(normOut_.perFrame(x)));
}

}  // namespace reelsmith
