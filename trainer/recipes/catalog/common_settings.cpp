#include "trainer/recipes/catalog/common_settings.h"

#include <algorithm>
#include <array>
#include <map>

namespace reelsmith {
namespace {

Settings generalSettings() {
    return {
        {.key = "seed",
         .label = "Seed",
         .type = Type::Integer,
         .fallback = "0",
         .help = "Decides the order of clips, the noise and every other random draw in training.",
         .max = 4294967295,
         .fixedInRun = true},
        {.key = "devices",
         .label = "Device",
         .type = Type::Words,
         .fallback = TextList{"auto"},
         .help = "auto takes the first CUDA device, or else the CPU. Or name one: cpu, cuda:0, cuda:1."},
        {.key = "output.path",
         .label = "Runs folder",
         .type = Type::OutputPath,
         .fallback = "",
         .help =
             "Each new run gets a folder of its own in here. Empty means runs, in the working directory."},
    };
}

Settings loopSettings() {
    return {
        {.key = "train.steps",
         .label = "Steps",
         .type = Type::Integer,
         .fallback = "1000",
         .help = "How many optimizer updates to make. Raise it to take a finished run further.",
         .min = 1},
        {.key = "train.batch_size",
         .label = "Batch size",
         .type = Type::Integer,
         .fallback = "1",
         .help = "Clips that go through the model at once. Lower it if memory runs out.",
         .min = 1,
         .max = 65536},
        {.key = "train.accumulate",
         .label = "Accumulate",
         .type = Type::Integer,
         .fallback = "1",
         .help = "Batches whose gradients are averaged into one update.",
         .min = 1,
         .max = 65536},
        {.key = "train.precision",
         .label = "Precision",
         .type = Type::Choice,
         .fallback = "auto",
         .help = "auto computes in bf16 on GPUs that have it and in fp32 elsewhere. Weights stay in fp32.",
         .choices = {"auto", "fp32", "bf16"}},
        {.key = "checkpoint.every",
         .label = "Save every",
         .type = Type::Integer,
         .fallback = "500",
         .help = "Steps between checkpoints; 0 is off. One is always saved on a stop and at the end."},
        {.key = "preview.every",
         .label = "Preview every",
         .type = Type::Integer,
         .fallback = "250",
         .help = "Steps between previews, which are also made before the first step and after the last; 0 is "
                 "off."},
        {.key = "preview.fps",
         .label = "Frame rate",
         .type = Type::Real,
         .fallback = "8",
         .help = "Frames per second at which previews play.",
         .min = 1,
         .max = 240},
    };
}

Settings optimizerSettings() {
    return {
        {.key = "optimizer.lr",
         .label = "Learning rate",
         .type = Type::Real,
         .fallback = "1e-4",
         .help = "AdamW's rate at the end of the warm-up.",
         .max = 1},
        {.key = "optimizer.warmup_steps",
         .label = "Warm-up steps",
         .type = Type::Integer,
         .fallback = "0",
         .help = "Steps over which the rate climbs in a straight line to its full value."},
        {.key = "optimizer.schedule",
         .label = "Schedule",
         .type = Type::Choice,
         .fallback = "constant",
         .help = "How the rate moves after the warm-up: level, or down towards zero at the last step.",
         .choices = {"constant", "linear", "cosine"}},
        {.key = "optimizer.clip_norm",
         .label = "Clip norm",
         .type = Type::Real,
         .fallback = "1",
         .help = "Gradients with a larger overall norm are scaled down to this; 0 is off."},
        {.key = "optimizer.weight_decay",
         .label = "Weight decay",
         .type = Type::Real,
         .fallback = "0.01",
         .help = "Decoupled decay, applied to every trained tensor.",
         .max = 1},
        {.key = "optimizer.beta1",
         .label = "Beta 1",
         .type = Type::Real,
         .fallback = "0.9",
         .help = "Decay of the running mean of gradients.",
         .max = 0.999999},
        {.key = "optimizer.beta2",
         .label = "Beta 2",
         .type = Type::Real,
         .fallback = "0.999",
         .help = "Decay of the running mean of squared gradients.",
         .max = 0.999999},
        {.key = "optimizer.epsilon",
         .label = "Epsilon",
         .type = Type::Real,
         .fallback = "1e-8",
         .help = "Added to the denominator of each update.",
         .min = 1e-30,
         .max = 1},
    };
}

/// Top-level keys first, then what a user decides first. A recipe's own sections come last.
auto sectionRank(const Setting& setting) {
    static constexpr std::array order{"",          "model",   "data",       "train",
                                      "optimizer", "preview", "checkpoint", "output"};
    const std::string section = setting.section();
    return std::pair(std::ranges::find(order, section) - order.begin(), section);
}

}  // namespace

Settings withEngineSettings(std::initializer_list<Settings> groups) {
    std::map<decltype(sectionRank({})), Settings> sections;
    const auto add = [&](const Settings& group) {
        for (const Setting& setting : group) sections[sectionRank(setting)].push_back(setting);
    };
    for (const Settings& group : {generalSettings(), loopSettings(), optimizerSettings()}) add(group);
    for (const Settings& group : groups) add(group);
    Settings all;
    for (const auto& section : sections) all.insert(all.end(), section.second.begin(), section.second.end());
    return all;
}

Settings samplerSettings() {
    return {
        {.key = "preview.prompts",
         .label = "Prompts",
         .type = Type::Lines,
         .fallback = TextList{},
         .help = "One video is rendered for each. With none, the empty prompt is rendered."},
        {.key = "preview.negative_prompt",
         .label = "Negative prompt",
         .type = Type::Text,
         .fallback = "",
         .help = "What guidance steers away from."},
        {.key = "preview.steps",
         .label = "DDIM steps",
         .type = Type::Integer,
         .fallback = "50",
         .help = "Denoising steps for each video. More are slower and cleaner.",
         .min = 1,
         .max = 10000},
        {.key = "preview.guidance",
         .label = "Guidance",
         .type = Type::Real,
         .fallback = "9",
         .help = "How strongly a video follows its prompt; 1 is no guidance.",
         .max = 100},
        {.key = "preview.eta",
         .label = "Eta",
         .type = Type::Real,
         .fallback = "0",
         .help = "Fresh noise added at each denoising step, from none (0) to as much as DDPM adds (1).",
         .max = 1},
        {.key = "preview.seed",
         .label = "Preview seed",
         .type = Type::Integer,
         .fallback = "0",
         .help = "Every preview starts from this seed's noise, so only the model differs between steps.",
         .max = 4294967295},
        {.key = "preview.batch_size",
         .label = "Videos at once",
         .type = Type::Integer,
         .fallback = "1",
         .help = "Prompts rendered together. More are faster and need more memory.",
         .min = 1,
         .max = 1024},
    };
}

}  // namespace reelsmith
