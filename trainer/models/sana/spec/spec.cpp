#include "trainer/models/spec/family_spec.h"

namespace reelsmith::sana {

// SANA-Video works on the latents of Wan's autoencoder.
const FamilySpec& spec() {
    static const FamilySpec facts{.name = "SANA-Video",
                                  .classNames = {"SanaVideoTransformer3DModel"},
                                  .patchSize = 2,
                                  .textTokens = 300,
                                  .fps = 16,
                                  .readLatentFormat = wan::spec().readLatentFormat,
                                  .originalPaths = {{"vae", wan::spec().originalPaths.at("vae")}}};
    return facts;
}

}  // namespace reelsmith::sana
