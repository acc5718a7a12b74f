#include <QProcess>
#include <QSlider>

#include <fstream>

#include "app/core/preferences.h"
#include "app/window/page_stack.h"
#include "tests/support/studio.h"
#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"
#include "trainer/run/metrics/metrics.h"
#include "widgets/plot/metric_plot.h"
#include "widgets/plot/plot_canvas.h"
#include "widgets/run/log_view.h"
#include "widgets/video/video_grid.h"

namespace tst_watch {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

PlotCanvas& plot(const Studio& studio, const QString& metric) {
    return *studio.find<MetricPlot>(metric).canvas();
}

/// The values that the main line of a plot has.
QList<float> plotted(const Studio& studio, const QString& metric = "loss") {
    QList<float> values;
    if (plot(studio, metric).traces().isEmpty()) return values;
    const Trace& trace = plot(studio, metric).traces().front();
    const MetricColumn& column = *trace.table->find(trace.metric);
    for (size_t row = 0; row < column.size(); ++row) values << column[row];
    return values;
}

QPoint pointAt(PlotCanvas& canvas, int64_t step) {
    canvas.grab();  // lays out the axes
    return {qRound(canvas.stepToPixel(step).value()), canvas.height() / 2};
}

}  // namespace

class TestWatch : public QObject {
    Q_OBJECT

    Scratch home_;
    RunFolder finished_{home_ / "finished"};

    RunFolder copyOfFinished(const Scratch& scratch) const {
        fs::copy(finished_.root(), scratch / "run", fs::copy_options::recursive);
        return RunFolder(scratch / "run");
    }

private Q_SLOTS:
    void initTestCase() {
        trainQuickRun(finished_.root(),
                      {"train.steps=12", "preview.every=6", "checkpoint.every=4", "validation.clips=2",
                       "validation.draws=1", "optimizer.lr_ratios=[attn2 = 0.5]"});
    }

    void editStartWatchStopContinueAndExport() {
        const Runs runs;
        const Scratch scratch;
        const Studio studio;
        studio.click("demo/text2video");
        studio.waitForOpen();
        studio.set("output.path", runs.path().c_str());
        studio.set("devices", "cpu");
        studio.set("train.steps", "100000");
        studio.set("train.batch_size", "1");
        studio.set("preview.every", "50000");
        studio.set("preview.steps", "2");
        studio.set("preview.prompts", "a red circle falls\n<b>it's</b> $(text)");

        studio.click("start");
        QTRY_VERIFY_WITH_TIMEOUT(plotted(studio).size() >= 3, patience);
        const RunFolder run = studio.run();
        QCOMPARE(run.root().parent_path(), runs.path());
        for (const char* metric : {"loss", "lr", "grad_norm", "samples_per_second", "memory_mb"})
            QCOMPARE(plotted(studio, metric).at(2), static_cast<float>(readMetrics(run).at(2)[metric]));
        // The status follows the metrics with the next heartbeat.
        QTRY_VERIFY_WITH_TIMEOUT(studio.find<QLabel>("runProgress").text().endsWith(" left"), patience);

        auto& grid = studio.find<VideoGrid>();
        QTRY_COMPARE_WITH_TIMEOUT(grid.videos().size(), 2, patience);
        QCOMPARE(grid.videos()[1].caption, "<b>it's</b> $(text)");
        const QImage shown = grid.grab().toImage();
        QTRY_VERIFY_WITH_TIMEOUT(grid.grab().toImage() != shown, patience);

        studio.click("pause");
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Paused", patience);
        const int64_t pausedAt = readStatus(run).value().step;
        studio.click("saveNow");
        studio.click("sampleNow");
        QTRY_COMPARE_WITH_TIMEOUT(studio.find<QLabel>("shownStep").text(), QString("step %L1").arg(pausedAt),
                                  patience);
        QVERIFY(fs::exists(run.checkpoint(pausedAt)));
        QTest::keyClick(&studio.find<QSlider>("previewStep"), Qt::Key_Home);
        QTRY_COMPARE_WITH_TIMEOUT(studio.find<QLabel>("shownStep").text(), "step 0", patience);
        studio.click("continue");
        QTRY_VERIFY_WITH_TIMEOUT(plotted(studio).size() > pausedAt, patience);

        studio.click("stop");
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Stopped", patience);
        const int64_t total = run.checkpointSteps().back() + 3;
        studio.set("train.steps", QString::number(total));
        studio.click("continue");
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Finished", patience);
        QCOMPARE(plotted(studio).size(), total);
        QCOMPARE(studio.find<LogView>().text().count("Continuing the run"), 1);

        studio.set("train.steps", "3");
        studio.click("export");
        answerFileDialog(scratch / "job.sh");
        studio.click("saveScript");
        const Outcome script = runProgram(scratch / "job.sh", {scratch / "exported"});
        QVERIFY2(script.status == 0, script.err.c_str());
        QCOMPARE(readMetrics(RunFolder(scratch / "exported")).at(2)["loss"], readMetrics(run).at(2)["loss"]);
    }

