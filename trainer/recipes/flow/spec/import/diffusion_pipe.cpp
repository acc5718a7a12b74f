// The Wan configs of diffusion-pipe. The defaults are its defaults.

#include <algorithm>
#include <cmath>

#include "trainer/base/text/strings.h"
#include "trainer/recipes/catalog/import/importers.h"
#include "trainer/recipes/flow/spec/import/parts.h"
#include "trainer/recipes/flow/spec/import/wan_keys.h"
#include "trainer/recipes/flow/spec/import/wan_sources.h"

namespace reelsmith::diffusion_pipe {
namespace {

using namespace wan_keys;

bool isDatasetFile(const ForeignConfig& foreign) {
    return foreign.has("directory.0.path");
}

bool recognises(const ForeignConfig& foreign) {
    return isDatasetFile(foreign) || (foreign.has("model.type") && !foreign.text("dataset").empty());
}

/// Of the datasets for evaluation, only the first is read.
void prepare(ForeignConfig& foreign) {
    foreign.includeToml("dataset", foreign.text("dataset"));
    std::string evaluation = foreign.text("eval_datasets.0.config");
    if (const auto field = foreign.fields.find("eval_datasets"); field != foreign.fields.end()) {
        if (const auto* paths = std::get_if<TextList>(&field->second.entry);
            paths != nullptr && !paths->empty())
            evaluation = paths->front();
    }
    foreign.includeToml("eval_datasets.0", evaluation);
}

bool isTi2v(const fs::path& release) {
    return exists(release / "Wan2.2_VAE.pth") ||
           asciiLower(release.filename()).find("ti2v") != std::string::npos;
}

/// For a transformer that is not in ckpt_path, which has the other parts.
void translateEncoders(ConfigConverter& t, const fs::path& release) {
    const std::string key = "model.ckpt_path";
    t.derive({key}, "model.vae", release / (isTi2v(release) ? "Wan2.2_VAE.pth" : "Wan2.1_VAE.pth"));
    t.derive({key}, "model.tokenizer", release / "google/umt5-xxl");
    if (!t.isOn("model.llm_path"))
        t.derive({key}, "model.text_encoder", release / "models_t5_umt5-xxl-enc-bf16.pth");
    if (const fs::path clip = release / "models_clip_open-clip-xlm-roberta-large-vit-huge-14.pth";
        exists(clip))
        t.derive({key}, "model.image_encoder", clip);
}

void translateWeights(ConfigConverter& t) {
    const NoiseRange range{"model.min_t", "model.max_t", t.number("model.min_t", 0),
                           t.number("model.max_t", 1)};
    translateRange(t, range);
    if (!t.isOn("model.ckpt_path")) t.reject("model.ckpt_path", "Wan needs it");
    const fs::path release = pathOf(t, "model.ckpt_path");
    const std::string key = t.isOn("model.transformer_path") ? "model.transformer_path" : "model.ckpt_path";
    const fs::path weights = pathOf(t, key);
    const std::string names = asciiLower(fmt::format("{} {} {}", release.filename().string(),
                                                     fs::path(releaseOf(weights)).filename().string(),
                                                     weights.filename().string()));
    const auto isNamed = [&](const char* part) { return names.find(part) != std::string::npos; };
    if (isNamed("a14b") || isNamed("noise") || exists(release / "low_noise_model")) {
        if (weights == release && releaseOf(weights).empty())
            t.reject("model.transformer_path", "it must name the expert to train");
        translateOneExpert(t, key, range, isNamed("i2v") ? 0.9 : 0.875);
    } else {
        translateTransformer(t, key);
    }
    if (weights != release && releaseOf(weights) != release) translateEncoders(t, release);
    if (releaseOf(weights) == release) t.carry({"model.ckpt_path"}, "model.path");
    if (t.isOn("model.llm_path"))
        t.derive({"model.llm_path"}, "model.text_encoder", pathOf(t, "model.llm_path"));
    if (isTi2v(release)) t.derive({}, "train.first_frame", "0");  // it trains only text-to-video
    if (isNamed("skyreels")) t.derive({}, "data.fps", "24");
}

void translateMemory(ConfigConverter& t) {
    const std::string precision = precisionOf(t, "model.dtype", "bfloat16");
    t.derive({"model.dtype"}, "train.precision", precision);
    const std::string storage = t.text("model.transformer_dtype").starts_with("float8")
                                    ? "int8"
                                    : precisionOf(t, "model.transformer_dtype", precision);
    t.derive({"model.transformer_dtype"}, "train.frozen_precision", storage == "fp16" ? "bf16" : storage);
    t.derive({"activation_checkpointing"}, "train.activation_checkpointing",
             t.isOn("activation_checkpointing") ? "true" : "false");
    if (t.integer("blocks_to_swap", 0) > 0)
        t.derive({"blocks_to_swap"}, "train.resident_blocks", "auto", "as many stay as fit");
    t.noEffect({"blocks_to_swap"}, "it is off");
    if (t.integer("pipeline_stages", 1, 1) > 1) {
        t.derive({}, "parallel.strategy", "full");
        t.unsupported("pipeline_stages",
                      "parallel.strategy shards the weights instead, and each GPU takes a batch of its own");
    }
    t.noEffect(keys("", "pipeline_stages partition_method partition_split"),
               "there is no pipeline of stages");
    t.noEffect(keys("",
                    "reentrant_activation_checkpointing disable_block_swap_for_eval caching_batch_size "
                    "map_num_proc compile "
                    "model.text_encoder_fp8 optimizer.gradient_release"),
               "it changes only speed or memory");
    t.noEffect({"model.cache_text_embeddings", "regenerate_cache"},
               "cache.mode keeps what the encoders compute");
}

void translateAdapter(ConfigConverter& t) {
    if (!t.has("adapter")) return;  // the whole model trains
    t.expect("adapter.type", "lora");
    if (!t.has("adapter.rank")) t.reject("adapter.rank", "an adapter needs it");
    t.rename("adapter.rank", "model.lora_rank");
    t.rename("adapter.alpha", "model.lora_alpha");
    t.rename("adapter.dropout", "model.lora_dropout");
    translateStart(t, "adapter.init_from_existing");
    t.noEffect({"adapter.dtype"}, "trained weights are kept in fp32");
    t.expectOff({"adapter.exclude_modules"}, "name the layers to adapt in model.lora_targets");
    t.expectOff({"adapter.fuse_adapters", "model.merge_adapters"}, "no other LoRA is applied while training");
    t.noEffect({"adapter.decompose_factor", "adapter.rank_dropout"}, "it is for LoKr");
}

void translateTimesteps(ConfigConverter& t) {
    t.rename("model.timestep_sample_method", "diffusion.timesteps", "logit_normal");
    if (asciiLower(t.text("model.timestep_sample_method")) != "uniform")
        t.rename("model.sigmoid_scale", "diffusion.logit_std");
    t.noEffect({"model.sigmoid_scale"}, "levels are drawn evenly");
    if (t.isOn("model.shift")) {
        t.rename("model.shift", "diffusion.shift");
    } else {
        t.derive({"model.shift", "model.flux_shift"}, "diffusion.shift",
                 t.flag("model.flux_shift", false) ? "flux" : "1");
    }
    t.noEffect({"model.flux_shift"}, "shift takes its place");
    t.noEffect({"model.guidance"}, "it is for other models");
    t.rename("uncond_fraction", "train.caption_dropout", "0");
    t.expectOff(keys("", "huber_delta smooth_l1_beta pseudo_huber_c"),
                "the loss is the plain one of flow matching");
    if (const std::string key = "video_clip_mode"; t.text(key, "single_beginning") == "single_beginning") {
        t.derive({key}, "data.random_start", "false");
    } else {
        t.derive({}, "data.random_start", "true");
        t.unsupported(key, "a long clip's frames are taken from a random place each time");
    }
}

/// Returns the clips in one update, on one GPU.
int64_t translateBatch(ConfigConverter& t) {
    const std::string key = "micro_batch_size_per_gpu";
    std::vector<double> sizes;
    for (const std::string& pair : t.items(key)) {  // [resolution, size]
        if (t.numbers(pair).size() != 2) t.reject(pair, "expected a resolution and a batch size");
        sizes.push_back(t.numbers(pair).back());
    }
    const int64_t size = sizes.empty() ? t.integer(key, 1, 1) : std::lround(std::ranges::min(sizes));
    t.derive({key}, "train.batch_size", std::to_string(size));
    const std::string oneSize = fmt::format("every batch has the one size, {}", size);
    if (!sizes.empty()) t.expectOff({key}, oneSize);
    if (const std::string stills = "image_" + key; t.text(stills) == std::to_string(size)) {
        t.noEffect({stills}, oneSize);
    } else {
        t.expectOff({stills}, oneSize);
    }
    t.rename("gradient_accumulation_steps", "train.accumulate", "1");
    return size * t.integer("gradient_accumulation_steps", 1, 1);
}

void translateRate(ConfigConverter& t, int64_t batch) {
    const std::string rate = t.has("force_constant_lr") ? "force_constant_lr" : "optimizer.lr";
    t.noEffect({"optimizer.lr", "optimizer.beta2_half_life"}, "another key takes its place");
    const std::string kind = translateOptimizer(t, {.type = "optimizer.type", .arguments = "optimizer."});
    if (t.has(rate) || kind == "prodigy" || asciiLower(t.text("optimizer.type")).starts_with("adam"))
        t.rename(rate, "optimizer.lr", kind == "prodigy" ? "1" : "1e-3");
    if (const std::string key = "optimizer.beta2_half_life"; t.number(key, 0) > 0)
        t.derive({key}, "optimizer.beta2",
                 formatNumber(std::pow(0.5, static_cast<double>(batch) / t.number(key, 0))), "for one GPU");
    t.derive({"gradient_clipping"}, "optimizer.clip_norm",
             t.isOn("optimizer.gradient_release") ? "0" : t.text("gradient_clipping", "1"));
    t.derive({}, "optimizer.decay_1d", "false");
    if (t.has("force_constant_lr"))
        return t.noEffect({"lr_scheduler", "warmup_steps"}, "force_constant_lr takes its place");
    t.rename("warmup_steps", "optimizer.warmup_steps");
    t.rename("lr_scheduler", "optimizer.schedule");
    constexpr double lastRate = 1e-6;
    if (asciiLower(t.text("lr_scheduler")) == "cosine" && t.number(rate, 1e-3) > lastRate)
        t.derive({"lr_scheduler"}, "optimizer.final_ratio", formatNumber(lastRate / t.number(rate, 1e-3)));
}

/// From the first of ACTION_every_n_examples, _steps and _epochs that is given.
void translateInterval(ConfigConverter& t, const std::string& action, const std::string& to, int64_t batch) {
    const TextList all = keys(action + "_every_n_", "examples steps epochs");
    const std::string key = t.firstGiven(all);
    const int64_t count = t.integer(key, 0);
    if (t.has(key) && key == all[0]) {
        t.derive({key}, to, std::to_string(std::max<int64_t>(1, count / batch)), "for one GPU");
    } else {
        t.derive({key}, to, fmt::format("{}{}", count, key == all[2] ? " epochs" : ""));
    }
    t.noEffect(all, key + " takes its place");
}

void translateEvaluation(ConfigConverter& t, int64_t batch) {
    t.noEffect(
        keys("",
             "eval_before_first_step eval_micro_batch_size_per_gpu eval_image_micro_batch_size_per_gpu "
             "image_eval_micro_batch_size_per_gpu eval_gradient_accumulation_steps"),
        "validation has no such option");
    const std::string path = "eval_datasets.0.directory.0.path";
    if (!t.has(path)) {
        if (t.isOn("eval_datasets"))
            t.ask("validation.path", "the first file of eval_datasets was not found, or names no directory");
        return t.noEffect(keys("eval_", "datasets every_n_examples every_n_steps every_n_epochs"),
                          "there are no clips for validation");
    }
    t.derive({path, "eval_datasets", "eval_datasets.0.config"}, "validation.path", pathOf(t, path));
    translateInterval(t, "eval", "validation.every", batch);
    const std::string onlyFirst = "validation.path is the first directory of the first dataset";
    if (t.list("eval_datasets").size() > 1) t.unsupported("eval_datasets", onlyFirst);
    for (const std::string& key : t.keysIn("eval_datasets")) {
        if (key != path && key != "eval_datasets.0.config" &&
            (key.ends_with(".path") || key.ends_with(".config")))
            t.unsupported(key, onlyFirst);
    }
    t.noEffect({"eval_datasets"}, "validation clips are read as the training clips are");
}

void translateSchedule(ConfigConverter& t, int64_t batch) {
    if (t.has("max_steps")) {
        t.rename("max_steps", "train.steps");
        t.noEffect({"epochs"}, "max_steps takes its place");
    } else if (t.has("epochs")) {
        t.derive({"epochs"}, "train.steps", t.text("epochs") + " epochs");
    }
    translateInterval(t, "save", "checkpoint.every", batch);
    t.noEffect(keys("checkpoint_every_n_", "epochs minutes"),
               "a run continues from any checkpoint, and saves one when it is stopped");
    t.noEffect({"save_dtype"}, "reelsmith export chooses the precision");
    t.expectOff({"resume_from_checkpoint"},
                "its checkpoints cannot be continued; give the LoRA as model.lora_start");
    t.derive({}, "preview.every", "0");
    if (t.isOn("output_dir"))
        t.derive({"output_dir"}, "output.path", pathOf(t, "output_dir"), "each run gets a folder in it");
    t.noEffect(keys("", "steps_per_print logging_steps x_axis_examples monitoring"),
               "metrics go to the run folder and to TensorBoard");
}

void translate(ConfigConverter& t) {
    if (isDatasetFile(t.foreign())) {
        askForTraining(t);
        return translateDatasets(t, "");
    }
    if (t.text("model.type") != "wan")
        t.reject("model.type", fmt::format("the config trains {}, and only those for Wan can be imported",
                                           t.text("model.type")));
    t.carry({"model.type"}, "recipe");
    askForDatasetFile(t, "dataset", "directory");
    translateDatasets(t, "dataset.");
    translateWeights(t);
    translateMemory(t);
    translateAdapter(t);
    translateTimesteps(t);
    const int64_t batch = translateBatch(t);
    translateRate(t, batch);
    translateEvaluation(t, batch);
    translateSchedule(t, batch);
}

}  // namespace

Importer importer() {
    return {"diffusion-pipe", "flow", recognises, translate, prepare};
}

}  // namespace reelsmith::diffusion_pipe
