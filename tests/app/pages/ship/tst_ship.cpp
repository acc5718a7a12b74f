#include <QCheckBox>
#include <QMessageBox>
#include <QPushButton>
#include <QSignalSpy>

#include "app/pages/ship/checkpoint_table.h"
#include "app/pages/ship/tries.h"
#include "app/shared/video_folder_view.h"
#include "tests/support/queues.h"
#include "tests/support/studio.h"
#include "trainer/base/text/strings.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/run/checkpoint/checkpoints.h"
#include "trainer/run/metrics/metrics.h"
#include "trainer/run/previews.h"

namespace tst_ship {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// The Ship page, on a copy of a run.
struct Shipping : Studio {
    explicit Shipping(const RunFolder& original) {
        fs::copy(original.root(), folder.root(), fs::copy_options::recursive);
    }

    void openAt(int64_t step) {
        open(folder.root());
        show(Page::Ship, step);
        if (!QTest::qWaitFor([&] { return table().selected() != nullptr; }, patience))
            throw std::logic_error("no checkpoint is listed");
    }

    CheckpointTable& table() const { return find<CheckpointTable>(); }
    QString cell(int row, CheckpointTable::Column column) const {
        return table().topLevelItem(row)->text(column);
    }

    Runs scratch;
    RunFolder folder{scratch / "run"};
};

std::vector<uint8_t> pixelsIn(const fs::path& folder) {
    const fs::path video = readPreviewIndex(folder).at(0).video;
    return readAllFrames(video, probeVideo(video)).rgb;
}

std::string bytesOf(const fs::path& path) {
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll().toStdString() : "unreadable: " + path.string();
}

}  // namespace

class TestShip : public QObject {
    Q_OBJECT

    Scratch shared_;
    RunFolder trained_{shared_ / "run"};

private Q_SLOTS:
    void initTestCase() {
        trainQuickRun(trained_.root(),
                      {"checkpoint.every=2", "preview.every=4", "ema.decay=0.9", "validation.clips=2",
                       "validation.draws=1", "optimizer.warmup_steps=0"});
    }

    void saysWhyThereIsNothingToShip() {
        Shipping studio(trained_);
        studio.show(Page::Ship);
        QVERIFY(studio.find<QPushButton>("chooseRunToShip").isVisible());
        studio.openAt(2);
        fs::remove_all(studio.folder.checkpoints());
        QTRY_VERIFY(studio.find<QWidget>("nothingToShip").isVisible());
        QVERIFY(!studio.find<QPushButton>("chooseRunToShip").isVisible());
    }

    void listsCheckpointsWithTheBestAndTheDamaged() {
        Shipping studio(trained_);
        fs::resize_file(studio.folder.checkpoint(6) / "unet.safetensors", 10);
        fs::remove(studio.folder.checkpoint(2) / "optimizer-denoiser.safetensors");
        studio.openAt(2);
        QCOMPARE(studio.table().selected()->step, 2);
        QCOMPARE(studio.table().topLevelItemCount(), 3);
        const auto rows = readMetrics(trained_);
        QVERIFY(std::abs(studio.cell(1, CheckpointTable::Loss).toDouble() - rows.at(3)["val_loss"]) < 1e-5);
        const bool laterIsBetter = rows.at(3)["val_loss"] < rows.at(1)["val_loss"];
        QCOMPARE(studio.cell(0, CheckpointTable::Note), "Damaged");
        QCOMPARE(studio.cell(1, CheckpointTable::Note), laterIsBetter ? "Best" : "");
        QCOMPARE(studio.cell(2, CheckpointTable::Note),
                 laterIsBetter ? "Weights only" : "Best, Weights only");
        QVERIFY(!studio.find<QPushButton>("branch").isEnabled());
        QVERIFY(studio.find<QPushButton>("exportWeights").isEnabled());

        studio.show(Page::Ship, 6);
        QVERIFY(studio.find<QLabel>("checkpointFault").text().contains("unet.safetensors has 10 bytes"));
        QVERIFY(!studio.find<QPushButton>("tryPrompt").isEnabled());

        studio.table().select(4);
        QTRY_VERIFY(studio.find<QPushButton>("showPreviews").isEnabled());
        const QSignalSpy asked(studio.window.session()->navigator(), &Navigator::stepRequested);
        studio.click("showPreviews");
        QCOMPARE(asked.at(0).at(0).value<Page>(), Page::Review);
        QCOMPARE(asked.at(0).at(1).toLongLong(), 4);
    }