    void aNewWindowAttachesAgainAndADeadEngineCanBeContinued() {
        const Runs runs;
        const Scratch scratch;
        const fs::path config =
            writeQuickConfig(scratch, {"train.steps=100000", "output.path=" + runs.path().string()});
        const RunFolder run = [&] {
            Studio first;
            first.open(config);
            first.click("start");
            std::ignore = QTest::qWaitFor([&] { return !plotted(first).isEmpty(); }, patience);
            return first.run();
        }();

        Studio studio;
        studio.window.reattach();
        studio.waitForOpen();
        QCOMPARE(studio.run().root(), run.root());
        const auto seen = std::ssize(readMetrics(run));
        QTRY_VERIFY_WITH_TIMEOUT(plotted(studio).size() > seen, patience);
        studio.click("stop");
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Stopped", patience);
        QCOMPARE(preferences::value("attached").toString(), "");

        QProcess elsewhere;
        elsewhere.start(enginePath().c_str(), {"train", config.c_str(), "--run-dir", run.root().c_str()});
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Training", patience);
        elsewhere.kill();
        QVERIFY(elsewhere.waitForFinished());
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Failed", patience);
        QVERIFY(studio.find<QLabel>("runError").text().contains("killed"));
        studio.click("continueFailed");
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Training", patience);
    }

    void aRunOnAnotherHostIsFollowedAndControlledThroughItsFolder() {
        const Scratch scratch;
        const RunFolder run = copyOfFinished(scratch);
        RunStatus status = readStatus(run).value();
        status.state = RunState::Training;
        status.host = "node-17";
        const StatusPublisher engine(run, status);
        Studio studio;
        studio.openRun(run);
        QCOMPARE(studio.state(), "Training");
        MetricsWriter(run, 12).append({13, {{"loss", 0.5}, {"<i>new</i>", 3}}});
        QTRY_COMPARE_WITH_TIMEOUT(plotted(studio).size(), 13, patience);
        QCOMPARE(plotted(studio, "<i>new</i>").back(), 3);
        studio.click("saveNow");
        QCOMPARE(pendingRequests(run).at(0).request, Request::Save);
    }

    void everyContinueButtonOfAFailedRunAgrees() {
        const Scratch scratch;
        const RunFolder run = copyOfFinished(scratch);
        RunStatus status = readStatus(run).value();
        status.state = RunState::Failed;
        const StatusPublisher engine(run, status);
        Studio studio;
        studio.openRun(run);
        for (const auto& [steps, canContinue] :
             {std::pair{"20", true}, {"3", false}}) {  // it has saved step 12
            studio.set("train.steps", steps);
            studio.show(Page::Watch);
            QCOMPARE(studio.find<QAbstractButton>("continue").isVisible(), canContinue);
            QCOMPARE(studio.find<QAbstractButton>("continueFailed").isVisible(), canContinue);
            studio.show(Page::Launch);
            QCOMPARE(studio.find<QAbstractButton>("queueToContinue").isEnabled(), canContinue);
        }
    }

    void zoomReadoutAndScaleWorkAcrossThePlots() {
        Studio studio;
        studio.openRun(finished_);
        PlotCanvas& loss = plot(studio, "loss");
        PlotCanvas& rate = plot(studio, "lr");
        QTest::mousePress(&loss, Qt::LeftButton, {}, pointAt(loss, 3));
        QTest::mouseMove(&loss, pointAt(loss, 9));
        QTest::mouseRelease(&loss, Qt::LeftButton, {}, pointAt(loss, 9));
        rate.grab();
        QVERIFY(!rate.stepToPixel(2) && rate.stepToPixel(4) && rate.stepToPixel(8) && !rate.stepToPixel(10));

        QTest::mouseMove(&loss, pointAt(loss, 6));
        const auto lines = rate.readout();
        QCOMPARE(lines.size(), 3);
        QCOMPARE(lines[0].second, "Step 6");
        QCOMPARE(lines[1].second, "1.5e-4");  // 6 of 20 steps of warm-up to 5e-4
        QCOMPARE(lines[2].second, "×0.5  7.5e-5");
        QCOMPARE(loss.traces().back().metric, "val_loss");

        studio.click("showAllSteps");
        const QImage linear = rate.grab().toImage();
        QVERIFY(rate.stepToPixel(12));
        studio.find<MetricPlot>("lr").findChild<QAbstractButton*>("logScale")->click();
        QVERIFY(rate.grab().toImage() != linear);
        const QImage smooth = loss.grab().toImage();
        QTest::keyClick(&studio.find<QSlider>("smoothing"), Qt::Key_Home);
        QVERIFY(loss.grab().toImage() != smooth);

        Studio next;
        next.openRun(finished_);
        QVERIFY(next.find<MetricPlot>("lr").findChild<QAbstractButton*>("logScale")->isChecked());
    }

