#include "trainer/models/wan/spec/vae_config.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/requirements.h"

namespace reelsmith::autoencoder {
namespace {

DataRequirements requirements(const Config& config) {
    const JsonFile json = peekVaeConfig(config);
    if (readLeniently(json, WanVaeConfig::describes))
        return {videoVaeClipRequirements(readLeniently(json, WanVaeConfig::readLatentFormat))};
    return {{.sizeMultiple = static_cast<int>(peekImageLatentFormat(json).spatialCompression)}};
}

}  // namespace

RecipeInfo info() {
    return {.data = DataKind::Clips, .requirements = requirements, .requirementKeys = {"model.path"}};
}

}  // namespace reelsmith::autoencoder
