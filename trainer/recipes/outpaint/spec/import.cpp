#include <algorithm>

#include "trainer/recipes/catalog/import/animatediff_keys.h"
#include "trainer/recipes/catalog/import/importers.h"

namespace reelsmith::outpaint {
namespace {

using namespace animatediff_keys;

/// The original takes some switches twice, for the trainer and for the UNet.
void translateSwitch(ConfigConverter& t, const std::string& name, const std::string& to) {
    const std::string inUnet = unetPrefix + name;
    if (t.flag(name, false) != t.flag(inUnet, false))
        t.reject(t.has(name) ? name : inUnet, fmt::format("{} and {} must agree", name, inUnet));
    t.derive({name, inUnet}, to, t.flag(name, false) ? "true" : "false");
}

void translateUnet(ConfigConverter& t) {
    const std::string unet = unetPrefix;
    const std::string motion = motionPrefix;
    expectUsualMotionModules(t);
    for (const std::string& key : {std::string("use_outpaint"), unet + "use_outpaint",
                                   unet + "motion_module_mid_block", unet + "use_inflated_groupnorm"})
        t.expect(key, "true", "false");
    t.expect(motion + "num_attention_heads", "8");
    t.expect(motion + "num_transformer_block", "1", "2");
    t.rename(motion + "temporal_position_encoding_max_len", "model.positions", "24");
    translateSwitch(t, "use_fps_condition", "model.stride_embedding");
    t.noEffect({unet + "use_linear_projection"}, "the model's own config says so");
    t.noEffect({unet + "use_temporal_conv"}, "the original ignores it too");
    const bool isWhole = t.flag("load_ckpt_full", false);
    t.derive({"motion_pretrained_model_path", "load_ckpt_full"},
             isWhole ? "model.checkpoint" : "model.motion_module", t.text("motion_pretrained_model_path"),
             isWhole ? "" : "move it to model.checkpoint if it is a whole UNet");
}

void translateAnchor(ConfigConverter& t) {
    const std::string unet = unetPrefix;
    translateSwitch(t, "use_ip_plus_cross_attention", "anchor.enabled");
    t.noEffect({unet + "image_hidden_size"}, "the encoder's file says so");
    t.noEffect({"train_data.get_SAM_anchor_image"}, "it follows from anchor.enabled");
    if (!t.flag("use_ip_plus_cross_attention", false)) {
        return t.noEffect({"ip_plus_condition", "image_encoder_name", "image_pretrained_model_path",
                           "ip_pretrained_model_path", "cfg_random_null_image", unet + "ip_plus_condition",
                           unet + "num_tokens", unet + "use_relative_postions",
                           unet + "use_adapter_temporal_projection", unet + "compress_video_features"},
                          "the model does not attend to the anchor");
    }
    t.expect("image_encoder_name", "SAM", "CLIP");
    t.expect("ip_plus_condition", "video", "image");
    t.expect(unet + "ip_plus_condition", "video", "image");
    t.expect(unet + "use_relative_postions", "WithAdapter", "false");
    t.expect(unet + "use_adapter_temporal_projection", "true", "false");
    t.expect(unet + "compress_video_features", "true", "false");
    t.expect(unet + "scale", "1");
    t.expect(unet + "use_learnable_scale", "false");
    t.rename(unet + "num_tokens", "anchor.tokens", "4");
    t.rename("image_pretrained_model_path", "anchor.encoder");
    t.rename("ip_pretrained_model_path", "model.ip_adapter");
    t.derive({"cfg_random_null_text_ratio", "cfg_random_null_image"}, "train.anchor_dropout",
             t.flag("cfg_random_null_image", true) ? t.text("cfg_random_null_text_ratio", "0.1") : "0");
}

/// The numbers at two places of `key`, in either order, as windows.min_NAME and windows.max_NAME.
void translateRange(ConfigConverter& t, const std::string& key, size_t first, size_t second,
                    const std::string& name) {
    const std::vector<double> values = t.numbers(key);
    if (values.size() <= second) t.reject(key, fmt::format("expected at least {} numbers", second + 1));
    const auto [least, most] = std::minmax(values[first], values[second]);
    t.derive({key}, "windows.min_" + name, fmt::format("{}", least));
    t.derive({key}, "windows.max_" + name, fmt::format("{}", most));
}

void translateWindows(ConfigConverter& t) {
    t.noEffect({"anchor_target_sampling"}, "only the one under train_data is used");
    if (!t.has("train_data.anchor_target_sampling")) {
        t.derive({}, "windows.kind", "masks");
        return translateSize(t, "train_data.sample_size", "256");
    }
    const std::string windows = "train_data.anchor_target_sampling.";
    t.noEffect({"train_data.sample_size"}, "each clip is scaled once, straight to its windows");
    translateSize(t, windows + "target_size", "512");
    const bool varies = t.flag(windows + "dynamic_anchor_size", false);
    translateRange(t, windows + "anchor_size", 0, varies ? 1 : 0, "anchor_height");
    translateRange(t, windows + "anchor_size", varies ? 2 : 1, varies ? 3 : 1, "anchor_width");
    t.derive({windows + "dynamic_anchor_size"}, "windows.kind", "anchor", "with a range of sizes, or one");
    if (!t.has(windows + "overlap_ratio"))
        return t.unsupported(windows + "overlap_ratio",
                             "left out, no pixel is ever known; the released overlaps are taken");
    translateRange(t, windows + "overlap_ratio", 0, 1, "overlap_y");
    translateRange(t, windows + "overlap_ratio", 2, 3, "overlap_x");
}

void translateData(ConfigConverter& t) {
    for (const auto& [key, to] :
         {std::pair("train_data.csv_path", "data.path"), std::pair("train_data.video_folder", "data.root")}) {
        const TextList paths = t.list(key);
        if (!paths.empty()) t.derive({key}, to, paths.front());
        if (paths.size() > 1)
            t.unsupported(
                key,
                "only the first is taken; data.path can be a list that names them all, each with its root");
    }
    t.rename("train_data.sample_n_frames", "data.frames", "16");
    if (t.flag("train_data.dynamic_fps", false)) {
        t.derive({"train_data.dynamic_fps"}, "data.stride", "2");
        t.derive({"train_data.dynamic_fps"}, "data.max_stride", "16");
        t.noEffect({"train_data.sample_stride"}, "dynamic_fps draws the stride");
    } else {
        t.derive({"train_data.sample_stride", "train_data.dynamic_fps"}, "data.stride",
                 t.text("train_data.sample_stride", "4"));
    }
    t.derive({}, "data.short_clips", "hold");
    t.rename("train_data.random_sample_time", "data.random_start", "true");
    t.rename("use_temporal_multi_scale_training", "train.multi_scale", "false");
    for (const char* name : {"muti_scale_training", "is_image", "add_first_image"})
        t.expect(std::string("train_data.") + name, "false");
    t.noEffect({"train_data.multi_scale_sample_size"}, "all ranks train at one size");
}

/// Whether `part` names only layers that are switched off. The original passes over such a name.
bool isSwitchedOff(const ConfigConverter& t, const std::string& part) {
    if (part.starts_with("fps")) return !t.flag("use_fps_condition", false);
    const bool isAnchors = part == "_ip" || part == "image_proj_model" || part == "add_cond_embedding";
    return isAnchors && !t.flag("use_ip_plus_cross_attention", false);
}

/// The first three names train at the first ratio, the others at the full rate, and the rest at the second.
void translateRateGroups(ConfigConverter& t) {
    const TextList from{"trainable_modules", "separate_lr_ratio", "use_spatial_temporal_separate_lr"};
    const TextList parts = t.list(from[0]);
    if (parts.empty()) t.reject(from[0], "must name what trains, such as motion_modules.");
    const std::vector<double> ratios =
        t.flag(from[2], false) ? t.numbers(from[1], {"1", "0.2"}) : std::vector<double>{1, 0};
    if (ratios.size() != 2 || std::ranges::min(ratios) < 0)
        t.reject(from[1], "expected two numbers of at least 0");
    const bool restTrains = ratios[1] > 0;
    TextList rules;
    TextList frozen;
    TextList present;
    for (size_t i = 0; i < parts.size(); ++i) {
        if (isSwitchedOff(t, parts[i])) continue;
        present.push_back(parts[i]);
        const double ratio = i < 3 ? ratios[0] : 1;
        if (ratio == 0) {
            frozen.push_back(parts[i]);
        } else if (ratio != 1 || restTrains) {
            rules.push_back(fmt::format("{} = {}", parts[i], ratio));
        }
    }
    if (restTrains) rules.push_back(fmt::format("* = {}", ratios[1]));
    t.derive(from, "optimizer.lr_ratios", rules);
    t.derive(from, "optimizer.train_only", restTrains ? TextList{} : present,
             restTrains ? "" : "the rest is frozen, and no longer counts in the clipping norm");
    if (!frozen.empty()) t.derive(from, "optimizer.freeze", frozen);
}

void translate(ConfigConverter& t) {
    translateTrainer(t);
    translatePrecisionAndCaptions(t);
    translateNoiseSchedule(t);
    translateUnet(t);
    translateAnchor(t);
    translateData(t);
    translateWindows(t);
    translateRateGroups(t);
    t.noEffect({"dataset_name", "cfg_random_null_text_ratio_2"}, "the original ignores it too");
    t.noEffect({"evaluation"}, "every run gets a folder of its own");
}

bool recognises(const ForeignConfig& config) {
    return config.has("train_data") &&
           (config.has("use_outpaint") || config.has("motion_pretrained_model_path"));
}

}  // namespace

Importer importer() {
    return {.program = "Follow-Your-Canvas",
            .recipe = "outpaint",
            .recognises = recognises,
            .translate = translate};
}

}  // namespace reelsmith::outpaint
