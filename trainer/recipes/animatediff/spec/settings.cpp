#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/settings/common_settings.h"
#include "trainer/recipes/catalog/settings/motion_settings.h"

namespace reelsmith::animatediff {
namespace {

Settings sourceSettings() {
    return {
        {.key = "model.path",
         .label = "Base model",
         .type = SettingType::InputPath,
         .help = "Stable Diffusion 1.5 or 2.1 as a diffusers folder, or hf://owner/name.",
         .fixedInRun = true,
         .basic = true},
        {.key = "model.train",
         .label = "Train",
         .type = SettingType::Choice,
         .defaultValue = "motion",
         .help = "motion: the motion modules. all: those and the image layers. image: the base model alone, "
                 "on single frames.",
         .choices = {"motion", "all", "image"},
         .fixedInRun = true,
         .basic = true},
        {.key = "model.motion_module",
         .label = "Motion module",
         .type = SettingType::InputPath,
         .defaultValue = "",
         .help = "Start from this file, diffusers adapter folder or hf:// address. Empty starts new modules.",
         .fixedInRun = true,
         .mayBeFile = true,
         .basic = true},
        otherBaseSetting(),
        {.key = "model.unet",
         .label = "UNet checkpoint",
         .type = SettingType::InputPath,
         .defaultValue = "",
         .help = "The weights of a whole UNet, with or without motion modules, in place of the base model's.",
         .fixedInRun = true,
         .mayBeFile = true},
        {.key = "model.motion_lora",
         .label = "Motion LoRA to merge",
         .type = SettingType::InputPath,
         .defaultValue = "",
         .help = "An existing LoRA, which is added to the motion modules before training or sampling.",
         .fixedInRun = true,
         .mayBeFile = true},
        {.key = "model.motion_lora_strength",
         .label = "Motion LoRA strength",
         .type = SettingType::Real,
         .defaultValue = "1",
         .help = "How much of model.motion_lora is added.",
         .min = -10,
         .max = 10,
         .fixedInRun = true},
        {.key = "model.domain_adapter",
         .label = "Domain adapter",
         .type = SettingType::InputPath,
         .defaultValue = "",
         .help = "A LoRA of the image layers, such as v3's, which takes up the look of the clips so that the "
                 "motion modules need not.",
         .fixedInRun = true,
         .mayBeFile = true},
        {.key = "model.domain_adapter_strength",
         .label = "Domain adapter strength",
         .type = SettingType::Real,
         .defaultValue = "1",
         .help = "How much of model.domain_adapter is added.",
         .min = -10,
         .max = 10,
         .fixedInRun = true},
    };
}

Settings architectureSettings() {
    return {
        {.key = "model.variant",
         .label = "Variant",
         .type = SettingType::Choice,
         .defaultValue = "auto",
         .help = "Sets the mid module, the resnet norms and the positions together. auto recognises it from "
                 "the motion module, and makes new ones v3.",
         .choices = {"auto", "v1", "v2", "v3"},
         .fixedInRun = true,
         .basic = true},
        {.key = "model.mid_module",
         .label = "Mid module",
         .type = SettingType::Choice,
         .defaultValue = "auto",
         .help = "Whether the UNet's middle block has a motion module, as in v2.",
         .choices = {"auto", "true", "false"},
         .fixedInRun = true},
        resnetNormSetting(),
        {.key = "model.positions",
         .label = "Positions",
         .type = SettingType::Integer,
         .defaultValue = "auto",
         .help = "Rows in the position tables, and so the most frames: 24 in v1, and 32 later. A shorter "
                 "stored table is stretched.",
         .min = 1,
         .max = 4096,
         .choices = {"auto"},
         .fixedInRun = true},
        {.key = "model.motion_heads",
         .label = "Motion heads",
         .type = SettingType::Integer,
         .defaultValue = "auto",
         .help = "Attention heads in a motion module. auto is 8, unless the file says otherwise.",
         .min = 1,
         .max = 1024,
         .choices = {"auto"},
         .fixedInRun = true},
        {.key = "model.motion_blocks",
         .label = "Motion blocks",
         .type = SettingType::Integer,
         .defaultValue = "auto",
         .help = "Transformer blocks in a motion module. auto is as many as the file has, or 1.",
         .min = 1,
         .max = 16,
         .choices = {"auto"},
         .fixedInRun = true},
    };
}

}  // namespace

Schema schema() {
    return {.recipe = "animatediff",
            .info = info(),
            .title = "AnimateDiff",
            .summary = "Trains motion modules or motion LoRAs that make a Stable Diffusion model move.",
            .settings = withEngineSettings(
                {sourceSettings(),
                 loraSettings(),
                 architectureSettings(),
                 clipSettings(),
                 captionSettings(),
                 {captionDropoutSetting("0.1")},
                 cacheSettings(),
                 diffusionSettings(),
                 betaSettings(),
                 withDefaults(samplerSettings(), {{"preview.steps", "25"}, {"preview.guidance", "8"}})})};
}

}  // namespace reelsmith::animatediff
