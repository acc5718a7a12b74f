#include "trainer/config/config.h"
#include "trainer/recipes/catalog/settings/common_settings.h"

namespace reelsmith {
namespace {

Setting pathListSetting(std::string key, std::string label, std::string help) {
    return {.key = std::move(key),
            .label = std::move(label),
            .type = SettingType::InputPaths,
            .defaultValue = TextList{},
            .help = std::move(help),
            .mayBeFile = true};
}

Setting strengthsSetting(std::string key, std::string label) {
    return {.key = std::move(key),
            .label = std::move(label),
            .type = SettingType::Words,
            .defaultValue = TextList{},
            .help = "One for each of those LoRAs. Empty gives each a strength of 1."};
}

}  // namespace

Settings previewInputSettings() {
    return {
        pathListSetting(
            "preview.images", "Start pictures",
            "For image-to-video: one for each prompt, or one for all. With none, a model that needs "
            "one takes the first frame of a training clip."),
        pathListSetting("preview.last_images", "End pictures",
                        "For first-last-frame models: one for each start picture."),
        pathListSetting(
            "preview.loras", "Extra LoRAs",
            "Frozen LoRAs that only previews use, such as a four-step one. Of two experts, they go "
            "to the high-noise one."),
        strengthsSetting("preview.lora_strengths", "Their strengths"),
        pathListSetting("preview.low_noise_loras", "Extra low-noise LoRAs", "Those of the low-noise expert."),
        strengthsSetting("preview.low_noise_lora_strengths", "Their low-noise strengths"),
    };
}

Config withoutPreviewInputs(Config config) {
    for (const Setting& setting : previewInputSettings()) {
        if (config.has(setting.key))
            config = config.with(setting.key, setting.parse(setting.defaultValue.value()));
    }
    return config;
}

}  // namespace reelsmith
