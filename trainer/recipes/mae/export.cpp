#include "trainer/recipes/mae/export.h"

#include "trainer/models/io/model_files.h"
#include "trainer/models/videomae/video_mae_files.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith::mae {
namespace {

/// Converts a tensor of a model that was trained on BGR to that of the same model on RGB.
Tensor bgrToRgb(const std::string& name, const Tensor& tensor) {
    if (name.ends_with("patch_embeddings.projection.weight")) return tensor.flip(1);
    return name.starts_with("decoder.head.") ? tensor.unflatten(0, {-1, 3}).flip(1).flatten(0, 1) : tensor;
}

nlohmann::json preprocessorConfig(const Shape& clip, const PixelOptions& pixels) {
    const nlohmann::json sides{{"height", clip[1]}, {"width", clip[2]}};
    return {{"image_processor_type", "VideoMAEImageProcessor"},
            {"size", clip[1] == clip[2] ? nlohmann::json{{"shortest_edge", clip[1]}} : sides},
            {"crop_size", sides},
            {"image_mean", pixels.imageMean},
            {"image_std", pixels.imageStd}};
}

}  // namespace

void savePretrained(const fs::path& folder, const VideoMaeConfig& model, const ParameterSet& parameters,
                    const ExportOptions& options, at::ScalarType type) {
    const std::string_view prefix = options.withDecoder ? "" : videoMaeEncoderPrefix;
    NamedTensors tensors;
    for (const auto& [name, tensor] :
         stateDict(parameters, type, [&](const std::string& each) { return each.starts_with(prefix); })) {
        tensors[publishedVideoMaeName(name.substr(prefix.size()))] =
            options.pixels.isBgr ? bgrToRgb(name, tensor) : tensor;
    }
    writeWeights(folder / "model.safetensors", tensors);
    writeJson(folder / "config.json", transformersConfig(model, options.clipShape, options.withDecoder));
    writeJson(folder / "preprocessor_config.json", preprocessorConfig(options.clipShape, options.pixels));
}

}  // namespace reelsmith::mae
