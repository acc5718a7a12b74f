// The arguments of musubi-tuner's wan_train_network.py, or its config file. The defaults are its defaults.

#include <algorithm>
#include <cmath>

#include "trainer/base/text/strings.h"
#include "trainer/recipes/catalog/import/importers.h"
#include "trainer/recipes/flow/spec/import/parts.h"
#include "trainer/recipes/flow/spec/import/wan_keys.h"
#include "trainer/recipes/flow/spec/import/wan_sources.h"

namespace reelsmith::musubi_tuner {
namespace {

using namespace wan_keys;

bool isDatasetFile(const ForeignConfig& foreign) {
    return std::ranges::any_of(keys("datasets.0.",
                                    "video_directory video_jsonl_file image_directory image_jsonl_file "
                                    "cache_directory target_frames"),
                               [&](const std::string& key) { return foreign.has(key); });
}

bool recognises(const ForeignConfig& foreign) {
    if (foreign.program && (foreign.program->ends_with("_train_network.py") || foreign.has("config_file")))
        return true;
    return isDatasetFile(foreign) || std::ranges::any_of(foreign.fields, [](const auto& field) {
               const std::string name = field.first.substr(field.first.find('.') + 1);  // in any section
               return name == "dataset_config" || name == "dit" || name == "network_module";
           });
}

/// Returns the task.
std::string expectWan(ConfigConverter& t) {
    const std::string program = t.foreign().program.value_or("");
    if (!program.empty() && program != "wan_train_network.py")
        throw BadInput("{} runs {}, which trains another model; only wan_train_network.py can be imported",
                       t.foreign().source, program);
    const std::string module = t.text("network_module", "networks.lora_wan");
    const std::string name = module.substr(module.rfind('.') + 1);
    if (program.empty() && name.starts_with("lora") && name != "lora_wan")
        t.reject("network_module",
                 fmt::format("{} is for another model, and only configs for Wan can be imported", module));
    if (name.starts_with("lora")) {
        t.carry({"network_module"}, "model.lora_rank");
    } else {
        t.unsupported("network_module", fmt::format("there is no {}, so a LoRA trains in its place", module));
    }
    std::string task = t.text("task", "t2v-14B");
    if (std::ranges::count(keys("", "t2v-14B t2v-1.3B t2i-14B i2v-14B flf2v-14B t2v-A14B i2v-A14B"), task) ==
        0)
        t.reject(
            "task",
            fmt::format("{} is not one of Wan 2.1's and 2.2's own models, and only those can be imported",
                        task));
    t.noEffect({"task"}, "the weights tell which model it is");
    return task;
}

/// The programs that fill the caches are often the only ones to be given the encoders.
void translateEncoders(ConfigConverter& t, const std::string& task, bool hasRelease) {
    const auto translatePart = [&](const std::string& name, const std::string& to) {
        const std::string key =
            t.firstGiven({name, "wan_cache_latents." + name, "wan_cache_text_encoder_outputs." + name});
        if (t.isOn(key)) {
            t.derive({key}, to, pathOf(t, key));
        } else if (!hasRelease) {
            t.ask(to, fmt::format("give the file that filled musubi-tuner's cache as --{}", name));
        }
        return fs::path(pathOf(t, key));
    };
    translatePart("vae", "model.vae");
    if (task == "i2v-14B" || task == "flf2v-14B") translatePart("clip", "model.image_encoder");
    t.noEffect({"clip"}, "the task does not use it");
    // The original text encoder has no tokenizer in its file, as ComfyUI's has. musubi-tuner downloads it.
    const fs::path encoder = translatePart("t5", "model.text_encoder");
    if (!hasRelease && !encoder.empty() && !encoder.filename().string().starts_with("umt5_xxl")) {
        const std::string beside = encoder.parent_path() / "google/umt5-xxl";
        t.derive({}, "model.tokenizer", exists(beside) ? beside : "hf://google/umt5-xxl");
    }
    t.expectOff({"one_frame", "wan_cache_latents.one_frame"}, "image-to-video trains on clips");
    t.noEffect({"wan_cache_latents", "wan_cache_text_encoder_outputs"},
               "cache.mode keeps what the encoders compute");
}

void translateWeights(ConfigConverter& t, const std::string& task, const NoiseRange& range) {
    double boundary = t.number("timestep_boundary", task.starts_with("i2v") ? 0.9 : 0.875);
    if (boundary > 1) boundary /= 1000;
    const bool hasExperts = task.ends_with("A14B");
    if (t.isOn("dit_high_noise")) {
        if (expertNamedBy(pathOf(t, "dit")) == Expert::HighNoise ||
            expertNamedBy(pathOf(t, "dit_high_noise")) == Expert::LowNoise)
            t.reject("dit_high_noise", "by their names the experts are swapped: dit is the low-noise one");
        translateExperts(t, "dit_high_noise", "dit");
    } else if (t.isOn("dit")) {
        hasExperts ? translateOneExpert(t, "dit", range, boundary) : translateTransformer(t, "dit");
    }
    if (t.has("timestep_boundary") && (hasExperts || t.isOn("dit_high_noise")))
        t.derive({"timestep_boundary"}, "model.boundary", formatNumber(boundary));
    t.noEffect({"timestep_boundary"}, "the model has no experts");
    translateEncoders(t, task, !releaseOf(pathOf(t, "dit")).empty());
}

void translateMemory(ConfigConverter& t) {
    const std::string precision = t.has("mixed_precision") ? precisionOf(t, "mixed_precision", "") : "auto";
    t.derive({"mixed_precision"}, "train.precision", precision);
    t.derive({"fp8_base", "fp8_scaled"}, "train.frozen_precision",
             t.flag("fp8_base", false) ? "int8" : "bf16");
    t.rename("gradient_checkpointing", "train.activation_checkpointing", "false");
    for (const char* key : {"blocks_to_swap", "offload_inactive_dit"}) {
        if (t.isOn(key)) t.derive({key}, "train.resident_blocks", "auto", "as many stay as fit");
        t.noEffect({key}, "it is off");
    }
    t.noEffect(
        keys("",
             "sdpa flash_attn flash3 sage_attn xformers split_attn compile compile_backend compile_mode "
             "compile_dynamic "
             "compile_fullgraph compile_cache_size_limit dynamo_backend dynamo_mode dynamo_fullgraph "
             "dynamo_dynamic "
             "cuda_allow_tf32 cuda_cudnn_benchmark gradient_checkpointing_cpu_offload "
             "use_pinned_memory_for_block_swap "
             "block_swap_h2d_only block_swap_ring_size img_in_txt_in_offloading disable_numpy_memmap "
             "force_v2_1_time_embedding max_data_loader_n_workers persistent_data_loader_workers ddp_timeout "
             "ddp_gradient_as_bucket_view ddp_static_graph"),
        "it changes only speed or memory");
    t.noEffect(keys("", "fp8_t5 vae_dtype vae_cache_cpu"),
               "the encoders run before training, and then leave memory");
}

void translateNetwork(ConfigConverter& t) {
    t.rename("network_dim", "model.lora_rank", "4");
    // An alpha of 0 stands for the rank.
    t.derive({"network_alpha"}, "model.lora_alpha",
             t.number("network_alpha", 1) == 0 ? "rank" : t.text("network_alpha", "1"));
    t.rename("network_dropout", "model.lora_dropout");
    translateStart(t, "network_weights");
    if (t.isOn("dim_from_weights")) t.ask("model.lora_rank", "give the rank of model.lora_start");
    t.carry({"dim_from_weights"}, "model.lora_rank");
    t.rename("network_args.loraplus_lr_ratio", "optimizer.lora_plus");
    t.expectOff(keys("network_args.", "exclude_patterns include_patterns"),
                "name the layers to adapt in model.lora_targets");
    t.expectOff({"network_args.rank_dropout", "network_args.module_dropout", "scale_weight_norms"},
                "adapters have no such option");
    t.expectOff({"base_weights"}, "no other LoRA is applied while training");
    t.noEffect({"base_weights_multiplier", "network_args.verbose"}, "it only tunes another option");
    t.noEffect(keys("network_args.", "conv_dim conv_alpha"), "Wan's blocks have no convolutions");
}

/// "sigma" draws a place in a table of shifted levels, which starts at the noisiest.
void translateDistribution(ConfigConverter& t, const std::string& sampling) {
    const std::string key = "timestep_sampling";
    const bool hasLogits =
        sampling == "logsnr" || (sampling == "sigma" && t.text("weighting_scheme") == "logit_normal");
    const bool isEven = sampling == "uniform" || (sampling == "sigma" && !hasLogits);
    t.derive({key}, "diffusion.timesteps", isEven ? "uniform" : "logit_normal");
    if (hasLogits) {
        const double scale = sampling == "logsnr" ? 0.5 : 1;
        t.derive({"logit_mean"}, "diffusion.logit_mean", formatNumber(-scale * t.number("logit_mean", 0)),
                 "where above 0 is more noise");
        t.derive({"logit_std"}, "diffusion.logit_std", formatNumber(scale * t.number("logit_std", 1)));
    } else if (!isEven) {
        t.rename("sigmoid_scale", "diffusion.logit_std");
    }
    if (sampling == "sigma" || sampling == "shift") {
        t.rename("discrete_flow_shift", "diffusion.shift", "1");
    } else if (sampling == "uniform" || sampling == "sigmoid" || sampling == "logsnr") {
        t.derive({}, "diffusion.shift", "1");
    } else {
        t.derive({key}, "diffusion.shift", "flux");
        if (sampling != "flux_shift")
            t.unsupported(key, fmt::format("there is no {}, so flux_shift takes its place", sampling));
    }
    if (const std::string scheme = t.text("weighting_scheme"); scheme == "sigma_sqrt" || scheme == "cosmap") {
        t.unsupported("weighting_scheme", "the loss is not weighted by the level");
    } else if (sampling == "sigma" && scheme == "mode") {
        t.unsupported("weighting_scheme", "levels are drawn evenly before the shift");
    } else if (sampling == "sigma") {
        t.carry({"weighting_scheme"}, "diffusion.timesteps");
    }
    t.noEffect(keys("", "weighting_scheme logit_mean logit_std mode_scale sigmoid_scale discrete_flow_shift"),
               fmt::format("timestep_sampling is {}, which does not use it", sampling));
}

NoiseRange translateTimesteps(ConfigConverter& t) {
    const std::string sampling = t.text("timestep_sampling", "sigma");
    translateDistribution(t, sampling);
    NoiseRange range{"min_timestep", "max_timestep", t.number("min_timestep", 0) / 1000,
                     t.number("max_timestep", 1000) / 1000};
    translateRange(t, range);
    const std::string key = "preserve_distribution_shape";
    if (range.max - range.min < 1 && sampling != "uniform" && (sampling == "sigma" || !t.flag(key, false)))
        t.unsupported(key, "the range cuts the distribution of levels, and does not squeeze it");
    t.noEffect({key}, "a range always keeps the distribution's shape");
    t.expectOff({"num_timestep_buckets"}, "each level is drawn by itself");
    t.noEffect({"guidance_scale"}, "it is for other models");
    t.noEffect({"show_timesteps"}, "it is not for training");
    return range;
}

void translateRate(ConfigConverter& t) {
    t.rename("learning_rate", "optimizer.lr", "2e-6");
    translateOptimizer(t, {.type = "optimizer_type", .arguments = "optimizer_args."});
    t.rename("max_grad_norm", "optimizer.clip_norm", "1");
    const double warmup = t.number("lr_warmup_steps", 0);  // below 1, a share of the run
    t.derive({"lr_warmup_steps"}, "optimizer.warmup_steps",
             warmup > 0 && warmup < 1 ? formatNumber(100 * warmup) + "%" : t.text("lr_warmup_steps", "0"));
    const std::string key = "lr_scheduler";
    const std::string name = t.text(key, "constant");
    if (name == "constant" || name == "constant_with_warmup") {
        t.derive({key}, "optimizer.schedule", "constant");
    } else if (name == "linear" || name == "cosine") {
        t.rename(key, "optimizer.schedule");
    } else if (name == "polynomial") {
        t.rename(key, "optimizer.schedule");
        t.rename("lr_scheduler_power", "optimizer.power", "1");
    } else if (name == "cosine_with_restarts") {
        t.derive({key}, "optimizer.schedule", "cosine_restarts");
        t.rename("lr_scheduler_num_cycles", "optimizer.cycles", "1");
    } else if (name == "cosine_with_min_lr") {
        t.derive({key}, "optimizer.schedule", "cosine");
        t.rename("lr_scheduler_min_lr_ratio", "optimizer.final_ratio");
    } else {
        t.unsupported(
            key,
            fmt::format("there is no schedule like its {}, so the rate is constant; see optimizer.schedule",
                        name));
    }
    t.noEffect(
        keys("lr_",
             "scheduler_power scheduler_num_cycles scheduler_min_lr_ratio scheduler_timescale decay_steps"),
        "the schedule does not use it");
    t.expectOff({"lr_scheduler_type", "lr_scheduler_args"}, "choose an optimizer.schedule");
}

void translateSchedule(ConfigConverter& t) {
    t.rename("seed", "seed", "random");
    t.rename("gradient_accumulation_steps", "train.accumulate");
    translateSpan(t, "max_train_epochs", "max_train_steps", "train.steps", "1600");
    translateSpan(t, "save_every_n_epochs", "save_every_n_steps", "checkpoint.every", "0");
    // What is kept is a span there, and a count here.
    const std::string unit = t.has("save_every_n_epochs") ? "epochs" : "steps";
    if (const int64_t every = t.integer("save_every_n_" + unit, 0);
        every > 0 && t.isOn("save_last_n_" + unit)) {
        const int64_t span = t.integer("save_last_n_" + unit, 0);
        t.derive({"save_last_n_" + unit}, "checkpoint.keep",
                 std::to_string(unit == "epochs" ? span : span / every + 1));
    }
    t.noEffect(keys("save_last_n_", "epochs steps"), "nothing is saved at such intervals");
    t.noEffect(keys("save_", "state state_on_train_end last_n_epochs_state last_n_steps_state"),
               "a run continues from any checkpoint");
    t.expectOff({"resume", "resume_from_huggingface"},
                "its states cannot be continued; give the LoRA as model.lora_start");
    if (t.isOn("output_dir"))
        t.derive({"output_dir"}, "output.path", pathOf(t, "output_dir"), "each run gets a folder in it");
    t.noEffect({"output_name"}, "a run is named after its config");
    t.noEffect({"save_precision"}, "reelsmith export chooses the precision");
    t.noEffect(keys("",
                    "logging_dir log_with log_prefix log_tracker_name log_tracker_config log_config "
                    "wandb_run_name wandb_api_key"),
               "metrics go to the run folder and to TensorBoard");
    t.noEffect(keys("",
                    "no_metadata training_comment metadata_title metadata_author metadata_description "
                    "metadata_license metadata_tags "
                    "metadata_reso metadata_arch"),
               "an export records its own settings");
    t.expectOff({"huggingface_repo_id"}, "nothing is uploaded");
    t.noEffect(
        keys("",
             "huggingface_repo_type huggingface_path_in_repo huggingface_token huggingface_repo_visibility "
             "save_state_to_huggingface async_upload"),
        "nothing is uploaded");
    t.carry({"config_file"}, "the keys that it holds");
}

void translate(ConfigConverter& t) {
    if (isDatasetFile(t.foreign())) {
        askForTraining(t);
        return translateDatasets(t, "");
    }
    const std::string task = expectWan(t);
    askForDatasetFile(t, "dataset_config", "datasets");
    translateDatasets(t, "dataset_config.");
    translateWeights(t, task, translateTimesteps(t));
    translateMemory(t);
    translateNetwork(t);
    translateRate(t);
    translatePreviews(t);
    translateSchedule(t);
}

}  // namespace

void translateSpan(ConfigConverter& t, const std::string& epochsKey, const std::string& stepsKey,
                   const std::string& to, const std::string& defaultSteps) {
    if (!t.has(epochsKey)) return t.rename(stepsKey, to, defaultSteps);
    t.derive({epochsKey}, to, t.text(epochsKey) + " epochs");
    t.noEffect({stepsKey}, epochsKey + " takes its place");
}

Importer importer() {
    return {"musubi-tuner", "flow", recognises, translate, includeFiles};
}

}  // namespace reelsmith::musubi_tuner
