#include <algorithm>
#include <array>

#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/settings/common_settings.h"

namespace reelsmith::pose {
namespace {

Setting fixedFlag(std::string key, std::string label, const char* defaultValue, std::string help) {
    return {.key = std::move(key),
            .label = std::move(label),
            .type = SettingType::Flag,
            .defaultValue = defaultValue,
            .help = std::move(help),
            .fixedInRun = true};
}

Setting fixedCount(std::string key, std::string label, const char* defaultValue, std::string help,
                   double max) {
    return {.key = std::move(key),
            .label = std::move(label),
            .type = SettingType::Integer,
            .defaultValue = defaultValue,
            .help = std::move(help),
            .min = 1,
            .max = max,
            .fixedInRun = true};
}

Settings modelSettings() {
    return {
        {.key = "model.path",
         .label = "Base model",
         .type = SettingType::InputPath,
         .help = "Stable Diffusion as a diffusers folder, or hf://owner/name. Both UNets start from it.",
         .fixedInRun = true,
         .basic = true},
        {.key = "model.image_encoder",
         .label = "Image encoder",
         .type = SettingType::InputPath,
         .defaultValue = "hf://facebook/dinov2-large",
         .help = "DINOv2 as a transformers folder, or hf://owner/name.",
         .fixedInRun = true,
         .basic = true},
        {.key = "model.stage",
         .label = "Stage",
         .type = SettingType::Choice,
         .defaultValue = "1",
         .help = "1 trains both UNets, the guider and the projector on separate frames. 2 adds motion "
                 "modules, and trains only those "
                 "unless optimizer.train_only says otherwise.",
         .choices = {"1", "2"},
         .fixedInRun = true,
         .basic = true},
        optionalPath("model.checkpoint", "Start from",
                     "A RealisDance checkpoint, an export, or one checkpoint of a run of stage 1. "
                     "Stage 2 needs one.",
                     true),
        optionalPath("model.motion_module", "Motion module",
                     "In stage 2, start the main UNet's motion modules from this AnimateDiff file.", true),
        optionalPath(
            "model.vae", "Autoencoder",
            "The folder of another autoencoder than the base model's, such as Stable Video Diffusion's."),
        {.key = "model.fusion_blocks",
         .label = "Fusion blocks",
         .type = SettingType::Choice,
         .defaultValue = "full",
         .help = "Where the main UNet attends to the reference: in every transformer, or from the middle "
                 "block up.",
         .choices = {"full", "midup"},
         .fixedInRun = true},
        fixedFlag("model.fix_ref_t", "Fix reference time", "true",
                  "Run the reference UNet at timestep 0, so that sampling needs it only once."),
        {.key = "model.guider_widths",
         .label = "Guider widths",
         .type = SettingType::Words,
         .defaultValue = TextList{"16", "32", "96", "256"},
         .help = "Channels for each control in the guider's backbone, with as many levels as the autoencoder "
                 "has.",
         .fixedInRun = true},
        fixedFlag("model.random_encoder", "Random encoder", "false",
                  "Take only the sizes from the image encoder's folder, and draw its frozen weights from the "
                  "seed."),
        fixedCount("model.positions", "Positions", "32",
                   "Rows in the motion modules' position tables, and so the most frames at once.", 4096),
        fixedCount("model.motion_heads", "Motion heads", "8", "Attention heads in a motion module.", 1024),
        fixedCount("model.motion_blocks", "Motion blocks", "1", "Transformer blocks in a motion module.", 16),
        fixedFlag("model.mid_module", "Mid module", "false",
                  "Give the main UNet's middle block a motion module too."),
        fixedFlag(
            "model.pooled_norms", "Pooled norms", "true",
            "In stage 2 the main UNet's residual blocks normalise over the whole clip, and not each frame."),
    };
}

Settings dataSettings() {
    const auto share = [](const char* key, const char* label, const char* help) {
        return Setting{key, label, SettingType::Real, "1", help, 0.01, 1};
    };
    return {
        fixedCount("data.repeats", "Repeats", "1", "How often an epoch draws each clip of data.path.", 1000),
        optionalPath(
            "data.images", "Image list",
            "Also train on this list, each line of which is a folder and pictures of one person in it."),
        fixedCount("data.image_repeats", "Image repeats", "1",
                   "How often an epoch draws each line of data.images.", 1000),
        optionalPath("data.hands_root", "Pictures' hands",
                     "The folder of hand renders for the image layout. Empty means hamer_img, beside img."),
        optionalPath("data.body_root", "Pictures' bodies",
                     "The folder of body renders for the image layout. Empty means smpl_img, beside img."),
        {.key = "data.reference",
         .label = "Reference",
         .type = SettingType::Choice,
         .defaultValue = "random",
         .help = "Which frame of a clip shows the model who is in it.",
         .choices = {"random", "first"}},
        fixedCount("data.encoder_width", "Encoder's width", "240",
                   "In pixels, of the reference as the image encoder sees it.", 4096),
        fixedCount("data.encoder_height", "Encoder's height", "320",
                   "In pixels, of the reference as the image encoder sees it.", 4096),
        share("data.min_scale", "Least crop",
              "Each sample crops at random to a share of the picture's area from this to data.max_scale. One "
              "that does not fit gives the largest crop."),
        share("data.max_scale", "Largest crop", "The clip, its controls and its reference share the crop."),
        {.key = "data.draw_faces",
         .label = "Draw faces",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Add the points of faces to skeletons that are drawn from pose files."},
        {.key = "train.reference_dropout",
         .label = "Reference dropout",
         .type = SettingType::Real,
         .defaultValue = "0.05",
         .help =
             "Chance that an update trains without its references, which is what guidance steers away from.",
         .max = 0.99},
        {.key = "train.pose_shuffle",
         .label = "Pose shuffling",
         .type = SettingType::Real,
         .defaultValue = "0",
         .help = "Chance for each control of a clip that one frame is replaced by another, which teaches "
                 "motion modules to pass over a wrong pose.",
         .max = 1},
    };
}

Settings samplingSettings() {
    const auto input = [](const char* key, const char* label, const char* help) {
        return Setting{.key = key,
                       .label = label,
                       .type = SettingType::InputPath,
                       .defaultValue = "",
                       .help = help,
                       .mayBeFile = true};
    };
    const auto use = [](const std::string& control) {
        return Setting{.key = "sample.trained_" + control,
                       .label = "Trained with " + control,
                       .type = SettingType::Choice,
                       .defaultValue = "auto",
                       .help = "How often training had the " + control +
                               " control, which sampling must match. A run fills this in. auto asks "
                               "model.lora_start, model.checkpoint and then the clips.",
                       .choices = {"auto", "always", "sometimes", "never"}};
    };
    return {
        {.key = "preview.clips",
         .label = "Clips",
         .type = SettingType::Integer,
         .defaultValue = "4",
         .help = "How many to animate from their first frame: of the validation clips, or without any of the "
                 "training clips.",
         .min = 1,
         .max = 1024,
         .basic = true},
        {.key = "preview.frames",
         .label = "Frames",
         .type = SettingType::Integer,
         .defaultValue = "16",
         .help = "The most frames in the preview of a clip.",
         .min = 1,
         .max = 4096,
         .basic = true},
        {.key = "preview.match_colours",
         .label = "Match colours",
         .type = SettingType::Flag,
         .defaultValue = "true",
         .help = "Give each colour channel of the result the reference's mean and deviation."},
        input("sample.reference", "Reference",
              "A picture of the person to animate, in place of the previews of clips. A video gives its "
              "first frame."),
        input("sample.skeleton", "Skeleton",
              "DWPose's pickle or JSON, or the drawn skeleton as a video or a folder of frames."),
        input("sample.hands", "Hands",
              "Hand renders with as many frames as the skeleton, if the model trained with them."),
        input("sample.body", "Body",
              "Body renders with as many frames as the skeleton, if the model trained with them."),
        use("hands"),
        use("body"),
        {.key = "sample.stride",
         .label = "Stride",
         .type = SettingType::Integer,
         .defaultValue = "auto",
         .help = "Take every nth frame of the controls. auto keeps the pace of training.",
         .min = 1,
         .max = 4096,
         .choices = {"auto"}},
        {.key = "sample.frames",
         .label = "Frames",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help = "The most frames to make; 0 is no limit."},
        {.key = "sample.window",
         .label = "Window",
         .type = SettingType::Integer,
         .defaultValue = "auto",
         .help = "Frames that are denoised and decoded at once. auto is data.frames in stage 2, and 16 in "
                 "stage 1.",
         .min = 1,
         .max = 4096,
         .choices = {"auto"}},
        {.key = "sample.overlap",
         .label = "Window overlap",
         .type = SettingType::Real,
         .defaultValue = "0.25",
         .help = "In stage 2, the share of a window that the next one also covers.",
         .max = 0.9},
    };
}

/// The published recipe, less the shared settings that have no meaning here.
Settings adapted(Settings all) {
    constexpr std::array unused{"data.flip", "preview.prompts", "preview.negative_prompt",
                                "preview.batch_size"};
    std::erase_if(
        all, [&](const Setting& setting) { return std::ranges::find(unused, setting.key) != unused.end(); });
    const auto setting = [&](std::string_view key) -> Setting& {
        return *std::ranges::find(all, key, &Setting::key);
    };
    setting("data.path").help =
        "A folder that holds video and dwpose, and perhaps hamer and smpl; an image list; or a CSV list of "
        "these.";
    setting("data.frames").help =
        "Frames in a training clip. In stage 1 they are separate pictures that share a reference.";
    setting("preview.guidance").help = "How strongly a video follows its reference; 1 is no guidance.";
    setting("preview.steps").min = 2;
    setting("diffusion.beta_schedule").help =
        "How the noise grows with the timestep. model keeps the base model's.";
    std::erase(setting("diffusion.beta_schedule").choices, "auto");
    return withDefaults(std::move(all), {{"data.width", "576"},
                                         {"data.height", "768"},
                                         {"data.frames", "1"},
                                         {"data.stride", "4"},
                                         {"optimizer.lr", "1e-5"},
                                         {"diffusion.prediction", "v"},
                                         {"diffusion.zero_terminal_snr", "true"},
                                         {"diffusion.min_snr_gamma", "5"},
                                         {"diffusion.beta_schedule", "model"},
                                         {"preview.guidance", "2"}});
}

}  // namespace

Schema schema() {
    return {.recipe = "pose",
            .info = info(),
            .title = "Pose animation",
            .summary =
                "Teaches a Stable Diffusion model to make the person in a picture follow a pose, as "
                "RealisDance does.",
            .settings = adapted(withEngineSettings({modelSettings(), loraSettings(), clipSettings(),
                                                    dataSettings(), diffusionSettings(), betaSettings(),
                                                    samplerSettings(), samplingSettings()}))};
}

}  // namespace reelsmith::pose
