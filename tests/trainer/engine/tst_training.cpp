#include "tests/support/runs.h"
#include "trainer/config/loader.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/run/control/requests.h"
#include "trainer/run/previews.h"

namespace tst_training {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestTraining : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void writesTheWholeRunFolder() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        QCOMPARE(trainDemo(run, {"train.steps=5", "preview.every=2", "checkpoint.every=3",
                                 "optimizer.lr=0.001", "optimizer.warmup_steps=10"}),
                 ExitCode::Done);
        QCOMPARE(run.sampleSteps(), (Steps{0, 2, 4, 5}));
        QCOMPARE(run.checkpointSteps(), (Steps{3, 5}));
        QVERIFY(readText(run.metrics()).starts_with("{\"step\":1,\"loss\":"));
        QVERIFY(largestRelativeGap(column(run, "lr"), {1e-4, 2e-4, 3e-4, 4e-4, 5e-4}) < 1e-12);
        QCOMPARE(readStatus(run).value().state, RunState::Finished);
        QCOMPARE(readPreviewIndex(run.sample(0)).at(1).caption, "two");
        VERIFY_CONTAINS(readText(run.log()), "Finished at step 5 of 5");
    }

    void measuresEachStep() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        trainDemo(run, {"train.steps=2", "train.accumulate=2"});
        const MetricsRow row = readMetrics(run).at(1);
        QCOMPARE(row["epoch"], 8.0 / 128);
        QCOMPARE(row["samples_per_second"], 4 / row["step_seconds"]);
        QVERIFY(row["data_seconds"] > 0 && row["data_seconds"] < row["step_seconds"]);
        QVERIFY(row["memory_mb"] > 28);  // the weights, gradients and moments alone
    }

    void countsInEpochs() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        trainDemo(run,
                  {copyClips(scratch, "clips", "x"), "train.batch_size=1", "train.accumulate=3",
                   "train.steps=4 epochs", "checkpoint.every=1 epoch", "preview.every=50%",
                   "optimizer.warmup_steps=1.5 epochs", "optimizer.lr=1e-4", "optimizer.schedule=constant"});
        QCOMPARE(run.checkpointSteps(),
                 (Steps{2, 3, 4, 6}));  // the steps in which clips 4, 8, 12 and 16 come
        QCOMPARE(run.sampleSteps(), (Steps{0, 3, 6}));
        QCOMPARE(column(run, "lr"), (std::vector{5e-5, 1e-4, 1e-4, 1e-4, 1e-4, 1e-4}));
    }

    void aRandomSeedIsRecordedAndKept() {
        const Scratch scratch;
        const auto seedOf = [](const RunFolder& run) {
            return loadConfig(recipeCatalog(), run.config()).integer("seed");
        };
        const RunFolder first(scratch / "first");
        const RunFolder second(scratch / "second");
        trainDemo(first, {"seed=random", "train.steps=1"});
        trainDemo(second, {"seed=random", "train.steps=1"});
        const int64_t seed = seedOf(first);
        QVERIFY(seed != seedOf(second));
        QCOMPARE(trainDemo(first, {"seed=random", "train.steps=3"}), ExitCode::Done);
        QCOMPARE(column(first, "loss"), lossesOf({fmt::format("seed={}", seed), "train.steps=3"}));
    }

    void showsTheFirstBatchAsTheModelGetsIt() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        std::vector<Batch> seen;
        const auto watch = [&](const Batch& batch, const Tensor& loss) {
            seen.push_back(batch);
            return loss;
        };
        const TextList settings{"train.steps=2", "train.batch_size=3", "train.accumulate=2", "data.width=32",
                                "train.caption_dropout=0.5"};
        trainDemo(run, joined(settings, {"cache.mode=off"}), {}, watch);
        const auto shown = readPreviewIndex(run.firstBatch());
        const RunFolder cached(scratch / "cached");
        trainDemo(cached, settings);
        QVERIFY(pixelsOf(readPreviewIndex(cached.firstBatch()).at(5).video) == pixelsOf(shown.at(5).video));
        QCOMPARE(shown.size(), 6U);
        QVERIFY(std::ranges::count(shown, "", &PreviewEntry::caption) % 6 > 0);
        for (int64_t i = 0; i < 6; ++i) {
            const Tensor expected = seen.at(i / 3).tensors.at("video")[i % 3].to(at::kFloat);
            const Frames frames = readAllFrames(shown[i].video, probeVideo(shown[i].video));
            QCOMPARE(frames.size, (Size{32, 64}));
            QVERIFY((at::tensor(frames.rgb) - expected.flatten()).abs().mean().item<double>() < 3);
            QCOMPARE(shown[i].caption, seen.at(i / 3).captions.at(i % 3));
        }
    }

    void frozenTensorsGetNoGradientStateOrFile() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        Log log;
        const Job job(quickDemo({"optimizer.train_only=[temp_attentions, conv_out]",
                                 "optimizer.freeze=[.bias]", "train.steps=2", "ema.decay=0.5"}),
                      makeRecipe, log);
        QCOMPARE(train(job, run, log), ExitCode::Done);
        const NamedTensors before =
            TensorFile(fs::path(job.config.text("model.path")) / "unet/diffusion_pytorch_model.safetensors")
                .readAll();
        const TensorFile saved(run.checkpoint(2) / "unet.safetensors");
        for (const auto& [name, tensor] : job.recipe->networks().at(0).parameters->tensors()) {
            const bool trains =
                (name.find("temp_attentions") != std::string::npos || name.starts_with("conv_out")) &&
                !name.ends_with(".bias");
            QVERIFY2(tensor.requires_grad() == trains && tensor.equal(before.at(name)) != trains,
                     name.c_str());
            QCOMPARE(saved.entries().contains(name), trains);
        }
        QCOMPARE(TensorFile(run.checkpoint(2) / "optimizer-denoiser.safetensors").entries().size(),
                 3 * saved.entries().size());
    }

    void theAverageBeginsAtItsStepAndIsWhatPreviewsShow() {
        const Scratch scratch;
        const auto trainWith = [&](const char* name, const TextList& overrides) {
            RunFolder run(scratch / name);
            trainDemo(run, joined({"train.steps=4", "checkpoint.every=1", "preview.every=2",
                                   "optimizer.warmup_steps=0"},
                                  overrides));
            return run;
        };
        const RunFolder plain = trainWith("plain", {});
        const RunFolder run = trainWith("averaged", {"ema.decay=0.75", "ema.start=2"});
        const auto weights = [&](int64_t step, const char* file) {
            return TensorFile(run.checkpoint(step) / file).read("conv_in.weight");
        };
        QVERIFY(!fs::exists(run.checkpoint(1) / "unet.ema.safetensors"));
        Tensor expected = weights(2, "unet.safetensors");
        QVERIFY(weights(2, "unet.ema.safetensors").equal(expected));
        for (const int64_t step : {3, 4})
            expected = 0.75 * expected + 0.25 * weights(step, "unet.safetensors");
        QVERIFY(weights(4, "unet.ema.safetensors").allclose(expected, 0, 1e-7));
        QVERIFY(
            sameTensors(run.checkpoint(4) / "unet.safetensors", plain.checkpoint(4) / "unet.safetensors"));

        const auto preview = [](const RunFolder& folder, int64_t step) {
            return pixelsOf(folder.sample(step) / "00-one.mp4");
        };
        QVERIFY(preview(run, 2) == preview(plain, 2) && preview(run, 4) != preview(plain, 4));
        QVERIFY(preview(trainWith("unused", {"ema.decay=0.75", "ema.use=false"}), 4) == preview(plain, 4));
    }

    void activationCheckpointingChangesNoResult() {
        int passes = 0;
        const auto countBlocks = [&](const Batch&, const Tensor& loss) {
            passes += graphSize(loss) < 400 ? 1 : 0;
            return loss;
        };
        const Scratch scratch;
        const TextList settings{"model.dropout=0.1", "model.train_text_encoder=true", "train.steps=3"};
        trainDemo(RunFolder(scratch / "plain"), settings, {}, countBlocks);
        QCOMPARE(passes, 0);
        trainDemo(RunFolder(scratch / "again"), joined(settings, {"train.activation_checkpointing=true"}), {},
                  countBlocks);
        QCOMPARE(passes, 3);
        for (const char* name : {"loss", "grad_norm"})
            QVERIFY(largestRelativeGap(column(RunFolder(scratch / "again"), name),
                                       column(RunFolder(scratch / "plain"), name)) < 1e-5);
    }

    void eightBitStateLearnsAlike() {
        const auto eightBit = lossesOf({"optimizer.kind=adamw8bit", "optimizer.warmup_steps=0"});
        const double gap = largestRelativeGap(eightBit, lossesOf({"optimizer.warmup_steps=0"}));
        QVERIFY2(gap > 0 && gap < 0.02, qPrintable(QString::number(gap)));
    }

    void theObjectiveFollowsTheSettings() {
        const auto firstLoss = [](const TextList& overrides) {
            return lossesOf(joined({"train.steps=1"}, overrides)).at(0);
        };
        const double own = firstLoss({});
        QCOMPARE(firstLoss({"diffusion.prediction=v"}), own);
        QVERIFY(firstLoss({"diffusion.prediction=epsilon"}) > own);
        QVERIFY(firstLoss({"diffusion.min_snr_gamma=5"}) < own);
        QVERIFY(firstLoss({"diffusion.zero_terminal_snr=true"}) != own);
        VERIFY_CONTAINS(complaint([&] {
                            firstLoss({"diffusion.prediction=epsilon", "diffusion.zero_terminal_snr=true"});
                        }),
                        "diffusion.zero_terminal_snr: needs v prediction");
    }

    void accumulatingEqualsTheLargerBatch() {
        const auto large = lossesOf({"model.dropout=0.1", "train.batch_size=4"});
        QVERIFY(largestRelativeGap(
                    lossesOf({"model.dropout=0.1", "train.batch_size=1", "train.accumulate=4"}), large) <
                1e-3);
        QVERIFY(largestRelativeGap(lossesOf({"model.dropout=0", "train.batch_size=4"}), large) > 1e-3);
    }

    void captionsAreDroppedSampleBySample() {
        const Scratch scratch;
        const std::string captioned = copyClips(scratch, "with", "a red circle slides left");
        const auto firstLoss = [](const std::string& data, const std::string& dropout) {
            return lossesOf(
                       {data, "train.caption_dropout=" + dropout, "train.steps=1", "train.batch_size=16"})
                .at(0);
        };
        const double always = firstLoss(captioned, "1");
        QCOMPARE(always, firstLoss(copyClips(scratch, "without", nullptr), "0"));
        const double half =
            firstLoss(captioned, "0.5");  // for a whole batch, it would equal one of the others
        QVERIFY(half != always && half != firstLoss(captioned, "0"));
    }

    void previewsDoNotBecomeTrainingData() {
        const Scratch scratch;
        const TextList settings{copyClips(scratch, "clips", "x"), "train.steps=1", "preview.every=1"};
        QCOMPARE(trainDemo(RunFolder(scratch / "clips/run"), settings), ExitCode::Done);
        Log log;
        QCOMPARE(Job(quickDemo(settings), makeRecipe, log).data.training().members.size(), 4U);
    }

    void theAutoencoderLearnsFromScratch() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        Log log;
        const Config config =
            loadConfig(recipeCatalog(), inSource("configs/demo/base/autoencoder.yaml"),
                       {"devices=cpu", "data.path=" + quickDemo().text("data.path"), "train.steps=30",
                        "train.batch_size=2", "optimizer.warmup_steps=3"});
        QCOMPARE(train(Job(config, makeRecipe, log), run, log), ExitCode::Done);
        const auto errors = column(run, "pixel_mse");
        QVERIFY(errors.back() < errors.front() / 4);
        QCOMPARE(readPreviewIndex(run.sample(30)).size(), 4U);
    }
};

REGISTER_TEST(TestTraining)

}  // namespace tst_training

#include "tst_training.moc"
