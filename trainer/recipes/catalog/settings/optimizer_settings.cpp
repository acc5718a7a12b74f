#include "trainer/recipes/catalog/settings/common_settings.h"

namespace reelsmith {
namespace {

Settings learningRateSettings() {
    return {
        {.key = "optimizer.lr",
         .label = "Learning rate",
         .type = SettingType::Real,
         .defaultValue = "1e-4",
         .help = "The rate at the end of the warm-up. For Prodigy, which finds its own, set it to 1.",
         .max = 1,
         .basic = true},
        {.key = "optimizer.warmup_steps",
         .label = "Warm-up",
         .type = SettingType::Span,
         .defaultValue = "0",
         .help = "How long the rate takes to climb to its full value: steps, or 2 epochs, or 5%.",
         .basic = true},
        {.key = "optimizer.schedule",
         .label = "Schedule",
         .type = SettingType::Choice,
         .defaultValue = "constant",
         .help = "How the rate moves after the warm-up.",
         .choices = {"constant", "linear", "cosine", "cosine_restarts", "polynomial", "cyclic"},
         .basic = true},
        {.key = "optimizer.final_ratio",
         .label = "Final ratio",
         .type = SettingType::Real,
         .defaultValue = "0",
         .help = "The share of the learning rate that a falling schedule ends at.",
         .max = 1},
        {.key = "optimizer.cycles",
         .label = "Cycles",
         .type = SettingType::Integer,
         .defaultValue = "2",
         .help = "For cosine_restarts: how many times the rate falls from its full value.",
         .min = 1},
        {.key = "optimizer.power",
         .label = "Power",
         .type = SettingType::Real,
         .defaultValue = "2",
         .help = "For polynomial: the exponent; 1 is linear.",
         .min = 0.01,
         .max = 100},
        {.key = "optimizer.cycle_steps",
         .label = "Cycle length",
         .type = SettingType::Span,
         .defaultValue = "100%",
         .help = "For cyclic: how long the rate falls before it starts again from its full value."},
        {.key = "optimizer.scale_lr",
         .label = "Scale by batch",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Multiply the rate by the clips in one update, divided by optimizer.base_batch."},
        {.key = "optimizer.base_batch",
         .label = "Base batch",
         .type = SettingType::Integer,
         .defaultValue = "1",
         .help = "For optimizer.scale_lr: the batch for which the learning rate is given.",
         .min = 1},
    };
}

Settings adamSettings() {
    return {
        {.key = "optimizer.kind",
         .label = "Optimizer",
         .type = SettingType::Choice,
         .defaultValue = "adamw",
         .help = "adamw8bit keeps its state in a quarter of the memory, and adafactor in almost none. "
                 "prodigy finds the learning rate itself, and has twice the state.",
         .choices = {"adamw", "adamw8bit", "prodigy", "adafactor"},
         .fixedInRun = true},
        {.key = "optimizer.clip_norm",
         .label = "Clip norm",
         .type = SettingType::Real,
         .defaultValue = "1",
         .help = "Gradients with a larger overall norm are scaled down to this; 0 is off."},
        {.key = "optimizer.weight_decay",
         .label = "Weight decay",
         .type = SettingType::Real,
         .defaultValue = "0.01",
         .help = "Each update shrinks the weights by this times the learning rate.",
         .max = 1,
         .basic = true},
        {.key = "optimizer.final_weight_decay",
         .label = "Final weight decay",
         .type = SettingType::Real,
         .defaultValue = "same",
         .help = "The weight decay moves to this along half a cosine, over the whole run.",
         .max = 1,
         .choices = {"same"}},
        {.key = "optimizer.beta1",
         .label = "Beta 1",
         .type = SettingType::Real,
         .defaultValue = "0.9",
         .help = "Decay of the running mean of gradients.",
         .max = 0.999999},
        {.key = "optimizer.beta2",
         .label = "Beta 2",
         .type = SettingType::Real,
         .defaultValue = "0.999",
         .help = "Decay of the running mean of squared gradients.",
         .max = 0.999999},
        {.key = "optimizer.epsilon",
         .label = "Epsilon",
         .type = SettingType::Real,
         .defaultValue = "1e-8",
         .help = "Added to the denominator of each update.",
         .min = 1e-30,
         .max = 1},
    };
}

Settings prodigySettings() {
    return {
        {.key = "optimizer.d_coef",
         .label = "Prodigy's coefficient",
         .type = SettingType::Real,
         .defaultValue = "1",
         .help = "For prodigy: multiplies its estimate of the rate. 0.5 is gentler, and 2 bolder.",
         .min = 1e-3,
         .max = 1000},
        {.key = "optimizer.d0",
         .label = "Prodigy's first rate",
         .type = SettingType::Real,
         .defaultValue = "1e-6",
         .help = "For prodigy: the estimate that it starts from, and can only raise.",
         .min = 1e-12,
         .max = 1,
         .fixedInRun = true},
        {.key = "optimizer.safeguard_warmup",
         .label = "Safeguard the warm-up",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "For prodigy: keep the low rates of a warm-up from inflating its estimate."},
        {.key = "optimizer.bias_correction",
         .label = "Bias correction",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "For prodigy: correct the running means for starting at zero, as AdamW always does."},
    };
}

Settings groupSettings() {
    return {
        {.key = "optimizer.train_only",
         .label = "Train only",
         .type = SettingType::Lines,
         .defaultValue = TextList{},
         .help = "Parts of tensor names, such as temp_attentions; * is any text. With none, all train.",
         .fixedInRun = true},
        {.key = "optimizer.freeze",
         .label = "Freeze",
         .type = SettingType::Lines,
         .defaultValue = TextList{},
         .help = "Parts of the names of tensors that do not train, and so take no gradient or state.",
         .fixedInRun = true},
        {.key = "optimizer.lr_ratios",
         .label = "Rate ratios",
         .type = SettingType::Lines,
         .defaultValue = TextList{},
         .help = "Rules such as attn2 = 0.5, which multiply the rate of matching tensors. The first to match "
                 "applies."},
        {.key = "optimizer.layer_decay",
         .label = "Layer decay",
         .type = SettingType::Real,
         .defaultValue = "1",
         .help = "Each layer's rate is this times that of the next one towards the output; 1 is off.",
         .min = 0.01,
         .max = 1},
        {.key = "optimizer.no_decay",
         .label = "No weight decay",
         .type = SettingType::Lines,
         .defaultValue = TextList{},
         .help = "Parts of the names of tensors that get no weight decay."},
        {.key = "optimizer.decay_1d",
         .label = "Decay biases and norms",
         .type = SettingType::Flag,
         .defaultValue = "true",
         .help = "Whether tensors of one dimension get weight decay."},
    };
}

Settings emaSettings() {
    return {
        {.key = "ema.decay",
         .label = "EMA decay",
         .type = SettingType::Real,
         .defaultValue = "0",
         .help = "Keep a moving average of the trained weights, such as with 0.999; 0 is off.",
         .max = 0.999999,
         .basic = true},
        {.key = "ema.start",
         .label = "EMA start",
         .type = SettingType::Span,
         .defaultValue = "0",
         .help = "The step at which the average begins, as a copy of the weights."},
        {.key = "ema.use",
         .label = "Use the average",
         .type = SettingType::Flag,
         .defaultValue = "true",
         .help = "Previews, validation and export take the average once there is one."},
    };
}

}  // namespace

Settings optimizerSettings() {
    Settings all;
    for (const Settings& group :
         {learningRateSettings(), adamSettings(), prodigySettings(), groupSettings(), emaSettings()})
        all.insert(all.end(), group.begin(), group.end());
    return all;
}

}  // namespace reelsmith