    void triesAPromptAndKeepsEarlierTries() {
        Shipping studio(trained_);
        studio.openAt(4);
        const std::string prompt = "[a] red circle, --falls: <b>";
        studio.type("tryText", prompt.c_str());
        studio.type("trySeed", "7");
        studio.type("trySteps", "3");
        studio.type("tryGuidance", "2");
        studio.find<QComboBox>("tryWeights").setCurrentIndex(0);
        QCOMPARE(studio.perform("tryPrompt"), "");
        const auto& player = studio.find<VideoFolderView>("tryPlayer");
        QTRY_COMPARE(player.videos().size(), 1);
        QCOMPARE(player.videos().front().caption.toStdString(), prompt);
        QCOMPARE(runProgram(enginePath(),
                            {"sample", trained_.root(), "--step", "4", "--weights", "trained", "--prompt",
                             prompt, "--set", "preview.seed=7", "--set", "preview.steps=3", "--set",
                             "preview.guidance=2", "--out", studio.scratch / "direct"})
                     .status,
                 0);
        QVERIFY(pixelsIn(listTries(studio.folder).at(0).folder) == pixelsIn(studio.scratch / "direct"));

        studio.type("tryText", "second");
        QCOMPARE(studio.perform("tryPrompt"), "");
        studio.openAt(2);
        auto& tries = studio.find<QTreeWidget>("tries");
        QTRY_COMPARE(tries.topLevelItemCount(), 2);
        QCOMPARE(tries.topLevelItem(0)->text(0), "second");
        studio.click("removeTry");
        QTRY_COMPARE(tries.topLevelItemCount(), 1);
        QTRY_VERIFY(!player.videos().empty() && player.videos().front().caption.toStdString() == prompt);
        studio.click("reuseTry");
        QCOMPARE(studio.find<QLineEdit>("trySeed").text(), "7");
    }

    void aTryThatFailsOrIsCancelledLeavesNothing() {
        Shipping studio(trained_);
        studio.openAt(4);
        studio.type("trySteps", "many");
        VERIFY_CONTAINS(studio.perform("tryPrompt"), "preview.steps: expected a whole number");

        studio.type("trySteps", "1000");
        studio.click("tryPrompt");
        QTRY_VERIFY(!fs::is_empty(studio.folder.root() / "tries"));
        studio.click("tryPromptCancel");
        QVERIFY(studio.find<QPushButton>("tryPrompt").isEnabled());
        QTRY_VERIFY(fs::is_empty(studio.folder.root() / "tries"));
    }

    void aRenderClaimsItsGpuAndAsksBeforeSharingIt() {
        if (!NullGpus::exist()) QSKIP("the null GPU needs CUDA's headers");
        const QueueHome home;
        const NullGpus gpus;
        Shipping studio(trained_);
        writeAtomically(
            studio.folder.config(),
            readText(trained_.config()).replace(readText(trained_.config()).find("cpu"), 3, "auto"));
        studio.openAt(4);
        const auto isAsked = [&] { return studio.window.findChild<QMessageBox*>() != nullptr; };
        auto other = claimAs("/runs/other", {firstGpu}).claim;
        studio.click("tryPrompt");
        QTRY_VERIFY_WITH_TIMEOUT(isAsked(), patience);
        QVERIFY(studio.find<QMessageBox>().text().contains("in use by other"));
        QVERIFY(!fs::exists(studio.folder.root() / "tries"));
        studio.click("renderOnCpu");
        QTRY_COMPARE_WITH_TIMEOUT(studio.find<QTreeWidget>("tries").topLevelItemCount(), 1, patience);
        QCOMPARE(listTries(studio.folder).at(0).settings.at("devices"), "cpu");

        studio.type("trySteps", "1000");
        studio.click("tryPrompt");
        QTRY_VERIFY_WITH_TIMEOUT(isAsked(), patience);
        studio.click("shareGpu");
        QTRY_COMPARE(deviceHolders().size(), 2U);
        other.reset();
        QTRY_COMPARE(deviceHolders().size(), 1U);  // the render's process shares that lock until its exec
        QCOMPARE(claimAs("next", {firstGpu}).occupant.value().name(), "a render from run");
        QVERIFY(claimAs("next", {secondGpu}).claim);
        studio.click("tryPromptCancel");
        QTRY_VERIFY(deviceHolders().empty());
    }

    void quittingAsksWhileWorkIsUnderWay_data() {
        QTest::addColumn<QString>("button");
        QTest::addColumn<QString>("work");
        QTest::newRow("an export") << "exportWeights" << "Exporting step 4…";
        QTest::newRow("a render") << "tryPrompt" << "Rendering from step 4…";
    }

