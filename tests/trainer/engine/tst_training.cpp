#include "tests/support/testing.h"
#include "trainer/config/loader.h"
#include "trainer/dataset/demo_clips.h"
#include "trainer/engine/training.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/registry.h"
#include "trainer/run/metrics.h"
#include "trainer/run/previews.h"
#include "trainer/run/requests.h"

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

Exit trainDemo(const RunFolder& folder, const TextList& overrides = {}, const TrainingHooks& hooks = {}) {
    Log log;
    return train(Job(quickDemo(overrides), makeRecipe, log), folder, log, hooks);
}

/// Does `work` once, just before the update that follows `step`.
TrainingHooks atStep(int64_t step, const std::function<void()>& work) {
    return {.onProgress = [=, done = false](const Progress& progress) mutable {
        if (progress.state == RunState::Training && progress.step == step && !std::exchange(done, true))
            work();
    }};
}

std::vector<double> column(const RunFolder& folder, const char* name) {
    std::vector<double> values;
    for (const MetricsRow& row : readMetrics(folder)) values.push_back(row[name]);
    return values;
}

std::vector<double> lossesOf(const TextList& overrides) {
    const Scratch scratch;
    trainDemo(RunFolder(scratch.path()), overrides);
    return column(RunFolder(scratch.path()), "loss");
}

double largestRelativeGap(const std::vector<double>& a, const std::vector<double>& b) {
    return (at::tensor(a) / at::tensor(b) - 1).abs().max().item<double>();
}

bool sameTensors(const fs::path& a, const fs::path& b) {
    const NamedTensors others = TensorFile(b).readAll();
    return std::ranges::all_of(TensorFile(a).readAll(),
                               [&](const auto& entry) { return entry.second.equal(others.at(entry.first)); });
}

/// Four demo clips with the given caption, or with none.
std::string copyClips(const Scratch& scratch, const std::string& name, const char* caption) {
    fs::create_directories(scratch / name);
    for (const std::string stem : {"0000", "0001", "0002", "0003"}) {
        fs::copy(demoClips(quickDemo().text("data.path")) / (stem + ".mp4"), scratch / name);
        if (caption != nullptr) scratch.write(fs::path(name) / (stem + ".txt"), caption);
    }
    return "data.path=" + (scratch / name).string();
}

using Steps = std::vector<int64_t>;

}  // namespace

