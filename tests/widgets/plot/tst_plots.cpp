#include <QLineEdit>

#include "tests/support/testing.h"
#include "trainer/recipes/catalog/catalog.h"
#include "widgets/plot/plot_link.h"
#include "widgets/plot/plot_specs.h"
#include "widgets/plot/tickers.h"
#include "widgets/run/log_view.h"

namespace tst_plots {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// A loss that alternates between 0 and 1, but for one spike, and a validation loss every 10,000 steps.
std::shared_ptr<MetricTable> longRun() {
    auto table = std::make_shared<MetricTable>();
    for (int step = 1; step <= 100'000; ++step) {
        table->beginRow(step);
        table->set("loss", step == 54'321 ? 9 : step % 2);
        if (step % 10'000 == 0) table->set("val_loss", step);
    }
    return table;
}

/// Two steps of the high-noise expert, at a loss of 4, and then three of the low-noise one, at 0.125.
std::shared_ptr<MetricTable> expertsRun() {
    auto table = std::make_shared<MetricTable>();
    for (int step = 1; step <= 5000; ++step) {
        table->beginRow(step);
        const bool isHigh = step % 5 >= 3;
        for (const char* name : {"loss", isHigh ? "loss_high_noise" : "loss_low_noise"})
            table->set(name, isHigh ? 4 : 0.125);
    }
    for (const char* name : {"val_loss", "val_loss_high_noise", "val_loss_low_noise"}) table->set(name, 1);
    return table;
}

/// Each plot that has any traces, with a star if it is a main one.
QStringList describe(const QList<PlotSpec>& plots) {
    QStringList found;
    for (const PlotSpec& plot : plots) {
        QStringList metrics;
        for (const Trace& trace : plot.traces) metrics << trace.metric.c_str();
        if (!metrics.isEmpty()) found << (plot.isMain ? "*" : "") + plot.title + ": " + metrics.join(' ');
    }
    return found;
}

}  // namespace

class TestPlots : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aLongRunIsReducedToItsPixelsAndKeepsItsSpikes() {
        const TraceGeometry outline = traceGeometry({longRun(), "loss"}, {0, 100'000, 500}, 1);
        QVERIFY(outline.raw.size() <= 510 && outline.line.size() <= 260);
        const QLineF spike = std::ranges::max(outline.raw, {}, &QLineF::y2);
        QCOMPARE(spike.y2(), 9);
        QVERIFY(std::abs(spike.x1() - 54'321) < 200);
        for (const QPointF& point : outline.line) QVERIFY(std::abs(point.y() - 0.5) < 0.03);
    }

    void aZoomedPlotHasEveryStepAndFitsOnlyThose() {
        const TraceGeometry outline = traceGeometry({longRun(), "loss"}, {10, 13, 500}, 1);
        QCOMPARE(outline.line, (QList<QPointF>{{9, 1}, {10, 0}, {11, 1}, {12, 0}, {13, 1}, {14, 0}}));
        QCOMPARE(outline.extent.max, 1);
    }

    void anOccasionalMetricStaysAtItsOwnSteps() {
        const Trace trace{.table = longRun(), .metric = "val_loss", .style = Trace::Style::Dots};
        const TraceGeometry outline = traceGeometry(trace, {0, 100'000, 500}, 100);
        QCOMPARE(outline.line.size(), 10);
        for (const QPointF& point : outline.line) QCOMPARE(point.x(), point.y());
        QCOMPARE(traceGeometry(trace, {12'000, 13'000, 500}, 1).line,
                 (QList<QPointF>{{1e4, 1e4}, {2e4, 2e4}}));
        QCOMPARE(nearestPoint(trace, 14'999, 1).value().step, 10'000);
        QCOMPARE(nearestPoint(trace, 15'001, 1).value().step, 20'000);
        QCOMPARE(nearestPoint(trace, INFINITY, 1).value().step, 100'000);
    }

    void everyMetricFindsAPlot() {
        auto table = std::make_shared<MetricTable>();
        table->beginRow(1);
        for (const char* name :
             {"val_loss", "loss", "lr", "lr@0.5", "epoch", "critic/loss", "critic/lr", "kl", "psnr@8"})
            table->set(name, 1);
        QStringList found;
        for (const PlotSpec& plot : plotsFor({{.table = table}})) {
            for (const Trace& trace : plot.traces) found << plot.title + ": " + trace.metric.c_str();
        }
        QCOMPARE(found, (QStringList{"Loss: loss", "Loss: val_loss", "Learning rate: lr",
                                     "Learning rate: lr@0.5", "Loss · critic: critic/loss",
                                     "Learning rate · critic: critic/lr", "kl: kl", "psnr@8: psnr@8"}));
    }

    void throughputPerDeviceIsDrawnOnlyForSeveralDevices() {
        for (const int devices : {1, 4}) {
            auto table = std::make_shared<MetricTable>();
            table->beginRow(1);
            table->set("samples_per_second", 8);
            table->set("samples_per_device_second", 8.0 / devices);
            table->set("mfu", 0.4);
            const QList<PlotSpec> plots = plotsFor({{.table = table}});
            QCOMPARE(plots.at(3).traces.size(), devices == 1 ? 1 : 2);
            QCOMPARE(plots.back().title, "Model FLOP utilisation");
        }
    }

    void distillationShowsBothNetworksFirst() {
        auto table = std::make_shared<MetricTable>();
        for (int step = 1; step <= 2000; ++step) {
            table->beginRow(step);
            for (const char* name : {"loss", "lr", "grad_norm", "memory_mb"}) table->set(name, 1);
            if (step % 5 != 0) continue;
            for (const std::string name : {"loss", "lr", "grad_norm", "dmd_gradient"})
                table->set("generator/" + name, step);
        }
        const QList<PlotSpec> plots = plotsFor({{.table = table, .layout = distill::info().plots}});
        QStringList found;
        for (const PlotSpec& plot : plots.first(5))
            found << plot.title + ": " + plot.traces.at(0).metric.c_str();
        QCOMPARE(found, (QStringList{"Loss · critic: loss", "Loss · generator: generator/loss",
                                     "Distribution-matching gradient: generator/dmd_gradient",
                                     "Gradient norm · critic: grad_norm",
                                     "Gradient norm · generator: generator/grad_norm"}));
        // Four steps to a pixel, so that some pixels have no value.
        const TraceGeometry outline = traceGeometry(plots[1].traces[0], {0, 2000, 450}, 20);
        QVERIFY(outline.line.size() >= 200);
        QCOMPARE(outline.raw.size(), 399);
        for (qsizetype i = 1; i < outline.raw.size(); ++i)
            QCOMPARE(outline.raw[i].p1(), outline.raw[i - 1].p2());
        for (const QPointF& point : outline.line.sliced(2, 200)) QCOMPARE(point.y(), point.x());
    }

    void expertsLossesArePlottedApartAndFirst() {
        const QStringList expected{"*Loss · high noise: loss_high_noise val_loss_high_noise",
                                   "*Loss · low noise: loss_low_noise val_loss_low_noise",
                                   "Loss: loss val_loss"};
        const QList<PlotSpec> alone = plotsFor({{.table = expertsRun()}});
        QCOMPARE(describe(alone), expected);
        QCOMPARE(alone.back().name, "loss");

        const QList<PlotSpec> mixed = plotsFor(
            {{.table = longRun(), .color = theme::blue}, {.table = expertsRun(), .color = theme::green}});
        QCOMPARE(describe(mixed).first(2), expected.first(2));
        QCOMPARE(describe({mixed.at(2)}), QStringList{"Loss: loss val_loss loss val_loss"});
    }

    void smoothingTakesOnlyTheStepsOfAnExpert() {
        const Trace high{expertsRun(), "loss_high_noise"};
        for (const Viewport& view : {Viewport{0, 5000, 400}, Viewport{100, 140, 400}}) {
            for (const int smoothing : {1, 20, 10'000}) {
                const TraceGeometry outline = traceGeometry(high, view, smoothing);
                QVERIFY(outline.line.size() >= 16);
                for (const QPointF& point : outline.line) QCOMPARE(point.y(), 4);
            }
        }
        QCOMPARE(nearestPoint(high, INFINITY, 20).value().step, 4999);
        QCOMPARE(nearestPoint(high, INFINITY, 20).value().smoothed, 4);
    }

    void zoomStaysWithinTheRun() {
        PlotLink link;
        link.setProgress(1000, 1000);
        link.zoomBy(0.5, 200);
        QCOMPARE(link.shown(), (PlotLink::Steps{100, 600}));
        link.moveBy(900);
        QCOMPARE(link.shown(), (PlotLink::Steps{500, 1000}));
        link.setProgress(2000, 2000);
        QCOMPARE(link.shown(), (PlotLink::Steps{500, 1000}));
        link.zoomBy(10, 700);
        QVERIFY(!link.isZoomed());
    }

    void numbersAreShort() {
        QStringList texts;
        for (const double value : {0.0, 0.13549, 2.5e-4, -1e-9, 1204.4, 3e7}) texts << formatMetric(value);
        QCOMPARE(texts, (QStringList{"0", "0.135", "2.5e-4", "-1e-9", "1204", "3e7"}));
    }

    void searchReachesLinesThatHaveScrolledAway() {
        QStringList lines{"<b>Needle</b>"};
        for (int i = 0; i < 3000; ++i) lines << "hay";
        LogView log(&lines);
        QVERIFY(!log.text().contains("Needle"));
        log.findChild<QLineEdit*>()->setText("needle");
        lines << "hay" << "another needle";
        log.refresh(3001);
        QCOMPARE(log.text(), "<b>Needle</b>\nanother needle");
    }
};

REGISTER_TEST(TestPlots)

}  // namespace tst_plots

#include "tst_plots.moc"
