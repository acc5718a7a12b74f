// Each recipe trains a LoRA and exports it, and diffusers loads those of the models that it has.

#include "tests/support/motion.h"
#include "tests/support/runs.h"
#include "trainer/recipes/animatediff/motion_unet.h"
#include "trainer/recipes/text2video/pipeline.h"
#include "trainer/weights/files/safetensors.h"
#include "trainer/weights/lora_files.h"

namespace tst_lora_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

struct Case {
    std::string name;
    std::string config;  ///< under configs
    TextList settings;
    TextList lora;
    std::string mergedKey;   ///< the setting that takes a merged export
    std::string mergedFile;  ///< and which part of it
};

std::string from(const std::string& key, const fs::path& name) {
    return key + "=" + fixture(name).string();
}

/// These reach every kind of linear layer, such as those that are stored as convolutions.
TextList everyLayer() {
    return {"model.lora_targets=['*']", "model.lora_dropout=0.1"};
}

std::vector<Case> cases() {
    const TextList clips{"data.path=demo://falling-shapes", "cache.mode=off", "data.frames=2"};
    const TextList motion =
        joined(clips, {from("model.path", "motion/sd1"), "model.positions=auto", "model.motion_heads=auto"});
    const TextList outpaint =
        joined(clips, {from("model.path", "motion/sd2"), from("model.checkpoint", "outpaint/checkpoint.ckpt"),
                       from("anchor.encoder", "outpaint/sam.pth"), "model.positions=8", "data.frames=4",
                       "anchor.tokens=5", "anchor.layers=2", "anchor.head_size=4",
                       "windows.min_anchor_width=24", "windows.max_anchor_width=32",
                       "windows.min_anchor_height=24", "windows.max_anchor_height=32"});
    const TextList pose{"data.path=demo://other-dancers", "validation.path=",
                        from("model.path", "pose/base"),  from("model.image_encoder", "pose/dinov2"),
                        "model.random_encoder=false",     "model.guider_widths=[4, 6]"};
    return {{"text2video", "demo/text2video.yaml", joined(clips, {from("model.path", "tiny")}), everyLayer(),
             "model.path"},
            {"image",
             "demo/animatediff.yaml",
             joined(motion, {"model.train=image", "data.frames=1"}),
             {"model.lora_targets=[attentions]"},
             "model.path"},
            {"motion", "demo/animatediff.yaml", joined(motion, {motionFile("motion_module", "v3.ckpt")}),
             everyLayer(), "model.motion_module", "motion_module.safetensors"},
            {"outpaint", "outpaint/follow-your-canvas.yaml", outpaint, everyLayer(), "model.checkpoint",
             "outpaint.safetensors"},
            {"pose", "demo/pose.yaml", joined(pose, {from("model.checkpoint", "pose/stage1.ckpt")}),
             everyLayer(), "model.checkpoint"},
            {"pose, stage 2",
             "demo/pose.yaml",
             joined(pose, {from("model.checkpoint", "pose/stage2.ckpt"), "model.stage=2", "data.frames=2",
                           "model.motion_heads=2"}),
             {},
             "model.checkpoint"}};
}

Case caseOf(const std::string& name) {
    const std::vector<Case> all = cases();
    return *std::ranges::find(all, name, &Case::name);
}

Config configOf(const Case& testCase, const TextList& more) {
    const TextList quick{"devices=[cpu]",      "parallel.strategy=ddp", "data.width=16",
                         "data.height=16",     "train.steps=1",         "train.batch_size=2",
                         "train.accumulate=1", "train.precision=fp32",  "optimizer.warmup_steps=0",
                         "optimizer.lr=0",     "validation.clips=2",    "validation.draws=1",
                         "preview.every=0",    "ema.decay=0",           "seed=0"};
    return loadConfig(recipeCatalog(), inSource("configs") / testCase.config,
                      joined(joined(quick, testCase.settings), more));
}

TextList loraOf(const Case& testCase) {
    return joined({"model.lora_rank=3"}, testCase.lora);
}

/// Trains, by default for one step that changes nothing, and returns the last validation loss.
double validated(const Config& config, const fs::path& folder) {
    Log log;
    train(Job(config, makeRecipe, log), RunFolder(folder), log);
    return column(RunFolder(folder), "val_loss").at(0);
}

}  // namespace

class TestLoraOracle : public QObject {
    Q_OBJECT

    Scratch exports_;

    std::string startFrom(const fs::path& name) const {
        return "model.lora_start=" + (exports_ / name).string();
    }

private Q_SLOTS:
    void trainsAndExports_data() {
        QTest::addColumn<Case>("testCase");
        for (const Case& testCase : cases()) QTest::newRow(testCase.name.c_str()) << testCase;
    }

