#include "trainer/recipes/catalog/requirements.h"

#include "trainer/dataset/captions/captions.h"

namespace reelsmith {
namespace {

JsonFile emptyModelConfig() {
    return {"config.json", nlohmann::json::object()};
}

LatentFormat readImageLatentFormat(const JsonFile& json) {
    const size_t levels = json.sizes("block_out_channels", {128, 256, 512, 512}).size();
    if (levels > 12) json.reject("block_out_channels", "has too many levels");
    return {.spatialCompression = int64_t{1} << (levels - 1), .channels = json.size("latent_channels", 4)};
}

int64_t readTextWidth(const JsonFile& json) {
    return json.has("hidden_size") ? json.size("hidden_size", 0) : 0;
}

}  // namespace

JsonFile peekModelConfig(const std::string& path, const std::string& component) try {
    const fs::path folder = path;
    if (!folder.is_absolute()) return emptyModelConfig();
    std::error_code absent;
    return JsonFile((fs::exists(folder / component, absent) ? folder / component : folder) / "config.json");
} catch (const BadInput&) {
    return emptyModelConfig();
}

JsonFile peekVaeConfig(const Config& config) {
    const auto vae = config.valueOr<std::string>("model.vae");
    return peekModelConfig(vae.empty() ? config.text("model.path") : vae, "vae");
}

LatentFormat peekImageLatentFormat(const JsonFile& vaeConfig) {
    return readLeniently(vaeConfig, readImageLatentFormat);
}

DataRequirements stableDiffusionRequirements(const Config& config) {
    const int64_t textWidth =
        readLeniently(peekModelConfig(config.text("model.path"), "text_encoder"), readTextWidth);
    return {.clips = unetClipRequirements(peekImageLatentFormat(peekVaeConfig(config)), textWidth),
            .captionTokens = clipCaptionTokens};
}

ClipRequirements unetClipRequirements(const LatentFormat& format, int64_t textWidth) {
    return {.sizeMultiple = static_cast<int>(format.spatialCompression),
            .latentChannels = static_cast<int>(format.channels),
            .textWidth = static_cast<int>(textWidth)};
}

ClipRequirements videoVaeClipRequirements(const LatentFormat& format) {
    return {.sizeMultiple = static_cast<int>(format.spatialCompression),
            .frameStep = static_cast<int>(format.temporalCompression),
            .frameOffset = 1};
}

ClipRequirements videoClipRequirements(const FamilySpec& family, const LatentFormat& format,
                                       const ModelInputs& inputs) {
    ClipRequirements clips = videoVaeClipRequirements(format);
    clips.sizeMultiple = static_cast<int>(family.sizeMultiple(format));
    clips.latentChannels = static_cast<int>(format.channels);
    clips.textWidth = static_cast<int>(inputs.textWidth);
    clips.fps = inputs.fps.value_or(family.fps);
    if (inputs.takesImage) {
        clips.latentChannels = 0;  // a pre-encoded clip has no pixels for the image encoders
        clips.acceptsImages = false;
        clips.noStillsReason = "an image-to-video model would be given all that it is to predict";
    }
    return clips;
}

}  // namespace reelsmith
