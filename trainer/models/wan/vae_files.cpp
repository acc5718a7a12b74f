#include "trainer/models/io/key_table.h"
#include "trainer/models/io/model_files.h"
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

/// The original numbers the decoder's layers in one flat list.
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

}  // namespace

TensorFile AutoencoderKLWan::openWeights(const fs::path& place, const WanVaeConfig& config) {
    TensorFile file = reelsmith::openWeights(place);
    file.narrowTo("vae.");
    if (file.entries().contains("encoder.conv1.weight"))
        file.rename([&](const std::string& key) {
            return withUpBlocks(toDiffusersSpelling(key, wanVaeKeys), config);
        });
    return file;
}

}  // namespace reelsmith
