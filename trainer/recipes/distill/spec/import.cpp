// LongSANA's self-forcing configs. The defaults are those of its default_config.yaml and its code, or else
// the values of the released config.

#include <cmath>
#include <fstream>

#include "trainer/base/text/encoding.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/loader.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/import/importers.h"
#include "trainer/recipes/catalog/import/sana_keys.h"

namespace reelsmith::distill {
namespace {

constexpr int pixelsPerLatent = 8;
constexpr int latentChannels = 16;
constexpr double releasedLength = 21;  // in latent frames

bool recognises(const ForeignConfig& foreign) {
    const bool isDefaults = !foreign.has("trainer") && foreign.has("same_step_across_blocks") &&
                            foreign.has("num_training_frames");
    return !foreign.program && (foreign.has("sana_config") || isDefaults);
}

std::string written(double number) {
    return fmt::format("{:.12g}", number);
}

/// The frames that so many latent frames decode to.
std::string framesOf(const ConfigConverter& t, const std::string& key, double latents) {
    if (latents < 1 || latents != std::floor(latents))
        t.reject(key, fmt::format("expected a count of latent frames, but found {}", latents));
    return written(4 * latents - 3);
}

bool isFound(const ConfigConverter& t, const std::string& key) {
    std::error_code absent;
    return fs::is_regular_file(t.text(key), absent);
}

/// The settings that the model config named by `key` gives, or the published ones if it is not found.
std::map<std::string, RawValue> readModelConfig(ConfigConverter& t, const Schema& ours,
                                                const std::string& key, bool isCausal) {
    ForeignConfig foreign;
    if (isFound(t, key)) {
        foreign = ForeignConfig::fromYaml(readText(t.text(key), maxConfigBytes), t.text(key));
    } else {
        t.noEffect({key}, "it was not found, so the published model's values are taken");
    }
    ConfigConverter model(foreign, ours);
    sana_keys::translateEncoders(model);
    sana_keys::expectLayers(model, isCausal);
    sana_keys::translateSamplingShift(model, "rollout.shift");
    for (const ImportNote& note : model.notes()) {
        if (note.kind == ImportNote::Kind::Unsupported) t.unsupported(key, note.key + ": " + note.text);
    }
    return model.entries();
}

void translateModelConfigs(ConfigConverter& t) {
    const Schema ours = schema();
    const auto generator = readModelConfig(t, ours, "sana_config", true);
    for (const auto& [key, entry] : generator)
        t.derive(isFound(t, "sana_config") ? TextList{"sana_config"} : TextList{}, key, entry);
    const auto critic = readModelConfig(t, ours, "sana_fake_config", false);
    if (!isFound(t, "sana_fake_config")) return;
    for (const auto& [key, entry] : critic) {
        const Setting& setting = *ours.find(key);
        if (generator.contains(key) && setting.parse(generator.at(key)) != setting.parse(entry))
            t.unsupported("sana_fake_config",
                          fmt::format("it gives another {}, which all networks share", key));
    }
    t.noEffect({"sana_fake_config"}, "it agrees with the generator's");
}

void translateNetworks(ConfigConverter& t) {
    t.rename("fake_ckpt", "model.path", sana_keys::publishedTransformer);
    t.rename("generator_ckpt", "model.generator");
    t.expect("fake_name", "SANA");
    const std::string teacher = t.text("real_name", "SANA");
    const bool isWan = teacher.starts_with("Wan2.1-T2V-");
    if (isWan) {
        t.derive({"real_name", "real_ckpt"}, "teacher.path", t.text("real_ckpt", "hf://Wan-AI/" + teacher));
    } else {
        t.expect("real_name", "SANA");
        t.rename("real_ckpt", "teacher.path");
    }
    t.rename(isWan && t.has("negative_prompt_real") ? "negative_prompt_real" : "negative_prompt",
             "teacher.negative_prompt");
    t.noEffect({"negative_prompt", "negative_prompt_real"},
               isWan ? "a Wan teacher takes negative_prompt_real" : "only a Wan teacher takes it");
    const std::string guidance = t.has("real_guidance_scale") ? "real_guidance_scale" : "guidance_scale";
    t.derive({guidance}, "teacher.guidance", written(t.number(guidance, 3) + 1),
             "plus 1, as 1 is no guidance here");
    t.noEffect({"guidance_scale"}, "real_guidance_scale takes its place");
    t.expect("fake_guidance_scale", "0");
    t.derive({"motion_score"}, "model.motion_score", written(std::max(t.number("motion_score", 10), 0.0)));
}

void translateData(ConfigConverter& t) {
    t.rename("data_path", "data.path");
    t.rename("switch_prompt_path", "data.later_prompts");
    t.noEffect({"i2v"}, "videos start from first frames whenever data.path holds LMDB shards");
    const std::string shapeKey = "image_or_video_shape";
    const std::vector<double> shape = t.numbers(shapeKey, {"1", "21", "16", "60", "104"});
    if (shape.size() != 5 || shape[2] != latentChannels)
        t.reject(shapeKey, "expected five numbers: batch, frames, 16 channels, height and width");
    t.derive({shapeKey}, "data.height", written(pixelsPerLatent * shape[3]));
    t.derive({shapeKey}, "data.width", written(pixelsPerLatent * shape[4]), "both in pixels");

    const std::string leastKey = "min_num_training_frames";
    const std::string mostKey = "num_training_frames";
    const double most = t.number(mostKey, releasedLength);
    const double least = t.number(leastKey, std::min(most, releasedLength));
    const std::string remark = "n latent frames are 4n-3";
    if (least > most) t.reject(leastKey, "it is above " + mostKey);
    t.derive(least == most ? TextList{mostKey, leastKey} : TextList{leastKey}, "data.frames",
             framesOf(t, t.has(leastKey) ? leastKey : mostKey, least), remark);
    if (most > least) t.derive({mostKey}, "rollout.most_frames", framesOf(t, mostKey, most), remark);
    if (t.number("student_max_frame", most) < most)
        t.unsupported("student_max_frame",
                      "it is below num_training_frames, which alone limits a rollout here");
    t.noEffect({"student_max_frame"}, "no rollout is longer");
}

void translateRollout(ConfigConverter& t) {
    TextList steps = t.list("denoising_step_list", {"1000", "960", "889", "727"});
    if (const auto values = t.numbers("denoising_step_list"); values.size() > 1 && values.back() == 0)
        steps.pop_back();
    t.derive({"denoising_step_list"}, "rollout.timesteps", steps, "without a final 0");
    t.rename("warp_denoising_step", "rollout.warp", "false");
    t.rename("num_frame_per_block", "rollout.chunk", "10");
    t.derive({"last_step_only", "same_step_across_blocks"}, "rollout.exit",
             t.flag("last_step_only", false)           ? "last"
             : t.flag("same_step_across_blocks", true) ? "shared"
                                                       : "per_chunk");
    t.rename("update_kv_cache_by_end", "rollout.finish_before_caching", "false");
    t.derive({"num_cached_blocks"}, "rollout.remembered_chunks",
             written(std::max(t.number("num_cached_blocks", 0), 0.0)));
    t.rename("context_noise", "rollout.cache_timestep", "0");
    t.expect("backward_simulation", "true");

    t.expect("num_train_timestep", "1000");
    t.expect("denoising_loss_type", "flow");
    t.rename("timestep_shift", "diffusion.shift", "5");
    t.derive({"ts_schedule", "min_score_timestep"}, "diffusion.least_timestep",
             t.flag("ts_schedule", false) ? "exit" : t.text("min_score_timestep", "0"));
    t.rename("ts_schedule_max", "diffusion.below_first_step", "false");
}

void translateOptimizers(ConfigConverter& t) {
    t.rename("lr", "optimizer.lr", "1e-5");
    t.rename("lr_critic", "critic.lr", "2e-6");
    for (const auto& [beta, defaultValue] :
         {std::pair<std::string, std::string>{"beta1", "0"}, {"beta2", "0.999"}}) {
        t.rename(beta, "optimizer." + beta, defaultValue);
        t.rename(beta + "_critic", "critic." + beta, defaultValue);
    }
    t.rename("max_grad_norm_generator", "optimizer.clip_norm", "10");
    t.rename("max_grad_norm_critic", "critic.clip_norm", "10");
    t.rename("weight_decay", "optimizer.weight_decay", "0.01");
    t.rename("dfake_gen_update_ratio", "critic.updates", "5");
    t.rename("ema_weight", "ema.decay", "0");
    t.rename("ema_start_step", "ema.start", "200");
    t.rename("vis_ema", "ema.use", "false");
    if (t.number("ema_weight", 0) > 0) t.derive({}, "parallel.offload_ema", "true");
}

void translateDevices(ConfigConverter& t) {
    const bool isMixed = t.flag("mixed_precision", true);
    t.derive({"mixed_precision"}, "train.precision", isMixed ? "auto" : "fp32");
    t.derive({"mixed_precision"}, "train.frozen_precision", isMixed ? "bf16" : "fp32");
    t.rename("gradient_checkpointing", "train.activation_checkpointing", "true");
    const std::map<std::string, std::string> strategies{
        {"full", "full"}, {"hybrid_full", "hybrid"}, {"hybrid_zero2", "zero2"}, {"no_shard", "ddp"}};
    const auto strategy = strategies.find(t.text("sharding_strategy", "full"));
    if (strategy == strategies.end())
        t.reject("sharding_strategy", "expected full, hybrid_full, hybrid_zero2 or no_shard");
    t.derive({"sharding_strategy"}, "parallel.strategy", strategy->second,
             strategy->first == "hybrid_zero2" ? "over all machines, and not within each" : "");
    for (const std::string network : {"generator", "real_score", "fake_score", "text_encoder"})
        t.noEffect({network + "_fsdp_wrap_strategy"}, "networks are sharded by block");
    t.noEffect({"text_encoder_cpu_offload"}, "with cache.mode ahead, the text encoder leaves memory");
}

/// None if the file cannot be read as text.
TextList firstLines(const fs::path& file, double count) {
    TextList lines;
    std::error_code absent;
    if (!fs::is_regular_file(file, absent)) return lines;
    std::ifstream stream(file, std::ios::binary);
    try {
        for (std::string line; static_cast<double>(lines.size()) < count && std::getline(stream, line);)
            lines.push_back(trimmed(decodeText(line)));
    } catch (const BadInput&) {
        return {};
    }
    return lines;
}

void translateOutput(ConfigConverter& t) {
    const auto interval = [&](const std::string& from, const std::string& off, const std::string& to) {
        t.derive({from, off}, to, t.flag(off, false) ? "0" : written(std::max(t.number(from, 100), 0.0)));
    };
    interval("log_iters", "no_save", "checkpoint.every");
    interval("vis_interval", "no_visualize", "preview.every");
    TextList lengths;
    for (const double latents : t.numbers("vis_video_lengths"))
        lengths.insert(lengths.end(), framesOf(t, "vis_video_lengths", latents));
    t.derive({"vis_video_lengths"}, "preview.lengths", lengths, "n latent frames are 4n-3");
    t.rename("val_batch_size", "preview.batch_size", "1");
    const TextList prompts =
        firstLines(t.text("val_data_path", t.text("data_path")), t.number("val_batch_size", 1));
    if (!prompts.empty()) t.derive({"val_data_path"}, "preview.prompts", prompts, "its first batch");
    t.noEffect({"val_data_path"}, "it could not be read; write the prompts to render in preview.prompts");
    if (t.has("logdir"))
        t.derive({"logdir"}, "output.path", t.text("logdir"), "each run gets a folder in it");
    t.noEffect({"train_vis_interval", "train_vis_rank"}, "only the previews are decoded");
    t.noEffect(
        {"wandb_key", "wandb_entity", "wandb_project", "wandb_save_dir", "disable_wandb", "config_name"},
        "metrics go to the run folder and to TensorBoard");
}

void translate(ConfigConverter& t) {
    if (const std::string trainer = t.text("trainer", "self_forcing"); trainer != "self_forcing")
        t.reject("trainer", fmt::format("only self_forcing can be imported, but this is \"{}\"", trainer));
    t.noEffect({"trainer"}, "it is the recipe distill");
    translateModelConfigs(t);
    translateNetworks(t);
    translateData(t);
    translateRollout(t);
    translateOptimizers(t);
    translateDevices(t);
    translateOutput(t);
    t.derive({"seed"}, "seed", t.number("seed", 0) == 0 ? "random" : t.text("seed"));
    t.rename("batch_size", "train.batch_size", "1");
    t.rename("max_iters", "train.steps", "10000");
    t.noEffect({"gc_interval"}, "there is no garbage collector");
    t.noEffect({"causal", "load_raw_video", "num_chunks_per_clip", "total_batch_size", "model_kwargs",
                "distribution_loss", "independent_first_frame", "discriminator_lr_multiplier", "ckpt_step",
                "prompt_name", "prompt_path", "eval_first_n", "num_samples", "height", "width", "num_frames"},
               "LongSANA's trainer ignores it too");
}

}  // namespace

Importer importer() {
    return {"LongSANA", "distill", recognises, translate};
}

}  // namespace reelsmith::distill
