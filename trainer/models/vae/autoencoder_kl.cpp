#include "trainer/models/vae/autoencoder_kl.h"

#include <algorithm>

#include "trainer/base/text/strings.h"
#include "trainer/models/io/model_files.h"

namespace reelsmith {
namespace {

GroupNormOptions normOf(const AutoencoderConfig& config) {
    return {.groups = config.groups, .eps = 1e-6};
}

template <typename Sampler>
constexpr bool isEncoder = std::is_same_v<Sampler, Downsample2D>;

}  // namespace

AutoencoderConfig AutoencoderConfig::readAs(const fs::path& folder, bool temporalDecoder) {
    const JsonFile json =
        readDiffusersConfig(folder, temporalDecoder ? "AutoencoderKLTemporalDecoder" : "AutoencoderKL");
    AutoencoderConfig c{.temporalDecoder = temporalDecoder};
    c.widths = json.sizes("block_out_channels", c.widths);
    if (c.widths.size() > 12) json.reject("block_out_channels", "has too many levels");
    c.layersPerBlock = json.size("layers_per_block", 1);
    c.latentChannels = json.size("latent_channels", c.latentChannels);
    c.groups = json.size("norm_num_groups", c.groups);
    c.scalingFactor = json.get("scaling_factor", c.scalingFactor);
    if (c.scalingFactor <= 0) json.reject("scaling_factor", "must be positive");

    json.expect("act_fn", "silu");
    json.expect("in_channels", 3);
    json.expect("out_channels", 3);
    json.expect("down_block_types", std::vector<std::string>(c.widths.size(), "DownEncoderBlock2D"));
    json.expect("up_block_types", std::vector<std::string>(c.widths.size(), "UpDecoderBlock2D"));
    for (const char* key : {"use_quant_conv", "use_post_quant_conv", "mid_block_add_attention"})
        json.expect(key, true);
    for (const char* key : {"shift_factor", "latents_mean", "latents_std"}) json.expect(key, nullptr);
    return c;
}

TensorFile AutoencoderKL::openWeights(const fs::path& folder) {
    TensorFile file = reelsmith::openWeights(folder);
    file.rename([](std::string key) {
        for (const auto& [old, current] : {std::pair{".query.", ".to_q."},
                                           {".key.", ".to_k."},
                                           {".value.", ".to_v."},
                                           {".proj_attn.", ".to_out.0."}}) {
            key = replaceAll(std::move(key), old, current);
        }
        return key;
    });
    return file;
}

AutoencoderKL::MidBlock::MidBlock(const Weights& w, int64_t width, GroupNormOptions norm)
    : resnet0_(w / "resnets" / 0, width, width, norm),
      groupNorm_(w / "attentions" / 0 / "group_norm", width, norm),
      attention_(w / "attentions" / 0, {.width = width, .headSize = width, .qkvBias = true}),
      resnet1_(w / "resnets" / 1, width, width, norm) {}

Tensor AutoencoderKL::MidBlock::operator()(Tensor x) const {
    x = resnet0_(x);
    const Tensor tokens = groupNorm_(x).flatten(0, -4).flatten(1, 2);  // [N,H*W,C]
    return resnet1_(x + attention_(tokens).reshape_as(x));
}

template <typename Sampler>
AutoencoderKL::Network<Sampler>::Network(const Weights& w, int64_t in, int64_t out,
                                         const AutoencoderConfig& config)
    : convIn(w / "conv_in", in, isEncoder<Sampler> ? config.widths.front() : config.widths.back()),
      blocks(config.widths.size()),
      midBlock(w / "mid_block", config.widths.back(), normOf(config)),
      convNormOut(w / "conv_norm_out", isEncoder<Sampler> ? config.widths.back() : config.widths.front(),
                  normOf(config)),
      convOut(w / "conv_out", isEncoder<Sampler> ? config.widths.back() : config.widths.front(), out) {
    Shape widths = config.widths;
    if (!isEncoder<Sampler>) std::ranges::reverse(widths);
    int64_t width = widths.front();
    if (!isEncoder<Sampler>) (w / "conv_in").asNextLayer({w / "mid_block"});
    for (int64_t l = 0; l < std::ssize(widths); ++l) {
        const Weights block = (w / (isEncoder<Sampler> ? "down_blocks" : "up_blocks") / l).asNextLayer();
        for (int64_t j = 0; j < config.layersPerBlock + (isEncoder<Sampler> ? 0 : 1); ++j) {
            blocks[l].emplace_back(block / "resnets" / j, width, widths[l], normOf(config));
            width = widths[l];
        }
        if (l + 1 == std::ssize(widths)) break;
        if constexpr (isEncoder<Sampler>) {
            samplers.emplace_back(block / "downsamplers" / 0, width, 0);
        } else {
            samplers.emplace_back(block / "upsamplers" / 0, width);
        }
    }
    if (isEncoder<Sampler>) (w / "mid_block").asNextLayer();
    (w / "conv_norm_out").asNextLayer({w / "conv_out"});
}

AutoencoderKL::AutoencoderKL(const Weights& w, const AutoencoderConfig& config)
    : encoder_(w / "encoder", 3, 2 * config.latentChannels, config),
      quantConv_((w / "quant_conv").asNextLayer({w / "post_quant_conv"}), 2 * config.latentChannels,
                 2 * config.latentChannels, {.kernel = 1}) {
    if (config.temporalDecoder) return;
    postQuantConv_.emplace(w / "post_quant_conv", config.latentChannels, config.latentChannels,
                           ConvOptions{.kernel = 1});
    decoder_.emplace(w / "decoder", config.latentChannels, 3, config);
}

DiagonalGaussianDistribution AutoencoderKL::encode(const Tensor& pixels) const {
    Tensor x = encoder_.convIn(pixels);
    for (size_t l = 0; l < encoder_.blocks.size(); ++l) {
        for (const auto& resnet : encoder_.blocks[l]) x = resnet(x);
        if (l < encoder_.samplers.size()) x = encoder_.samplers[l](x);
    }
    x = encoder_.convOut(encoder_.convNormOut(encoder_.midBlock(x)));
    const auto moments = quantConv_(x).to(at::kFloat).chunk(2, -1);
    return {moments[0], moments[1].clamp(-30, 20)};
}

Tensor AutoencoderKL::decode(const Tensor& latents) const {
    const Network<Upsample2D>& decoder = decoder_.value();
    Tensor x = decoder.midBlock(decoder.convIn(postQuantConv_.value()(latents)));
    for (size_t l = 0; l < decoder.blocks.size(); ++l) {
        for (const auto& resnet : decoder.blocks[l]) x = resnet(x);
        if (l < decoder.samplers.size()) x = decoder.samplers[l](x, 2 * x.size(-3), 2 * x.size(-2));
    }
    return decoder.convOut(decoder.convNormOut(x)).to(at::kFloat);
}

}  // namespace reelsmith
