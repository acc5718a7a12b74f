#include "trainer/models/spec/family_spec.h"

namespace reelsmith::sana {
namespace {

ModelInputs readInputs(const JsonFile& json) {
    return {.textWidth = json.has("caption_channels") ? json.size("caption_channels", 0) : 0};
}

}  // namespace

// SANA-Video works on the latents of Wan's autoencoder.
const FamilySpec& spec() {
    static const FamilySpec facts{.name = "SANA-Video",
                                  .classNames = {"SanaVideoTransformer3DModel"},
                                  .patchSize = 2,
                                  .textTokens = 300,
                                  .fps = 16,
                                  .readLatentFormat = wan::spec().readLatentFormat,
                                  .readInputs = readInputs,
                                  .originalPaths = {*wan::spec().originalPaths.lower_bound("vae")}};
    return facts;
}

}  // namespace reelsmith::sana
