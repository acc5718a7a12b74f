#include "tests/support/wan_imports.h"

namespace tst_ai_toolkit_import {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

using Kind = ImportNote::Kind;

constexpr const char* job = R"(job: extension
config:
  name: kites
  process:
    - type: sd_trainer
      training_folder: "/runs/[name]"
      trigger_word: zxq
      network: {type: lora, linear: 16, linear_alpha: 4}
      datasets:
        - {folder_path: "@/stills", resolution: [640], caption_dropout_rate: 0.05}
      train:
        steps: 900
        dtype: bf16
        optimizer: adamw8bit
        lr: 2e-4
        timestep_type: sigmoid
      model:
        name_or_path: Wan-AI/Wan2.1-T2V-14B-Diffusers
        arch: "wan21:14b"
        quantize: true
      sample:
        num_frames: 40
        prompts: ["[trigger] flies, high"]
meta: {version: '1.0'}
)";

WanImport imported(const std::string& text, const std::string& name = "theirs.yaml") {
    return WanImport({{name, text}, {"stills/a.txt", ""}, {"clips/a.txt", ""}, {"masks/a.txt", ""}});
}

}  // namespace

class TestAiToolkitImport : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void carriesValuesAndDefaults() {
        const WanImport import = imported(job);
        QCOMPARE(import.keys(Kind::Unknown) + import.keys(Kind::Unsupported) + import.unresolved(), "");
        QCOMPARE(import.sources(), "");
        QCOMPARE(import.values("model.path output.path"), "hf://Wan-AI/Wan2.1-T2V-14B-Diffusers /runs/kites");
        QCOMPARE(import.values("model.lora_rank model.lora_alpha train.frozen_precision"), "16 - int8");
        QCOMPARE(import.values("data.path data.width data.height data.frames data.aspects"),
                 "@/stills 640 640 1 [auto]");
        QCOMPARE(import.values("optimizer.kind optimizer.epsilon diffusion.shift"), "adamw8bit 1e-6 1");
        QCOMPARE(import.values("train.caption_dropout checkpoint.every checkpoint.keep seed"),
                 "0.05 1000 5 random");
        QCOMPARE(
            import.values("preview.prompts preview.frames preview.sampler preview.shift preview.guidance"),
            "[zxq flies, high] 37 euler 3 7");
    }

    void readsTheJsonOfItsUi() {
        const WanImport import = imported(
            "\xEF\xBB\xBF{\r\n\t\"job\": \"extension\",\r\n\t\"config\": {\"name\": \"a\", \"process\": [{"
            R"("type":"diffusion_trainer","trigger_word":null,"network":{"linear":8,"conv":16,
               "network_kwargs":{"ignore_if_contains":[]}},
               "datasets":[{"folder_path":"@/clips","mask_path":null,"mask_min_value":0.1,"default_caption":"",
                 "controls":[],"num_frames":33,"shrink_video_to_frames":false,"fps":12,"resolution":[256]}],
               "train":{"timestep_type":"linear","diff_output_preservation":false},
               "model":{"name_or_path":"ai-toolkit/Wan2.2-I2V-A14B-Diffusers-bf16","arch":"wan22_14b_i2v",
                 "quantize":true,"qtype":"uint4","low_vram":true,"model_kwargs":{"train_high_noise":false}},
               "sample":{"width":500,"samples":[{"prompt":"\ud83e\ude81","ctrl_img":"@/clips/a.txt"},
                 {"prompt":"b","ctrl_img":"@/stills/a.txt","width":64}]}}]}})",
            "job.json");
        QCOMPARE(import.keys(Kind::Unknown), "");
        QCOMPARE(import.keys(Kind::Unsupported), "sample.samples.1.width");
        QCOMPARE(import.values("model.path model.experts model.boundary"),
                 "hf://Wan-AI/Wan2.2-I2V-A14B-Diffusers low_noise -");
        QCOMPARE(import.values("train.frozen_precision train.resident_blocks diffusion.timesteps"),
                 "nf4 auto uniform");
        QCOMPARE(import.values("preview.prompts"), "[🪁|b]");
        QCOMPARE(import.values("data.frames data.fps data.short_clips"), "33 12 spread");
        QCOMPARE(import.values("preview.width preview.images"), "496 [@/clips/a.txt|@/stills/a.txt]");
    }

    void severalDatasetsBecomeAList() {
        const WanImport import = imported(edited(
            edited(job, "steps: 900", "reg_weight: 0.5"), "resolution: [640], caption_dropout_rate: 0.05}",
            "resolution: [512, 768], num_repeats: 3, mask_path: \"@/masks\"}\n"
            "        - {folder_path: \"@/clips\", num_frames: 50, is_reg: true, loss_multiplier: 3, flip_x: "
            "true,\n"
            "           default_caption: '=a \"kite\", red'}\n"
            "        - {folder_path: /gone}"));
        QCOMPARE(import.sources(),
                 "path,repeats,resolutions,lengths,weight,regularisation,caption,masks\n"
                 "@/stills,3,512 768,1,,,,@/masks\n"
                 "@/clips,,512,49,1.5,true,\" =a \"\"kite\"\", red\",\n"
                 "/gone,,512,1,,,,\n");
        QCOMPARE(import.values("data.path data.frames"), "@/job-sources.csv 49");
        QCOMPARE(import.unresolved(), "datasets.2.folder_path");
        QCOMPARE(import.keys(Kind::Unsupported),
                 "datasets.1.shrink_video_to_frames datasets.1.flip_x datasets.1.is_reg");
    }

    void denoisingStepsCountFromTheNoisiest_data() {
        QTest::addColumn<QString>("type");
        QTest::addColumn<QString>("levels");
        QTest::newRow("linear") << "linear" << "0.5 0.9";
        QTest::newRow("shifted by 3") << "shift" << "0.75 0.964286";
        QTest::newRow("sigmoid of 1.28155") << "sigmoid" << "0.5 0.782714";
    }

    void denoisingStepsCountFromTheNoisiest() {
        QFETCH(QString, type);
        QFETCH(QString, levels);
        const std::string range = "\n        min_denoising_steps: 100\n        max_denoising_steps: 500";
        QCOMPARE(imported(edited(job, "sigmoid", type.toStdString() + range))
                     .values("diffusion.min_sigma diffusion.max_sigma"),
                 levels.toStdString());
    }

    void theDatasetSaysWhetherTi2vGetsItsFirstFrame() {
        const std::string clips =
            edited(edited(job, "wan21:14b", "wan22_5b"), "[640]", "[640], num_frames: 9");
        QCOMPARE(imported(clips).values("train.first_frame"), "0");
        QCOMPARE(imported(edited(clips, "[640]", "[640], do_i2v: true")).values("train.first_frame"), "1");
    }

    void prodigyTakesARateOfOne() {
        const WanImport import =
            imported(edited(job, "adamw8bit", "Prodigy\n        optimizer_params: {d_coef: 2}"));
        QCOMPARE(import.values("optimizer.kind optimizer.lr optimizer.d_coef optimizer.weight_decay"),
                 "prodigy 1 2 0");
    }

    void reportsWhatIsLost() {
        const WanImport import = imported(edited(
            job, "steps: 900", "stpes: 900\n        noise_offset: 0.1\n        unload_text_encoder: true"));
        QCOMPARE(import.keys(Kind::Unsupported), "train.noise_offset train.unload_text_encoder");
        VERIFY_CONTAINS(import.result.yaml, "# Unknown: train.stpes: it is left out; did you mean steps?");
    }

    void refusesOtherModels() {
        VERIFY_CONTAINS(complaint([] { imported(edited(job, "wan21:14b", "flux")); }),
                        "theirs.yaml:19: model.arch: the job trains flux");
        VERIFY_CONTAINS(complaint([] { imported(edited(job, "sd_trainer", "generate")); }),
                        "found \"generate\"");
    }
};

REGISTER_TEST(TestAiToolkitImport)

}  // namespace tst_ai_toolkit_import

#include "tst_ai_toolkit_import.moc"
