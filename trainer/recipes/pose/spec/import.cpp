// The configs of RealisDance's Stable Diffusion branch.

#include <algorithm>

#include "trainer/recipes/catalog/import/animatediff_keys.h"
#include "trainer/recipes/catalog/import/importers.h"

namespace reelsmith::pose {
namespace {

using namespace animatediff_keys;

bool recognises(const ForeignConfig& foreign) {
    return foreign.has("pose_guider_kwargs") || foreign.has("pretrained_clip_path");
}

void translateMotion(ConfigConverter& t) {
    const std::string unet = unetPrefix;
    const std::string motion = motionPrefix;
    expectUsualMotionModules(t);
    t.rename("pretrained_mm_path", "model.motion_module");
    t.rename(motion + "num_attention_heads", "model.motion_heads", "8");
    t.rename(motion + "num_transformer_block", "model.motion_blocks", "2");
    t.rename(motion + "temporal_position_encoding_max_len", "model.positions", "24");
    t.rename(unet + "motion_module_mid_block", "model.mid_module", "false");
    t.derive({unet + "use_inflated_groupnorm"}, "model.pooled_norms",
             t.flag(unet + "use_inflated_groupnorm", false) ? "false" : "true");
    t.rename("pose_shuffle_ratio", "train.pose_shuffle", "0");
}

void translateModel(ConfigConverter& t, bool isFirstStage) {
    t.derive({"image_finetune"}, "model.stage", isFirstStage ? "1" : "2");
    t.rename("pretrained_clip_path", "model.image_encoder");
    t.rename("unet_checkpoint_path", "model.checkpoint");
    const std::string vae = t.text("pretrained_vae_path");
    t.derive({"pretrained_vae_path"}, "model.vae",
             vae.empty() ? "" : vae + (vae.find("SVD") == std::string::npos ? "/sd-vae-ft-mse" : "/vae"));
    t.rename("fusion_blocks", "model.fusion_blocks", "full");
    t.rename("fix_ref_t", "model.fix_ref_t", "false");
    t.rename("pose_guider_kwargs.args.backbone_channels", "model.guider_widths");
    t.expect("pose_guider_kwargs.args.conditioning_channels", "3");
    t.noEffect({"pose_guider_kwargs.args.out_channels", "clip_projector_kwargs.in_features",
                "clip_projector_kwargs.out_features"},
               "it follows from the base model and the image encoder");
    t.noEffect({"pose_guider_kwargs.pose_guider_type", "clip_projector_kwargs.projector_type"},
               "there is only one kind");
    if (isFirstStage) {
        t.noEffect({"unet_additional_kwargs", "pretrained_mm_path", "pose_shuffle_ratio"},
                   "only stage 2 has motion");
    } else {
        translateMotion(t);
    }

    const TextList trained = t.list("trainable_modules");
    if (trained.empty()) t.reject("trainable_modules", "names nothing to train");
    const bool isUsual = trained == TextList{isFirstStage ? "." : "motion_modules."};
    t.derive({"trainable_modules"}, "optimizer.train_only", isUsual ? TextList() : trained,
             isUsual ? "this is what the stage trains" : "");
}

void translateObjective(ConfigConverter& t) {
    const std::string noise = "noise_scheduler_kwargs.";
    for (const std::string key : {"beta_start", "beta_end", "beta_schedule"})
        t.rename(noise + key, "diffusion." + key);
    t.expect(noise + "num_train_timesteps", "1000");
    t.noEffect({noise + "steps_offset", noise + "clip_sample", noise + "timestep_spacing"},
               "sampling spaces its steps evenly, and does not clip");
    const bool zero = t.flag("zero_snr", false) || t.flag(noise + "rescale_betas_zero_snr", false);
    const bool velocity = t.flag("v_pred", false) || t.text(noise + "prediction_type") == "v_prediction";
    t.derive({"v_pred", noise + "prediction_type"}, "diffusion.prediction", velocity ? "v" : "model",
             velocity && !zero ? "the original ignores v_pred without zero_snr" : "");
    t.derive({"zero_snr", noise + "rescale_betas_zero_snr"}, "diffusion.zero_terminal_snr",
             zero && velocity ? "true" : "false");
    if (zero && !velocity)
        t.unsupported("zero_snr", "it needs v_pred: in pure noise, the noise tells nothing of the clip");
    t.rename("snr_gamma", "diffusion.min_snr_gamma", "0");
    const bool drops = t.flag("train_cfg", true);
    t.derive({"train_cfg", "cfg_uncond_ratio"}, "train.reference_dropout",
             drops ? t.text("cfg_uncond_ratio", "0.05") : "0");
}

void translateRun(ConfigConverter& t) {
    translateTrainer(t);
    if (!t.has("learning_rate")) t.derive({}, "optimizer.lr", "5e-5");
    t.rename("scale_lr", "optimizer.scale_lr");
    t.rename("checkpointing_steps_tuple", "checkpoint.at");
    const std::string precision = t.text("mixed_precision", "fp16");
    t.derive({"mixed_precision"}, "train.precision",
             precision == "fp16" || precision == "bf16" ? "auto" : "fp32",
             precision == "fp16" ? "auto prefers bf16 to the original's fp16" : "");
    t.rename("validation_kwargs.guidance_scale", "preview.guidance");
    t.rename("validation_kwargs.num_inference_steps", "preview.steps");
    t.rename("validation_batch_size", "preview.clips");
    t.rename("fps", "preview.fps");
    t.noEffect({"vae_slicing"}, "frames are always encoded and decoded a few at a time");
    t.noEffect({"resume"}, "training into a run's folder continues it");
}

/// One dataset's keys, which begin with `prefix`.
struct Dataset {
    std::string prefix;

