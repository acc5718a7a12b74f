#include "tests/support/runs.h"
#include "trainer/base/text/strings.h"
#include "trainer/cli/console.h"

namespace tst_command_line {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestCommandLine : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void badInputStopsBeforeTraining_data() {
        QTest::addColumn<QString>("from");
        QTest::addColumn<QString>("to");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* name, const char* from, const char* to, const char* message) {
            QTest::newRow(name) << from << to << message;
        };
        row("an unknown key", "seed", "sede", "job.yaml:2: sede: unknown setting; did you mean seed?");
        row("a wrong type", "seed: 1", "seed: one", "job.yaml:2: seed: expected a whole number");
        row("a missing path", "demo://falling-shapes", "gone", "job.yaml:4: data.path: ");
        row("not a model", "path: model", "path: model/vae", "job.yaml:3: model.path: ");
        row("mismatched weights", "\"layers_per_block\": 1", "\"layers_per_block\": 2",
            "job.yaml:3: model.path: ");
        row("parts that do not fit", "\"cross_attention_dim\": 64", "\"cross_attention_dim\": 32",
            "unet takes text 32 wide");
        row("another architecture", "UNet3D", "UNet2D", "\"UNet2DConditionModel\", but only");
        row("a pattern that matches nothing", "seed: 1", "optimizer: {freeze: [atn1]}",
            "job.yaml:2: optimizer.freeze: \"atn1\" matches no tensor");
        row("a step that is no number", "seed: 1", "checkpoint: {at: [5, end]}",
            "job.yaml:2: checkpoint.at: expected a whole number");
        row("nothing left to train on", "seed: 1", "validation: {clips: 128}",
            "job.yaml:2: validation.clips: would leave none");
        row("missing validation clips", "seed: 1", "validation: {path: gone}",
            "job.yaml:2: validation.path: ");
        row("a device that is not there", "cpu", "cuda:99", "job.yaml:5: devices: there is no cuda:99");
    }

    void badInputStopsBeforeTraining() {
        QFETCH(QString, from);
        QFETCH(QString, to);
        QFETCH(QString, message);
        const Scratch scratch;
        const auto edit = [&](const std::string& text) {
            return replaceAll(text, from.toStdString(), to.toStdString());
        };
        fs::copy(quickDemo().text("model.path"), scratch / "model", fs::copy_options::recursive);
        scratch.write("model/unet/config.json", edit(readText(scratch / "model/unet/config.json")));
        scratch.write("job.yaml",
                      edit("recipe: text2video\nseed: 1\nmodel: {path: model}\n"
                           "data: {path: demo://falling-shapes, width: 64, frames: 2}\ndevices: cpu\n"));
        const Outcome outcome = engine({"train", scratch / "job.yaml", "--run-dir", scratch / "run"});
        QCOMPARE(outcome.status, 2);
        VERIFY_CONTAINS(outcome.err, message.toStdString());
        QVERIFY(!fs::exists(scratch / "run"));
    }

    void aWrongCommandLineIsBadInput() {
        for (const TextList& arguments : {TextList{},
                                          {"fly"},
                                          {"train"},
                                          {"train", "absent.yaml"},
                                          {"control", ".", "dance"},
                                          {"control", ".", "stop"}}) {
            QCOMPARE(engine(arguments).status, 2);
        }
        VERIFY_CONTAINS(engine({"--version"}).out, "LibTorch 2.");
    }

    void jobsWrittenTogetherGetFoldersOfTheirOwn() {
        const Config config = quickDemo();
        QVERIFY(newRunFolder(config).root() != newRunFolder(config).root());
    }

    void aRunLeavesTheUsersOwnFilesInItsFolderAlone() {
        const Scratch scratch;
        const fs::path notes = scratch.write(".partial-notes", "mine");
        for (const char* steps : {"train.steps=1", "train.steps=2"})
            QCOMPARE(trainDemo(RunFolder(scratch.path()), {steps}), ExitCode::Done);
        QCOMPARE(readText(notes), "mine");
    }

    void checkDescribesTheJobAndWritesNothing() {
        const Scratch scratch;
        const Outcome outcome = engine(demoArguments("check", scratch / "run"));
        QCOMPARE(outcome.status, 0);
        VERIFY_CONTAINS(outcome.out, "128 clips");
        QVERIFY(fs::is_empty(scratch.path()));
        const std::string onAFile = "output.path=" + scratch.write("file", "").string();
        VERIFY_CONTAINS(engine(demoArguments("check", scratch / "file/run", {onAFile})).err,
                        "output.path: cannot write the run folder");
    }

    void controlSteersALiveRun() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        const TextList arguments = demoArguments("train", run.root(), {"train.steps=100000"});
        const auto control = [&](const char* request) {
            return engine({"control", run.root(), request}).status;
        };
        QProcess process;
        startEngine(process, arguments);
        QTRY_VERIFY_WITH_TIMEOUT(!readMetrics(run).empty(), patience);
        VERIFY_CONTAINS(engine(arguments).err, "another engine is training");

        QCOMPARE(control("pause"), 0);
        const RunStatus paused = readStatus(run).value();
        QCOMPARE(paused.state, RunState::Paused);
        QCOMPARE(control("save"), 0);
        QCOMPARE(control("sample"), 0);
        QCOMPARE(run.checkpointSteps(), std::vector{paused.step});
        QCOMPARE(run.sampleSteps(), std::vector{paused.step});
        QCOMPARE(readStatus(run).value().state, RunState::Paused);
        QTRY_VERIFY_WITH_TIMEOUT(readStatus(run).value().heartbeat > paused.heartbeat + 6, patience);
        QCOMPARE(std::ssize(readMetrics(run)), paused.step);

        QCOMPARE(control("continue"), 0);
        QTRY_VERIFY_WITH_TIMEOUT(std::ssize(readMetrics(run)) > paused.step, patience);
        QCOMPARE(control("stop"), 0);
        QTRY_COMPARE_WITH_TIMEOUT(process.state(), QProcess::NotRunning, patience);
        QCOMPARE(process.exitCode(), 75);
        QCOMPARE(run.checkpointSteps().back(), std::ssize(readMetrics(run)));
        QCOMPARE(control("save"), 2);
        const QByteArray printed = process.readAllStandardError();
        QVERIFY(printed.contains("Step 1 of 100000") && !printed.contains('\r') && !printed.contains('\033'));
    }

    void sampleReproducesAPreviewFromItsCheckpoint() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        QCOMPARE(engine(demoArguments("train", run.root(), {"preview.every=3", "checkpoint.every=3"})).status,
                 0);
        const TextList again{"sample", run.root(), "--step",    "3",     "--prompt",
                             "one",    "--prompt", "a, b: [c]", "--out", scratch / "out"};
        QCOMPARE(engine(again).out,
                 fmt::format("{0}/00-one.mp4\n{0}/01-a-b-c.mp4\n", (scratch / "out").string()));
        QVERIFY(pixelsOf(scratch / "out/00-one.mp4") == pixelsOf(run.sample(3) / "00-one.mp4"));
        QVERIFY(pixelsOf(scratch / "out/00-one.mp4") != pixelsOf(run.sample(6) / "00-one.mp4"));
        VERIFY_CONTAINS(engine(again).err, "is in use");
        VERIFY_CONTAINS(engine({"sample", run.root(), "--step", "4"}).err, "the run has 3, 6");
    }

    void anExportSamplesAsItsRunDoes() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const TextList settings{"train.steps=2",          "preview.every=2",
                                "ema.decay=0.5",          "optimizer.warmup_steps=0",
                                "optimizer.freeze=attn1", "diffusion.zero_terminal_snr=true"};
        QCOMPARE(engine(demoArguments("train", run.root(), settings)).status, 0);
        fs::remove(run.checkpoint(2) / "optimizer-denoiser.safetensors");
        const auto sampleExport = [&](const std::string& name, const TextList& options) {
            engine(joined({"export", run.root(), "--out", scratch / name}, options));
            const fs::path config = scratch.write(
                name + ".yaml", quickDemo({"model.path=" + (scratch / name).string()}).toYaml());
            engine({"sample", config, "--out", scratch / (name + "-videos")});
            return pixelsOf(scratch / (name + "-videos") / "00-one.mp4");
        };
        const auto preview = pixelsOf(run.sample(2) / "00-one.mp4");
        QVERIFY(sampleExport("averaged", {}) == preview);
        QVERIFY(sampleExport("trained", {"--weights", "trained"}) != preview);

        const TextList half{"export", run.root(), "--out", scratch / "half", "--precision", "fp16"};
        QCOMPARE(engine(half).status, 0);
        QCOMPARE(TensorFile(scratch / "half/unet/diffusion_pytorch_model.safetensors")
                     .entries()
                     .at("conv_in.bias")
                     .type,
                 at::kHalf);
        VERIFY_CONTAINS(engine(half).err, "is in use");
        VERIFY_CONTAINS(engine({"export", run.root(), "--out", scratch / "best", "--step", "best"}).err,
                        "there is no best");
    }

    void theProgressBarFitsTheTerminal() {
        const Progress progress{RunState::Training, 50, 200, 0.25, 125};
        QCOMPARE(progressBar(progress, 64), "██░░░░░░ 50/200  loss 0.2500  2 min 05 s left");
        QCOMPARE(progressBar(progress, 20), "50/200  loss 0.2500");
    }
};

REGISTER_TEST(TestCommandLine)

}  // namespace tst_command_line

#include "tst_command_line.moc"
