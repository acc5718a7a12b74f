#include "trainer/models/wan/spec/vae_config.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/requirements.h"

namespace reelsmith::autoencoder {
namespace {

DataRequirements requirements(const Config& config) {
    const JsonFile json = peekModelConfig(config.text("model.path"), "vae");
    if (json.root().value("_class_name", nlohmann::json()) == WanVaeConfig::className)
        return {videoVaeClipRequirements(peekLatentFormat(json, WanVaeConfig::readLatentFormat))};
    return {{.sizeMultiple = static_cast<int>(peekImageLatentFormat(json).spatialCompression)}};
}

}  // namespace

RecipeInfo info() {
    return {.data = DataKind::Clips, .requirements = requirements, .requirementKeys = {"model.path"}};
}

}  // namespace reelsmith::autoencoder
