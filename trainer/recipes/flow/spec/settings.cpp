#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/settings/common_settings.h"

namespace reelsmith::flow {
namespace {

Settings ownSettings() {
    return {
        optionalPath("model.transformer", "Transformer",
                     "Weights in place of those of model.path, such as an export."),
        {.key = "model.from_scratch",
         .label = "From scratch",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Start the transformer from random weights, taking only its sizes from the folder.",
         .fixedInRun = true},
        {.key = "diffusion.timesteps",
         .label = "Timesteps",
         .type = SettingType::Choice,
         .defaultValue = "logit_normal",
         .help = "How noise levels are drawn before the shift: mostly from the middle, or evenly.",
         .choices = {"logit_normal", "uniform"}},
        {.key = "diffusion.logit_mean",
         .label = "Logit mean",
         .type = SettingType::Real,
         .defaultValue = "0",
         .help = "For logit_normal: above 0 is more noise.",
         .min = -10,
         .max = 10},
        {.key = "diffusion.logit_std",
         .label = "Logit deviation",
         .type = SettingType::Real,
         .defaultValue = "1",
         .help = "For logit_normal: how widely the levels spread.",
         .max = 10},
        {.key = "diffusion.shift",
         .label = "Timestep shift",
         .type = SettingType::Real,
         .defaultValue = "3",
         .help = "Above 1, training spends longer at high noise, where layout and motion are decided.",
         .min = 0.01,
         .max = 100},
        {.key = "preview.shift",
         .label = "Sampling shift",
         .type = SettingType::Real,
         .defaultValue = "5",
         .help = "Above 1, more of the steps are taken at high noise.",
         .min = 0.01,
         .max = 100},
        {.key = "export.layout",
         .label = "Export layout",
         .type = SettingType::Choice,
         .defaultValue = "diffusers",
         .help = "For whole weights: a diffusers folder, or one file with the original keys, which for Wan "
                 "is what ComfyUI loads.",
         .choices = {"diffusers", "original"}},
        captionDropoutSetting("0.1"),
    };
}

Settings eulerSettings() {
    Settings settings = samplerSettings();
    std::erase_if(settings, [](const Setting& setting) { return setting.key == "preview.eta"; });
    std::ranges::find(settings, "preview.steps", &Setting::key)->label = "Euler steps";
    return settings;
}

/// Wan and SANA-Video both generate at 16 fps, so clips are sampled at that rate.
Settings timedClipSettings() {
    Settings settings = withDefaults(clipSettings(), {{"data.fps", "auto"}});
    Setting& rate = *std::ranges::find(settings, "data.fps", &Setting::key);
    rate.choices = {"auto"};
    rate.help += " auto is the models' own 16, unless the stride is above 1.";
    return settings;
}

/// No single motion score suits all clips, so the default adds none.
Settings unscoredModelSettings() {
    Settings settings = withDefaults(videoModelSettings(), {{"model.motion_score", "0"}});
    std::ranges::find(settings, "model.motion_score", &Setting::key)->help =
        "For SANA-Video: a score that is added to every caption and prompt alike; 0 adds none. A caption or "
        "prompt can end with its own, as in \"motion score: 20.\"";
    return settings;
}

}  // namespace

Schema schema() {
    return {.recipe = "flow",
            .info = info(),
            .title = "Flow matching",
            .summary = "Fine-tunes Wan 2.1 or SANA-Video on captioned clips, whole or with a LoRA.",
            .settings = withDefaults(
                withEngineSettings({unscoredModelSettings(), loraSettings(), timedClipSettings(),
                                    cacheSettings(), eulerSettings(), ownSettings(), captionSettings()}),
                {{"data.width", "832"},
                 {"data.height", "480"},
                 {"data.frames", "81"},
                 {"preview.fps", "16"},
                 {"preview.steps", "30"},
                 {"preview.guidance", "5"}})};
}

}  // namespace reelsmith::flow
