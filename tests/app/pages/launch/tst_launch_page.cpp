#include <QAbstractItemModelTester>
#include <QCheckBox>
#include <QComboBox>
#include <QMessageBox>
#include <QProcess>
#include <QPushButton>
#include <QTreeView>

#include "app/core/launch/launcher.h"
#include "app/core/preferences.h"
#include "app/pages/launch/check_panel.h"
#include "app/pages/launch/queue_model.h"
#include "tests/support/queues.h"
#include "tests/support/studio.h"
#include "trainer/base/text/strings.h"
#include "trainer/jobs/queue/enqueue.h"
#include "trainer/plan/check_report.h"
#include "trainer/run/metrics/metrics.h"
#include "widgets/launch/report_view.h"

namespace tst_launch_page {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

fs::path writeJob(const QueueHome& home, TextList overrides = {}) {
    overrides.push_back("output.path=" + (home / "runs").string());
    return writeQuickConfig(home, overrides);
}

void openLaunchPage(Studio& studio, const fs::path& config) {
    studio.open(config);
    studio.show(Page::Launch);
}

/// Empty unless it is visible.
QString textOf(const Studio& studio, const char* name) {
    for (const QLabel* label : studio.window.findChildren<QLabel*>(name)) {
        if (label->isVisible()) return label->text();
    }
    return {};
}

QString column(const Studio& studio, QueueModel::Column which) {
    const auto& model = studio.find<QueueModel>();
    QStringList cells;
    for (int row = 0; row < model.rowCount(); ++row) cells << model.index(row, which).data().toString();
    return cells.join(' ');
}

void selectRow(const Studio& studio, int row) {
    auto& table = studio.find<QTreeView>("queueTable");
    QTest::mouseClick(table.viewport(), Qt::LeftButton, {},
                      table.visualRect(table.model()->index(row, 0)).center());
}

TextList devicesOf(const Studio& studio) {
    return studio.find<ConfigDraft>().parsed().config.value().list("devices");
}

void tick(const Studio& studio, const QString& name) {
    QTRY_VERIFY_WITH_TIMEOUT(studio.window.findChild<QCheckBox*>(name) != nullptr, patience);
    studio.find<QCheckBox>(name).click();
}

}  // namespace

class TestLaunchPage : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void showsWhatTheEngineEstimates() {
        const QueueHome home;
        const fs::path config = writeJob(home, {"train.accumulate=3"});
        Studio studio;
        openLaunchPage(studio, config);
        QTRY_COMPARE_WITH_TIMEOUT(textOf(studio, "globalBatch"), "6", patience);
        QCOMPARE(textOf(studio, "steps"), "6");
        const Estimate printed =
            CheckReport::fromJson(runProgram(enginePath(), {"check", config, "--json"}).out).estimate.value();
        QVERIFY(textOf(studio, "checkpointDisk").startsWith(formatBytes(printed.checkpointBytes).c_str()));
        QVERIFY(textOf(studio, "peakMemory").endsWith(" free"));

