#include "trainer/models/io/key_table.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/wan/autoencoder_kl_wan.h"

namespace reelsmith {
namespace {

constexpr auto vaeSpellings = std::to_array<KeySpelling>({{"^conv1.", "^quant_conv."},
                                                          {"^conv2.", "^post_quant_conv."},
                                                          {"coder.conv1.", "coder.conv_in."},
                                                          {".downsamples.", ".down_blocks."},
                                                          {".middle.0.", ".mid_block.resnets.0."},
                                                          {".middle.1.", ".mid_block.attentions.0."},
                                                          {".middle.2.", ".mid_block.resnets.1."},
                                                          {".head.0.", ".norm_out."},
                                                          {".head.2.", ".conv_out."},
                                                          {".residual.0.", ".norm1."},
                                                          {".residual.2.", ".conv1."},
                                                          {".residual.3.", ".norm2."},
                                                          {".residual.6.", ".conv2."},
                                                          {".shortcut.", ".conv_shortcut."}});

/// The original numbers the decoder's layers in one row.
std::string withLevels(std::string key, const WanVaeConfig& config) {
    const int64_t perLevel = config.blocksPerLevel + 2;
    for (int64_t i = 0; i < perLevel * std::ssize(config.multipliers); ++i) {
        const std::string layer =
            i % perLevel + 1 == perLevel ? "upsamplers.0" : fmt::format("resnets.{}", i % perLevel);
        key = replaceAll(std::move(key), fmt::format(".upsamples.{}.", i),
                         fmt::format(".up_blocks.{}.{}.", i / perLevel, layer));
    }
    return key;
}

}  // namespace

WanVaeConfig WanVaeConfig::read(const fs::path& folder) {
    const JsonFile json = readDiffusersConfig(folder, "AutoencoderKLWan");
    json.expect("is_residual", false);  // Wan 2.2's
    json.expect("patch_size", nullptr);
    json.expect("in_channels", 3);
    json.expect("out_channels", 3);
    json.expect("attn_scales", nlohmann::json::array());
    WanVaeConfig c;
    c.baseWidth = json.size("base_dim", c.baseWidth);
    json.expect("decoder_base_dim", c.baseWidth);
    if (c.baseWidth % 2 != 0) json.reject("base_dim", "must be even");
    c.multipliers = json.sizes("dim_mult", c.multipliers);
    if (c.multipliers.size() > 8) json.reject("dim_mult", "has more than 8 levels");
    c.blocksPerLevel = json.size("num_res_blocks", c.blocksPerLevel);
    c.latentChannels = json.size("z_dim", c.latentChannels);
    c.halvesTime = json.get("temperal_downsample", c.halvesTime);
    if (c.halvesTime.size() + 1 != c.multipliers.size())
        json.reject("temperal_downsample", "must be one shorter than dim_mult");
    c.mean = json.get("latents_mean", c.mean);
    c.deviation = json.get("latents_std", c.deviation);
    if (std::ssize(c.mean) != c.latentChannels) json.reject("latents_mean", "must have z_dim numbers");
    if (std::ssize(c.deviation) != c.latentChannels || std::ranges::min(c.deviation) <= 0)
        json.reject("latents_std", "must have z_dim numbers above 0");
    return c;
}

TensorFile AutoencoderKLWan::openWeights(const fs::path& place, const WanVaeConfig& config) {
    TensorFile file = reelsmith::openWeights(place);
    file.narrowTo("vae.");
    if (file.entries().contains("encoder.conv1.weight"))
        file.rename([&](const std::string& key) {
            return withLevels(toDiffusersSpelling(key, vaeSpellings), config);
        });
    return file;
}

}  // namespace reelsmith
