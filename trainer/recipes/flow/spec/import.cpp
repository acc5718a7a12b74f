// The configs of SANA-Video's train_video_ivjoint.py. The defaults are its defaults.

#include <algorithm>
#include <cmath>

#include "trainer/recipes/catalog/import/importers.h"
#include "trainer/recipes/catalog/import/sana_keys.h"

namespace reelsmith::flow {
namespace {

bool recognises(const ForeignConfig& foreign) {
    return foreign.text("model.model").starts_with("SanaMSVideo");
}

/// The keys below `section`, in the file's order, if they have no note yet.
TextList keysIn(const ConfigConverter& t, const std::string& section) {
    TextList keys;
    for (const ImportNote& note : t.notes()) {
        if (note.key == section || note.key.starts_with(section + ".")) keys.push_back(note.key);
    }
    return keys;
}

void unsupportedSection(ConfigConverter& t, const std::string& section, const std::string& reason) {
    for (const std::string& key : keysIn(t, section)) t.unsupported(key, reason);
}

void translateModel(ConfigConverter& t) {
    t.expect("task", "t2v");
    t.rename(t.has("load_from") ? "load_from" : "model.load_from", "model.path");
    t.noEffect({"model.load_from"}, "load_from takes its place");
    sana_keys::expectLayers(t, /*areCausal=*/false);
    sana_keys::translateEncoders(t);
    t.rename("model.mixed_precision", "train.precision", "fp16");
    t.rename("model.class_dropout_prob", "train.caption_dropout", "0");
    t.noEffect({"sampling_algo", "cfg_scale"}, "it is for inference");
}

void translateShapes(ConfigConverter& t) {
    constexpr double publishedAspect = 832.0 / 480;
    constexpr int multiple = 16;
    const double height = t.number("data.image_size", 512);
    t.rename("data.image_size", "data.height", "512");
    t.derive({"data.image_size"}, "data.width",
             fmt::format("{}", multiple * std::lround(height * publishedAspect / multiple)));
    t.noEffect({"model.image_size"}, "data.image_size gives the size");
    t.derive({"model.multi_scale", "model.aspect_ratio_type", "data.aspect_ratio_type"}, "data.aspects",
             t.flag("model.multi_scale", true) ? TextList{"given", "turned", "auto"} : TextList{},
             "with our own shapes");
    t.rename("data.num_frames", "data.frames", "81");
    t.derive({"data.resample_fps", "data.target_fps"}, "data.fps",
             t.flag("data.resample_fps", true) ? t.text("data.target_fps", "16") : "0");
    t.expect("data.transform", "default_train_video");
}

void translateData(ConfigConverter& t) {
    const std::string oneSource = "data.path is one source; a list of clips can name several";
    bool isFirst = true;
    for (const std::string& key : keysIn(t, "data.data_dir")) {
        const TextList folders = t.list(key);
        if (isFirst && !folders.empty()) t.derive({key}, "data.path", folders.front());
        if (!std::exchange(isFirst, false) || folders.size() != 1) t.unsupported(key, oneSource);
    }
    t.unsupported("data.type", "archives are not read; unpack the clips, with each caption in a name.txt");
    if (!t.list("data.external_caption_suffixes").empty())
        t.unsupported("data.external_caption_suffixes", "a clip has one caption");
    t.noEffect({"data.external_caption_suffixes", "data.caption_proportion"}, "a clip has one caption");
    unsupportedSection(t, "data.external_data_filter", "clips are not filtered by their scores");
    unsupportedSection(t, "data.motion_score_file_thres", "clips are not filtered by their scores");
    if (t.has("data.motion_score_cal_type"))
        t.unsupported("data.motion_score_cal_type",
                      "score files are not read; end each caption with its own, as in \"motion score: 20.\"");
    t.noEffect({"data.load_text_feat", "data.load_vae_feat"}, "cache.mode keeps what the encoders compute");
    t.noEffect({"data.sort_dataset", "data.shuffle_dataset"}, "each epoch is shuffled");
    t.rename("train.num_workers", "data.workers");

    const std::string joint = "train.joint_training_interval";
    if (t.has("image_data") && t.number(joint, 50) > 0)
        t.unsupported(joint, "pictures have no turn of their own; put them in data.path, beside the clips");
    t.noEffect({joint, "image_data", "train.train_batch_size_image"}, "there is no separate set of pictures");
}

void translateNoise(ConfigConverter& t) {
    t.expect("scheduler.predict_flow_v", "true");
    t.expect("scheduler.noise_schedule", "linear_flow");
    t.expect("scheduler.pred_sigma", "false");
    t.expect("scheduler.train_sampling_steps", "1000");
    t.rename("scheduler.flow_shift", "diffusion.shift", "1");
    sana_keys::translateSamplingShift(t, "preview.shift");
    if (const std::string key = "scheduler.weighting_scheme"; t.text(key, "logit_normal") == "logit_normal") {
        t.rename(key, "diffusion.timesteps", "logit_normal");
    } else {
        t.unsupported(key, "choose logit_normal or uniform as diffusion.timesteps");
    }
    t.rename("scheduler.logit_mean", "diffusion.logit_mean", "0");
    t.rename("scheduler.logit_std", "diffusion.logit_std", "1");
    t.noEffect({"scheduler.vis_sampler"}, "previews take Euler steps");
}

void translateOptimizer(ConfigConverter& t) {
    const std::string optimizer = "train.optimizer.";
    if (t.text(optimizer + "type") == "AdamW8bit")
        t.derive({optimizer + "type"}, "optimizer.kind", "adamw8bit");
    else
        t.expect(optimizer + "type", "AdamW");
    // A section that is given replaces the whole default, and leaves the rest to PyTorch's.
    const bool isExplicit = t.has("train.optimizer");
    t.rename(optimizer + "lr", "optimizer.lr", isExplicit ? "1e-3" : "1e-4");
    t.rename(optimizer + "eps", "optimizer.epsilon", isExplicit ? "1e-8" : "1e-10");
    t.rename(optimizer + "weight_decay", "optimizer.weight_decay", isExplicit ? "0.01" : "0.03");
    const TextList betas = t.list(optimizer + "betas", {"0.9", "0.999"});
    if (betas.size() < 2) t.reject(optimizer + "betas", "expected two numbers");
    t.derive({optimizer + "betas"}, "optimizer.beta1", betas[0]);
    t.derive({optimizer + "betas"}, "optimizer.beta2", betas[1]);
    t.rename("train.gradient_clip", "optimizer.clip_norm", "1");
    if (const std::string key = "train.lr_schedule"; t.text(key) == "cosine") {
        t.rename(key, "optimizer.schedule");
    } else {
        t.expect(key, "constant");
    }
    t.rename("train.lr_schedule_args.num_warmup_steps", "optimizer.warmup_steps", "500");
    if (const std::string key = "train.auto_lr.rule"; t.text(key) == "linear") {
        t.derive({key}, "optimizer.scale_lr", "true");
        t.rename("train.auto_lr.base_batch_size", "optimizer.base_batch", "256");
    } else {
        t.unsupported(key,
                      "unless auto_lr is null, the rate is multiplied by the square root of (clips in an "
                      "update / 256); here optimizer.lr is used as it is");
    }
    const bool averages = t.flag("train.ema_update", false);
    t.derive({"train.ema_update", "train.ema_rate"}, "ema.decay",
             averages ? t.text("train.ema_rate", "0.9999") : "0");
}

void translateRun(ConfigConverter& t) {
    t.rename("train.seed", "seed", "42");
    t.rename("train.train_batch_size", "train.batch_size", "32");
    t.rename("train.gradient_accumulation_steps", "train.accumulate", "1");
    t.rename("train.grad_checkpointing", "train.activation_checkpointing", "false");
    t.derive({"train.num_epochs"}, "train.steps", t.text("train.num_epochs", "100") + " epochs");
    t.derive({"train.use_fsdp"}, "parallel.strategy", t.flag("train.use_fsdp", false) ? "full" : "ddp");
    if (t.has("train.save_model_steps")) {
        t.rename("train.save_model_steps", "checkpoint.every");
        t.noEffect({"train.save_model_epochs"}, "save_model_steps takes its place");
    } else {
        t.derive({"train.save_model_epochs"}, "checkpoint.every",
                 t.text("train.save_model_epochs", "1") + " epochs");
    }
    t.derive({"train.eval_sampling_steps", "train.visualize"}, "preview.every",
             t.flag("train.visualize", false) ? t.text("train.eval_sampling_steps", "250") : "0");
    t.rename("train.validation_prompts", "preview.prompts");
    if (const std::string key = t.has("work_dir") ? "work_dir" : "train.work_dir"; t.has(key))
        t.derive({key}, "output.path", t.text(key), "each run gets a folder in it");
    t.noEffect({"train.work_dir"}, "work_dir takes its place");
    t.noEffect({"train.log_interval"}, "every step is recorded");
    t.noEffect({"train.local_save_vis"}, "previews are always saved");
    t.noEffect({"train.deterministic_validation"}, "previews always start from the noise of preview.seed");
    t.expect("train.online_metric", "false");
    t.noEffect({"train.eval_metric_step", "train.online_metric_dir"}, "no benchmark runs during training");
    t.noEffect({"report_to", "tracker_project_name", "name"},
               "metrics go to the run folder and to TensorBoard");
}

void translate(ConfigConverter& t) {
    translateModel(t);
    translateShapes(t);
    translateData(t);
    translateNoise(t);
    translateOptimizer(t);
    translateRun(t);
}

}  // namespace

Importer importer() {
    return {"SANA-Video", "flow", recognises, translate};
}

}  // namespace reelsmith::flow
