#include "trainer/recipes/catalog/settings/common_settings.h"

#include <algorithm>
#include <array>
#include <map>

namespace reelsmith {
namespace {

Settings generalSettings() {
    return {
        {.key = "seed",
         .label = "Seed",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help = "Decides the order of clips, the noise and every other random draw. random picks one, and "
                 "records it.",
         .max = 4294967295,
         .choices = {"random"},
         .fixedInRun = true,
         .basic = true},
        {.key = "devices",
         .label = "Devices",
         .type = SettingType::Words,
         .defaultValue = TextList{"auto"},
         .help = "auto takes every GPU, or the CPU if there is none. Or list some, each of which gets a "
                 "rank: cuda:0, cuda:1; or cpu.",
         .basic = true},
        {.key = "output.path",
         .label = "Runs folder",
         .type = SettingType::OutputPath,
         .defaultValue = "",
         .help = "Each new run gets a folder of its own in here. Empty means runs, in the working directory.",
         .basic = true},
        {.key = "output.tensorboard",
         .label = "TensorBoard files",
         .type = SettingType::Flag,
         .defaultValue = "true",
         .help = "Also write the metrics as TensorBoard events, in the run's tensorboard folder."},
    };
}

Settings loopSettings() {
    return {
        {.key = "train.steps",
         .label = "Steps",
         .type = SettingType::Span,
         .defaultValue = "1000",
         .help = "How many optimizer updates to make, or a length such as 10 epochs. Raise it to take a "
                 "finished run further.",
         .min = 1,
         .basic = true},
        {.key = "train.batch_size",
         .label = "Batch size",
         .type = SettingType::Integer,
         .defaultValue = "1",
         .help = "Clips that go through the model at once, on each device. Lower it if memory runs out.",
         .min = 1,
         .max = 65536,
         .basic = true},
        {.key = "train.accumulate",
         .label = "Accumulate",
         .type = SettingType::Integer,
         .defaultValue = "1",
         .help = "Batches whose gradients are averaged into one update.",
         .min = 1,
         .max = 65536,
         .basic = true},
        {.key = "train.precision",
         .label = "Precision",
         .type = SettingType::Choice,
         .defaultValue = "auto",
         .help = "auto is bf16 on GPUs that have it, fp16 on older ones and fp32 on the CPU. Trained weights "
                 "stay in fp32.",
         .choices = {"auto", "fp32", "bf16", "fp16"},
         .basic = true},
        {.key = "train.tf32",
         .label = "TF32",
         .type = SettingType::Flag,
         .defaultValue = "true",
         .help = "Let GPUs round the inputs of fp32 matrix products and convolutions, which is much faster."},
        {.key = "train.autotune",
         .label = "Autotune",
         .type = SettingType::Flag,
         .defaultValue = "true",
         .help = "Let cuDNN time its convolutions for each new shape and keep the fastest."},
        {.key = "train.activation_checkpointing",
         .label = "Activation checkpointing",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help =
             "Compute each block again in the backward pass: the same result, in less memory and more time. "
             "selective does not repeat attention. auto repeats only as much as the free memory requires.",
         .choices = {"selective", "auto"},
         .basic = true},
        {.key = "train.checkpointed_blocks",
         .label = "Checkpointed blocks",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help = "Checkpoint only this many blocks, from the first on; 0 is all. Checkpointing of auto "
                 "chooses its own.",
         .max = 65536},
        {.key = "train.frozen_precision",
         .label = "Frozen weights",
         .type = SettingType::Choice,
         .defaultValue = "fp32",
         .help =
             "How weights that do not train are kept. bf16 takes half the memory, int8 a quarter, and nf4 "
             "a seventh.",
         .choices = {"fp32", "bf16", "int8", "nf4"}},
        {.key = "train.resident_blocks",
         .label = "Resident blocks",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help = "The most blocks of a network whose frozen weights are on the device at once, at least 2; "
                 "0 is all. The others wait in the host's memory. The result is the same. "
                 "auto keeps as many as the free memory allows.",
         .max = 65536,
         .choices = {"auto"}},
        {.key = "train.resident_encoder_blocks",
         .label = "Resident encoder blocks",
         .type = SettingType::Integer,
         .defaultValue = "same",
         .help = "The same for the text encoder and the autoencoder, which mostly run before training. With "
                 "resident "
                 "blocks of auto, same chooses a number for them too.",
         .max = 65536,
         .choices = {"same"}},
        {.key = "train.fp8_products",
         .label = "FP8 products",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Multiply by the frozen linear layers of blocks in FP8 while training, which is less exact. "
                 "Needs a GPU of compute capability 8.9 or more."},
        {.key = "train.max_skips",
         .label = "Skips in a row",
         .type = SettingType::Integer,
         .defaultValue = "5",
         .help = "An update whose loss is not finite is skipped. This many in a row stop the run.",
         .min = 1},
        {.key = "preview.every",
         .label = "Preview every",
         .type = SettingType::Span,
         .defaultValue = "250",
         .help = "Steps or epochs between previews, which are also made before the first step and after the "
                 "last; 0 is "
                 "off.",
         .basic = true},
        {.key = "preview.fps",
         .label = "Frame rate",
         .type = SettingType::Real,
         .defaultValue = "8",
         .help = "Frames per second at which previews play.",
         .min = 1,
         .max = 240},
    };
}

Settings checkpointSettings() {
    return {
        {.key = "checkpoint.every",
         .label = "Save every",
         .type = SettingType::Span,
         .defaultValue = "500",
         .help =
             "Steps or epochs between checkpoints; 0 is off. One is always saved on a stop and at the end.",
         .basic = true},
        {.key = "checkpoint.at",
         .label = "Also save at",
         .type = SettingType::Words,
         .defaultValue = TextList{},
         .help = "Steps at which to save as well. These checkpoints are never removed."},
        {.key = "checkpoint.keep",
         .label = "Keep last",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help =
             "After each good save, remove all but this many of the newest checkpoints; 0 keeps them all.",
         .basic = true},
        {.key = "checkpoint.keep_best",
         .label = "Keep best",
         .type = SettingType::Integer,
         .defaultValue = "1",
         .help = "Also keep this many with the lowest validation loss."},
        {.key = "checkpoint.disk_wait_minutes",
         .label = "Wait for space",
         .type = SettingType::Real,
         .defaultValue = "60",
         .help = "Minutes that the run waits on a full disk before it fails."},
    };
}

Settings validationSettings() {
    return {
        {.key = "validation.clips",
         .label = "Clips to hold out",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help = "This many clips of the data are not trained on, and give the validation loss.",
         .fixedInRun = true,
         .basic = true},
        {.key = "validation.path",
         .label = "Validation clips",
         .type = SettingType::InputPath,
         .defaultValue = "",
         .help = "Or take the validation clips from here.",
         .fixedInRun = true,
         .mayBeFile = true},
        {.key = "validation.every",
         .label = "Validate every",
         .type = SettingType::Span,
         .defaultValue = "250",
         .help = "Steps or epochs between validations. Each scheduled checkpoint gets one too.",
         .basic = true},
        {.key = "validation.draws",
         .label = "Draws per clip",
         .type = SettingType::Integer,
         .defaultValue = "4",
         .help = "Each clip is measured with this many fixed draws of window, noise and timestep.",
         .min = 1,
         .max = 10000,
         .fixedInRun = true},
    };
}

/// Top-level keys first, then what a user decides first. A recipe's own sections stand at the asterisk.
auto sectionRank(const Setting& setting) {
    static constexpr std::array order{"",           "model",    "data",  "train",      "optimizer",
                                      "diffusion",  "*",        "ema",   "validation", "preview",
                                      "checkpoint", "parallel", "cache", "output"};
    const std::string section = setting.section();
    const auto* place = std::ranges::find(order, section);
    if (place == order.end()) place = std::ranges::find(order, std::string("*"));
    return std::pair(place - order.begin(), section);
}

}  // namespace

Settings withEngineSettings(std::initializer_list<Settings> groups) {
    std::map<decltype(sectionRank({})), Settings> sections;
    const auto add = [&](const Settings& group) {
        for (const Setting& setting : group) sections[sectionRank(setting)].push_back(setting);
    };
    for (const Settings& group : {generalSettings(), loopSettings(), optimizerSettings(),
                                  validationSettings(), checkpointSettings(), parallelSettings()})
        add(group);
    for (const Settings& group : groups) add(group);
    Settings all;
    for (const auto& section : sections) all.insert(all.end(), section.second.begin(), section.second.end());
    return all;
}

Setting optionalPath(std::string key, std::string label, std::string help, bool basic) {
    return {.key = std::move(key),
            .label = std::move(label),
            .type = SettingType::InputPath,
            .defaultValue = "",
            .help = std::move(help),
            .fixedInRun = true,
            .mayBeFile = true,
            .basic = basic};
}

Settings withDefaults(Settings settings, const std::map<std::string, RawValue>& defaults) {
    for (Setting& setting : settings) {
        if (defaults.contains(setting.key)) setting.defaultValue = defaults.at(setting.key);
    }
    return settings;
}

Settings diffusionSettings() {
    return {
        {.key = "diffusion.prediction",
         .label = "Prediction",
         .type = SettingType::Choice,
         .defaultValue = "model",
         .help = "What the denoiser learns to answer: what the model's scheduler says, the noise, or the "
                 "velocity.",
         .choices = {"model", "epsilon", "v"},
         .fixedInRun = true},
        {.key = "diffusion.zero_terminal_snr",
         .label = "Zero terminal SNR",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Rescale the schedule to end in pure noise, if it does not already. Needs v prediction.",
         .fixedInRun = true},
        {.key = "diffusion.min_snr_gamma",
         .label = "Min-SNR gamma",
         .type = SettingType::Real,
         .defaultValue = "0",
         .help = "Count timesteps with little noise for less, usually with 5; 0 is off."},
    };
}

Settings betaSettings() {
    return {
        {.key = "diffusion.beta_schedule",
         .label = "Noise schedule",
         .type = SettingType::Choice,
         .defaultValue = "auto",
         .help =
             "How the betas rise. auto is linear with motion modules, as the published ones were trained, "
             "and otherwise the model's.",
         .choices = {"auto", "model", "linear", "scaled_linear", "squaredcos_cap_v2"},
         .fixedInRun = true},
        {.key = "diffusion.beta_start",
         .label = "First beta",
         .type = SettingType::Real,
         .defaultValue = "model",
         .help = "The noise that the first timestep adds; 0.00085 in Stable Diffusion.",
         .min = 1e-8,
         .max = 0.999,
         .choices = {"model"},
         .fixedInRun = true},
        {.key = "diffusion.beta_end",
         .label = "Last beta",
         .type = SettingType::Real,
         .defaultValue = "model",
         .help = "The noise that the last timestep adds; 0.012 in Stable Diffusion.",
         .min = 1e-8,
         .max = 0.999,
         .choices = {"model"},
         .fixedInRun = true},
    };
}

Setting captionDropoutSetting(const std::string& defaultValue) {
    return {.key = "train.caption_dropout",
            .label = "Caption dropout",
            .type = SettingType::Real,
            .defaultValue = defaultValue,
            .help = "Chance that a clip trains with the empty prompt, which keeps guidance working.",
            .max = 1};
}

Settings samplerSettings() {
    return {
        {.key = "preview.prompts",
         .label = "Prompts",
         .type = SettingType::Lines,
         .defaultValue = TextList{},
         .help = "One video is rendered for each. With none, the empty prompt is rendered.",
         .basic = true},
        {.key = "preview.negative_prompt",
         .label = "Negative prompt",
         .type = SettingType::Text,
         .defaultValue = "",
         .help = "What guidance steers away from."},
        {.key = "preview.steps",
         .label = "DDIM steps",
         .type = SettingType::Integer,
         .defaultValue = "50",
         .help = "Denoising steps for each video. More are slower and cleaner.",
         .min = 1,
         .max = 10000,
         .basic = true},
        {.key = "preview.guidance",
         .label = "Guidance",
         .type = SettingType::Real,
         .defaultValue = "9",
         .help = "How strongly a video follows its prompt; 1 is no guidance.",
         .max = 100,
         .basic = true},
        {.key = "preview.eta",
         .label = "Eta",
         .type = SettingType::Real,
         .defaultValue = "0",
         .help = "Fresh noise added at each denoising step, from none (0) to as much as DDPM adds (1).",
         .max = 1},
        {.key = "preview.seed",
         .label = "Preview seed",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help = "Every preview starts from this seed's noise, so only the model differs between steps.",
         .max = 4294967295},
        {.key = "preview.batch_size",
         .label = "Videos at once",
         .type = SettingType::Integer,
         .defaultValue = "1",
         .help = "Prompts rendered together. More are faster and need more memory.",
         .min = 1,
         .max = 1024},
    };
}

}  // namespace reelsmith
