// The Wan jobs of ai-toolkit, as YAML or as the JSON of its UI. The defaults are its defaults.

#include <algorithm>
#include <cmath>

#include "trainer/base/text/strings.h"
#include "trainer/recipes/catalog/import/importers.h"
#include "trainer/recipes/flow/spec/import/parts.h"
#include "trainer/recipes/flow/spec/import/wan_keys.h"

namespace reelsmith::ai_toolkit {
namespace {

using namespace wan_keys;

bool recognises(const ForeignConfig& foreign) {
    return foreign.has("config.process");
}

/// Names the keys of the first process as its users do, as in "train.lr", and fills in "[name]".
void prepare(ForeignConfig& foreign) {
    const std::string process = "config.process.0.";
    const std::string name = foreign.text("config.name");
    decltype(foreign.fields) fields;
    for (auto [key, field] : foreign.fields) {
        if (auto* text = std::get_if<std::string>(&field.entry)) *text = replaceAll(*text, "[name]", name);
        fields[key.starts_with(process) ? key.substr(process.size()) : key] = field;
    }
    foreign.fields = std::move(fields);
}

std::string wanArch(const ConfigConverter& t) {
    std::string arch = t.text("model.arch");
    arch = arch.substr(0, arch.find(':'));  // the UI adds its own variant
    if (std::ranges::count(keys("", "wan21 wan21_i2v wan22_14b wan22_14b_i2v wan22_5b"), arch) > 0)
        return arch;
    t.reject(t.firstGiven({"model.arch", "model.name_or_path"}),
             fmt::format("the job trains {}, and only those for Wan 2.1 and 2.2 can be imported",
                         arch.empty() ? t.text("model.name_or_path", "no model") : arch));
}

/// "owner/name" is on the Hub, unless it is a folder here.
std::string modelAddress(const ConfigConverter& t, const std::string& key) {
    std::string path = pathOf(t, key);
    const bool isRepository = std::ranges::count(path, '/') == 1 && path.find_first_of("/.") != 0 &&
                              path.find(':') == std::string::npos && !path.ends_with(".safetensors");
    return isRepository ? "hf://" + path : path;
}

void translateWeights(ConfigConverter& t, const std::string& arch) {
    const std::string key = "model.name_or_path";
    const std::string address = modelAddress(t, key);
    if (address.starts_with("hf://ai-toolkit/Wan2.2-") && address.ends_with("-Diffusers-bf16")) {
        t.derive({key}, "model.path", replaceAll(replaceAll(address, "ai-toolkit/", "Wan-AI/"), "-bf16", ""),
                 "the whole release that it is a copy of");
    } else if (!address.empty()) {
        t.derive({key}, "model.path", address);
    }
    const std::string extras = "model.extras_name_or_path";
    if (t.isOn(extras) && t.text(extras) != t.text(key)) {
        for (const std::string part : {"vae", "text_encoder", "tokenizer"})
            t.derive({extras}, "model." + part, modelAddress(t, extras) + "/" + part);
    }
    t.noEffect({extras}, "model.path has those parts");
    t.noEffect(keys("model.", "vae_path te_name_or_path unet_path model_paths"),
               "ai-toolkit ignores it for Wan; model.vae and model.text_encoder replace those parts");
    t.expectOff(keys("model.", "lora_path assistant_lora_path inference_lora_path unconditional_lora_path"),
                "no other LoRA is applied while training; preview.loras adds one to previews");

    t.noEffect(
        keys("model.",
             "is_v2 is_v3 is_xl is_pixart is_pixart_sigma is_auraflow is_flux is_lumina2 is_ssd is_vega "
             "is_v_pred use_flux_cfg experimental_xl use_text_encoder_1 use_text_encoder_2 attn_masking "
             "refiner_name_or_path refiner_start_at in_context latent_space_version unet_sample_size "
             "ignore_if_contains only_if_contains split_model_other_module_param_count_scale"),
        "it is for other models");

    const TextList experts = keys("model.model_kwargs.", "train_high_noise train_low_noise");
    if (!arch.starts_with("wan22_14b")) {
        t.noEffect(experts, "the model has no experts");
        return t.noEffect({"train.switch_boundary_every", "network.split_multistage_loras"},
                          "the model has no experts");
    }
    const bool high = t.flag(experts[0], true);
    const bool low = t.flag(experts[1], true);
    if (!high && !low) t.reject(experts[0], "neither expert is set to train");
    t.derive(experts, "model.experts",
             high == low ? "both"
             : high      ? "high_noise"
                         : "low_noise",
             arch.ends_with("i2v") ? "they meet at the published 0.9, and not at ai-toolkit's 0.875" : "");
    t.expect("network.split_multistage_loras", "true");
    t.noEffect({"train.switch_boundary_every"}, "each step draws an expert, with equal chances");
}

void translateMemory(ConfigConverter& t) {
    const std::string precision = precisionOf(t, "train.dtype", "fp32");
    t.derive({"train.dtype"}, "train.precision", precision);
    t.rename("train.gradient_checkpointing", "train.activation_checkpointing", "true");
    const TextList type = split(t.text("model.qtype", "qfloat8"), '|');
    if (t.flag("model.quantize", false)) {
        const bool isNarrow =
            type[0].find_first_of("234") != std::string::npos && type[0].find('8') == std::string::npos;
        t.derive({"model.quantize", "model.qtype"}, "train.frozen_precision", isNarrow ? "nf4" : "int8");
        if (type.size() > 1)
            t.unsupported("model.qtype", "the weights are quantised without an accuracy recovery adapter");
    } else {
        t.derive({"model.quantize"}, "train.frozen_precision", precision == "fp32" ? "fp32" : "bf16");
        t.noEffect({"model.qtype"}, "nothing is quantised");
    }
    t.expectOff({"model.accuracy_recovery_adapter"}, "the weights are quantised without one");
    const TextList offloading = keys("model.", "low_vram layer_offloading auto_memory");
    for (const std::string& key : offloading) {
        if (t.isOn(key)) t.derive({key}, "train.resident_blocks", "auto");
    }
    t.noEffect(offloading, "it is off");
    t.noEffect(
        keys("model.", "quantize_te qtype_te text_encoder_bits te_device te_dtype vae_device vae_dtype"),
        "the encoders run before training, and then leave memory");
    t.noEffect(
        keys("model.",
             "dtype quantize_kwargs layer_offloading_transformer_percent "
             "layer_offloading_text_encoder_percent "
             "split_model_over_gpus compile block_compile compile_mode compile_fullgraph compile_dynamic "
             "cache_size_limit model_kwargs.vae_tiling"),
        "it changes only speed or memory");
    t.noEffect({"train.xformers", "train.single_item_batching", "train.sdp", "train.attention_backend",
                "network.layer_offloading"},
               "it changes only speed or memory");
    t.noEffect({"train.cache_text_embeddings", "train.unload_text_encoder"},
               "cache.mode keeps what the encoders compute");
    if (t.isOn("train.unload_text_encoder") && !t.isOn("train.cache_text_embeddings"))
        t.unsupported("train.unload_text_encoder",
                      "clips train on their captions, and not on the trigger word alone");
}

void translateNetwork(ConfigConverter& t) {
    if (!t.has("network")) return;  // the whole model trains
    t.expect("network.type", "lora");
    const TextList ranks = keys("network.", "rank linear");
    t.rename(t.firstGiven(ranks), "model.lora_rank", "4");
    t.noEffect(ranks, "rank takes its place");
    t.noEffect(keys("network.", "alpha linear_alpha"),
               "ai-toolkit ignores it for Wan, and takes the rank; model.lora_alpha works");
    t.rename("network.dropout", "model.lora_dropout");
    translateStart(t, "network.pretrained_lora_path");
    t.rename("network.network_kwargs.only_if_contains", "model.lora_targets");
    t.expectOff({"network.network_kwargs.ignore_if_contains", "network.all_layers"},
                "name the layers to adapt in model.lora_targets");
    t.expect("network.transformer_only", "true");
    t.noEffect(keys("network.", "conv conv_alpha"), "Wan's blocks have no convolutions");
    t.noEffect(keys("network.", "lokr_full_rank lokr_factor old_lokr_format"), "it is for LoKr");
}

/// The value below which a standard normal draw falls with the chance `share`.
double normalQuantile(double share) {
    double low = -10;
    double high = 10;
    for (int i = 0; i < 50; ++i) {
        const double middle = (low + high) / 2;
        (std::erfc(-middle * std::sqrt(0.5)) / 2 < share ? low : high) = middle;
    }
    return low;
}

void translateTimesteps(ConfigConverter& t, const std::string& arch) {
    t.expect("train.noise_scheduler", "flowmatch");
    t.expect("train.num_train_timesteps", "1000");
    for (const std::string& key : keys("train.", "content_or_style content_or_style_reg"))
        t.expect(key, "balanced");
    const std::string key = "train.timestep_type";
    const bool isWeighted = t.isOn("train.linear_timesteps") || t.isOn("train.linear_timesteps2");
    const std::string type = isWeighted ? "linear" : t.text(key, "sigmoid");
    const double shift = type.ends_with("shift") ? schedulerShift(arch) : 1;
    t.derive({key}, "diffusion.timesteps", type == "sigmoid" ? "logit_normal" : "uniform");
    t.derive({key}, "diffusion.shift", formatNumber(shift));
    const std::string unweighted = "levels are drawn evenly, and the loss is not weighted by them";
    if (type != "sigmoid" && type != "linear" && shift == 1) t.unsupported(key, unweighted);
    t.expectOff(keys("train.", "linear_timesteps linear_timesteps2"), unweighted);

    // These are places in a sorted table of 1,000 levels, which starts at the noisiest.
    const TextList bounds = keys("train.", "min_denoising_steps max_denoising_steps");
    if (arch.starts_with("wan22_14b"))
        return t.noEffect(bounds,
                          "ai-toolkit ignores it for experts; diffusion.min_sigma and max_sigma work");
    const auto levelAt = [&](int64_t place) {
        if (place == 0 || place >= 999) return place == 0 ? 1.0 : 0.0;
        const double share = 1 - static_cast<double>(place) / 1000;
        const double level = type == "sigmoid" ? 1 / (1 + std::exp(-normalQuantile(share))) : share;
        return shift * level / (1 + (shift - 1) * level);
    };
    translateRange(
        t, {bounds[1], bounds[0], levelAt(t.integer(bounds[1], 999)), levelAt(t.integer(bounds[0], 0))});
}

void translateLoss(ConfigConverter& t) {
    t.expect("train.loss_type", "mse");
    t.expect("train.loss_target", "noise");
    t.expect("train.train_unet", "true");
    for (const std::string& key :
         keys("train.",
              "noise_multiplier target_noise_multiplier img_multiplier latent_multiplier "
              "noisy_latent_multiplier pred_scaler optimal_noise_pairing_samples"))
        t.expect(key, "1");
    t.expectOff({"train.train_text_encoder", "train.train_turbo", "train.do_paramiter_swapping",
                 "train.weight_jitter", "train.adapter_assist_name_or_path", "embedding", "adapter",
                 "decorator", "guidance", "slider", "do_lorm"},
                "only the transformer, or a LoRA of it, trains");
    t.expectOff(
        keys("train.",
             "noise_offset dynamic_noise_offset random_noise_multiplier random_noise_shift "
             "do_signal_correction_noise do_batch_noise_correction do_signal_amplification match_noise_norm "
             "force_consistent_noise blended_blur_noise standardize_images standardize_latents "
             "adaptive_scaling_factor"),
        "noise and latents are not altered");
    t.expectOff(
        keys("train.",
             "diff_output_preservation blank_prompt_preservation inverted_mask_prior do_prior_divergence "
             "min_snr_gamma snr_gamma learnable_snr_gos do_cfg do_random_cfg do_guidance_loss "
             "do_differential_guidance do_blank_stabilization t0_loss_target do_fft_loss correct_pred_norm "
             "target_norm_std latent_feature_extractor_path diffusion_feature_extractor_path max_loss"),
        "the loss is the plain one of flow matching");
    t.expectOff(keys("train.",
                     "prompt_dropout_prob prompt_saturation_chance short_and_long_captions negative_prompt"),
                "train.caption_dropout is the only such change to captions");
    t.noEffect(
        keys("train.",
             "diff_output_preservation_multiplier diff_output_preservation_class "
             "blank_prompt_preservation_multiplier "
             "inverted_mask_prior_multiplier differential_guidance_scale guidance_loss_target "
             "guidance_loss_schedule "
             "do_guidance_loss_cfg_zero unconditional_prompt cfg_scale max_cfg_scale cfg_rescale "
             "next_sample_timesteps "
             "batch_noise_correction_scale signal_amplification_strength signal_correction_noise_scale "
             "correct_pred_norm_multiplier target_norm_std_value latent_feature_loss_weight "
             "diffusion_feature_extractor_weight paramiter_swapping_factor max_negative_prompts "
             "max_loss_debug merge_network_on_save_strength t0_velocity_equiv_weight "
             "do_fft_velocity_equiv_weight "
             "short_and_long_captions_encoder_split show_turbo_outputs"),
        "it only tunes another option");
    t.noEffect(keys("train.",
                    "bypass_guidance_embedding audio_loss_multiplier train_refiner refiner_lr "
                    "text_encoder_lr embedding_lr adapter_lr free_u adapter_assist_type match_adapter_assist "
                    "match_adapter_chance"),
               "it is for other models");
}

void translateRate(ConfigConverter& t) {
    const std::string own = t.has("train.unet_lr") ? "train.unet_lr" : "train.lr";
    t.rename(own, "optimizer.lr", "1e-6");
    t.noEffect({"train.lr"}, "unet_lr takes its place");
    const std::string kind = translateOptimizer(t, {.type = "train.optimizer",
                                                    .arguments = "train.optimizer_params.",
                                                    .epsilon = "1e-6",
                                                    .hasRelativeStep = false});
    if (kind == "prodigy" && t.number(own, 0) < 0.1)
        t.derive({own}, "optimizer.lr", "1", "as ai-toolkit raises it for Prodigy");
    t.rename("train.max_grad_norm", "optimizer.clip_norm", "1");

    const std::string schedule = "train.lr_scheduler";
    const std::string options = "train.lr_scheduler_params.";
    const std::string name = t.text(schedule, "constant");
    if (name == "constant" || name == "constant_with_warmup") {
        t.derive({schedule}, "optimizer.schedule", "constant");
        if (name != "constant") t.rename(options + "num_warmup_steps", "optimizer.warmup_steps", "1000");
        t.expect(options + "factor", "1");
    } else if (name == "cosine" || name == "cosine_with_restarts") {  // whose first cycle is the whole run
        t.derive({schedule}, "optimizer.schedule", "cosine");
        if (const double rate = t.number(own, 1e-6); rate > 0)
            t.derive({options + "eta_min"}, "optimizer.final_ratio",
                     formatNumber(t.number(options + "eta_min", 0) / rate), "as a share of the rate");
    } else {
        t.unsupported(
            schedule,
            fmt::format("there is no schedule like its {}, so the rate is constant; see optimizer.schedule",
                        name));
    }
    for (const std::string& option : t.keysIn("train.lr_scheduler_params")) {
        if (std::ranges::count(keys(options, "num_warmup_steps factor eta_min"), option) == 0)
            t.unsupported(option, "the schedule has no such option here");
    }
}

void translateJob(ConfigConverter& t) {
    t.rename("training_seed", "seed", "random");
    t.rename("train.steps", "train.steps", "1000");
    t.rename("train.batch_size", "train.batch_size", "1");
    t.rename("train.gradient_accumulation", "train.accumulate", "1");
    // This kind counts batches as steps.
    if (const int64_t batches = t.integer("train.gradient_accumulation_steps", 1, -1); batches > 1) {
        t.rename("train.gradient_accumulation_steps", "train.accumulate");
        t.derive({"train.gradient_accumulation_steps"}, "train.steps",
                 std::to_string(std::max<int64_t>(1, t.integer("train.steps", 1000) / batches)),
                 "which counts updates");
    } else {
        t.expect("train.gradient_accumulation_steps", "1");
    }
    const TextList ema = keys("train.ema_config.", "use_ema ema_decay");
    t.derive(ema, "ema.decay", t.flag(ema[0], false) ? t.text(ema[1], "0.999") : "0");
    t.expect("train.ema_config.use_feedback", "false");
    t.expect("train.ema_config.param_multiplier", "1");
    t.expectOff({"train.start_step"}, "a new run starts at step 0");
    t.expectOff({"train.merge_network_on_save"},
                "checkpoints keep the LoRA apart; export.merge adds it to the weights");
    t.expectOff({"train.validation_config"}, "set validation.clips or validation.path");

    if (t.isOn("training_folder"))
        t.derive({"training_folder"}, "output.path", pathOf(t, "training_folder"),
                 "each run gets a folder in it");
    t.rename("save.save_every", "checkpoint.every", "1000");
    t.rename("save.max_step_saves_to_keep", "checkpoint.keep", "5");
    t.noEffect(keys("save.", "dtype save_format"), "reelsmith export chooses the precision and layout");
    t.expectOff({"save.push_to_hub"}, "nothing is uploaded");
    t.noEffect(keys("save.", "hf_repo_id hf_private"), "nothing is uploaded");
    t.noEffect({"device", "config.device"}, "devices takes every GPU, unless it lists some");
    t.noEffect(keys("", "logging log_dir performance_log_every sqlite_db_path torch_profiler"),
               "metrics go to the run folder and to TensorBoard");
    t.noEffect(keys("", "job type name config.name meta"), "it only describes the job");
    t.expectOff({"config.process"}, "only the first process is imported");
}

void translate(ConfigConverter& t) {
    if (const std::string type = t.text("type");
        type != "sd_trainer" && type != "ui_trainer" && type != "diffusion_trainer")
        t.reject("type", fmt::format("expected sd_trainer or diffusion_trainer, but found \"{}\"", type));
    const std::string arch = wanArch(t);
    t.noEffect({"model.arch"}, "the weights tell which model it is");
    translateWeights(t, arch);
    translateMemory(t);
    translateNetwork(t);
    translateDatasets(t, arch);
    translateTimesteps(t, arch);
    translateLoss(t);
    translateRate(t);
    translatePreviews(t, arch);
    translateJob(t);
}

}  // namespace

Importer importer() {
    return {"ai-toolkit", "flow", recognises, translate, prepare};
}

}  // namespace reelsmith::ai_toolkit