    void quittingAsksWhileWorkIsUnderWay() {
        QFETCH(QString, button);
        Shipping studio(trained_);
        studio.openAt(4);
        QString question;
        const auto close = [&](bool insists) {
            QTimer answer;
            answer.callOnTimeout([&] {
                auto& box = studio.find<QMessageBox>();
                question = box.text();
                insists ? studio.find<QPushButton>("quitAnyway").click() : box.reject();
            });
            answer.start(0);
            return studio.window.close();
        };
        studio.click(button);
        QVERIFY(!close(false));
        QTEST(question.section('\n', 0, 0), "work");
        QVERIFY(studio.find<QPushButton>(button + "Cancel").isVisible());
        QVERIFY(close(true));
    }

    void aBranchOpensForChangesAndGoesOn() {
        Shipping studio(trained_);
        studio.openAt(4);
        studio.click("branch");
        const RunFolder branch(studio.scratch / "run-from-4");
        QTRY_COMPARE_WITH_TIMEOUT(studio.run().root(), branch.root(), patience);
        QVERIFY(studio.find<SettingsForm>().isVisible());
        studio.set("optimizer.schedule", "constant");
        studio.set("optimizer.lr", "0.002");
        studio.click("continue");
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Finished", patience);
        const auto rows = readMetrics(branch);
        QCOMPARE(rows.size(), 6);
        QCOMPARE(rows[4]["loss"], readMetrics(trained_)[4]["loss"]);
        QCOMPARE(rows[4]["lr"], 0.002);
        QCOMPARE(readText(studio.folder.metrics()), readText(trained_.metrics()));
    }

    void exportsThePartThatIsChosen() {
        const Scratch scratch;
        const Outcome trained =
            runProgram(enginePath(), {"train", inSource("configs/demo/mae.yaml"), "--run-dir", scratch.path(),
                                      "--set=devices=cpu", "--set=data.synthetic=true", "--set=train.steps=1",
                                      "--set=validation.clips=0"});
        QVERIFY2(trained.status == 0, trained.err.c_str());
        Shipping studio{RunFolder(scratch.path())};
        studio.openAt(1);
        studio.find<QComboBox>("exportPart").setCurrentText("encoder");
        VERIFY_CONTAINS(studio.perform("exportWeights"), "Exported to");
        VERIFY_CONTAINS(bytesOf(studio.scratch / "run-model-1/config.json"), "VideoMAEModel");
    }

    void exportsALoraAloneOrMerged() {
        const Scratch scratch;
        trainQuickRun(scratch / "run", {"model.lora_rank=2", "train.steps=1", "preview.every=0"});
        Shipping studio{RunFolder(scratch / "run")};
        studio.openAt(1);
        VERIFY_CONTAINS(studio.perform("exportWeights"), "pytorch_lora_weights.safetensors");
        QVERIFY(fs::exists(studio.scratch / "run-model-1/pytorch_lora_weights.safetensors"));
        QVERIFY(studio.find<QCheckBox>("exportMerge").isVisible());
        studio.find<QCheckBox>("exportMerge").click();
        studio.type("exportFolder", "merged");
        VERIFY_CONTAINS(studio.perform("exportWeights"), "Exported to");
        QVERIFY(fs::exists(studio.scratch / "merged/model_index.json"));
    }

    void exportsWhatTheCommandDoes() {
        Shipping studio(trained_);
        studio.openAt(2);
        QVERIFY(!studio.find<QCheckBox>("exportMerge").isVisible());
        studio.find<QComboBox>("exportPrecision").setCurrentIndex(2);
        const fs::path model = studio.scratch / "run-model-2";
        QCOMPARE(studio.perform("exportWeights"), "Exported to " + model.string());
        QCOMPARE(runProgram(enginePath(), {"export", trained_.root(), "--step", "2", "--weights", "ema",
                                           "--precision", "fp16", "--out", studio.scratch / "direct"})
                     .status,
                 0);
        const fs::path weights = "unet/diffusion_pytorch_model.safetensors";
        QVERIFY(bytesOf(model / weights) == bytesOf(studio.scratch / "direct" / weights));
        VERIFY_CONTAINS(studio.perform("exportWeights"), "is in use");

        std::string flipped = bytesOf(studio.folder.checkpoint(2) / "unet.safetensors");
        flipped.back() ^= 1;
        writeAtomically(studio.folder.checkpoint(2) / "unet.safetensors", flipped);
        studio.type("exportFolder", "other");
        VERIFY_CONTAINS(studio.perform("exportWeights"), "does not match its checksum");
        QVERIFY(!fs::exists(studio.scratch / "other"));
        QVERIFY(studio.window.close());  // without a question
    }
};

REGISTER_TEST(TestShip)

}  // namespace tst_ship

#include "tst_ship.moc"
