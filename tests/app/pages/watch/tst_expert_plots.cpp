#include <QTreeWidget>

#include "tests/support/studio.h"
#include "trainer/run/metrics/metrics.h"
#include "widgets/plot/metric_plot.h"
#include "widgets/plot/plot_canvas.h"

namespace tst_expert_plots {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestExpertPlots : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eachExpertGetsItsPlotWhenItFirstTrains() {
        const Scratch scratch;
        const RunFolder run = trainQuickRun(scratch / "run", {"train.steps=2", "preview.every=0"});
        Studio studio;
        studio.openRun(run);
        studio.show(Page::Watch);
        const auto plot = [&](const char* name) { return studio.window.findChild<MetricPlot*>(name); };
        const auto marksTheCheckpoint = [&](const char* name) {
            PlotCanvas& canvas = *plot(name)->canvas();
            canvas.grab();  // lays out the axes
            const QPointF mark =
                StepMarks::center(StepMarks::Kind::Checkpoint, canvas.stepToPixel(2).value_or(-99));
            return canvas.markAt(mark).has_value();
        };
        QTRY_VERIFY(marksTheCheckpoint("loss"));

        const MetricsWriter writer(run, 2);
        writer.append({3, {{"loss", 0.125}, {"loss_low_noise", 0.125}}});
        QTRY_VERIFY_WITH_TIMEOUT(plot("loss_low_noise") != nullptr, patience);
        QVERIFY(plot("loss_high_noise") == nullptr);
        writer.append({4, {{"loss", 4}, {"loss_high_noise", 4}}});
        QTRY_VERIFY_WITH_TIMEOUT(plot("loss_high_noise") != nullptr, patience);

        QTRY_VERIFY(plot("loss_high_noise")->geometry().right() < plot("loss_low_noise")->x());
        QCOMPARE(plot("loss_high_noise")->y(), plot("loss_low_noise")->y());
        QVERIFY(plot("lr")->y() > plot("loss_low_noise")->y());
        QVERIFY(plot("loss")->y() > plot("lr")->y());
        QVERIFY(marksTheCheckpoint("loss_high_noise") && marksTheCheckpoint("loss_low_noise"));
        QVERIFY(!marksTheCheckpoint("loss"));

        studio.click("comparePage");
        auto& table = studio.find<QTreeWidget>("runTable");
        QTRY_COMPARE_WITH_TIMEOUT(table.topLevelItemCount(), 1, patience);
        QTRY_COMPARE_WITH_TIMEOUT(table.topLevelItem(0)->text(3), "high 4, low 0.125", patience);
        QVERIFY(studio.find<QWidget>("comparePlots").findChild<MetricPlot*>("loss_high_noise") != nullptr);
    }
};

REGISTER_TEST(TestExpertPlots)

}  // namespace tst_expert_plots

#include "tst_expert_plots.moc"
