#include "tests/support/imports.h"

namespace tst_pose_import {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

using Kind = ImportNote::Kind;

// The keys and values of the released configs.
constexpr auto bothStages = R"(
output_dir: /out
pretrained_model_path: /models/base
pretrained_clip_path: /models/dinov2
pose_guider_kwargs: {pose_guider_type: side_guider, args: {out_channels: [320, 320, 640, 1280, 1280]}}
clip_projector_kwargs: {projector_type: ff, in_features: 1024, out_features: 768}
zero_snr: True
v_pred: True
snr_gamma: 5.0
train_cfg: False
fix_ref_t: True
validation_kwargs: {guidance_scale: 2}
learning_rate: 1e-5
lr_scheduler: constant_with_warmup
lr_warmup_steps: 5000
max_train_epoch: -1
checkpointing_epochs: -1
checkpointing_steps: 10000
checkpointing_steps_tuple: [2, 5000]
global_seed: 42
mixed_precision: fp16
is_debug: False
)";

constexpr auto firstStage = R"(
image_finetune: True
trainable_modules: ["."]
unet_checkpoint_path: ""
train_batch_size: 5
validation_batch_size: 5
max_train_steps: 200000
train_data:
  - dataset:
      dataset_class: VideoDataset
      args: {root_dir: /dance, split: train, sample_size: [768, 576], clip_size: [320, 240], image_finetune: True, ref_mode: random}
  - dataset:
      dataset_class: ImageDataset
      repeat_times: 3
      args: {split: train, data_lst_file_path_lst: [/lists/train.txt], sample_size: [768, 576], clip_size: [320, 240]}
validation_data:
  dataset_class: ImageDataset
  args: {split: val, data_lst_file_path_lst: [/lists/val.txt], sample_size: [768, 576], clip_size: [320, 240], version: v1}
)";

constexpr auto secondStage = R"(
image_finetune: False
trainable_modules: [motion_modules.]
unet_checkpoint_path: /out/checkpoint-final.ckpt
pretrained_mm_path: /models/mm_v2.ckpt
pose_shuffle_ratio: 0.05
vae_slicing: True
fps: 8
train_batch_size: 1
validation_batch_size: 1
max_train_steps: 100000
unet_additional_kwargs:
  use_motion_module: True
  motion_module_resolutions: [1, 2, 4, 8]
  unet_use_cross_frame_attention: False
  unet_use_temporal_attention: False
  motion_module_type: Vanilla
  motion_module_kwargs:
    num_attention_heads: 8
    num_transformer_block: 1
    attention_block_types: [Temporal_Self, Temporal_Self]
    temporal_position_encoding: True
    temporal_position_encoding_max_len: 32
    temporal_attention_dim_div: 1
    zero_initialize: True
train_data:
  - dataset:
      dataset_class: VideoDataset
      args: {root_dir: /dance, split: train, sample_size: [768, 576], clip_size: [320, 240], image_finetune: False, ref_mode: random, sample_n_frames: 16}
validation_data:
  dataset_class: VideoDataset
  args: {root_dir: /dance, split: val, image_finetune: False, ref_mode: first, sample_n_frames: 16, start_index: 0, fix_gap: True}
)";

using Expected = std::map<std::string, std::string>;

}  // namespace

class TestPoseImport : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void everyKeyIsAccountedFor_data() {
        QTest::addColumn<std::string>("text");
        QTest::addColumn<Expected>("expected");
        QTest::newRow("stage 1") << std::string(bothStages) + firstStage
                                 << Expected{{"model.stage", "1"},
                                             {"model.image_encoder", "/models/dinov2"},
                                             {"data.path", "/dance/train"},
                                             {"data.images", "/lists/train.txt"},
                                             {"data.image_repeats", "3"},
                                             {"validation.path", "/lists/val.txt"},
                                             {"data.width", "576"},
                                             {"data.encoder_height", "320"},
                                             {"data.frames", "1"},
                                             {"train.batch_size", "5"},
                                             {"train.reference_dropout", "0"},
                                             {"diffusion.prediction", "v"},
                                             {"diffusion.zero_terminal_snr", "true"},
                                             {"diffusion.min_snr_gamma", "5"},
                                             {"optimizer.warmup_steps", "5000"},
                                             {"checkpoint.at", "[2, 5000]"}};
        QTest::newRow("stage 2") << std::string(bothStages) + secondStage
                                 << Expected{{"model.stage", "2"},
                                             {"model.checkpoint", "/out/checkpoint-final.ckpt"},
                                             {"model.motion_module", "/models/mm_v2.ckpt"},
                                             {"model.positions", "32"},
                                             {"model.mid_module", "false"},
                                             {"model.pooled_norms", "true"},
                                             {"data.frames", "16"},
                                             {"data.stride", "4"},
                                             {"data.short_clips", "spread"},
                                             {"validation.path", "/dance/val"},
                                             {"train.pose_shuffle", "0.05"},
                                             {"optimizer.train_only", "[]"}};
        QTest::newRow("the original's defaults, and its options")
            << std::string(
                   "{image_finetune: true, pretrained_model_path: /b, pretrained_clip_path: /d, "
                   "trainable_modules: [pose_guider], "
                   "pretrained_vae_path: /SVD, fusion_blocks: midup, global_seed: random, scale_lr: true, "
                   "train_data: {dataset_class: VideoDataset, args: {root_dir: /d, split: a, scale: [0.5, "
                   "0.9], draw_face: true}}}")
            << Expected{{"model.vae", "/SVD/vae"},
                        {"model.fusion_blocks", "midup"},
                        {"model.fix_ref_t", "false"},
                        {"seed", "random"},
                        {"optimizer.scale_lr", "true"},
                        {"train.reference_dropout", "0.05"},
                        {"diffusion.zero_terminal_snr", "false"},
                        {"diffusion.min_snr_gamma", "0"},
                        {"optimizer.train_only", "[pose_guider]"},
                        {"data.min_scale", "0.5"},
                        {"data.draw_faces", "true"}};
    }

    void everyKeyIsAccountedFor() {
        QFETCH(std::string, text);
        QFETCH(Expected, expected);
        const Import imported(text);
        QCOMPARE(imported.result.recipe, "pose");
        QCOMPARE(imported.keys(Kind::Unknown) + imported.keys(Kind::Unsupported), "");
        for (const auto& [key, value] : expected) {
            const Setting& setting = *imported.parsed.schema->find(key);
            QCOMPARE(key + " " + imported[key],
                     key + " " + (setting.isList() ? value : formatValue(setting.parse(value))));
        }
    }

    void unsupportedKeysAreReported() {
        const Import imported(
            "{image_finetune: true, pretrained_model_path: /b, pretrained_clip_path: /d, trainable_modules: "
            "[.], zero_snr: true, train_data: ["
            "{dataset: {dataset_class: ImageDataset, args: {data_lst_file_path_lst: [/a], sample_size: [512, "
            "512]}}},"
            "{dataset: {dataset_class: VideoDataset, args: {root_dir: /d, split: a}}},"
            "{dataset: {dataset_class: VideoDataset, args: {root_dir: /e, split: a}}}]}");
        QCOMPARE(imported.keys(Kind::Unsupported),
                 "train_data.0.dataset.args.sample_size train_data.2.dataset.dataset_class zero_snr");
        QCOMPARE(imported.parsed.config->text("data.path"), "/d/a");
        QCOMPARE(imported.parsed.config->text("data.images"), "/a");
    }
};

REGISTER_TEST(TestPoseImport)

}  // namespace tst_pose_import

#include "tst_pose_import.moc"
