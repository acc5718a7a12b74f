#include <algorithm>

#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/settings/common_settings.h"
#include "trainer/recipes/catalog/settings/motion_settings.h"

namespace reelsmith::outpaint {
namespace {

Settings modelSettings() {
    return {
        {.key = "model.path",
         .label = "Model folder",
         .type = SettingType::InputPath,
         .help = "A Stable Diffusion folder in diffusers' layout, or hf://owner/name.",
         .fixedInRun = true,
         .basic = true},
        optionalPath("model.checkpoint", "Outpainting checkpoint",
                     "Start from this whole UNet: a Follow-Your-Canvas checkpoint, or an export.",
                     /*basic=*/true),
        optionalPath("model.motion_module", "Motion module", "Start the motion modules from this file.",
                     /*basic=*/true),
        otherBaseSetting(),
        resnetNormSetting(),
        optionalPath("model.ip_adapter", "IP-Adapter",
                     "Start the resampler and the attention to the anchor from this IP-Adapter Plus file.",
                     /*basic=*/true),
        {.key = "model.positions",
         .label = "Positions",
         .type = SettingType::Integer,
         .defaultValue = "64",
         .help = "Frames that the motion modules can take at once. A shorter stored table is stretched.",
         .min = 1,
         .max = 4096,
         .fixedInRun = true},
        {.key = "model.stride_embedding",
         .label = "Tell the stride",
         .type = SettingType::Flag,
         .defaultValue = "true",
         .help = "Add a code of the clip's frame stride to the time embedding.",
         .fixedInRun = true},
    };
}

Settings anchorSettings() {
    return {
        {.key = "anchor.enabled",
         .label = "Attend to the anchor",
         .type = SettingType::Flag,
         .defaultValue = "true",
         .help = "Show the model the whole source, and where the window lies from it. Without this it sees "
                 "only the window.",
         .fixedInRun = true},
        optionalPath(
            "anchor.encoder", "SAM encoder",
            "Segment Anything's original file, its transformers folder, or hf://facebook/sam-vit-base.",
            /*basic=*/true),
        {.key = "anchor.random_encoder",
         .label = "Random encoder",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help =
             "Take only the sizes from the encoder's config.json, and draw its frozen weights from the seed.",
         .fixedInRun = true},
        {.key = "anchor.tokens",
         .label = "Tokens",
         .type = SettingType::Integer,
         .defaultValue = "64",
         .help = "How many tokens the resampler sums the anchor up in.",
         .min = 1,
         .max = 4096,
         .fixedInRun = true},
        {.key = "anchor.layers",
         .label = "Resampler layers",
         .type = SettingType::Integer,
         .defaultValue = "4",
         .help = "Each is an attention and a feed-forward layer.",
         .min = 1,
         .max = 64,
         .fixedInRun = true},
        {.key = "anchor.head_size",
         .label = "Head size",
         .type = SettingType::Integer,
         .defaultValue = "64",
         .help = "Of the temporal projection's 8 heads and the resampler's 12.",
         .min = 1,
         .max = 256,
         .fixedInRun = true},
    };
}

Settings windowSettings() {
    const auto side = [](const char* key, const char* label, const char* defaultValue, const char* help) {
        return Setting{key, label, SettingType::Integer, defaultValue, help, 1, 8192};
    };
    const auto overlap = [](const char* key, const char* label, const char* defaultValue, const char* help) {
        return Setting{key, label, SettingType::Real, defaultValue, help, -1, 1};
    };
    return {
        {.key = "windows.kind",
         .label = "Known pixels",
         .type = SettingType::Choice,
         .defaultValue = "anchor",
         .help =
             "anchor cuts a source and a window beside it from each clip. masks takes the whole clip, and "
             "shows a strip or a rectangle of it.",
         .choices = {"anchor", "masks"},
         .basic = true},
        side("windows.min_anchor_width", "Narrowest anchor", "512", "In pixels. Each sample draws a width."),
        side("windows.max_anchor_width", "Widest anchor", "1440", "In pixels."),
        side("windows.min_anchor_height", "Lowest anchor", "512", "In pixels. Each sample draws a height."),
        side("windows.max_anchor_height", "Tallest anchor", "1440", "In pixels."),
        overlap("windows.min_overlap_x", "Least overlap across", "-0.1",
                "The share of the window's width that lies on the anchor. Below 0 is a gap."),
        overlap("windows.max_overlap_x", "Most overlap across", "1",
                "1 puts the window flush with the anchor's side."),
        overlap("windows.min_overlap_y", "Least overlap down", "0.1",
                "The share of the window's height that lies on the anchor. Below 0 is a gap."),
        overlap("windows.max_overlap_y", "Most overlap down", "1",
                "1 puts the window flush with the anchor's top or bottom."),
        {.key = "windows.max_enlargement",
         .label = "Most enlargement",
         .type = SettingType::Real,
         .defaultValue = "4",
         .help =
             "A clip is left out if it would have to be enlarged more than this to hold the largest windows.",
         .min = 1,
         .max = 1000},
    };
}

Settings trainingSettings() {
    return {
        {.key = "data.max_stride",
         .label = "Largest stride",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help = "Each sample draws its stride from data.stride up to this; 0 keeps to data.stride.",
         .max = 4096},
        captionDropoutSetting("0.1"),
        {.key = "train.anchor_dropout",
         .label = "Anchor dropout",
         .type = SettingType::Real,
         .defaultValue = "0.1",
         .help = "Chance that a clip trains with the anchor's features at zero. Its position is still given.",
         .max = 1},
        {.key = "train.multi_scale",
         .label = "Vary the length",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Half of the updates take a random number of frames, the same on all ranks."},
        {.key = "preview.clips",
         .label = "Clips",
         .type = SettingType::Integer,
         .defaultValue = "4",
         .help = "Windows to preview: from the validation clips, or without any from the training clips.",
         .min = 1,
         .max = 1024,
         .basic = true},
    };
}

Settings canvasSettings() {
    const auto side = [](const char* key, const char* label) {
        return Setting{
            key, label, SettingType::Integer, "0", "Of the canvas, in pixels; 0 is the clip's own.",
            0,   16384};
    };
    const auto place = [](const char* key, const char* label, const char* help) {
        return Setting{key, label, SettingType::Integer, "centre", help, 0, 16384, {"centre"}};
    };
    return {
        {.key = "sample.source",
         .label = "Clip to outpaint",
         .type = SettingType::InputPath,
         .defaultValue = "",
         .help = "A video or picture to put on a larger canvas, in place of the previews of windows.",
         .mayBeFile = true},
        side("sample.width", "Canvas width"),
        side("sample.height", "Canvas height"),
        place("sample.left", "Left", "Pixels from the canvas's left side to the clip's."),
        place("sample.top", "Top", "Pixels from the canvas's top to the clip's."),
        {.key = "sample.frames",
         .label = "Frames",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help = "Outpaint only this many of the clip's first frames; 0 is all."},
        {.key = "sample.stride",
         .label = "Stride to tell",
         .type = SettingType::Integer,
         .defaultValue = "8",
         .help = "The frame stride that the model is told. No frames are skipped.",
         .min = 1,
         .max = 4096},
        {.key = "sample.tile_overlap",
         .label = "Tile overlap",
         .type = SettingType::Real,
         .defaultValue = "0.25",
         .help = "The share of a tile that its neighbour also covers, in space and in time.",
         .max = 0.9},
        {.key = "sample.round_overlap",
         .label = "Round overlap",
         .type = SettingType::Real,
         .defaultValue = "0.25",
         .help =
             "The share of an outermost tile that must lie on known pixels. A wider border grows in rounds.",
         .max = 0.9},
        {.key = "sample.feather",
         .label = "Feather",
         .type = SettingType::Integer,
         .defaultValue = "16",
         .help = "Pixels inside the clip's edge over which it fades into what was generated.",
         .max = 1024},
        {.key = "sample.anchor_guidance",
         .label = "Anchor guidance",
         .type = SettingType::Real,
         .defaultValue = "1",
         .help = "How strongly a video follows the anchor; 1 is no guidance.",
         .max = 100},
        {.key = "sample.upstream_positions",
         .label = "Upstream's positions",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Place, weigh and time tiles as Follow-Your-Canvas's own sampler does, which is not how it "
                 "trains."},
    };
}

/// The published recipe, and what the shared settings mean here.
void adapt(Settings& all) {
    std::erase_if(
        all, [](const Setting& setting) { return setting.key == "cache.variants"; });  // only text is cached
    const auto change = [&](std::string_view key, RawValue defaultValue, const char* help = nullptr) {
        Setting& setting = *std::ranges::find(all, key, &Setting::key);
        setting.defaultValue = std::move(defaultValue);
        if (help != nullptr) setting.help = help;
    };
    change("data.width", "512", "Of the window that the model fills, in pixels.");
    change("data.height", "512",
           "Of that window. Sampling covers a canvas with tiles of this size and length.");
    change("data.frames", "64");
    change("optimizer.lr", "1e-5");
    change("optimizer.train_only", TextList{"_ip", "image_proj_model", "add_cond_embedding", "temporal_proj",
                                            "motion_modules", "fps_embedding", "conv_in"});
    change("optimizer.lr_ratios", TextList{"_ip = 2", "image_proj_model = 2", "add_cond_embedding = 2"});
    change("diffusion.prediction", "v");
    change("diffusion.zero_terminal_snr", "true");
    change("preview.prompts", TextList{},
           "Previews take these in turn, in place of their clips' captions. sample.source is outpainted once "
           "with "
           "each.");
    change("preview.steps", "40");
    change("preview.guidance", "8");
    change("preview.batch_size", "1",
           "Windows or tiles denoised together. More are faster and need more memory.");
}

}  // namespace

Schema schema() {
    Settings all =
        withEngineSettings({modelSettings(), loraSettings(), clipSettings(), captionSettings(),
                            cacheSettings(), diffusionSettings(), betaSettings(), samplerSettings(),
                            trainingSettings(), anchorSettings(), windowSettings(), canvasSettings()});
    adapt(all);
    return {.recipe = "outpaint",
            .info = info(),
            .title = "Outpainting",
            .summary =
                "Teaches a Stable Diffusion model to extend videos beyond their frame, as Follow-Your-Canvas "
                "does.",
            .settings = std::move(all)};
}

}  // namespace reelsmith::outpaint
