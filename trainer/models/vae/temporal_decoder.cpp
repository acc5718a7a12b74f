#include "trainer/models/vae/temporal_decoder.h"

namespace reelsmith {

TemporalDecoder::SpatioTemporalResBlock::SpatioTemporalResBlock(const Weights& w, int64_t in, int64_t out,
                                                                int64_t groups)
    : spatialResBlock_(w / "spatial_res_block", in, out, {.groups = groups, .eps = 1e-6}),
      norm1_(w / "temporal_res_block.norm1", out, {.groups = groups, .pooled = true}),
      conv1_(w / "temporal_res_block.conv1", out, InitMode::Random),
      norm2_(w / "temporal_res_block.norm2", out, {.groups = groups, .pooled = true}),
      conv2_(w / "temporal_res_block.conv2", out, InitMode::Zero),
      mixFactor_(w.parameter("time_mixer.mix_factor", {1}, Init::zeros())) {}

Tensor TemporalDecoder::SpatioTemporalResBlock::operator()(const Tensor& clip) const {
    const Tensor x = spatialResBlock_(clip);
    const Tensor temporal = conv2_(at::silu(norm2_(conv1_(at::silu(norm1_(x))))));
    return x + at::sigmoid(*mixFactor_) * temporal;
}

TemporalDecoder::TemporalDecoder(const Weights& w, const AutoencoderConfig& config)
    : convIn_(w / "conv_in", config.latentChannels, config.widths.back()),
      midGroupNorm_(w / "mid_block.attentions.0.group_norm", config.widths.back(),
                    {.groups = config.groups, .eps = 1e-6}),
      midAttention_(w / "mid_block.attentions.0",
                    {.width = config.widths.back(), .headSize = config.widths.back(), .qkvBias = true}),
      upBlocks_(config.widths.size()),
      convNormOut_(w / "conv_norm_out", config.widths.front(), {.groups = config.groups, .eps = 1e-6}),
      convOut_(w / "conv_out", config.widths.front(), 3),
      timeConvOut_(w / "time_conv_out", 3, InitMode::Random) {
    int64_t width = config.widths.back();
    midResnets_.reserve(config.layersPerBlock);
    for (int64_t j = 0; j < config.layersPerBlock; ++j)
        midResnets_.emplace_back(w / "mid_block.resnets" / j, width, width, config.groups);
    for (int64_t l = 0; l < std::ssize(upBlocks_); ++l) {
        const Weights block = w / "up_blocks" / l;
        const int64_t out = config.widths.rbegin()[l];
        for (int64_t j = 0; j <= config.layersPerBlock; ++j)
            upBlocks_[l].resnets.emplace_back(block / "resnets" / j, std::exchange(width, out), out,
                                              config.groups);
        if (l + 1 < std::ssize(upBlocks_)) upBlocks_[l].upsampler.emplace(block / "upsamplers" / 0, width);
    }
}

Tensor TemporalDecoder::operator()(const Tensor& latents) const {
    Tensor x = midResnets_[0](convIn_(latents));
    if (midResnets_.size() > 1) {
        const Tensor tokens = midGroupNorm_(x).flatten(2, 3).flatten(0, 1);  // [B*F,H*W,C]
        x = midResnets_[1](x + midAttention_(tokens).reshape_as(x));
    }
    for (const auto& [resnets, upsampler] : upBlocks_) {
        for (const SpatioTemporalResBlock& resnet : resnets) x = resnet(x);
        if (upsampler) x = (*upsampler)(x, 2 * x.size(2), 2 * x.size(3));
    }
    return timeConvOut_(convOut_(at::silu(convNormOut_(x)))).to(at::kFloat);
}

}  // namespace reelsmith
