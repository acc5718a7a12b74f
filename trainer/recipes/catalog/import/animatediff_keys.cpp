#include "trainer/recipes/catalog/import/animatediff_keys.h"

#include <algorithm>

namespace reelsmith::animatediff_keys {
namespace {

/// A length in steps, or in epochs if the steps are -1.
void translateLength(ConfigConverter& t, const std::string& steps, const std::string& epochs,
                     const std::string& to, int usualSteps, int usualEpochs) {
    if (t.number(steps, usualSteps) != -1) {
        t.rename(steps, to, std::to_string(usualSteps));
        return t.noEffect({epochs}, steps + " is given");
    }
    const double count = t.number(epochs, usualEpochs);
    if (count <= 0) t.reject(steps, fmt::format("is -1, so {} must be given", epochs));
    t.derive({epochs, steps}, to, fmt::format("{} epochs", count));
}

void translateRateSchedule(ConfigConverter& t) {
    constexpr auto key = "lr_scheduler";
    const std::string name = t.text(key, "constant");
    if (name == "constant") {
        t.noEffect({"lr_warmup_steps"},
                   "the constant schedule has no warm-up; optimizer.warmup_steps gives one");
    } else {
        t.rename("lr_warmup_steps", "optimizer.warmup_steps");
    }
    // These take diffusers' defaults: one cycle, and a power of 1 down to a rate of 1e-7.
    const std::map<std::string, std::string> names{
        {"constant", "constant"}, {"constant_with_warmup", "constant"},
        {"linear", "linear"},     {"polynomial", "linear"},
        {"cosine", "cosine"},     {"cosine_with_restarts", "cosine"}};
    if (!names.contains(name)) t.reject(key, "is not a schedule that the original trainer can run");
    t.derive({key}, "optimizer.schedule", names.at(name));
    if (name == "polynomial")
        t.derive({key}, "optimizer.final_ratio",
                 fmt::format("{:g}", std::min(1.0, 1e-7 / t.number("learning_rate", 3e-5))));
}

}  // namespace

void translateTrainer(ConfigConverter& t) {
    t.derive({"global_seed"}, "seed",
             t.text("global_seed") == "random" || t.number("global_seed", 42) < 0
                 ? "random"
                 : t.text("global_seed", "42"));
    t.rename("pretrained_model_path", "model.path");
    t.rename("output_dir", "output.path");
    translateLength(t, "max_train_steps", "max_train_epoch", "train.steps", 100, -1);
    translateLength(t, "checkpointing_steps", "checkpointing_epochs", "checkpoint.every", -1, 5);
    t.rename("train_batch_size", "train.batch_size", "1");
    t.derive({"gradient_accumulation_steps"}, "train.accumulate", t.text("gradient_accumulation_steps", "1"),
             "here it does accumulate");
    t.rename("gradient_checkpointing", "train.activation_checkpointing", "false");
    if (t.has("num_workers"))
        t.derive({"num_workers"}, "data.workers",
                 t.number("num_workers", 0) == 0 ? "1" : t.text("num_workers"));

    t.rename("learning_rate", "optimizer.lr", "3e-5");
    translateRateSchedule(t);
    t.rename("adam_beta1", "optimizer.beta1", "0.9");
    t.rename("adam_beta2", "optimizer.beta2", "0.999");
    t.rename("adam_weight_decay", "optimizer.weight_decay", "0.01");
    t.rename("adam_epsilon", "optimizer.epsilon", "1e-8");
    t.rename("max_grad_norm", "optimizer.clip_norm", "1");

    t.noEffect({"scale_lr"}, "the original scales the rate too late to matter; optimizer.scale_lr works");
    t.noEffect({"ema_decay"}, "the original keeps no average; ema.decay does");
    t.noEffect({"enable_xformers_memory_efficient_attention"}, "attention always takes a fused kernel");
    t.noEffect({"is_debug"}, "every run gets a folder of its own");
}

void translatePrecisionAndCaptions(ConfigConverter& t) {
    const bool mixed = t.flag("mixed_precision_training", true);
    t.derive({"mixed_precision_training"}, "train.precision", mixed ? "auto" : "fp32",
             mixed ? "auto prefers bf16 to the original's fp16" : "");
    t.derive({"cfg_random_null_text_ratio", "cfg_random_null_text"}, "train.caption_dropout",
             t.flag("cfg_random_null_text", true) ? t.text("cfg_random_null_text_ratio", "0.1") : "0");
}

// The defaults are those of diffusers' DDIMScheduler, and not Stable Diffusion's.
void translateNoiseSchedule(ConfigConverter& t) {
    const std::string noise = "noise_scheduler_kwargs.";
    t.expect(noise + "num_train_timesteps", "1000");
    t.rename(noise + "beta_start", "diffusion.beta_start", "0.0001");
    t.rename(noise + "beta_end", "diffusion.beta_end", "0.02");
    t.rename(noise + "beta_schedule", "diffusion.beta_schedule", "linear");
    const std::string predicted = t.text(noise + "prediction_type", "epsilon");
    t.derive({noise + "prediction_type"}, "diffusion.prediction",
             predicted == "v_prediction" ? "v" : predicted);
    t.rename(noise + "rescale_betas_zero_snr", "diffusion.zero_terminal_snr", "false");
    t.noEffect({noise + "steps_offset", noise + "clip_sample", noise + "set_alpha_to_one",
                noise + "timestep_spacing"},
               "it bears only on sampling, which follows the model's scheduler");
}

void expectUsualMotionModules(ConfigConverter& t) {
    const std::string unet = unetPrefix;
    const std::string motion = motionPrefix;
    t.expect(unet + "use_motion_module", "true", "false");
    t.expect(unet + "motion_module_type", "Vanilla");
    t.expect(unet + "motion_module_resolutions", TextList{"1", "2", "4", "8"});
    for (const char* name :
         {"motion_module_decoder_only", "unet_use_cross_frame_attention", "unet_use_temporal_attention"})
        t.expect(unet + name, "false");
    t.expect(motion + "attention_block_types", TextList{"Temporal_Self", "Temporal_Self"});
    t.expect(motion + "temporal_position_encoding", "true", "false");
    t.expect(motion + "temporal_attention_dim_div", "1");
    t.expect(motion + "zero_initialize", "true");
}

void translateSize(ConfigConverter& t, const std::string& key, const std::string& defaultValue) {
    const TextList sides = t.list(key, {defaultValue});
    if (sides.empty() || sides.size() > 2) t.reject(key, "expected one side, or a height and a width");
    t.derive({key}, "data.height", sides.front());
    t.derive({key}, "data.width", sides.back());
}

}  // namespace reelsmith::animatediff_keys
