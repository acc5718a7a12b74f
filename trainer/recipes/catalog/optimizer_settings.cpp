#include "trainer/recipes/catalog/common_settings.h"

namespace reelsmith {
namespace {

Settings rateSettings() {
    return {
        {.key = "optimizer.lr",
         .label = "Learning rate",
         .type = Type::Real,
         .fallback = "1e-4",
         .help = "AdamW's rate at the end of the warm-up.",
         .max = 1},
        {.key = "optimizer.warmup_steps",
         .label = "Warm-up",
         .type = Type::Span,
         .fallback = "0",
         .help = "How long the rate takes to climb to its full value: steps, or 2 epochs, or 5%."},
        {.key = "optimizer.schedule",
         .label = "Schedule",
         .type = Type::Choice,
         .fallback = "constant",
         .help = "How the rate moves after the warm-up.",
         .choices = {"constant", "linear", "cosine", "cosine_restarts", "polynomial", "cyclic"}},
        {.key = "optimizer.final_ratio",
         .label = "Final ratio",
         .type = Type::Real,
         .fallback = "0",
         .help = "The share of the learning rate that a falling schedule ends at.",
         .max = 1},
        {.key = "optimizer.cycles",
         .label = "Cycles",
         .type = Type::Integer,
         .fallback = "2",
         .help = "For cosine_restarts: how many times the rate falls from its full value.",
         .min = 1},
        {.key = "optimizer.power",
         .label = "Power",
         .type = Type::Real,
         .fallback = "2",
         .help = "For polynomial: the exponent; 1 is linear.",
         .min = 0.01,
         .max = 100},
        {.key = "optimizer.cycle_steps",
         .label = "Cycle length",
         .type = Type::Span,
         .fallback = "100%",
         .help = "For cyclic: how long the rate falls before it starts again from its full value."},
        {.key = "optimizer.scale_lr",
         .label = "Scale by batch",
         .type = Type::Flag,
         .fallback = "false",
         .help = "Multiply the rate by the clips in one update, divided by optimizer.base_batch."},
        {.key = "optimizer.base_batch",
         .label = "Base batch",
         .type = Type::Integer,
         .fallback = "1",
         .help = "For optimizer.scale_lr: the batch for which the learning rate is given.",
         .min = 1},
    };
}

Settings adamSettings() {
    return {
        {.key = "optimizer.kind",
         .label = "Optimizer",
         .type = Type::Choice,
         .fallback = "adamw",
         .help = "adamw8bit keeps its state in a quarter of the memory.",
         .choices = {"adamw", "adamw8bit"},
         .fixedInRun = true},
        {.key = "optimizer.clip_norm",
         .label = "Clip norm",
         .type = Type::Real,
         .fallback = "1",
         .help = "Gradients with a larger overall norm are scaled down to this; 0 is off."},
        {.key = "optimizer.weight_decay",
         .label = "Weight decay",
         .type = Type::Real,
         .fallback = "0.01",
         .help = "Each update shrinks the weights by this times the learning rate.",
         .max = 1},
        {.key = "optimizer.final_weight_decay",
         .label = "Final weight decay",
         .type = Type::Real,
         .fallback = "same",
         .help = "The weight decay moves to this along half a cosine, over the whole run.",
         .max = 1,
         .choices = {"same"}},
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

Settings groupSettings() {
    return {
        {.key = "optimizer.train_only",
         .label = "Train only",
         .type = Type::Lines,
         .fallback = TextList{},
         .help = "Parts of tensor names, such as temp_attentions; * is any text. With none, all train.",
         .fixedInRun = true},
        {.key = "optimizer.freeze",
         .label = "Freeze",
         .type = Type::Lines,
         .fallback = TextList{},
         .help = "Parts of the names of tensors that do not train, and so take no gradient or state.",
         .fixedInRun = true},
        {.key = "optimizer.lr_ratios",
         .label = "Rate ratios",
         .type = Type::Lines,
         .fallback = TextList{},
         .help = "Rules such as attn2 = 0.5, which multiply the rate of matching tensors. The first to match "
                 "applies."},
        {.key = "optimizer.layer_decay",
         .label = "Layer decay",
         .type = Type::Real,
         .fallback = "1",
         .help = "Each layer's rate is this times that of the next one towards the output; 1 is off.",
         .min = 0.01,
         .max = 1},
        {.key = "optimizer.no_decay",
         .label = "No weight decay",
         .type = Type::Lines,
         .fallback = TextList{},
         .help = "Parts of the names of tensors that get no weight decay."},
        {.key = "optimizer.decay_1d",
         .label = "Decay biases and norms",
         .type = Type::Flag,
         .fallback = "true",
         .help = "Whether tensors of one dimension get weight decay."},
    };
}

Settings averageSettings() {
    return {
        {.key = "ema.decay",
         .label = "EMA decay",
         .type = Type::Real,
         .fallback = "0",
         .help = "Keep a moving average of the trained weights, such as with 0.999; 0 is off.",
         .max = 0.999999},
        {.key = "ema.start",
         .label = "EMA start",
         .type = Type::Span,
         .fallback = "0",
         .help = "The step at which the average begins, as a copy of the weights."},
        {.key = "ema.use",
         .label = "Use the average",
         .type = Type::Flag,
         .fallback = "true",
         .help = "Previews, validation and export take the average once there is one."},
    };
}

}  // namespace

Settings optimizerSettings() {
    Settings all;
    for (const Settings& group : {rateSettings(), adamSettings(), groupSettings(), averageSettings()})
        all.insert(all.end(), group.begin(), group.end());
    return all;
}

}  // namespace reelsmith
