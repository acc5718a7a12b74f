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

}  // namespace

JsonFile peekModelConfig(const std::string& path, const std::string& component) try {
    const fs::path folder = path;
    if (!folder.is_absolute()) return emptyModelConfig();
    std::error_code absent;
    return JsonFile((fs::exists(folder / component, absent) ? folder / component : folder) / "config.json");
} catch (const BadInput&) {
    return emptyModelConfig();
}

LatentFormat peekLatentFormat(const JsonFile& vaeConfig, LatentFormat (*read)(const JsonFile&)) try {
    return read(vaeConfig);
} catch (const BadInput&) {  // the engine reports it when it loads the model
    return read(emptyModelConfig());
}

LatentFormat peekImageLatentFormat(const JsonFile& vaeConfig) {
    return peekLatentFormat(vaeConfig, readImageLatentFormat);
}

DataRequirements stableDiffusionRequirements(const Config& config) {
    const LatentFormat format = peekImageLatentFormat(peekModelConfig(config.text("model.path"), "vae"));
    return {.clips = {.sizeMultiple = static_cast<int>(format.spatialCompression),
                      .latentChannels = static_cast<int>(format.channels)},
            .captionTokens = clipCaptionTokens};
}

ClipRequirements videoVaeClipRequirements(const LatentFormat& format) {
    return {.sizeMultiple = static_cast<int>(format.spatialCompression),
            .frameStep = static_cast<int>(format.temporalCompression),
            .frameOffset = 1};
}

ClipRequirements videoClipRequirements(const FamilySpec& family, const LatentFormat& format) {
    ClipRequirements clips = videoVaeClipRequirements(format);
    clips.sizeMultiple = static_cast<int>(family.sizeMultiple(format));
    clips.latentChannels = static_cast<int>(format.channels);
    clips.fps = family.fps;
    return clips;
}

}  // namespace reelsmith
