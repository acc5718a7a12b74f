#include "trainer/models/wan/spec/vae_config.h"

namespace reelsmith::wan {
namespace {

ModelInputs readInputs(const JsonFile& json) {
    return {.textWidth = json.has("text_dim") ? json.size("text_dim", 0) : 0};
}

}  // namespace

const FamilySpec& spec() {
    static const FamilySpec facts{.name = "Wan 2.1",
                                  .classNames = {"WanTransformer3DModel", "WanModel"},
                                  .patchSize = 2,
                                  .textTokens = 512,
                                  .fps = 16,
                                  .readLatentFormat = WanVaeConfig::readLatentFormat,
                                  .readInputs = readInputs,
                                  .originalPaths = {{"transformer", "high_noise_model"},
                                                    {"vae", "Wan2.1_VAE.pth"},
                                                    {"text_encoder", "models_t5_umt5-xxl-enc-bf16.pth"},
                                                    {"tokenizer", "google/umt5-xxl"}},
                                  .sampler = "unipc"};
    return facts;
}

}  // namespace reelsmith::wan
