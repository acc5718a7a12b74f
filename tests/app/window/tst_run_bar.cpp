#include <QMessageBox>

#include "tests/support/queues.h"
#include "tests/support/studio.h"
#include "trainer/jobs/queue/enqueue.h"
#include "trainer/run/metrics/metrics.h"

namespace tst_run_bar {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestRunBar : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void continuingAfterAPauseAppliesTheForm_data() {
        QTest::addColumn<bool>("isQueued");
        QTest::newRow("started by the studio") << false;
        QTest::newRow("in the queue, where it keeps its turn") << true;
    }

    void continuingAfterAPauseAppliesTheForm() {
        QFETCH(bool, isQueued);
        const Runs runs;
        const QueueHome queue;
        const Scratch scratch;
        Studio studio;
        studio.open(writeQuickConfig(
            scratch, {"output.path=" + runs.path().string(), "train.steps=100000", "optimizer.lr=0.001",
                      "optimizer.schedule=constant", "optimizer.warmup_steps=0"}));
        if (isQueued) {
            const Config config = studio.window.session()->draft()->parsed().config.value();
            const RunFolder first(enqueue({config, config}, {}).front().folder);
            ensureQueueRunner(enginePath());
            QTRY_VERIFY_WITH_TIMEOUT(fs::exists(first.history()), patience);
            studio.openRun(first);
        } else {
            studio.click("start");
        }
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Training", patience);
        const RunFolder run = studio.run();
        QTRY_VERIFY_WITH_TIMEOUT(!readMetrics(run).empty(), patience);
        studio.click("pause");
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Paused", patience);
        const size_t pausedAt = readMetrics(run).size();

        studio.set("optimizer.kind", "adamw8bit");  // which a run cannot change
        studio.click("continue");
        QTRY_VERIFY_WITH_TIMEOUT(!studio.window.session()->draft()->problems().empty(), patience);
        QVERIFY(studio.find<QAbstractButton>("continueUnchanged").isVisible());
        studio.find<QMessageBox>().close();
        QCOMPARE(readStatus(run).value().state, RunState::Paused);

        studio.set("optimizer.kind", "adamw");
        studio.set("optimizer.lr", "0.0002");
        studio.click("continue");
        QTRY_VERIFY_WITH_TIMEOUT(readMetrics(run).size() > pausedAt, patience);
        QCOMPARE(readMetrics(run).at(pausedAt - 1)["lr"], 0.001);
        QCOMPARE(readMetrics(run).at(pausedAt)["lr"], 0.0002);
        QCOMPARE(queueStates(), isQueued ? "running waiting" : "");
    }

    void locateFindsAModelThatHasMovedAndRefusesAnother() {
        const Runs runs;
        const Scratch scratch;
        const fs::path model = quickDemo().text("model.path");
        fs::copy(model, scratch / "model", fs::copy_options::recursive);
        const RunFolder run =
            trainQuickRun(runs / "run", {"model.path=" + (scratch / "model").string(), "train.steps=1"});
        fs::rename(scratch / "model", scratch / "moved");
        const std::string record = readText(run.config());
        Studio studio;
        studio.openRun(run);
        const auto& locate = studio.find<QAbstractButton>("locate");
        QTRY_VERIFY_WITH_TIMEOUT(locate.isVisible(), patience);

        answerFileDialog(inSource("resources/models/still-shapes"));
        studio.click("locate");
        QTRY_VERIFY_WITH_TIMEOUT(studio.window.findChild<QMessageBox*>() != nullptr, patience);
        studio.find<QMessageBox>().close();
        QCOMPARE(readText(run.config()), record);

        QTRY_VERIFY_WITH_TIMEOUT(locate.isEnabled(), patience);
        answerFileDialog(scratch / "moved");
        studio.click("locate");
        QTRY_VERIFY_WITH_TIMEOUT(!locate.isVisible(), patience);
        VERIFY_CONTAINS(readText(run.config()), (scratch / "moved").string());
        studio.set("train.steps", "2");
        studio.click("continue");
        QTRY_VERIFY_WITH_TIMEOUT(fs::exists(run.checkpoint(2)), patience);
    }
};

REGISTER_TEST(TestRunBar)

}  // namespace tst_run_bar

#include "tst_run_bar.moc"
