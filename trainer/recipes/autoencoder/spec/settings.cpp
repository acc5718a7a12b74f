#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/settings/common_settings.h"

namespace reelsmith::autoencoder {

Schema schema() {
    const Settings own{
        {.key = "model.path",
         .label = "Autoencoder folder",
         .type = SettingType::InputPath,
         .help = "A diffusers AutoencoderKL or AutoencoderKLWan folder, such as the vae folder of a model, "
                 "or hf://owner/name.",
         .fixedInRun = true,
         .basic = true},
        {.key = "model.from_scratch",
         .label = "From scratch",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Start from random weights, taking only the sizes from the folder.",
         .fixedInRun = true},
        {.key = "train.kl_weight",
         .label = "KL weight",
         .type = SettingType::Real,
         .defaultValue = "1e-6",
         .help =
             "Weight of the mean KL divergence from a unit Gaussian, beside the mean squared pixel error."},
    };
    return {.recipe = "autoencoder",
            .info = info(),
            .title = "Autoencoder",
            .summary = "Trains a KL autoencoder to reconstruct clips.",
            .settings = withEngineSettings({own, clipSettings()})};
}

}  // namespace reelsmith::autoencoder
