#include "tests/support/imports.h"

namespace tst_sana_import {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

using Kind = ImportNote::Kind;

std::string selfForcing(const std::string& more) {
    return "sana_config: configs/generator.yaml\ntrainer: self_forcing\ndata_path: prompts.txt\n" + more;
}

QString shown(const std::string& key, const std::string& value) {
    return QString::fromStdString(key + ": " + value).remove('"');
}

std::string refusal(const std::string& text) {
    return complaint([&] { const Import import(text); });
}

}  // namespace

class TestSanaImport : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void selfForcingConvertsItsUnits() {
        const Import import(selfForcing(
            "generator_ckpt: ode.pt\nfake_ckpt: base.pth\nreal_ckpt: big.pth\nseed: 0\nguidance_scale: 2.5\n"
            "image_or_video_shape: [1, 21, 16, 30, 52]\nmin_num_training_frames: 11\nnum_training_frames: "
            "31\n"
            "vis_video_lengths: [6, 41]\ndenoising_step_list: [1000, 500, 0]\nsame_step_across_blocks: "
            "false\n"
            "num_cached_blocks: -1\nts_schedule: true\nsharding_strategy: hybrid_full\nlr: 3.0e-05\n"
            "lr_critic: 4.0e-06\nbeta1_critic: 0.5\nmax_grad_norm_critic: 2\ndfake_gen_update_ratio: 3\n"
            "ema_weight: 0.9\nmixed_precision: false\nswitch_prompt_path: later.txt\nlog_iters: 50\n"
            "negative_prompt: blur\nnegative_prompt_real: other\nmodel_kwargs: {timestep_shift: 9}\n"));
        for (const auto& [key, value] :
             std::map<std::string, std::string>{{"model.generator", "/ode.pt"},
                                                {"model.path", "/base.pth"},
                                                {"teacher.path", "/big.pth"},
                                                {"teacher.guidance", "3.5"},
                                                {"teacher.negative_prompt", "blur"},
                                                {"data.width", "416"},
                                                {"data.height", "240"},
                                                {"data.frames", "41"},
                                                {"rollout.most_frames", "121"},
                                                {"preview.lengths", "[21, 161]"},
                                                {"rollout.timesteps", "[1000, 500]"},
                                                {"rollout.exit", "per_chunk"},
                                                {"rollout.remembered_chunks", "0"},
                                                {"rollout.shift", "7"},
                                                {"diffusion.least_timestep", "exit"},
                                                {"parallel.strategy", "hybrid"},
                                                {"critic.beta1", "0.5"},
                                                {"optimizer.beta1", "0"},
                                                {"critic.clip_norm", "2"},
                                                {"optimizer.clip_norm", "10"},
                                                {"critic.updates", "3"},
                                                {"ema.decay", "0.9"},
                                                {"ema.use", "false"},
                                                {"train.precision", "fp32"},
                                                {"data.later_prompts", "/later.txt"},
                                                {"checkpoint.every", "50"},
                                                {"train.steps", "10000"}})
            QCOMPARE(shown(key, import[key]), shown(key, value));
        const Config& config = *import.parsed.config;
        QCOMPARE(config.real("optimizer.lr"), 3e-5);
        QCOMPARE(config.real("critic.lr"), 4e-6);
        QCOMPARE(config.text("model.text_encoder"), "hf://Efficient-Large-Model/gemma-2-2b-it");
        QCOMPARE(config.list("model.instruction"), TextList{"published"});
        VERIFY_CONTAINS(import.result.yaml, "seed: random");
        QCOMPARE(import.keys(Kind::NoEffect),
                 "sana_config trainer negative_prompt_real model_kwargs.timestep_shift");
        QCOMPARE(import.keys(Kind::Unknown) + import.keys(Kind::Unsupported), "");
    }

    void selfForcingReadsTheFilesThatItNames() {
        const Scratch scratch;
        scratch.write("configs/generator.yaml",
                      "model: {attn_type: cachedcausal}\nvae: {vae_pretrained: /my/vae.pth}\n"
                      "text_encoder: {model_max_length: 77, chi_prompt: ['Say: this', 'Prompt: ']}\n"
                      "scheduler: {flow_shift: 2, inference_flow_shift: 6}\n");
        scratch.write(
            "configs/deep/critic.yaml",
            "model: {attn_type: flash}\nvae: {vae_pretrained: /my/vae.pth}\nscheduler: {flow_shift: 6.0}\n");
        scratch.write("prompts.txt", "a cat \r\na dog\r\na fox\r\n");
        const auto import = [&](const std::string& more) {
            return importConfig(scratch.write("configs/deep/theirs.yaml", selfForcing(more)));
        };
        const ImportedConfig imported = import("sana_fake_config: moved/critic.yaml\nval_batch_size: 2\n");
        const Config config = parseConfig(recipeCatalog(), imported.yaml, "/ours.yaml").config.value();
        QCOMPARE(config.list("model.instruction"), (TextList{"Say: this", "Prompt: "}));
        QCOMPARE(config.text("model.vae"), "/my/vae.pth");
        QCOMPARE(config.integer("model.text_tokens"), 77);
        QCOMPARE(config.real("rollout.shift"), 6.0);
        QCOMPARE(config.list("preview.prompts"), (TextList{"a cat", "a dog"}));
        VERIFY_CONTAINS(
            imported.report(),
            "sana_fake_config: model.attn_type: it is flash, and here it is always LiteLAReLURope\n");

        scratch.write("configs/deep/critic.yaml", "scheduler: {flow_shift: 3}\n");
        VERIFY_CONTAINS(import("sana_fake_config: critic.yaml\n").report(), "another rollout.shift");
        scratch.write("configs/generator.yaml", "\nscheduler: {flow_shift: high}\n");
        VERIFY_CONTAINS(complaint([&] { import(""); }), "generator.yaml:2: scheduler.flow_shift");
    }

    void aWanTeacherHasItsOwnNegativePrompt() {
        const Import import(
            selfForcing("real_name: Wan2.1-T2V-14B\nnegative_prompt: a\nnegative_prompt_real: b\n"
                        "guidance_scale: 1\nreal_guidance_scale: 5\nseed: 7\n"));
        QCOMPARE(import.parsed.config->text("teacher.path"), "hf://Wan-AI/Wan2.1-T2V-14B");
        QCOMPARE(import.parsed.config->text("teacher.negative_prompt"), "b");
        QCOMPARE(import["teacher.guidance"], "6");
        QCOMPARE(import["seed"], "7");
    }

    void selfForcingSaysWhatItCannotDo() {
        QCOMPARE(
            Import(selfForcing("fake_guidance_scale: 1\ndenoising_loss_type: x0\nstudent_max_frame: 11\n"))
                .keys(Kind::Unsupported),
            "fake_guidance_scale denoising_loss_type student_max_frame");
        VERIFY_CONTAINS(refusal("sana_config: a.yaml\ntrainer: ode\n"), "trainer: only self_forcing");
        VERIFY_CONTAINS(refusal(selfForcing("image_or_video_shape: [21, 16, 60, 104]\n")),
                        "expected five numbers");
        VERIFY_CONTAINS(refusal(selfForcing("vis_video_lengths: [2.5]\n")), "a count of latent frames");
    }

    void aTrainingConfigBecomesFlow() {
        const Import import(
            "data:\n  data_dir: {mine: clips, others: more}\n  image_size: 240\n  num_frames: 33\n  "
            "target_fps: 12\n"
            "image_data: {data_dir: [stills]}\n"
            "model: {model: SanaMSVideo_2000M_P2_D20, load_from: base.pth, mixed_precision: bf16,\n"
            "        attn_type: cachedcausal, class_dropout_prob: 0.2}\n"
            "text_encoder: {model_max_length: 200}\n"
            "scheduler: {flow_shift: 2.5, logit_mean: 0.5}\n"
            "train:\n  use_fsdp: true\n  num_epochs: 3\n  gradient_clip: 0.1\n  auto_lr: {rule: linear}\n"
            "  optimizer: {lr: 5.0e-5, betas: [0.8, 0.9]}\n  visualize: true\n  validation_prompts: [a "
            "cat]\n");
        QCOMPARE(import.result.recipe, "flow");
        for (const auto& [key, value] :
             std::map<std::string, std::string>{{"data.path", "/clips"},
                                                {"model.path", "/base.pth"},
                                                {"data.width", "416"},
                                                {"data.height", "240"},
                                                {"data.frames", "33"},
                                                {"data.fps", "12"},
                                                {"data.aspects", "[given, turned, auto]"},
                                                {"model.instruction", "[]"},
                                                {"model.text_tokens", "200"},
                                                {"train.caption_dropout", "0.2"},
                                                {"diffusion.shift", "2.5"},
                                                {"preview.shift", "2.5"},
                                                {"diffusion.logit_mean", "0.5"},
                                                {"parallel.strategy", "full"},
                                                {"train.steps", "3 epochs"},
                                                {"optimizer.beta1", "0.8"},
                                                {"optimizer.base_batch", "256"},
                                                {"optimizer.scale_lr", "true"},
                                                {"optimizer.warmup_steps", "500"},
                                                {"preview.every", "250"},
                                                {"train.batch_size", "32"},
                                                {"seed", "42"}})
            QCOMPARE(shown(key, import[key]), shown(key, value));
        QCOMPARE(import.keys(Kind::Unsupported),
                 "data.type train.joint_training_interval data.data_dir.others model.attn_type");
        QCOMPARE(import.keys(Kind::Unknown), "");
    }
};

REGISTER_TEST(TestSanaImport)

}  // namespace tst_sana_import

#include "tst_sana_import.moc"
