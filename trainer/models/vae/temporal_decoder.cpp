#include "trainer/models/vae/temporal_decoder.h"

namespace reelsmith {

TemporalDecoder::Block::Block(const Weights& w, int64_t in, int64_t out, int64_t groups)
    : spatial_(w / "spatial_res_block", in, out, {.groups = groups, .eps = 1e-6}),
      norm1_(w / "temporal_res_block.norm1", out, {.groups = groups, .pooled = true}),
      conv1_(w / "temporal_res_block.conv1", out, InitMode::Random),
      norm2_(w / "temporal_res_block.norm2", out, {.groups = groups, .pooled = true}),
      conv2_(w / "temporal_res_block.conv2", out, InitMode::Zero),
      mix_(w.parameter("time_mixer.mix_factor", {1}, Init::zeros())) {}

Tensor TemporalDecoder::Block::operator()(const Tensor& clip) const {
    const Tensor x = spatial_(clip);
    const Tensor change = conv2_(at::silu(norm2_(conv1_(at::silu(norm1_(x))))));
    return x + at::sigmoid(*mix_) * change;
}

TemporalDecoder::TemporalDecoder(const Weights& w, const AutoencoderConfig& config)
    : convIn_(w / "conv_in", config.latentChannels, config.widths.back()),
      attentionNorm_(w / "mid_block.attentions.0.group_norm", config.widths.back(),
                     {.groups = config.groups, .eps = 1e-6}),
      attention_(w / "mid_block.attentions.0",
                 {.width = config.widths.back(), .headSize = config.widths.back(), .qkvBias = true}),
      levels_(config.widths.size()),
      normOut_(w / "conv_norm_out", config.widths.front(), {.groups = config.groups, .eps = 1e-6}),
      convOut_(w / "conv_out", config.widths.front(), 3),
      timeOut_(w / "time_conv_out", 3, InitMode::Random) {
    int64_t width = config.widths.back();
    middle_.reserve(config.layersPerBlock);
    for (int64_t j = 0; j < config.layersPerBlock; ++j)
        middle_.emplace_back(w / "mid_block.resnets" / j, width, width, config.groups);
    for (int64_t l = 0; l < std::ssize(levels_); ++l) {
        const Weights level = w / "up_blocks" / l;
        const int64_t out = config.widths.rbegin()[l];
        for (int64_t j = 0; j <= config.layersPerBlock; ++j)
            levels_[l].blocks.emplace_back(level / "resnets" / j, std::exchange(width, out), out,
                                           config.groups);
        if (l + 1 < std::ssize(levels_)) levels_[l].upsample.emplace(level / "upsamplers" / 0, width);
    }
}

Tensor TemporalDecoder::operator()(const Tensor& latents) const {
    Tensor x = middle_[0](convIn_(latents));
    if (middle_.size() > 1) {
        const Tensor tokens = attentionNorm_(x).flatten(2, 3).flatten(0, 1);  // [B*F,H*W,C]
        x = middle_[1](x + attention_(tokens).reshape_as(x));
    }
    for (const auto& [blocks, upsample] : levels_) {
        for (const Block& block : blocks) x = block(x);
        if (upsample) x = (*upsample)(x, 2 * x.size(2), 2 * x.size(3));
    }
    return timeOut_(convOut_(at::silu(normOut_(x)))).to(at::kFloat);
}

}  // namespace reelsmith