        studio.show(Page::Start);
        studio.show(Page::Launch);
        QCOMPARE(textOf(studio, "steps"), "6");  // not asked again
        studio.find<ConfigDraft>().set("train.steps", "1200");
        QCOMPARE(textOf(studio, "checkVerdict"), "Checking…");
        QTRY_COMPARE_WITH_TIMEOUT(textOf(studio, "steps"), "1,200", patience);
    }

    void estimatesForCardsThatAreNotHere() {
        const QueueHome home;
        Studio studio;
        openLaunchPage(studio, writeJob(home));
        QTRY_COMPARE_WITH_TIMEOUT(textOf(studio, "checkVerdict"), "Ready", patience);
        auto& count = studio.find<QComboBox>("gpuCount");
        QVERIFY(!count.isVisible());
        studio.find<QComboBox>("gpuSize").setCurrentText("24 GB GPU");
        count.setCurrentText("4 ×");
        QTRY_COMPARE_WITH_TIMEOUT(textOf(studio, "checkVerdict"), "Fits", patience);
        QCOMPARE(textOf(studio, "globalBatch"), "8");
        QCOMPARE(textOf(studio, "duration"), "unknown");
        QVERIFY(textOf(studio, "peakMemory").endsWith("of 25.8 GB in all"));
        QCOMPARE(devicesOf(studio), TextList{"cpu"});

        studio.find<QComboBox>("gpuSize").setCurrentText("This machine");
        QTRY_COMPARE_WITH_TIMEOUT(textOf(studio, "checkVerdict"), "Ready", patience);
        QCOMPARE(textOf(studio, "globalBatch"), "2");
    }

    void leadsFromAProblemToItsSetting() {
        const QueueHome home;
        fs::create_directory(home / "<b>empty");
        Studio studio;
        openLaunchPage(studio, writeJob(home, {"data.path=" + (home / "<b>empty").string()}));
        QTRY_COMPARE_WITH_TIMEOUT(textOf(studio, "checkVerdict"), "Cannot start", patience);
        QVERIFY(textOf(studio, "problem").startsWith("data.path: "));
        QCOMPARE(studio.find<QLabel>("problem").textFormat(), Qt::PlainText);
        studio.click("fixProblem");
        QVERIFY(studio.find<QAbstractButton>("configurePage").isChecked());
        QCOMPARE(studio.find<ConfigDraft>().problems().at(0).key, "data.path");

        studio.show(Page::Launch);
        studio.click("addToQueue");
        QVERIFY(studio.find<QAbstractButton>("configurePage").isChecked());
        QCOMPARE(queueStates(), "");
    }

    void showsAdviceForWhatDoesNotFit() {
        const ReportView view(
            {.advice = {"It needs more.", "Lower the batch."},
             .estimate = Estimate{.trainableParameters = 1'411'233'860,
                                  .memory = {{"weights", 20'000'000'000}, {"rest", 10'000'000'000}},
                                  .availableBytes = 24'000'000'000}});
        QCOMPARE(view.findChildren<QLabel*>("advice").value(1)->text(), "Lower the batch.");
        QCOMPARE(view.findChild<QLabel*>("parameters")->text(), "1.41 B");
        QCOMPARE(view.findChild<QLabel*>("peakMemory")->property("role").toString(), "error");
    }

    void appliesTheSettingsThatFitAsOneEdit() {
        const QueueHome home;
        Studio studio;
        openLaunchPage(studio,
                       writeJob(home, {"train.batch_size=2048", "data.width=512", "data.height=512"}));
        QTRY_COMPARE_WITH_TIMEOUT(textOf(studio, "checkVerdict"), "May not fit", patience);
        auto& draft = studio.find<ConfigDraft>();
        const std::string before = draft.text();
        studio.click("applyProposal");
        QCOMPARE(draft.parsed().config.value().integer("train.batch_size"), 1);
        QCOMPARE(draft.parsed().config.value().integer("train.accumulate"), 2048);
        QCOMPARE(textOf(studio, "checkVerdict"), "Checking…");
        draft.undoStack()->undo();
        QCOMPARE(draft.text(), before);
    }

    void showsEachFigureOnce() {
        const ReportView view({.facts = {{"Data", "8 clips"},
                                         {"Memory", "m"},
                                         {"Of that", "m"},
                                         {"Duration", "d"},
                                         {"Checkpoints", "c"},
                                         {"Cache size", "c"},
                                         {"Parameters", "p"}},
                               .estimate = Estimate{.memory = {{"Gradients", 16}, {"Activations", 5'000'000}},
                                                    .cacheBytes = 2'000'000}});
        QStringList texts;
        for (const QLabel* label : view.findChildren<QLabel*>()) texts << label->text();
        QVERIFY(texts.contains("Activations") && !texts.contains("Gradients"));
        QCOMPARE(view.findChildren<QLabel*>("fact").size(), 1);
        QCOMPARE(view.findChild<QLabel*>("cacheDisk")->text(), "up to 2.0 MB");
    }

    void queuesABranchToContinueOrANewRun() {
        const QueueHome home;
        const RunFolder parent = trainQuickRun(home / "parent", {"train.steps=4", "checkpoint.every=2",
                                                                 "output.path=" + (home / "runs").string()});
        const RunFolder branch(home / "branch");
        QCOMPARE(
            runProgram(enginePath(), {"branch", parent.root(), "--step", "2", "--run-dir", branch.root()})
                .status,
            0);
        Studio studio;
        studio.openRun(parent);
        studio.show(Page::Launch);
        QVERIFY(!studio.find<QPushButton>("queueToContinue").isEnabled());  // it has finished
        studio.openRun(branch);
        studio.show(Page::Launch);
        QTRY_COMPARE_WITH_TIMEOUT(textOf(studio, "checkVerdict"), "Ready to continue", patience);
        QCOMPARE(textOf(studio, "fact"), "branch, from step 2");
        studio.click("pauseQueue");
        studio.click("queueToContinue");
        QTRY_COMPARE(queueStates(), "waiting");
        QCOMPARE(readQueue().at(1).folder, branch.root());

        studio.find<ConfigDraft>().set("seed", "99");
        QTRY_COMPARE_WITH_TIMEOUT(textOf(studio, "checkVerdict"), "Only as a new run", patience);
        studio.click("queueToContinue");
        QVERIFY(studio.find<QMessageBox>().text().contains("seed: cannot change within a run"));
        studio.find<QMessageBox>().accept();
        QCOMPARE(studio.find<QPushButton>("addToQueue").text(), "Queue a new run");
        studio.click("addToQueue");
        QTRY_COMPARE(queueStates(), "waiting waiting");
        QCOMPARE(readQueue().at(2).folder.parent_path(), home / "runs");
        studio.click("sweep");
        QVERIFY(textOf(studio, "sweepOrigin").contains("step 0"));

        editQueue([](Queue& queue) { queue.remove(2); });
        QCOMPARE(runProgram(enginePath(), {"queue", "resume"}).status, 0);
        QTRY_COMPARE_WITH_TIMEOUT(queueStates(), "finished", patience);
        VERIFY_CONTAINS(readText(branch.log()), "Continuing the run");
        QCOMPARE(readMetrics(branch).size(), 4U);
    }

    void aCheckThatIsKilledBlamesNoSetting() {
        const QueueHome home;
        Studio studio;
        openLaunchPage(studio, writeJob(home));
        const auto killCheckOf = [](const QObject& owner) {
            const auto checks = owner.findChildren<QProcess*>();
            const auto running = [&] {
                return std::ranges::find(checks, QProcess::Running, &QProcess::state);
            };
            QTRY_VERIFY_WITH_TIMEOUT(running() != checks.end(), patience);
            (*running())->kill();
        };
        killCheckOf(studio.find<CheckPanel>());
        QTRY_COMPARE(textOf(studio, "checkVerdict"), "Not checked");
        studio.click("pauseQueue");
        studio.click("addToQueue");
        QTRY_COMPARE(queueStates(), "waiting");

        studio.click("startNow");
        killCheckOf(*studio.window.session()->launcher());
        QTRY_VERIFY(studio.window.findChild<QMessageBox*>() != nullptr);
        QVERIFY(studio.find<QMessageBox>().text().contains("was killed"));
        QVERIFY(studio.find<ConfigDraft>().problems().empty());
        QVERIFY(deviceHolders().empty());
    }

    void checksAgainOnceTheDeviceIsFree() {
        const QueueHome home;
        auto other = claimAs("other", {cpuIdentity}).claim;
        Studio studio;
        openLaunchPage(studio, writeJob(home));
        QTRY_VERIFY_WITH_TIMEOUT(textOf(studio, "warning").contains("in use by other"), patience);
        QCOMPARE(textOf(studio, "duration"), "unknown");
        QVERIFY(textOf(studio, "peakMemory").endsWith(" in all"));
        other.reset();
        QTRY_VERIFY_WITH_TIMEOUT(textOf(studio, "duration").endsWith(" s"), patience);
        QCOMPARE(textOf(studio, "warning"), "");
    }

    void ticksDevicesAndQueuesWhenOneIsBusy() {
        if (!NullGpus::exist()) QSKIP("the null GPU needs CUDA's headers");
        const QueueHome home;
        const NullGpus gpus;
        auto other = claimAs("/runs/other", {secondGpu}).claim;
        Studio studio;
        openLaunchPage(studio, writeJob(home, {"train.steps=1"}));
        tick(studio, "device-cuda:1");
        QCOMPARE(devicesOf(studio), TextList{"cuda:1"});
        tick(studio, "device-cuda:0");
        QCOMPARE(devicesOf(studio), (TextList{"cuda:0", "cuda:1"}));
        tick(studio, "device-cpu");
        tick(studio, "device-cpu");  // the last one stays
        QCOMPARE(devicesOf(studio), TextList{"cpu"});
        QVERIFY(studio.find<QCheckBox>("device-cpu").isChecked());
        tick(studio, "autoDevices");
        QVERIFY(studio.find<QCheckBox>("device-cuda:1").isChecked() &&
                !studio.find<QCheckBox>("device-cpu").isChecked());
        QTRY_COMPARE(textOf(studio, "holder-cuda:1"), "other");
        QCOMPARE(textOf(studio, "holder-cuda:0"), "Idle");
        QTRY_COMPARE(textOf(studio, "checkVerdict"), "Not checked");
        studio.click("checkAnyway");
        QTRY_VERIFY_WITH_TIMEOUT(textOf(studio, "warning").contains("in use by other"), patience);

        studio.click("startNow");
        QTRY_VERIFY_WITH_TIMEOUT(studio.window.findChild<QMessageBox*>() != nullptr, patience);
        QVERIFY(studio.find<QMessageBox>().text().contains("in use by other"));
        QVERIFY(!fs::exists(home / "runs"));
        studio.click("queueInstead");
        QTRY_COMPARE_WITH_TIMEOUT(column(studio, QueueModel::Note), "Waits for other", patience);
        other.reset();
        QTRY_COMPARE_WITH_TIMEOUT(column(studio, QueueModel::State), "Finished", patience);

        studio.click("startNow");
        QTRY_VERIFY_WITH_TIMEOUT(studio.find<RunMonitor>().folder() != nullptr, patience);
        QCOMPARE(findHolder(deviceHolders(), {firstGpu}).value().run, studio.run().root());
        QTRY_VERIFY_WITH_TIMEOUT(deviceHolders().empty(), patience);
        QTRY_COMPARE(studio.state(), "Finished");
    }

    void aSweepGoesOnWhileNoWindowIsOpen() {
        const QueueHome home;
        auto busy = claimAs("other", {cpuIdentity}).claim;
        {
            Studio studio;
            openLaunchPage(studio, writeJob(home, {"train.steps=2"}));
            studio.click("sweep");
            QCOMPARE(studio.find<QComboBox>("sweepSetting").currentText(), "optimizer.lr");
            studio.type("sweepValues", "1e-4, quick");
            QVERIFY(textOf(studio, "sweepFault").startsWith("optimizer.lr: expected"));
            QVERIFY(!studio.find<QPushButton>("queueSweep").isEnabled());
            studio.type("sweepValues", "1e-4, 3e-4");
            studio.click("queueSweep");
            QTRY_COMPARE_WITH_TIMEOUT(column(studio, QueueModel::State), "Waiting Waiting", patience);
        }
        busy.reset();
        QTRY_COMPARE_WITH_TIMEOUT(queueStates(), "finished finished", patience);

        Studio studio;
        studio.show(Page::Launch);
        QTRY_COMPARE(column(studio, QueueModel::Name), "job-lr-1e-4 job-lr-3e-4");
        QCOMPARE(column(studio, QueueModel::Progress), "2 / 2 2 / 2");
        const fs::path second = readQueue().at(2).folder;
        QCOMPARE(preferences::recent(preferences::Recent::Runs).at(0), second);
        selectRow(studio, 1);
        studio.click("openEntry");
        QTRY_VERIFY(studio.find<RunMonitor>().folder() != nullptr);
        QCOMPARE(studio.run().root(), second);
        QCOMPARE(studio.find<ConfigDraft>().parsed().config.value().real("optimizer.lr"), 3e-4);
    }

    void startsARunnerForEntriesThatWait() {
        const QueueHome home;
        enqueue({quickDemo({"train.steps=1"})}, {}, RunFolder(home / "run"));
        const Studio studio;
        QTRY_COMPARE_WITH_TIMEOUT(queueStates(), "finished", patience);
    }

    void controlsTheQueue() {
        const QueueHome home;
        fs::create_directory(home / "empty");
        Studio studio;
        openLaunchPage(studio, writeJob(home, {"train.steps=100000"}));
        const QAbstractItemModelTester tester(&studio.find<QueueModel>());
        studio.click("pauseQueue");
        studio.click("addToQueue");
        QTRY_COMPARE(column(studio, QueueModel::Note), "The queue is paused");
        const fs::path broken = home / "broken";
        enqueue({quickDemo({"data.path=" + (home / "empty").string()})}, {}, RunFolder(broken));
        QTRY_COMPARE(column(studio, QueueModel::Name), "job text2video");
        selectRow(studio, 1);
        studio.click("moveEntryUp");
        QTRY_COMPARE(column(studio, QueueModel::Name), "text2video job");

        studio.click("pauseQueue");
        QTRY_COMPARE_WITH_TIMEOUT(column(studio, QueueModel::State), "Failed Running", patience);
        QVERIFY(textOf(studio, "queueCause").startsWith("data.path: "));  // it is still the selected one
        studio.click("removeEntry");
        QTRY_COMPARE(column(studio, QueueModel::Name), "job");
        QVERIFY(fs::exists(broken));

        QTRY_VERIFY_WITH_TIMEOUT(column(studio, QueueModel::Note).endsWith("left"), patience);
        selectRow(studio, 0);
        QVERIFY(!studio.find<QAbstractButton>("removeEntry").isEnabled());
        studio.click("stopEntry");
        QTRY_COMPARE_WITH_TIMEOUT(column(studio, QueueModel::State), "Stopped", patience);
        const RunFolder run(readQueue().at(1).folder);
        QCOMPARE(run.checkpointSteps().size(), 1U);
        studio.click("retryEntry");
        QTRY_VERIFY_WITH_TIMEOUT(readText(run.log()).find("Continuing the run") != std::string::npos,
                                 patience);
    }
};

REGISTER_TEST(TestLaunchPage)

}  // namespace tst_launch_page

#include "tst_launch_page.moc"
