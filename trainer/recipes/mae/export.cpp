#include "trainer/recipes/mae/export.h"

#include "trainer/models/io/model_files.h"
#include "trainer/models/videomae/video_mae_files.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith::mae {
namespace {

/// The same network for the opposite order of colours.
Tensor withColoursReversed(const std::string& name, const Tensor& tensor) {
    if (name.ends_with("patch_embeddings.projection.weight")) return tensor.flip(1);
    return name.starts_with("decoder.head.") ? tensor.unflatten(0, {-1, 3}).flip(1).flatten(0, 1) : tensor;
}

nlohmann::json describeProcessor(const Shape& clip, const Patches& patches) {
    const nlohmann::json sides{{"height", clip[1]}, {"width", clip[2]}};
    return {{"image_processor_type", "VideoMAEImageProcessor"},
            {"size", clip[1] == clip[2] ? nlohmann::json{{"shortest_edge", clip[1]}} : sides},
            {"crop_size", sides},
            {"image_mean", patches.mean()},
            {"image_std", patches.deviation()}};
}

}  // namespace

void exportFolder(const fs::path& folder, const Config& config, const VideoMaeConfig& sizes,
                  const Shape& clip, const Patches& patches, const ParameterSet& parameters,
                  at::ScalarType type) {
    const bool whole = config.text("export.part") == "whole";
    const std::string_view prefix = whole ? "" : videoMaeEncoderPrefix;
    NamedTensors tensors;
    for (const auto& [name, tensor] :
         stateDict(parameters, type, [&](const std::string& each) { return each.starts_with(prefix); })) {
        tensors[publishedVideoMaeName(name.substr(prefix.size()))] =
            config.flag("data.bgr") ? withColoursReversed(name, tensor) : tensor;
    }
    writeWeights(folder / "model.safetensors", tensors);
    writeJson(folder / "config.json", transformersConfig(sizes, clip, whole));
    writeJson(folder / "preprocessor_config.json", describeProcessor(clip, patches));
}

}  // namespace reelsmith::mae
