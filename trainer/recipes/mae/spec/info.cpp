#include "trainer/recipes/mae/spec/info.h"

#include "trainer/models/videomae/spec/video_mae_config.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/requirements.h"

namespace reelsmith::mae {
namespace {

DataRequirements requirements(const Config& config) {
    const std::string& size = config.text("model.size");
    const VideoMaeConfig published = VideoMaeConfig::named(size == "auto" ? "base" : size);
    const JsonFile stored = peekModelConfig(config.text("model.path"));
    const auto choose = [&](const char* key, const char* storedKey, int64_t publishedSize) {
        if (const auto* given = std::get_if<int64_t>(&config.value(key))) return *given;
        try {
            return stored.size(storedKey, publishedSize);
        } catch (const BadInput&) {  // the engine reports it when it loads the model
            return publishedSize;
        }
    };
    return {clipRequirements(choose("model.patch", "patch_size", published.patch),
                             choose("model.tubelet", "tubelet_size", published.tubelet))};
}

}  // namespace

ClipRequirements clipRequirements(int64_t patch, int64_t tubelet) {
    return {.sizeMultiple = static_cast<int>(patch),
            .frameStep = static_cast<int>(tubelet),
            .acceptsImages = false};
}

RecipeInfo info() {
    return {.data = DataKind::Clips,
            .requirements = requirements,
            .requirementKeys = {"model.path", "model.size", "model.patch", "model.tubelet"},
            .sampling = {.exampleClips = true, .files = {"sample.source"}},
            .legacyDefaults = {{"data.short_clips", "scatter"}}};
}

}  // namespace reelsmith::mae
