#include "tests/support/runs.h"
#include "tests/support/small_disk.h"

namespace tst_faults {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// Spoils the losses of the training batches whose number, from 1, `when` picks.
LossFilter spoiling(const std::function<bool(int)>& when, TextList& spoilt) {
    return [when, &spoilt, count = 0](const Batch& batch, const Tensor& loss) mutable {
        if (!when(++count)) return loss;
        spoilt.push_back(batch.sources.at(0));
        return loss * NAN;
    };
}

}  // namespace

class TestFaults : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aLossThatIsNotFiniteSkipsTheUpdateAndNamesTheClip() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        TextList spoilt;
        QCOMPARE(
            trainDemo(run, {"train.steps=4", "train.batch_size=1", "train.accumulate=2", "train.max_skips=2"},
                      {}, spoiling([](int batch) { return batch == 3 || batch == 8; }, spoilt)),
            ExitCode::Done);
        VERIFY_CONTAINS(readText(run.log()), "the loss is not finite at step 2, on " + spoilt.at(0) + "\n");
        VERIFY_CONTAINS(readText(run.log()), "the loss is not finite at step 3, on " + spoilt.at(1) + "\n");
        QCOMPARE(column(run, "skipped"), (std::vector<double>{1, 2, 2}));
        QCOMPARE(column(run, "loss").size(), 4U);
        QCOMPARE(readManifest(run.checkpoint(4)).samples, 12);
    }

    void severalInARowStopTheRunWithoutSavingIt() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        TextList spoilt;
        QCOMPARE(
            trainDemo(run, {"checkpoint.every=2"}, {}, spoiling([](int batch) { return batch > 3; }, spoilt)),
            ExitCode::Failed);
        const RunStatus status = readStatus(run).value();
        VERIFY_CONTAINS(status.error, "not finite at step 4, 5 times in a row, last on " + spoilt.at(4));
        QCOMPARE(run.checkpointSteps(), Steps{2});
    }

    void weightsThatWereWreckedJustBeforeASaveAreNotWhatIsLeft() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        const TextList settings{"checkpoint.every=1", "checkpoint.keep=1"};
        TextList spoilt;
        QCOMPARE(trainDemo(run, settings, {}, spoiling([](int batch) { return batch > 3; }, spoilt)),
                 ExitCode::Failed);
        QCOMPARE(run.checkpointSteps(), Steps{2});
        VERIFY_CONTAINS(readText(run.log()), "checkpoints/diverged-step-3-");
        QCOMPARE(trainDemo(run, settings), ExitCode::Done);
        QCOMPARE(column(run, "loss"), lossesOf({}));
    }

    void aFailedRunWhoseCheckpointsHaveGoneDoesNotStartOver() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        TextList spoilt;
        trainDemo(run, {"checkpoint.every=2"}, {}, spoiling([](int batch) { return batch > 3; }, spoilt));
        fs::remove_all(run.checkpoints());
        VERIFY_CONTAINS(complaint([&] { trainDemo(run); }),
                        "was saved at step 2, but that checkpoint is gone");
        QCOMPARE(readMetrics(run).size(), 3U);
        fs::remove(run.status());
        QCOMPARE(trainDemo(run), ExitCode::Done);
    }

    void outOfMemorySaysWhatToLowerAndSaves() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        const auto greedy = [](int after) -> LossFilter {
            return [after](const Batch&, const Tensor& loss) mutable {
                return after-- > 0 ? loss : loss + at::empty({int64_t{1} << 58}).sum();
            };
        };
        QCOMPARE(trainDemo(run, {}, {}, greedy(0)), ExitCode::Failed);
        std::string error = readStatus(run).value().error;
        for (const char* advice : {"lower train.batch_size from 2", "turn on train.activation_checkpointing",
                                   "adamw8bit", "lower data.frames from 4"})
            VERIFY_CONTAINS(error, advice);

        // The advice can be taken in the same folder, and is not given twice.
        QCOMPARE(trainDemo(run, {"train.batch_size=1", "optimizer.kind=adamw8bit"}, {}, greedy(2)),
                 ExitCode::Failed);
        error = readStatus(run).value().error;
        QVERIFY(error.find("batch_size") == std::string::npos &&
                error.find("adamw8bit") == std::string::npos);
        QCOMPARE(run.checkpointSteps(), Steps{2});
    }

    void aClipThatVanishesIsNamedAndTheRunIsSaved() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const TextList settings{copyClips(scratch, "clips", "x"), "train.steps=50", "cache.mode=off"};
        QCOMPARE(trainDemo(run, settings, atStep(2, [&] { fs::remove(scratch / "clips/0001.mp4"); })),
                 ExitCode::Failed);
        const RunStatus status = readStatus(run).value();
        VERIFY_CONTAINS(status.error, "0001.mp4");
        QCOMPARE(run.checkpointSteps(), Steps{std::ssize(readMetrics(run))});
    }

    void aFullDiskIsWaitedOut_data() {
        QTest::addColumn<int>("leaving");
        QTest::addColumn<QString>("setting");
        QTest::newRow("by a checkpoint") << 5'000'000 << "checkpoint.every=8";
        QTest::newRow("by a preview") << 0 << "preview.every=2";
        QTest::newRow("by the metrics") << 0 << "output.tensorboard=false";
    }

    void aFullDiskIsWaitedOut() {
        QFETCH(int, leaving);
        QFETCH(QString, setting);
        const SmallDisk disk;
        if (!disk.isMounted()) QSKIP("needs root, to mount a small file system");
        const RunFolder run = disk.run();
        const TextList settings{"train.steps=20", "train.batch_size=1", "data.frames=1",
                                setting.toStdString()};
        std::optional<RunStatus> whileWaiting;
        const auto steer = [&, filled = false](const Progress& progress) mutable {
            if (progress.step == 1 && !std::exchange(filled, true)) disk.fill(leaving);
            if (progress.state != RunState::Waiting) return;
            whileWaiting = readStatus(run);
            disk.free();
        };
        QCOMPARE(trainDemo(run, settings, {.onProgress = steer}), ExitCode::Done);
        QCOMPARE(whileWaiting.value().state, RunState::Waiting);
        QVERIFY(whileWaiting->step < 20);
        QCOMPARE(column(run, "loss"), lossesOf(settings));
        for (const int64_t step : run.checkpointSteps())
            verifyCheckpoint(run.checkpoint(step), CheckpointScope::Everything);
    }

    void aDiskThatStaysFullEndsTheRunAndCostsNoCheckpoint() {
        const SmallDisk disk;
        if (!disk.isMounted()) QSKIP("needs root, to mount a small file system");
        const RunFolder run = disk.run();
        const TextList settings{"checkpoint.every=2", "checkpoint.keep=1",
                                "checkpoint.disk_wait_minutes=0.005"};
        trainDemo(run, joined(settings, {"train.steps=2"}));
        disk.fill(0);
        QCOMPARE(trainDemo(run, settings), ExitCode::Failed);
        const RunStatus status = readStatus(run).value();
        VERIFY_CONTAINS(status.error, "stayed full");
        QCOMPARE(latestValidCheckpoint(run, CheckpointScope::Everything).manifest.value().step, 2);
        disk.free();
        QCOMPARE(trainDemo(run, settings), ExitCode::Done);
        QCOMPARE(run.checkpointSteps(), Steps{6});
        QCOMPARE(column(run, "loss"), lossesOf({}));
    }
};

REGISTER_TEST(TestFaults)

}  // namespace tst_faults

#include "tst_faults.moc"
