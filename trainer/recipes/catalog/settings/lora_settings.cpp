#include "trainer/recipes/catalog/settings/common_settings.h"

namespace reelsmith {

Settings loraSettings() {
    return {
        {.key = "model.lora_rank",
         .label = "LoRA rank",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help = "Train small adapters of this rank in place of the weights; 0 is off.",
         .max = 4096,
         .fixedInRun = true,
         .basic = true},
        {.key = "model.lora_alpha",
         .label = "LoRA alpha",
         .type = SettingType::Real,
         .defaultValue = "rank",
         .help = "An adapter counts alpha / rank times. Exports have this multiplied in.",
         .min = 1e-6,
         .max = 65536,
         .choices = {"rank"},
         .fixedInRun = true},
        {.key = "model.lora_dropout",
         .label = "LoRA dropout",
         .type = SettingType::Real,
         .defaultValue = "0",
         .help = "The share of an adapter's inputs that is dropped while training.",
         .max = 0.9},
        {.key = "model.lora_targets",
         .label = "LoRA layers",
         .type = SettingType::Lines,
         .defaultValue = TextList{},
         .help = "A linear layer gets an adapter if one of these is part of its name; * stands for any text. "
                 "Empty means the recipe's usual layers.",
         .fixedInRun = true},
        optionalPath("model.lora_start", "Start from LoRA",
                     "A LoRA file or hf:// address to train further, or to sample with. Its ranks must not "
                     "be above the one set here."),
        {.key = "model.lora_file_alpha",
         .label = "Alpha of LoRA files",
         .type = SettingType::Real,
         .defaultValue = "auto",
         .help = "The alpha that a loaded LoRA was trained with, for its layers that have no alpha tensor. "
                 "auto reads "
                 "it from the file's header, rank applies none, and legacy is for runs begun in earlier "
                 "releases.",
         .min = 1e-6,
         .max = 65536,
         .choices = {"auto", "rank", "legacy"},
         .fixedInRun = true},
        {.key = "optimizer.lora_plus",
         .label = "LoRA+ ratio",
         .type = SettingType::Real,
         .defaultValue = "1",
         .help = "The rate of each adapter's B matrix is this times that of its A; 1 is off.",
         .min = 0.01,
         .max = 1000},
        {.key = "export.merge",
         .label = "Merge the LoRA",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Export the model with the adapters added to its weights, in place of the LoRA files."},
    };
}

}  // namespace reelsmith
