#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <fstream>

#include "tests/support/runs.h"
#include "trainer/base/text/strings.h"
#include "trainer/engine/checkpoint/snapshot.h"
#include "trainer/run/control/requests.h"

namespace tst_continuing {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// Every kind of state that a checkpoint has to carry.
TextList everything(const TextList& overrides = {}) {
    return joined({"model.dropout=0.1", "model.train_text_encoder=true", "train.caption_dropout=0.5",
                   "train.accumulate=2", "train.batch_size=1", "optimizer.kind=adamw8bit",
                   "optimizer.freeze=[conv_in]", "optimizer.final_weight_decay=0.5", "ema.decay=0.9",
                   "ema.start=3", "validation.clips=2", "validation.draws=1"},
                  overrides);
}

void flipByte(const fs::path& file, int64_t fromEnd) {
    std::fstream stream(file, std::ios::in | std::ios::out | std::ios::binary);
    stream.seekg(-fromEnd, std::ios::end);
    const int byte = stream.get();
    stream.seekp(-fromEnd, std::ios::end);
    stream.put(static_cast<char>(byte ^ 1));
}

std::string record(const RunFolder& run) {
    return readText(run.config()) + readText(run.metrics()) + readText(run.log()) + readText(run.status());
}

}  // namespace

class TestContinuing : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aStoppedRunContinuesToTheSameBits() {
        const Scratch scratch;
        const RunFolder whole(scratch / "whole");
        const RunFolder broken(scratch / "broken");
        QCOMPARE(trainDemo(whole, everything()), ExitCode::Done);
        const auto sampleAndStop = [&] {
            sendRequest(broken, Request::Sample);
            sendRequest(broken, Request::Stop);
        };
        for (const int64_t step : {1, 2, 3})  // so before, at and after the start of the average
            QCOMPARE(trainDemo(broken, everything(), atStep(step, sampleAndStop)), ExitCode::Unfinished);
        QCOMPARE(broken.checkpointSteps(), (Steps{2, 3, 4}));
        QCOMPARE(broken.sampleSteps(), (Steps{2, 3, 4}));