    void aMarkOpensItsPreviewsOrItsCheckpoint() {
        Studio studio;
        studio.openRun(finished_);
        std::pair<Page, int64_t> opened;
        connect(studio.window.session()->navigator(), &Navigator::stepRequested, this,
                [&](Page page, int64_t step) { opened = {page, step}; });
        using Kind = StepMarks::Kind;
        for (const auto& [kind, page, step] :
             {std::tuple{Kind::Preview, Page::Review, 6}, {Kind::Checkpoint, Page::Ship, 8}}) {
            studio.show(Page::Watch);
            PlotCanvas& loss = plot(studio, "loss");
            QTest::mouseClick(&loss, Qt::LeftButton, {},
                              StepMarks::center(kind, pointAt(loss, step).x()).toPoint());
            QCOMPARE(studio.find<PageStack>().current(), page);
            QCOMPARE(opened, (std::pair<Page, int64_t>{page, step}));
        }
    }

    void plotsAndMetricsAreExported() {
        const Scratch scratch;
        Studio studio;
        studio.openRun(finished_);
        for (const auto& [action, file] :
             {std::pair{"exportPng", "plots.png"}, {"exportCsv", "metrics.csv"}}) {
            answerFileDialog(scratch / file);
            studio.find<QAction>(action).trigger();
            QTRY_VERIFY_WITH_TIMEOUT(fs::exists(scratch / file), patience);
        }
        const QImage picture((scratch / "plots.png").c_str());
        int ofTheLoss = 0;
        for (int y = 0; y < picture.height() / 2; ++y) {
            for (int x = picture.width() / 2; x < picture.width(); ++x)
                ofTheLoss += picture.pixelColor(x, y) == theme::accent() ? 1 : 0;
        }
        QVERIFY(ofTheLoss > picture.width() / 2);
        const TextList lines = split(readText(scratch / "metrics.csv"), '\n');
        QVERIFY(lines.at(0).starts_with("step,loss,lr,grad_norm,"));
        QCOMPARE(std::stod(split(lines.at(12), ',').at(1)), readMetrics(finished_).back()["loss"]);
    }

    void damageAndDeletionGiveMessages() {
        const Scratch scratch;
        const RunFolder run = copyOfFinished(scratch);
        // NOLINTNEXTLINE(modernize-raw-string-literal): moc misreads quotes in raw strings
        std::ofstream(run.metrics(), std::ios::app) << "{\"step\":13,\"lo";
        Studio studio;
        studio.openRun(run);
        QCOMPARE(plotted(studio).size(), 12);
        QVERIFY(studio.find<QLabel>("runCaution").text().contains("half written"));

        fs::remove_all(run.root());
        QTRY_VERIFY_WITH_TIMEOUT(studio.find<QLabel>("runError").text().contains("moved or deleted"),
                                 patience);
        QVERIFY(!studio.find<QAbstractButton>("continueFailed").isVisible());
        for (const Page page : {Page::Review, Page::Compare, Page::Ship, Page::Start}) {
            studio.show(page);
            QTest::qWait(100);
        }
        QVERIFY(!fs::exists(run.root()));
    }

    void anExportOutlastsItsWindow() {
        const Scratch scratch;
        const RunFolder run = copyOfFinished(scratch);
        std::ofstream metrics(run.metrics(), std::ios::app);
        for (int step = 13; step <= 30000; ++step)
            metrics << Json{{"step", step}, {"loss", 1}}.dump() << '\n';
        metrics.close();
        {
            Studio studio;
            studio.openRun(run);
            answerFileDialog(scratch / "metrics.csv");
            studio.find<QAction>("exportCsv").trigger();
        }
        QTRY_VERIFY_WITH_TIMEOUT(fs::exists(scratch / "metrics.csv"), patience);
        VERIFY_CONTAINS(readText(scratch / "metrics.csv"), "\n30000,1,");
    }
};

REGISTER_TEST(TestWatch)

}  // namespace tst_watch

#include "tst_watch.moc"