class TestTraining : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void writesTheWholeRunFolder() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        QCOMPARE(trainDemo(run, {"train.steps=5", "preview.every=2", "checkpoint.every=3",
                                 "optimizer.lr=0.001", "optimizer.warmup_steps=10"}),
                 Exit::Done);
        QCOMPARE(run.sampleSteps(), (Steps{0, 2, 4, 5}));
        QCOMPARE(run.checkpointSteps(), (Steps{3, 5}));
        QVERIFY(readText(run.metrics()).starts_with("{\"step\":1,\"loss\":"));
        QVERIFY(largestRelativeGap(column(run, "lr"), {1e-4, 2e-4, 3e-4, 4e-4, 5e-4}) < 1e-12);
        QCOMPARE(readStatus(run).value().state, RunState::Finished);
        QCOMPARE(readPreviewIndex(run.sample(0)).at(1).caption, "two");
        VERIFY_CONTAINS(readText(run.log()), "Finished at step 5 of 5");
    }

    void aStoppedRunContinuesToTheSameBits() {
        const Scratch scratch;
        const RunFolder whole(scratch / "whole");
        const RunFolder broken(scratch / "broken");
        const TextList settings{"model.dropout=0.1", "model.train_text_encoder=true",
                                "train.caption_dropout=0.5"};
        QCOMPARE(trainDemo(whole, settings), Exit::Done);
        const auto sampleAndStop = [&] {
            sendRequest(broken, Request::Sample);
            sendRequest(broken, Request::Stop);
        };
        QCOMPARE(trainDemo(broken, settings, atStep(2, sampleAndStop)), Exit::Unfinished);
        QCOMPARE(broken.checkpointSteps(), Steps{3});
        QCOMPARE(broken.sampleSteps(), Steps{3});

        sendRequest(broken, Request::Stop);  // stale, so it must be ignored
        QCOMPARE(trainDemo(broken, settings), Exit::Done);
        QCOMPARE(column(broken, "loss"), column(whole, "loss"));
        for (const char* file :
             {"unet.safetensors", "text_encoder.safetensors", "optimizer-denoiser.safetensors"}) {
            QVERIFY(sameTensors(whole.checkpoint(6) / file, broken.checkpoint(6) / file));
            QVERIFY(!sameTensors(broken.checkpoint(3) / file, broken.checkpoint(6) / file));
        }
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

    // The rate is so high that casts of stale weights would give quite other losses.
    void bf16FollowsFp32() {
        const auto losses = [](const std::string& precision) {
            return lossesOf({"train.precision=" + precision, "train.steps=3", "train.batch_size=1",
                             "data.frames=2", "data.width=32", "data.height=32", "optimizer.warmup_steps=0",
                             "optimizer.lr=2e-3"});
        };
        const double gap = largestRelativeGap(losses("bf16"), losses("fp32"));
        QVERIFY2(gap > 0 && gap < 0.1, qPrintable(QString::number(gap)));
    }

    void anotherJobCannotTakeOverARun() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        trainDemo(run, {"train.steps=2"});
        const auto contents = [&] {
            return readText(run.config()) + readText(run.metrics()) + readText(run.log()) +
                   readText(run.status());
        };
        const std::string before = contents();
        VERIFY_CONTAINS(complaint([&] { trainDemo(run, {"seed=5"}); }), "seed: cannot change within a run");
        VERIFY_CONTAINS(complaint([&] { trainDemo(run, {"train.steps=1"}); }), "already at step 2");
        VERIFY_CONTAINS(complaint([&] { trainDemo(run, {"train.steps=2", "optimizer.lr=0.5"}); }),
                        "already at step 2");
        for (const fs::path& part :
             {run.checkpoint(2), run.checkpoint(2) / "optimizer-denoiser.safetensors"}) {
            fs::rename(part, scratch / "aside");
            VERIFY_CONTAINS(complaint([&] { trainDemo(run); }),
                            part == run.checkpoint(2) ? "that checkpoint is gone" : "No such file");
            fs::rename(scratch / "aside", part);
        }
        QCOMPARE(contents(), before);

        QCOMPARE(trainDemo(run, {"train.steps=3"}), Exit::Done);
        VERIFY_CONTAINS(readText(run.log()), "train.steps changes from 2 to 3");
        QCOMPARE(run.checkpointSteps(), (Steps{2, 3}));
    }

    void previewsDoNotBecomeTrainingData() {
        const Scratch scratch;
        const TextList settings{copyClips(scratch, "clips", "x"), "train.steps=1", "preview.every=1"};
        QCOMPARE(trainDemo(RunFolder(scratch / "clips/run"), settings), Exit::Done);
        Log log;
        QCOMPARE(Job(quickDemo(settings), makeRecipe, log).data->size(), 4);
    }

    void aClipThatVanishesIsNamedAndTheRunIsSaved() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const TextList settings{copyClips(scratch, "clips", "x"), "train.steps=50"};
        QCOMPARE(trainDemo(run, settings, atStep(2, [&] { fs::remove(scratch / "clips/0001.mp4"); })),
                 Exit::Failed);
        const RunStatus status = readStatus(run).value();
        VERIFY_CONTAINS(status.error, "0001.mp4");
        QCOMPARE(run.checkpointSteps(), Steps{std::ssize(readMetrics(run))});
    }

    void aLossThatIsNotFiniteNeverReachesTheWeights() {
        const Scratch scratch;
        fs::copy(quickDemo().text("model.path"), scratch / "model", fs::copy_options::recursive);
        const fs::path file = scratch / "model/vae/diffusion_pytorch_model.safetensors";
        const NamedTensors tensors = TensorFile(file).readAll();
        tensors.at("quant_conv.bias").fill_(NAN);
        writeSafetensors(file, tensors);
        const RunFolder run(scratch / "run");
        QCOMPARE(trainDemo(run, {"model.path=" + (scratch / "model").string()}), Exit::Failed);
        const RunStatus status = readStatus(run).value();
        VERIFY_CONTAINS(status.error, "not finite at step 1");
        QVERIFY(run.checkpointSteps().empty() && readMetrics(run).empty());
    }

    void theAutoencoderLearnsFromScratch() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        Log log;
        const Config config =
            loadConfig(recipeCatalog(), inSource("configs/demo/base/autoencoder.yaml"),
                       {"devices=cpu", "data.path=" + quickDemo().text("data.path"), "train.steps=30",
                        "train.batch_size=2", "optimizer.warmup_steps=3"});
        QCOMPARE(train(Job(config, makeRecipe, log), run, log), Exit::Done);
        const auto errors = column(run, "pixel_mse");
        QVERIFY(errors.back() < errors.front() / 4);
        QCOMPARE(readPreviewIndex(run.sample(30)).size(), 4U);
    }
};

REGISTER_TEST(TestTraining)
#include "tst_training.moc"
