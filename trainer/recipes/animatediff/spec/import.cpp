#include <algorithm>

#include "trainer/recipes/catalog/import/animatediff_keys.h"
#include "trainer/recipes/catalog/import/importers.h"

namespace reelsmith::animatediff {
namespace {

using namespace animatediff_keys;

void translateMotionModules(ConfigConverter& t) {
    const std::string unet = unetPrefix;
    const std::string motion = motionPrefix;
    expectUsualMotionModules(t);
    t.derive({unet + "motion_module_mid_block"}, "model.mid_module",
             t.flag(unet + "motion_module_mid_block", false) ? "true" : "false");
    t.derive({unet + "use_inflated_groupnorm"}, "model.resnet_norm",
             t.flag(unet + "use_inflated_groupnorm", false) ? "per_frame" : "pooled");
    t.rename(motion + "temporal_position_encoding_max_len", "model.positions", "24");
    t.rename(motion + "num_attention_heads", "model.motion_heads", "8");
    t.rename(motion + "num_transformer_block", "model.motion_blocks", "2");
}

void translateWhatTrains(ConfigConverter& t, bool images) {
    constexpr auto key = "trainable_modules";
    const TextList parts = t.list(key);
    if (parts.empty()) t.reject(key, "must name what trains, such as motion_modules.");
    const bool everything = std::ranges::count(parts, ".") > 0;
    const bool motion = !images && parts == TextList{"motion_modules."};
    t.derive({"image_finetune", key}, "model.train", images ? "image" : motion ? "motion" : "all");
    if (!everything && !motion) t.derive({key}, "optimizer.train_only", parts);
}

void translateData(ConfigConverter& t, bool images) {
    t.rename("train_data.csv_path", "data.path");
    t.rename("train_data.video_folder", "data.root");
    translateSize(t, "train_data.sample_size", "256");
    t.derive({}, "data.flip", "true");
    t.derive({}, "data.frames", "1");
    if (images)
        return t.noEffect({"train_data.sample_n_frames", "train_data.sample_stride"},
                          "one frame trains at a time");
    t.rename("train_data.sample_n_frames", "data.frames", "16");
    t.rename("train_data.sample_stride", "data.stride", "4");
    t.derive({}, "data.short_clips", "spread");
}

void translate(ConfigConverter& t) {
    const bool images = t.flag("image_finetune", false);
    translateTrainer(t);
    translatePrecisionAndCaptions(t);
    translateNoiseSchedule(t);
    translateWhatTrains(t, images);
    translateData(t, images);
    t.rename("unet_checkpoint_path", "model.unet");
    if (images) {
        t.noEffect({"unet_additional_kwargs"}, "image fine-tuning has no motion modules");
    } else {
        translateMotionModules(t);
    }
    t.rename("validation_data.prompts", "preview.prompts");
    t.rename("validation_data.num_inference_steps", "preview.steps", "25");
    t.rename("validation_data.guidance_scale", "preview.guidance", "8");
    t.rename("validation_steps", "preview.every", "100");
    t.noEffect({"validation_steps_tuple"},
               "previews are also made before the first step, and whenever you ask");
}

bool recognises(const ForeignConfig& config) {
    return config.has("pretrained_model_path") &&
           (config.has("train_data.csv_path") || config.has("validation_data.prompts"));
}

}  // namespace

Importer importer() {
    return {
        .program = "AnimateDiff", .recipe = "animatediff", .recognises = recognises, .translate = translate};
}

}  // namespace reelsmith::animatediff