        sendRequest(broken, Request::Stop);  // stale, so it must be ignored
        QCOMPARE(trainDemo(broken, everything()), ExitCode::Done);
        QCOMPARE(column(broken, "loss"), column(whole, "loss"));
        QVERIFY(sameState(whole.checkpoint(6), broken.checkpoint(6)));
        for (const char* file : {"unet.safetensors", "unet.ema.safetensors", "text_encoder.safetensors",
                                 "optimizer-denoiser.safetensors"})
            QVERIFY(!sameTensors(broken.checkpoint(4) / file, broken.checkpoint(6) / file));
    }

    // The moment is a share of the time that the last step took, so that it falls in steps, saves and
    // previews alike on any machine. tests/bench/soak.py does this a hundred times.
    void killsAtRandomMomentsLoseNothing() {
        const Scratch scratch;
        const RunFolder whole(scratch / "whole");
        const RunFolder broken(scratch / "broken");
        const TextList settings =
            everything({"train.steps=20", "checkpoint.every=2", "checkpoint.keep=2", "preview.every=3"});
        QCOMPARE(engine(demoArguments("train", whole.root(), settings)).status, 0);
        const double stepSeconds = column(whole, "step_seconds").back();
        for (int64_t kill = 0; kill < 5; ++kill) {
            QProcess process;
            startEngine(process, demoArguments("train", broken.root(), settings));
            const auto reached = [&] {
                return readStatus(broken).value_or(RunStatus{}).generation > kill &&
                       std::ssize(readMetrics(broken)) >= 3 * kill;
            };
            QVERIFY(QTest::qWaitFor(reached, patience));
            std::this_thread::sleep_for(
                std::chrono::duration<double>((Seed() / kill).uniform(0, 2 * stepSeconds)));
            process.kill();
            QVERIFY(process.waitForFinished(patience) && process.exitStatus() == QProcess::CrashExit);
        }
        QCOMPARE(engine(demoArguments("train", broken.root(), settings)).status, 0);
        QVERIFY(sameState(broken.checkpoint(20), whole.checkpoint(20)));
        for (const char* name : {"loss", "lr", "grad_norm", "val_loss", "epoch"})
            QCOMPARE(column(broken, name), column(whole, name));
        QCOMPARE(broken.checkpointSteps(), whole.checkpointSteps());
        QCOMPARE(broken.sampleSteps(), whole.sampleSteps());
    }

    // A save first syncs what is in the tensorboard folder, so a pipe there holds it up until that is opened.
    void trainingGoesOnDuringASaveAndDoesNotShowInIt() {
        const Scratch scratch;
        const RunFolder plain(scratch / "plain");
        const RunFolder run(scratch / "run");
        const TextList settings{"train.steps=4", "checkpoint.at=[1]"};
        trainDemo(plain, settings);
        const fs::path pipe = run.tensorBoard() / "pipe";
        std::optional<File> release;
        bool savedEarly = true;
        const auto steer = [&](const Progress& progress) {
            if (progress.state == RunState::Saving && progress.step == 1) ::mkfifo(pipe.c_str(), 0600);
            if (progress.step < 3 || release) return;
            savedEarly = !run.checkpointSteps().empty();
            release.emplace(pipe, O_RDWR);
        };
        QCOMPARE(trainDemo(run, settings, {.onProgress = steer}), ExitCode::Done);
        QVERIFY(!savedEarly && sameState(run.checkpoint(1), plain.checkpoint(1)));
    }

    void aSignalSavesAndExitsUnfinished_data() {
        QTest::addColumn<int>("number");
        QTest::newRow("SIGTERM") << SIGTERM;
        QTest::newRow("SIGINT") << SIGINT;
        QTest::newRow("SIGUSR1") << SIGUSR1;
        QTest::newRow("SIGHUP") << SIGHUP;
        std::signal(SIGHUP, SIG_DFL);  // in case the tests run under nohup
    }

    void aSignalSavesAndExitsUnfinished() {
        QFETCH(int, number);
        const Scratch scratch;
        const RunFolder run(scratch.path());
        QProcess process;
        startEngine(process, demoArguments("train", run.root(), {"train.steps=100000"}));
        QTRY_VERIFY_WITH_TIMEOUT(!readMetrics(run).empty(), patience);
        ::kill(static_cast<pid_t>(process.processId()), number);
        QVERIFY(process.waitForFinished(patience));
        QCOMPARE(process.exitCode(), 75);
        QCOMPARE(latestValidCheckpoint(run, CheckpointScope::Everything).manifest.value().step,
                 std::ssize(readMetrics(run)));
    }

    void aSignalDoesNotWaitForAPreviewWhichIsMadeLater() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        const TextList settings{"preview.every=2", "train.steps=2", "ema.decay=0.5"};
        bool signalled = false;
        TrainingHooks hooks = atStep(2, [&] { signalled = true; }, RunState::Sampling);
        hooks.interrupted = [&] { return signalled; };
        QCOMPARE(trainDemo(run, settings, hooks), ExitCode::Unfinished);
        QCOMPARE(run.sampleSteps(), Steps{0});
        QCOMPARE(trainDemo(run, settings), ExitCode::Done);
        QCOMPARE(run.sampleSteps(), (Steps{0, 2}));
    }

    void aDamagedCheckpointFallsBackToTheOneBefore_data() {
        QTest::addColumn<QString>("damage");
        for (const char* name :
             {"a flipped bit", "cut short", "missing", "an empty manifest", "another count"})
            QTest::newRow(name) << name;
    }

    void aDamagedCheckpointFallsBackToTheOneBefore() {
        QFETCH(QString, damage);
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const TextList settings{"train.steps=3", "checkpoint.every=2"};
        trainDemo(run, settings);
        const auto losses = column(run, "loss");
        const fs::path newest = run.checkpoint(3);
        fs::copy(newest, scratch / "sound");
        if (damage == "a flipped bit") flipByte(newest / "unet.safetensors", 1000);
        if (damage == "cut short") fs::resize_file(newest / "optimizer-denoiser.safetensors", 100'000);
        if (damage == "missing") fs::remove(newest / "unet.safetensors");
        if (damage == "an empty manifest") writeAtomically(newest / "manifest.json", "");
        if (damage == "another count")
            writeAtomically(newest / "manifest.json",
                            replaceAll(readText(newest / "manifest.json"), "les\": 6", "les\": 7"));

        QCOMPARE(trainDemo(run, settings), ExitCode::Done);
        VERIFY_CONTAINS(readText(run.log()),
                        "the checkpoint of step 3 is damaged, so the run goes back to step 2");
        QVERIFY(sameState(newest, scratch / "sound"));
        QCOMPARE(column(run, "loss"), losses);
        QCOMPARE(std::distance(fs::directory_iterator(run.checkpoints()), {}), 3);  // the damaged one is kept
    }

    void anotherJobCannotTakeOverARun() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        trainDemo(run, {"train.steps=2"});
        const std::string before = record(run);
        const auto refusal = [&](const TextList& overrides) {
            return complaint([&] { trainDemo(run, overrides); });
        };
        for (const std::string change : {"seed=5", "optimizer.kind=adamw8bit", "optimizer.freeze=attn1",
                                         "validation.clips=1", "diffusion.prediction=epsilon"})
            VERIFY_CONTAINS(refusal({change}),
                            change.substr(0, change.find('=')) + ": cannot change within a run");
        VERIFY_CONTAINS(refusal({"train.steps=1"}), "already at step 2");
        VERIFY_CONTAINS(refusal({"train.steps=2", "optimizer.lr=0.5"}), "already at step 2");
        for (const fs::path& part :
             {run.checkpoint(2), run.checkpoint(2) / "optimizer-denoiser.safetensors"}) {
            fs::rename(part, scratch / "aside");
            VERIFY_CONTAINS(refusal({}),
                            part == run.checkpoint(2) ? "that checkpoint is gone" : "every checkpoint");
            fs::rename(scratch / "aside", part);
        }
        QCOMPARE(record(run), before);
    }

    void editingTheRunsOwnConfigHidesNoChange() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        trainDemo(run, {"train.steps=2"});
        const auto editAnd = [&](const TextList& settings, const TextList& command) {
            writeAtomically(run.config(), quickDemo(joined({"train.steps=3"}, settings)).toYaml());
            return engine(command).err;
        };
        const TextList train{"train", run.config(), "--run-dir", run.root()};
        VERIFY_CONTAINS(editAnd({"seed=9"}, train), "seed: cannot change within a run");
        VERIFY_CONTAINS(
            editAnd({"diffusion.prediction=epsilon"}, {"export", run.root(), "--out", scratch / "out"}),
            "diffusion.prediction: must stay");

        const fs::path moved = scratch / "model";
        const fs::path vae = moved / "vae/diffusion_pytorch_model.safetensors";
        fs::copy(quickDemo().text("model.path"), moved, fs::copy_options::recursive);
        flipByte(vae, 4);
        VERIFY_CONTAINS(editAnd({"model.path=" + moved.string()}, train),
                        "model.path: its frozen weights are not those");
        flipByte(vae, 4);
        VERIFY_CONTAINS(editAnd({"model.path=" + moved.string(), "optimizer.lr=0.1"}, train),
                        "optimizer.lr changes from 0.0005 to 0.1");
        QCOMPARE(run.checkpointSteps(), (Steps{2, 3}));
    }

    void extendingARunKeepsWhatWasGivenAsAShareOfIt() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        const TextList settings{"checkpoint.at=[50%]", "checkpoint.keep=1", "ema.decay=0.5", "ema.start=90%"};
        trainDemo(run, joined(settings, {"train.steps=2"}));
        trainDemo(run, joined(settings, {"train.steps=6"}));
        QCOMPARE(run.checkpointSteps(), (Steps{1, 3, 6}));
        QVERIFY(hasEma(readManifest(run.checkpoint(3))));
        VERIFY_CONTAINS(complaint([&] { trainDemo(run, {"train.steps=1 epoch", "train.accumulate=2"}); }),
                        "train.steps: is in epochs");
    }

    void aFinishedRunNeedsNoOptimizerAndTakesNewPrompts() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        trainDemo(run, {"train.steps=2", "checkpoint.every=1"});
        fs::remove(run.checkpoint(2) / "optimizer-denoiser.safetensors");
        QCOMPARE(trainDemo(run, {"train.steps=2", "preview.every=1"}), ExitCode::Done);
        QCOMPARE(std::distance(fs::directory_iterator(run.checkpoints()), {}), 2);
        QCOMPARE(run.sampleSteps(), Steps{2});
    }

    void changedDataIsNoticed() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const std::string clips = copyClips(scratch, "clips", "x");
        int steps = 0;
        const auto goOn = [&] {
            fs::remove(run.log());
            trainDemo(run, {clips, "validation.clips=1", "validation.draws=1",
                            fmt::format("train.steps={}", ++steps)});
            return readText(run.log());
        };
        goOn();
        QVERIFY(goOn().find("changed") == std::string::npos);
        copyClips(scratch, "other", "y");
        fs::copy(scratch / "other", scratch / "clips",
                 fs::copy_options::overwrite_existing | fs::copy_options::recursive);
        const std::string log = goOn();
        VERIFY_CONTAINS(log, "the training data has changed since step 2: it has as many clips");
        VERIFY_CONTAINS(log, "the validation clips have changed since step 2");
    }

    void changedSettingsAreListedAndApplied() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        trainDemo(run, {"train.steps=2"});
        QCOMPARE(trainDemo(run, {"train.steps=3", "optimizer.lr=0.002", "ema.decay=0.5"}), ExitCode::Done);
        VERIFY_CONTAINS(readText(run.log()), "train.steps changes from 2 to 3");
        VERIFY_CONTAINS(readText(run.log()), "optimizer.lr changes from 0.0005 to 0.002");
        QCOMPARE(column(run, "lr").back(), 0.002 * 3 / 20);
        // An average that is switched on late starts from where the run is, not from where it began.
        const auto weights = [&](int64_t step, const char* file) {
            return TensorFile(run.checkpoint(step) / file).read("conv_in.weight");
        };
        QVERIFY(
            weights(3, "unet.ema.safetensors")
                .allclose((weights(2, "unet.safetensors") + weights(3, "unet.safetensors")) / 2, 0, 1e-7));
    }
};

REGISTER_TEST(TestContinuing)

}  // namespace tst_continuing

#include "tst_continuing.moc"
