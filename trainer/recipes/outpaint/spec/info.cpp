#include "trainer/recipes/outpaint/spec/info.h"

#include <cmath>

#include "trainer/dataset/sampling/bucket_shapes.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/requirements.h"
#include "trainer/recipes/outpaint/spec/layout.h"

namespace reelsmith::outpaint {
namespace {

DataRequirements requirements(const Config& config) {
    DataRequirements result = stableDiffusionRequirements(config);
    result.clips = clipRequirements(config, result.clips.sizeMultiple);
    return result;
}

}  // namespace

ClipRequirements clipRequirements(const Config& config, int sizeMultiple) {
    ClipRequirements clips{
        .sizeMultiple = sizeMultiple,
        .minSizeReason = "the windows cannot fit: within windows.max_enlargement they need"};
    const LayoutSampler layouts(config);
    const double maxEnlargement = config.real("windows.max_enlargement");
    const auto beforeEnlarging = [&](int side) { return static_cast<int>(std::ceil(side / maxEnlargement)); };
    Log silent;  // the dataset logs the rounding of sizes
    for (const Size window : BucketShapes(config, clips, silent).sizes) {
        const Size extent = layouts.largestExtent(window);
        clips.minWidth = std::max(clips.minWidth, beforeEnlarging(extent.width));
        clips.minHeight = std::max(clips.minHeight, beforeEnlarging(extent.height));
    }
    return clips;
}

RecipeInfo info() {
    return {.data = DataKind::CaptionedClips,
            .requirements = requirements,
            .requirementKeys = {"model.path", "windows."},
            .sampling = {.prompts = true,
                         .exampleClips = true,
                         .files = {"sample.source"},
                         .canvas = CanvasKeys{.source = "sample.source",
                                              .width = "sample.width",
                                              .height = "sample.height",
                                              .left = "sample.left",
                                              .top = "sample.top"}},
            .lora = LoraExportInfo(),
            .legacyDefaults = {{"data.short_clips", "hold"}}};
}

}  // namespace reelsmith::outpaint
