#include "trainer/models/io/key_table.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/io/stored_sizes.h"
#include "trainer/models/wan/autoencoder_kl_wan.h"

namespace reelsmith {
namespace {

constexpr auto wanVaeKeys = std::to_array<KeySpelling>({{"^conv1.", "^quant_conv."},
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

/// Wan 2.1 numbers the decoder's layers in one flat list.
std::string withUpBlocks(std::string key, const WanVaeConfig& config) {
    const int64_t perLevel = config.numResBlocks + 2;
    for (int64_t i = 0; i < perLevel * std::ssize(config.dimMult); ++i) {
        const std::string layer =
            i % perLevel + 1 == perLevel ? "upsamplers.0" : fmt::format("resnets.{}", i % perLevel);
        key = replaceAll(std::move(key), fmt::format(".upsamples.{}.", i),
                         fmt::format(".up_blocks.{}.{}.", i / perLevel, layer));
    }
    return key;
}

/// Wan 2.2 has a list for each level, with the resampler last.
std::string withResidualLevels(std::string key, const WanVaeConfig& config) {
    for (const std::string way : {"down", "up"}) {
        const int64_t resnets = config.numResBlocks + (way == "up" ? 1 : 0);
        for (int64_t level = 0; level < std::ssize(config.dimMult); ++level) {
            for (int64_t i = 0; i <= resnets; ++i) {
                const std::string layer = i == resnets ? way + "sampler" : fmt::format("resnets.{}", i);
                key =
                    replaceAll(std::move(key), fmt::format(".{0}samples.{1}.{0}samples.{2}.", way, level, i),
                               fmt::format(".{}_blocks.{}.{}.", way, level, layer));
            }
        }
    }
    return key;
}

}  // namespace

WanVaeConfig AutoencoderKLWan::readConfig(const fs::path& place) {
    if (const auto file = findConfig(place)) return WanVaeConfig::from(JsonFile(*file));
    WanVaeConfig config = WanVaeConfig::wan22();
    const TensorFile file = openWeights(place, config);
    if (!hasKeyUnder(file, "decoder.up_blocks.0.upsampler.")) return {};
    config.baseDim = dimOf(file, "encoder.conv_in.weight", 0);
    config.decoderBaseDim = dimOf(file, "decoder.conv_out.weight", 1);
    return config;
}

TensorFile AutoencoderKLWan::openWeights(const fs::path& place, const WanVaeConfig& config) {
    TensorFile file = reelsmith::openWeights(place);
    file.narrowTo("vae.");
    if (file.entries().contains("encoder.conv1.weight"))
        file.rename([&](const std::string& key) {
            return toDiffusersSpelling(
                config.isResidual ? withResidualLevels(key, config) : withUpBlocks(key, config), wanVaeKeys);
        });
    return file;
}

}  // namespace reelsmith
