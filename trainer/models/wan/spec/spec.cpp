#include "trainer/models/wan/spec/ti2v.h"
#include "trainer/models/wan/spec/vae_config.h"

namespace reelsmith::wan {
namespace {

constexpr ModelInputs ti2vInputs{.fps = ti2vFps, .format = ti2vLatentFormat};

ModelInputs readInputs(const JsonFile& json) {
    const int64_t in = json.size("in_channels", json.size("in_dim", 16));
    const int64_t out = json.size("out_channels", json.size("out_dim", in));
    ModelInputs inputs = out == ti2vLatentFormat.channels ? ti2vInputs : ModelInputs();
    inputs.textWidth = json.has("text_dim") ? json.size("text_dim", 0) : 0;
    inputs.takesImage = in > out;
    return inputs;
}

ModelInputs guessInputs(const std::string& name) {
    const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
    return has("ti2v") ? ti2vInputs : ModelInputs{.takesImage = has("i2v") || has("flf2v")};
}

}  // namespace

const FamilySpec& spec() {
    static const FamilySpec facts{
        .name = "Wan",
        .classNames = {"WanTransformer3DModel", "WanModel"},
        .patchSize = 2,
        .textTokens = 512,
        .fps = 16,
        .readLatentFormat = WanVaeConfig::readLatentFormat,
        .readInputs = readInputs,
        .guessInputs = guessInputs,
        .originalPaths = {{"vae", "Wan2.1_VAE.pth"},
                          {"vae", "Wan2.2_VAE.pth"},
                          {"image_encoder", "models_clip_open-clip-xlm-roberta-large-vit-huge-14.pth"},
                          {"text_encoder", "models_t5_umt5-xxl-enc-bf16.pth"},
                          {"tokenizer", "google/umt5-xxl"}},
        .sampler = "unipc"};
    return facts;
}

}  // namespace reelsmith::wan
