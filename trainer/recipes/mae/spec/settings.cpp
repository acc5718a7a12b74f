#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/settings/common_settings.h"

namespace reelsmith::mae {
namespace {

Setting dimension(const char* key, const char* label, const std::string& help, double max) {
    return {.key = key,
            .label = label,
            .type = SettingType::Integer,
            .defaultValue = "auto",
            .help = help,
            .min = 1,
            .max = max,
            .choices = {"auto"},
            .fixedInRun = true};
}

Settings modelSettings() {
    const std::string usual = " auto follows the starting weights, or else the size.";
    return {
        {.key = "model.size",
         .label = "Size",
         .type = SettingType::Choice,
         .defaultValue = "auto",
         .help =
             "From 24 million parameters (small) to a billion (giant). auto is that of the starting weights, "
             "or else base.",
         .choices = {"auto", "small", "base", "large", "huge", "giant"},
         .fixedInRun = true,
         .basic = true},
        {.key = "model.path",
         .label = "Starting weights",
         .type = SettingType::InputPath,
         .defaultValue = "",
         .help =
             "A checkpoint of V-SWIFT or VideoMAE, a transformers folder, or hf://owner/name. Empty starts "
             "from random weights.",
         .fixedInRun = true,
         .mayBeFile = true,
         .basic = true},
        dimension("model.patch", "Patch side", "In pixels." + usual, 256),
        dimension("model.tubelet", "Frames in a patch", "auto follows the starting weights, or else is 2.",
                  64),
        dimension("model.width", "Encoder width", "Channels of a token." + usual, 16384),
        dimension("model.depth", "Encoder depth", "Blocks." + usual, 256),
        dimension("model.heads", "Encoder heads", "Must divide the width." + usual, 256),
        dimension("model.decoder_width", "Decoder width", "Channels of a token." + usual, 16384),
        dimension("model.decoder_depth", "Decoder depth",
                  "auto follows the starting weights, or else is 4 blocks.", 256),
        dimension("model.decoder_heads", "Decoder heads", "Must divide its width." + usual, 256),
        {.key = "model.drop_path",
         .label = "Drop path",
         .type = SettingType::Real,
         .defaultValue = "0",
         .help = "Chance that a clip skips a branch of the last block. It rises from 0 at the first, in the "
                 "encoder and in the decoder.",
         .max = 0.99},
    };
}

Settings dataSettings() {
    return {
        {.key = "data.crop_scales",
         .label = "Crop scales",
         .type = SettingType::Words,
         .defaultValue = TextList{"1", "0.875", "0.75", "0.66"},
         .help =
             "A random crop takes its width and height from these shares of the largest crop, the same or "
             "neighbouring ones, and one of 13 places. Empty always takes the largest."},
        {.key = "data.resize_on",
         .label = "Resize on",
         .type = SettingType::Choice,
         .defaultValue = "auto",
         .help =
             "Where such crops are scaled: by the loader threads, or on the training device. auto leaves to "
             "a GPU those for which that spares the host work.",
         .choices = {"auto", "host", "device"}},
        {.key = "data.decoder",
         .label = "Decoder",
         .type = SettingType::Choice,
         .defaultValue = "software",
         .help = "nvdec also decodes training clips on the GPU, where it can, in 2 GiB of its memory. The "
                 "pixels are the same. It implies a deep scan.",
         .choices = {"software", "nvdec"}},
        {.key = "data.mean",
         .label = "Mean",
         .type = SettingType::Words,
         .defaultValue = TextList{"0.485", "0.456", "0.406"},
         .help = "Of red, green and blue, from 0 to 1. It is subtracted from the model's input.",
         .fixedInRun = true},
        {.key = "data.std",
         .label = "Deviation",
         .type = SettingType::Words,
         .defaultValue = TextList{"0.229", "0.224", "0.225"},
         .help = "Of red, green and blue. The input is then divided by it.",
         .fixedInRun = true},
        {.key = "data.bgr",
         .label = "Blue first",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help =
             "For starting weights that were trained on blue, green, red. An export always takes red first.",
         .fixedInRun = true},
        {.key = "data.per_machine",
         .label = "Clips per machine",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Each machine has other clips at data.path, which only its own ranks share. Needs "
                 "data.epoch_clips.",
         .fixedInRun = true},
        {.key = "data.epoch_clips",
         .label = "Clips in an epoch",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help =
             "What lengths in epochs count by, on all machines together. 0 counts the clips in data.path.",
         .fixedInRun = true},
        {.key = "data.synthetic",
         .label = "Synthetic clips",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Read nothing and train on one clip of noise, to measure the speed without decoding.",
         .fixedInRun = true},
    };
}

Settings otherSettings() {
    return {
        {.key = "train.mask_ratio",
         .label = "Mask ratio",
         .type = SettingType::Real,
         .defaultValue = "0.9",
         .help = "The share of a frame's patches that is hidden, at the same places in all frames.",
         .max = 1,
         .basic = true},
        {.key = "train.peak_tflops",
         .label = "Device's peak TFLOPS",
         .type = SettingType::Real,
         .defaultValue = "auto",
         .help =
             "What model FLOP utilisation is a share of. auto knows the usual data-centre GPUs, and times a "
             "matrix product on anything else.",
         .min = 1e-4,
         .max = 1e6,
         .choices = {"auto"}},
        {.key = "preview.clips",
         .label = "Clips",
         .type = SettingType::Integer,
         .defaultValue = "4",
         .help =
             "Each is shown whole, masked and reconstructed. They are validation clips, if there are any.",
         .min = 1,
         .max = 1024,
         .basic = true},
        {.key = "preview.seed",
         .label = "Preview seed",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help = "Decides the previews' crops and masks, so only the model differs between steps.",
         .max = 4294967295},
        {.key = "preview.batch_size",
         .label = "Videos at once",
         .type = SettingType::Integer,
         .defaultValue = "1",
         .help = "Clips reconstructed together. More are faster and need more memory.",
         .min = 1,
         .max = 1024},
        {.key = "sample.source",
         .label = "Clip",
         .type = SettingType::InputPath,
         .defaultValue = "",
         .help = "A clip, a folder or a list to reconstruct in place of the run's own clips.",
         .mayBeFile = true},
        {.key = "export.part",
         .label = "Part",
         .type = SettingType::Choice,
         .defaultValue = "whole",
         .help =
             "whole is transformers' VideoMAEForPreTraining, and encoder its VideoMAEModel, for fine-tuning.",
         .choices = {"whole", "encoder"}},
    };
}

/// There are no encodings to keep here, only clips.
Settings clipCacheSettings() {
    Settings settings{
        {.key = "cache.clips",
         .label = "Cache clips",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Train on copies of the videos that are scaled down and re-encoded for cheap "
                 "decoding. Each is made at first use. The pixels change slightly. It implies a deep scan."}};
    for (const Setting& setting : cacheSettings()) {
        if (setting.key == "cache.path" || setting.key == "cache.max_gb") settings.push_back(setting);
    }
    return settings;
}

/// Clips need no captions here, and synthetic ones no path.
Settings uncaptionedClipSettings() {
    Settings settings = withDefaults(clipSettings(), {{"data.path", ""}});
    for (Setting& setting : settings) {
        if (setting.key == "data.path")
            setting.help =
                "A folder of videos, or a list of them: VideoMAE's, CSV, TSV or JSON Lines. Labels and "
                "captions are not used.";
        if (setting.key == "data.frames")
            setting.help = "Frames in a training clip, a multiple of those in a patch.";
        if (setting.key == "data.flip") setting.help = "Mirror half of the samples, left to right.";
    }
    return settings;
}

}  // namespace

Schema schema() {
    const Settings all = withEngineSettings(
        {modelSettings(), uncaptionedClipSettings(), dataSettings(), clipCacheSettings(), otherSettings()});
    return {
        .recipe = "mae",
        .info = info(),
        .title = "Masked autoencoder",
        .summary = "Pre-trains a video transformer, without labels, to fill in the hidden patches of clips.",
        .settings = withDefaults(all, {{"data.width", "224"},
                                       {"data.height", "224"},
                                       {"data.stride", "4"},
                                       {"data.random_crop", "true"},
                                       {"optimizer.lr", "1.5e-4"},
                                       {"optimizer.schedule", "cosine"},
                                       {"optimizer.beta2", "0.95"},
                                       {"optimizer.clip_norm", "0"},
                                       {"optimizer.weight_decay", "0.05"},
                                       {"optimizer.decay_1d", "false"},
                                       {"optimizer.no_decay", TextList{"mask_token"}}})};
}

}  // namespace reelsmith::mae
