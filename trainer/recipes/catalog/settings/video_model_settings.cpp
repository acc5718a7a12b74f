#include "trainer/recipes/catalog/settings/common_settings.h"

namespace reelsmith {

Settings videoModelSettings() {
    return {
        {.key = "model.path",
         .label = "Model",
         .type = SettingType::InputPath,
         .help =
             "A diffusers pipeline, Wan's original folder or one file of a transformer; or hf://owner/name.",
         .fixedInRun = true,
         .mayBeFile = true,
         .basic = true},
        optionalPath("model.vae", "Autoencoder", "Wan's autoencoder, if model.path has none."),
        optionalPath("model.text_encoder", "Text encoder",
                     "Gemma-2 for SANA-Video or umT5 for Wan, if model.path has none."),
        optionalPath("model.tokenizer", "Tokenizer", "If neither model.path nor the text encoder has one."),
        {.key = "model.text_tokens",
         .label = "Text tokens",
         .type = SettingType::Integer,
         .defaultValue = "published",
         .help = "How many tokens of a prompt the transformer sees; published is 300 for SANA-Video and 512 "
                 "for Wan.",
         .min = 2,
         .max = 2048,
         .choices = {"published"},
         .fixedInRun = true},
        {.key = "model.instruction",
         .label = "Instruction",
         .type = SettingType::Lines,
         .defaultValue = TextList{"published"},
         .help = "For SANA-Video: the lines that Gemma reads before each prompt. published stands for those "
                 "that the published model was trained with.",
         .fixedInRun = true},
        {.key = "model.motion_score",
         .label = "Motion score",
         .type = SettingType::Integer,
         .defaultValue = "10",
         .help =
             "For SANA-Video: how much motion each prompt asks for, in a sentence at its end; 0 adds none.",
         .max = 1000},
        {.key = "preview.tile",
         .label = "Decoding tile",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help = "Decode previews in overlapping squares of this many pixels, such as 256, in less memory; 0 "
                 "is off.",
         .max = 8192},
    };
}

}  // namespace reelsmith
