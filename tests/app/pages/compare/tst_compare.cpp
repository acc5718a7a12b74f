#include <QListWidget>
#include <QTreeWidget>

#include "app/shared/run_plots.h"
#include "app/window/page_stack.h"
#include "tests/support/studio.h"
#include "trainer/run/metrics/metrics.h"
#include "widgets/plot/plot_canvas.h"

namespace tst_compare {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

QStringList cells(const QTreeWidgetItem* row) {
    QStringList texts;
    for (int column = 0; column < row->columnCount(); ++column) texts << row->text(column);
    return texts;
}

}  // namespace

class TestCompare : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void runsAreOverlaidOverTheSettingsThatDiffer() {
        const Scratch scratch;
        const TextList common{"validation.clips=2", "validation.draws=1", "validation.every=2",
                              "optimizer.warmup_steps=0"};
        const auto train = [&](const char* name, TextList settings) {
            settings.insert(settings.end(), common.begin(), common.end());
            return trainQuickRun(scratch / name, settings);
        };
        const RunFolder slow = train("slow", {"optimizer.lr=1e-4", "train.steps=4"});
        const RunFolder fast = train("=fast", {"optimizer.lr=2e-3"});
        Studio studio;
        studio.openRun(slow);
        studio.click("comparePage");
        auto& picker = studio.find<QListWidget>("runPicker");
        QTRY_COMPARE_WITH_TIMEOUT(picker.count(), 2, patience);
        picker.findItems("=fast", Qt::MatchExactly).at(0)->setCheckState(Qt::Checked);

        auto& table = studio.find<QTreeWidget>("runTable");
        QTRY_COMPARE_WITH_TIMEOUT(cells(table.headerItem()).mid(5),
                                  (QStringList{"train.steps", "optimizer.lr"}), patience);
        QCOMPARE(cells(table.topLevelItem(0)).first(3), (QStringList{"slow", "Finished", "4 of 4"}));
        QCOMPARE(table.topLevelItem(0)->text(6).toDouble(), 1e-4);
        QCOMPARE(table.topLevelItem(1)->text(6).toDouble(), 2e-3);
        std::vector<MetricsRow> validated = readMetrics(fast);
        std::erase_if(validated, [](const MetricsRow& row) { return std::isnan(row["val_loss"]); });
        const MetricsRow best =
            std::ranges::min(validated, {}, [](const MetricsRow& row) { return row["val_loss"]; });
        QCOMPARE(table.topLevelItem(1)->text(4),
                 QString("%1 at %2").arg(best["val_loss"], 0, 'g', 4).arg(best.step));

        auto& plots = studio.find<RunPlots>("comparePlots");
        const auto rates = [&] { return plots.findChild<MetricPlot*>("lr")->canvas()->traces(); };
        QCOMPARE(rates().size(), 2);
        QCOMPARE(nearestPoint(rates()[0], 1, 1).value().value, static_cast<double>(1e-4F));
        QCOMPARE(nearestPoint(rates()[1], 1, 1).value().value, static_cast<double>(2e-3F));
        QVERIFY(!table.isColumnHidden(4));
        plots.link()->setCursor(1);
        QCOMPARE(plots.findChild<MetricPlot*>("lr")->canvas()->readout().at(2).second, "0.002");
        const QColor colorOfFast = rates()[1].color();
        QVERIFY(rates()[0].color() != colorOfFast);

        answerFileDialog(scratch / "both.csv");
        plots.findChild<QAction*>("exportCsv")->trigger();
        QTRY_VERIFY_WITH_TIMEOUT(fs::exists(scratch / "both.csv"), patience);
        VERIFY_CONTAINS(readText(scratch / "both.csv"), "\n'=fast,6,");

        picker.item(0)->setCheckState(Qt::Unchecked);
        QCOMPARE(rates().size(), 1);
        QCOMPARE(rates()[0].color(), colorOfFast);
        table.setCurrentItem(table.topLevelItem(0));
        QTest::keyClick(&table, Qt::Key_Return);
        studio.waitForOpen();
        QCOMPARE(studio.run().root(), fast.root());
        QCOMPARE(studio.find<PageStack>().current(), Page::Watch);
    }

    void aSettingThatChangedOnTheWayShowsEachValue_data() {
        QTest::addColumn<bool>("hasHistory");
        QTest::newRow("from the history, though the checkpoint is pruned") << true;
        QTest::newRow("from the checkpoints of a run without one") << false;
    }

    void aSettingThatChangedOnTheWayShowsEachValue() {
        QFETCH(bool, hasHistory);
        const Scratch scratch;
        fs::remove(configFolder() / "studio.ini");
        const std::string keep = hasHistory ? "checkpoint.keep=1" : "checkpoint.keep=0";
        trainQuickRun(scratch / "steady", {"optimizer.lr=0.002", "train.steps=3", keep});
        trainQuickRun(scratch / "changed", {"optimizer.lr=0.001", "train.steps=2", keep});
        const RunFolder changed =
            trainQuickRun(scratch / "changed", {"optimizer.lr=0.002", "train.steps=3", keep});
        QCOMPARE(fs::exists(changed.checkpoint(2)), !hasHistory);
        if (!hasHistory) fs::remove(changed.root() / "history.json");

        const Studio studio;
        studio.show(Page::Compare);
        answerFileDialog(scratch.path());
        studio.click("addRunsToCompare");
        const auto& table = studio.find<QTreeWidget>("runTable");
        QTRY_COMPARE_WITH_TIMEOUT(cells(table.headerItem()).mid(5),
                                  (QStringList{"train.steps", "optimizer.lr"}), patience);
        QCOMPARE(table.topLevelItem(0)->text(6), "0.001, then 0.002 from step 3");
        QCOMPARE(table.topLevelItem(1)->text(6), "0.002");
    }

    void theEmptyPageAddsRunsAndTheSearchHoldsForThem() {
        const Scratch scratch;
        for (const char* file :
             {"cats/config.yaml", "cats/status.json", "dogs/config.yaml", "dogs/status.json"})
            scratch.write(file, "broken");
        fs::remove(configFolder() / "studio.ini");
        const Studio studio;
        studio.show(Page::Compare);
        studio.find<QLineEdit>("search").setText("dog");
        answerFileDialog(scratch.path());
        studio.click("addRunsToCompare");
        const auto& picker = studio.find<QListWidget>("runPicker");
        QTRY_COMPARE_WITH_TIMEOUT(picker.count(), 2, patience);
        QVERIFY(picker.item(0)->isHidden() && !picker.item(1)->isHidden());
        QTRY_COMPARE_WITH_TIMEOUT(studio.find<QTreeWidget>("runTable").topLevelItem(1)->text(1), "Failed",
                                  patience);
        QVERIFY(studio.find<QTreeWidget>("runTable").isColumnHidden(4));  // neither has a validation loss
    }
};

REGISTER_TEST(TestCompare)

}  // namespace tst_compare

#include "tst_compare.moc"
