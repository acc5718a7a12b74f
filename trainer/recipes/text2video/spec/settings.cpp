#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/settings/common_settings.h"

namespace reelsmith::text2video {

Schema schema() {
    const Settings own{
        {.key = "model.path",
         .label = "Model folder",
         .type = SettingType::InputPath,
         .help = "A folder in diffusers' or ModelScope's layout, or hf://owner/name.",
         .fixedInRun = true,
         .basic = true},
        {.key = "model.dropout",
         .label = "Dropout",
         .type = SettingType::Real,
         .defaultValue = "0.1",
         .help = "In the UNet's residual blocks and temporal convolutions, while training.",
         .max = 0.9},
        {.key = "model.train_text_encoder",
         .label = "Train text encoder",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Update the text encoder along with the UNet.",
         .fixedInRun = true},
        {.key = "model.from_scratch",
         .label = "From scratch",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help =
             "Start the networks that train from random weights, taking only their sizes from the folder.",
         .fixedInRun = true},
        captionDropoutSetting("0"),
    };
    return {.recipe = "text2video",
            .info = info(),
            .title = "Text to video",
            .summary = "Fine-tunes a ModelScope text-to-video model on captioned clips.",
            .settings = withEngineSettings({own, loraSettings(), clipSettings(), captionSettings(),
                                            cacheSettings(), diffusionSettings(), samplerSettings()})};
}

}  // namespace reelsmith::text2video