    std::string arg(const char* name) const { return prefix + "args." + name; }

    bool isVideo(const ConfigConverter& t) const {
        const std::string kind = t.text(prefix + "dataset_class");
        if (kind != "VideoDataset" && kind != "ImageDataset")
            t.reject(prefix + "dataset_class", "expected VideoDataset or ImageDataset");
        return kind == "VideoDataset";
    }

    void translatePlace(ConfigConverter& t, const std::string& to) const {
        const std::string kind = prefix + "dataset_class";
        if (isVideo(t))
            return t.derive({arg("root_dir"), arg("split"), kind}, to,
                            t.text(arg("root_dir")) + "/" + t.text(arg("split")));
        const std::string key = arg("data_lst_file_path_lst");
        const TextList lists = t.list(key);
        if (lists.empty()) t.reject(key, "names no list");
        t.derive({key, kind}, to, lists.front());
        if (lists.size() > 1)
            t.unsupported(
                key,
                fmt::format("only the first is taken; name them all in a CSV list, and give that as {}", to));
        t.noEffect({arg("split")}, "the list says what is in it");
        t.derive({}, "data.body_root", "~/dataset_smpl");
        if (t.text(arg("version"), "v1") == "v1")
            t.derive({arg("version")}, "data.hands_root", "~/dataset_hamer");
        t.noEffect({arg("version")}, "hands are looked for in hamer_img unless data.hands_root is set");
    }

    void translateFraming(ConfigConverter& t) const {
        const auto pair = [&](const char* name, const TextList& defaultValue, const char* first,
                              const char* second) {
            const TextList values = t.list(arg(name), defaultValue);
            if (values.size() != 2) t.reject(arg(name), "expected two numbers");
            t.derive({arg(name)}, first, values[0]);
            t.derive({arg(name)}, second, values[1]);
        };
        pair("sample_size", {"768", "576"}, "data.height", "data.width");
        pair("clip_size", {"320", "240"}, "data.encoder_height", "data.encoder_width");
        pair("scale", {"1", "1"}, "data.min_scale", "data.max_scale");
        t.rename(arg("draw_face"), "data.draw_faces");
    }

    void translateFrames(ConfigConverter& t, bool isFirstStage) const {
        t.rename(arg("ref_mode"), "data.reference");
        t.noEffect({arg("image_finetune")}, "model.stage decides");
        if (isFirstStage)
            return t.noEffect(
                {arg("sample_n_frames"), arg("sample_stride"), arg("fix_gap"), arg("start_index")},
                "stage 1 takes single frames");
        t.rename(arg("sample_n_frames"), "data.frames", "16");
        t.rename(arg("sample_stride"), "data.stride", "4");
        t.derive({arg("fix_gap")}, "data.short_clips", t.flag(arg("fix_gap"), false) ? "skip" : "spread");
        const double start = t.number(arg("start_index"), -1);
        t.derive({arg("start_index")}, "data.random_start", start < 0 ? "true" : "false");
        if (start > 0)
            t.unsupported(arg("start_index"),
                          "clips start at random or at their first frame; a list can give a start_frame");
    }

    /// One run has one size, so a further dataset can only agree with the first.
    void expectLike(ConfigConverter& t, const Dataset& first) const {
        for (const char* name :
             {"sample_size", "clip_size", "scale", "draw_face", "ref_mode", "sample_n_frames",
              "sample_stride", "fix_gap", "start_index", "image_finetune"}) {
            if (!t.has(arg(name))) continue;
            if (t.list(arg(name)) == t.list(first.arg(name))) {
                t.noEffect({arg(name)}, "it is the same as " + first.arg(name));
            } else {
                t.unsupported(arg(name), "all datasets follow " + first.arg(name));
            }
        }
    }
};

void translateData(ConfigConverter& t, bool isFirstStage) {
    std::vector<Dataset> sets;
    while (t.has(fmt::format("train_data.{}", sets.size())))
        sets.push_back({fmt::format("train_data.{}.dataset.", sets.size())});
    if (sets.empty()) sets.push_back({"train_data."});
    const auto video = std::ranges::find_if(sets, [&](const Dataset& set) { return set.isVideo(t); });
    if (video != sets.end()) std::iter_swap(sets.begin(), video);

    const Dataset& first = sets.front();
    first.translatePlace(t, "data.path");
    t.rename(first.prefix + "repeat_times", "data.repeats");
    first.translateFraming(t);
    first.translateFrames(t, isFirstStage);
    if (sets.size() > 1) {
        sets[1].translatePlace(t, "data.images");
        t.rename(sets[1].prefix + "repeat_times", "data.image_repeats");
        sets[1].expectLike(t, first);
    }
    for (size_t i = 2; i < sets.size(); ++i) {
        t.noEffect({sets[i].prefix + "args", sets[i].prefix + "repeat_times"}, "its dataset is left out");
        t.unsupported(sets[i].prefix + "dataset_class",
                      "only two datasets are taken; name them all in a CSV list with their repeats, and give "
                      "that as data.path");
    }
    if (!t.has("validation_data")) return;
    Dataset{"validation_data."}.translatePlace(t, "validation.path");
    t.noEffect({"validation_data"},
               "validation is cut as training is, and previews start from a clip's first frame");
}

void translate(ConfigConverter& t) {
    if (!t.has("image_finetune")) t.reject("image_finetune", "is missing, so the stage is not known");
    const bool isFirstStage = t.flag("image_finetune", true);
    translateRun(t);
    translateModel(t, isFirstStage);
    translateObjective(t);
    translateData(t, isFirstStage);
}

}  // namespace

Importer importer() {
    return {.program = "RealisDance", .recipe = "pose", .recognises = recognises, .translate = translate};
}

}  // namespace reelsmith::pose
