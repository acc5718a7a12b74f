#include "tests/support/runs.h"

namespace tst_validation {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestValidation : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void heldOutClipsAreNeverTrainedOn() {
        const Scratch scratch;
        std::map<bool, std::set<std::string>> seen;
        const auto watch = [&](const Batch& batch, const Tensor& loss) {
            seen[batch.isTraining].insert(batch.sources.begin(), batch.sources.end());
            return loss;
        };
        const RunFolder run(scratch / "run");
        trainDemo(run,
                  {copyClips(scratch, "clips", "x"), "validation.clips=1", "validation.every=4",
                   "checkpoint.every=3"},
                  {}, watch);
        QCOMPARE(seen[true].size(), 3U);
        QCOMPARE(seen[false].size(), 1U);
        QVERIFY(!seen[true].contains(*seen[false].begin()));
        Steps validated;
        for (const MetricsRow& row : readMetrics(run)) {
            if (!std::isnan(row["val_loss"])) validated.push_back(row.step);
        }
        QCOMPARE(validated, (Steps{3, 4, 6}));
        QCOMPARE(readManifest(run.checkpoint(3)).validationLoss, readMetrics(run).at(2)["val_loss"]);
    }

    void onlyTheWeightsMoveTheLoss() {
        const auto losses = [](const TextList& overrides) {
            const Scratch scratch;
            trainDemo(RunFolder(scratch.path()), joined({"validation.clips=3", "validation.draws=1",
                                                         "validation.every=1", "train.steps=2"},
                                                        overrides));
            return column(RunFolder(scratch.path()), "val_loss");
        };
        const auto still = losses({"optimizer.lr=0"});
        QCOMPARE(still.at(0), still.at(1));
        QVERIFY(
            largestRelativeGap(losses({"optimizer.lr=0", "seed=9", "train.batch_size=3", "model.dropout=0.5",
                                       "train.caption_dropout=1", "diffusion.min_snr_gamma=1"}),
                               still) < 1e-5);
        const auto learning = losses({"optimizer.warmup_steps=0"});
        QVERIFY(learning.at(1) < still.at(1));
        QVERIFY(largestRelativeGap(losses({"optimizer.warmup_steps=0", "ema.decay=0.999999"}), still) < 1e-4);
    }

    void aFolderOfItsOwnLeavesTrainingAsItWas() {
        const Scratch scratch;
        fs::create_directories(scratch / "held");
        ffmpeg("-f lavfi -i testsrc2=size=64x64:duration=1", scratch / "held/a.mp4");
        const RunFolder run(scratch / "run");
        trainDemo(run, {"validation.path=" + (scratch / "held").string(), "validation.every=2",
                        "validation.draws=1"});
        QCOMPARE(column(run, "val_loss").size(), 3U);
        QCOMPARE(column(run, "loss"), lossesOf({}));
    }

    void noFrameIsBothTrainedAndValidatedOn() {
        const Scratch scratch;
        copyClips(scratch, "clips", "x");
        fs::copy(scratch / "clips/0001.mp4", scratch / "copy.mp4");
        const auto split = [&](const std::string& rows, const std::string& setting) {
            Log log;
            const fs::path list =
                scratch.write("clips/list.csv", "path,words,start_frame,end_frame\n" + rows);
            const Job job(quickDemo({"data.path=" + list.string(), "data.caption_column=words", setting}),
                          makeRecipe, log);
            return std::pair(job.data.training().members, job.data.validation().members.size());
        };
        const fs::path held =
            scratch.write("held.csv", "path,caption,start_frame\ncopy.mp4,x,4\nclips/../clips/0002.mp4,x,\n");
        QCOMPARE(split("0000.mp4,x\n0001.mp4,x\n0001.mp4,x,0,4\n0002.mp4,x,1,5\n",
                       "validation.path=" + held.string())
                     .first,
                 (Steps{0, 2}));
        const auto [training, validated] =
            split("0000.mp4,a\n0001.mp4,a\n0000.mp4,b\n0001.mp4,b\n", "validation.clips=1");
        QVERIFY(validated == 2 && (training == Steps{0, 2} || training == Steps{1, 3}));
    }

    void aSignalDoesNotWaitForIt() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        bool signalled = false;
        TrainingHooks hooks =
            atStep(2, [&] { signalled = true; }, RunState::Validating);  // that of the third
        hooks.interrupted = [&] { return signalled; };
        QCOMPARE(trainDemo(run, {"validation.clips=1", "validation.every=1"}, hooks), ExitCode::Unfinished);
        QCOMPARE(run.checkpointSteps(), Steps{3});
        QCOMPARE(column(run, "loss").size(), 3U);
        QCOMPARE(column(run, "val_loss").size(), 2U);
    }

    void neitherADamagedBestNorAnotherMeasurePushesOutASoundOne() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        const TextList settings{"validation.clips=1", "validation.draws=1", "checkpoint.every=1"};
        const auto rising = [](double next) -> LossFilter {
            return [next](const Batch& batch, const Tensor& loss) mutable {
                return batch.isTraining ? loss : at::full({}, next++);
            };
        };
        trainDemo(run, joined(settings, {"train.steps=3"}), {}, rising(10));
        fs::resize_file(run.checkpoint(1) / "unet.safetensors", 10);
        trainDemo(run, joined(settings, {"train.steps=6", "data.width=32", "checkpoint.keep=1"}), {},
                  rising(1));
        QCOMPARE(run.checkpointSteps(), (Steps{1, 2, 4, 6}));
        QCOMPARE(bestCheckpoints(run), (Steps{4, 6}));
    }

    void theBestCheckpointOutlivesThePruning() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        const std::array losses{9.0, 5.0, 1.0, 4.0, 3.0, 6.0, 7.0, 8.0};  // from step 0
        size_t next = 0;
        const auto script = [&](const Batch& batch, const Tensor& loss) {
            return batch.isTraining ? loss : at::full({}, losses.at(next++));
        };
        trainDemo(run,
                  {"validation.clips=1", "validation.draws=1", "train.steps=7", "checkpoint.every=1",
                   "checkpoint.keep=2", "checkpoint.at=[3]"},
                  {}, script);
        QCOMPARE(run.checkpointSteps(), (Steps{2, 3, 6, 7}));
        VERIFY_CONTAINS(engine({"sample", run.root(), "--step", "best", "--out", scratch / "out"}).err,
                        "weights of step 2");
    }
};

REGISTER_TEST(TestValidation)

}  // namespace tst_validation

#include "tst_validation.moc"
