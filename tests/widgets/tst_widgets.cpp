#include <QLabel>
#include <QLineEdit>
#include <QSignalSpy>
#include <QSlider>

#include "tests/support/testing.h"
#include "trainer/recipes/catalog/catalog.h"
#include "widgets/plot/metric_plot.h"
#include "widgets/video/preview_player.h"

using namespace reelsmith;
using namespace reelsmith::testing;

class TestWidgets : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void smoothingDoesNotStartFromZero() {
        const Series series{{1, 2, 3}, {4, 1, 8}};
        QCOMPARE(smoothed(series, 0.5).values, (QList<double>{4, 2, 9.5 / 1.75}));
        QCOMPARE(smoothed(series, 0).values, series.values);
    }

    void aPlotKeepsEveryRawPointAndThinsTheWideLine() {
        std::vector<MetricsRow> rows{{1, {{"other", 1}}}};
        for (int64_t step = 2; step <= 5001; ++step) rows.push_back({step, {{"loss", step % 2}}});
        MetricPlot plot("loss", "Loss", Qt::red);
        plot.append(rows);
        plot.setSmoothing(0.99);
        QCOMPARE(plot.rawLine().steps.size(), 5000);
        QVERIFY(plot.smoothLine().steps.size() < 1000);
        QCOMPARE(plot.smoothLine().steps.back(), 5001);
        QVERIFY(std::abs(plot.smoothLine().values.back() - 0.5) < 0.01);
    }

    void aPlotNamesItsLatestValidationLoss() {
        MetricPlot plot("loss", "Loss", Qt::red);
        plot.addCompanion("val_loss", "validation", Qt::white);
        plot.append({{1, {{"loss", 2}, {"val_loss", 0.25}}}, {2, {{"loss", 1}}}});
        QCOMPARE(plot.findChild<QLabel*>("val_loss")->text(), "validation 0.25");
        plot.clear();
        QCOMPARE(plot.findChild<QLabel*>("val_loss")->text(), "");
    }

    void thePlayerFollowsNewPreviewsUnlessTheUserHasGoneBack() {
        PreviewPlayer player;
        const QSignalSpy chosen(&player, &PreviewPlayer::stepChosen);
        const auto latest = [&] { return chosen.back().front().toLongLong(); };
        player.setSteps({0, 10});
        QCOMPARE(latest(), 10);
        player.findChild<QSlider*>()->setValue(0);
        player.setSteps({0, 10, 20});
        QCOMPARE(latest(), 0);
        player.findChild<QSlider*>()->setValue(2);
        player.setSteps({0, 10, 20, 30});
        QCOMPARE(latest(), 30);
    }
};

REGISTER_TEST(TestWidgets)
#include "tst_widgets.moc"