    void trainsAndExports() {
        QFETCH(Case, testCase);
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const double trained = validated(
            configOf(testCase, joined(loraOf(testCase), {"model.lora_alpha=6", "optimizer.lr=0.02"})),
            run.root());
        const auto gapOf = [&](const std::string& name, const TextList& settings) {
            return std::abs(validated(configOf(testCase, settings), scratch / name) / trained - 1);
        };
        QVERIFY(gapOf("base", {}) > 1e-3);

        size_t saved = 0;
        for (const auto& file : readManifest(run.checkpoint(1)).files) {
            if (!file.first.ends_with(".safetensors") || file.first.starts_with("optimizer")) continue;
            for (const auto& entry : TensorFile(run.checkpoint(1) / file.first).readAll()) {
                QVERIFY2(isLoraKey(entry.first), entry.first.c_str());
                ++saved;
            }
        }
        QCOMPARE(
            engine({"export", run.root(), "--precision", "fp32", "--out", exports_ / testCase.name}).status,
            0);
        QCOMPARE(TensorFile(exports_ / testCase.name / "pytorch_lora_weights.safetensors").entries().size(),
                 saved);
        VERIFY_WITHIN(gapOf("started", joined(loraOf(testCase), {startFrom(testCase.name)})), 1e-5);

        const fs::path merged = scratch / "merged";
        QCOMPARE(
            engine({"export", run.root(), "--precision", "fp32", "--set=export.merge=true", "--out", merged})
                .status,
            0);
        VERIFY_WITHIN(gapOf("whole", {testCase.mergedKey + "=" + (merged / testCase.mergedFile).string()}),
                      1e-5);
    }

    void diffusersLoadsOursAndWeLoadItsOwn() {
        Log log;
        const Config video =
            configOf(caseOf("text2video"), joined(loraOf(caseOf("text2video")), {startFrom("text2video")}));
        const text2video::ModelFolder folder(video.text("model.path"), log);
        const LoraOptions lora = LoraOptions::from(video);
        text2video::Pipeline model(folder, folder.schedulerConfig(), lora);
        model.unetParameters().loader().bind(folder.unetWeights());
        prepareLoraTraining(video, lora, {{"unet.", &model.unetParameters()}}, log);
        model.unetParameters().residency().load(at::kCPU, Seed());

        const fs::path imageBase = fixture("motion/sd1");
        const auto draw = [](const Shape& shape) { return at::randn(shape, makeGenerator(Seed())); };
        const Tensor latents = draw({1, 2, 8, 8, 4});
        const Tensor timesteps = at::tensor({int64_t{400}});
        const Tensor videoText = draw({1, 5, folder.unetConfig().textWidth});
        const Tensor imageText = draw({1, 5, UNetMotionConfig::read(imageBase / "unet").textWidth});
        writeSafetensors(exports_ / "request.safetensors", {{"latents", latents},
                                                            {"timesteps", timesteps},
                                                            {"video_text", videoText},
                                                            {"image_text", imageText}});
        const Outcome python = runProgram(REELSMITH_PYTHON, {"-B", inSource("tests/oracle/run_lora.py"),
                                                             exports_.path(), fixture("tiny"), imageBase});
        QVERIFY2(python.status == 0,
                 python.err.substr(python.err.size() - std::min<size_t>(python.err.size(), 900)).c_str());

        const NamedTensors expected = TensorFile(exports_ / "result.safetensors").readAll();
        VERIFY_WITHIN(relativeError(model.unet()(latents, timesteps, videoText), expected.at("text2video")),
                      oracleTolerance);
        const auto imageError = [&](const TextList& start, const std::string& name) {
            const Case image = caseOf("image");
            animatediff::MotionUnet unet(configOf(image, joined(loraOf(image), start)), imageBase / "unet",
                                         log);
            unet.parameters().residency().load(at::kCPU, Seed());
            return relativeError(unet(latents, timesteps, imageText), expected.at(name));
        };
        QVERIFY(imageError({}, "image") > 1e-2 && imageError({}, "peft") > 1e-2);
        VERIFY_WITHIN(imageError({startFrom("image")}, "image"), oracleTolerance);
        VERIFY_WITHIN(imageError({startFrom("image")}, "comfyui"), oracleTolerance);
        VERIFY_WITHIN(imageError({startFrom("peft")}, "peft"), oracleTolerance);
    }

    void refusesAdaptersOutsideWhatWasTrainedOrMayTrain() {
        const auto refusal = [](const std::string& name, const std::string& setting) {
            Log log;
            return complaint(
                [&] { makeRecipe(configOf(caseOf(name), {"model.lora_rank=2", setting}), log); });
        };
        for (const char* name : {"outpaint", "pose", "pose, stage 2"})
            VERIFY_CONTAINS(refusal(name, "model.checkpoint="), "give a model.checkpoint that has them");
        VERIFY_CONTAINS(refusal("pose, stage 2", from("model.checkpoint", "pose/stage1.ckpt")),
                        "no file holds unet_main.down_blocks.0.motion_modules");
        VERIFY_CONTAINS(refusal("motion", "model.lora_targets=[attn2]"), "like down_blocks.0.motion_modules");
    }
};

REGISTER_TEST(TestLoraOracle)

}  // namespace tst_lora_oracle

#include "tst_lora_oracle.moc"
