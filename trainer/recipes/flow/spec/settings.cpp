#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/settings/common_settings.h"

namespace reelsmith::flow {
namespace {

Setting previewSizeSetting(const std::string& name, std::string label, double min, double max) {
    return {.key = "preview." + name,
            .label = std::move(label),
            .type = SettingType::Integer,
            .defaultValue = "data",
            .help = "Of each preview; data is data." + name + ".",
            .min = min,
            .max = max,
            .choices = {"data"}};
}

Settings ownSettings() {
    return {
        optionalPath("model.transformer", "Transformer",
                     "Weights in place of those of model.path, such as an export."),
        optionalPath(
            "model.low_noise", "Low-noise expert",
            "For Wan 2.2 A14B in single files: the second expert, where model.path is the high-noise one."),
        optionalPath("model.lora_start_low_noise", "Start from low-noise LoRA",
                     "For a model with two experts: the LoRA that the low-noise one starts from. "
                     "model.lora_start is then for the high-noise one."),
        optionalPath("model.image_encoder", "Image encoder",
                     "CLIP for Wan 2.1 image-to-video, if model.path has none."),
        {.key = "model.experts",
         .label = "Experts to train",
         .type = SettingType::Choice,
         .defaultValue = "both",
         .help = "For a model with two experts. Each trains only on its own noise levels; previews use both.",
         .choices = {"both", "high_noise", "low_noise"},
         .fixedInRun = true},
        {.key = "model.boundary",
         .label = "Experts' boundary",
         .type = SettingType::Real,
         .defaultValue = "auto",
         .help =
             "The high-noise expert takes the noise levels from here up. auto is the model's own: 0.875, or "
             "0.9 for image-to-video.",
         .min = 0.001,
         .max = 0.999,
         .choices = {"auto"}},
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
         .help = "Above 1, training spends longer at high noise, where layout and motion are decided. "
                 "flux takes it from the tokens in a frame, as FLUX does: 1.65 at 256 and 3.16 at 4,096.",
         .min = 0.01,
         .max = 100,
         .choices = {"flux"}},
        {.key = "diffusion.shift_tokens",
         .label = "Tokens of that shift",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help =
             "The shift holds for a clip of this many tokens, and goes with the square root of the tokens "
             "for others; 0 gives all the same shift."},
        {.key = "diffusion.min_sigma",
         .label = "Lowest noise level",
         .type = SettingType::Real,
         .defaultValue = "0",
         .help =
             "Train only on levels from here up, after the shift. A level is a timestep divided by 1,000.",
         .max = 1},
        {.key = "diffusion.max_sigma",
         .label = "Highest noise level",
         .type = SettingType::Real,
         .defaultValue = "1",
         .help = "Train only on levels up to here, after the shift.",
         .max = 1},
        {.key = "preview.sampler",
         .label = "Sampler",
         .type = SettingType::Choice,
         .defaultValue = "auto",
         .help = "auto is the model's own: UniPC for Wan, and Euler for SANA-Video.",
         .choices = {"auto", "unipc", "euler"}},
        {.key = "preview.guidance_low_noise",
         .label = "Low-noise guidance",
         .type = SettingType::Real,
         .defaultValue = "auto",
         .help = "The guidance of the low-noise expert. auto is preview.guidance, or the model's own if that "
                 "is auto.",
         .max = 100,
         .choices = {"auto"}},
        previewSizeSetting("width", "Width", 8, 8192),
        previewSizeSetting("height", "Height", 8, 8192),
        previewSizeSetting("frames", "Frames", 1, 4096),
        {.key = "preview.shift",
         .label = "Sampling shift",
         .type = SettingType::Real,
         .defaultValue = "auto",
         .help = "Above 1, more of the steps are taken at high noise. auto is the model's own.",
         .min = 0.01,
         .max = 100,
         .choices = {"auto"}},
        {.key = "train.first_frame",
         .label = "Start frame given",
         .type = SettingType::Real,
         .defaultValue = "0.5",
         .help =
             "For Wan 2.2 TI2V-5B: the share of steps that train image-to-video. The rest, and all stills, "
             "train text-to-video.",
         .max = 1},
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

Settings flowSamplerSettings() {
    Settings settings = withDefaults(samplerSettings(), {{"preview.negative_prompt", "published"}});
    std::erase_if(settings, [](const Setting& setting) { return setting.key == "preview.eta"; });
    std::ranges::find(settings, "preview.steps", &Setting::key)->label = "Sampling steps";
    std::ranges::find(settings, "preview.negative_prompt", &Setting::key)->help +=
        " published is the model's own.";
    return settings;
}

/// Each model is sampled as its makers sample it, unless the user gives a number.
Settings withModelsOwn(Settings settings, std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
        Setting& setting = *std::ranges::find(settings, key, &Setting::key);
        setting.defaultValue = "auto";
        setting.choices = {"auto"};
        setting.help += " auto is the model's own.";
    }
    return settings;
}

/// Clips are sampled at the rate at which the model generates.
Settings timedClipSettings() {
    Settings settings = withDefaults(
        clipSettings(),
        {{"data.fps", "auto"}, {"data.width", "832"}, {"data.height", "480"}, {"data.frames", "81"}});
    Setting& rate = *std::ranges::find(settings, "data.fps", &Setting::key);
    rate.choices = {"auto"};
    rate.help += " auto is the model's own, 16 or for TI2V-5B 24, unless the stride is above 1.";
    std::ranges::copy(sourceSettings(), std::back_inserter(settings));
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
            .summary = "Fine-tunes Wan 2.1, Wan 2.2 or SANA-Video on captioned clips, whole or with a LoRA.",
            .settings =
                withModelsOwn(withEngineSettings({unscoredModelSettings(), loraSettings(),
                                                  timedClipSettings(), cacheSettings(), flowSamplerSettings(),
                                                  ownSettings(), previewInputSettings(), captionSettings()}),
                              {"preview.fps", "preview.steps", "preview.guidance"})};
}

}  // namespace reelsmith::flow
