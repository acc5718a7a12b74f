#include <QComboBox>
#include <QMessageBox>
#include <QSignalSpy>
#include <QSlider>
#include <QTextDocument>
#include <QToolTip>

#include "app/core/preferences.h"
#include "app/pages/review/review_board.h"
#include "app/pages/review/review_page.h"
#include "app/pages/watch/preview_panel.h"
#include "tests/support/preview_pixels.h"
#include "tests/support/studio.h"
#include "widgets/common/empty_state.h"

namespace tst_review {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr const char* markup = "<b>blue</b> & <img src=x>";

/// The window on the Review page of a run.
struct Review : Studio {
    explicit Review(const fs::path& run) {
        open(run);
        if (!QTest::qWaitFor([&] { return !window.session()->monitor()->previewSteps().empty(); }, patience))
            throw std::logic_error("the run has no previews");
        show(Page::Review);
        waitForIdle();
    }

    StepGrid& grid() const { return find<StepGrid>(); }
    WipeView& wipe() const { return find<WipeView>(); }
    void press(Qt::Key key) const {
        QTest::keyClick(grid().isVisible() ? static_cast<QWidget*>(&grid()) : &wipe(), key);
    }
    void pauseAt(int frame) const {
        press(Qt::Key_Period);
        find<QSlider>("scrub").setValue(frame);
    }

    /// Waits until the page has read and decoded all that it wants.
    void waitForIdle() const {
        const auto isIdle = [&] {
            return std::ranges::none_of(find<ReviewPage>().findChildren<AsyncTask*>(), &AsyncTask::isBusy);
        };
        QCoreApplication::processEvents();
        if (!QTest::qWaitFor(isIdle, patience)) throw std::logic_error("the page stays busy");
    }

    QImage cell(int column, int row) const {
        return grid().viewport()->grab(grid().videoRect({column, row})).toImage();
    }
    QImage wiped() const { return wipe().grab(wipe().videoRect()).toImage(); }

    void save(const char* action, const fs::path& file) const {
        answerFileDialog(file);
        find<QAction>(action).trigger();
        if (!QTest::qWaitFor([&] { return !find<VideoSaver>().isBusy(); }, patience))
            throw std::logic_error("saving does not end");
    }
};

QString emptyText(const Studio& studio) {
    const auto* empty = studio.find<ReviewPage>().findChild<EmptyState*>();
    QString text;
    for (const QLabel* label : empty->findChildren<QLabel*>()) text += label->text() + '\n';
    return empty->isVisible() ? text : QString();
}

}  // namespace

class TestReview : public QObject {
    Q_OBJECT

    /// A copy of run a that a test may damage.
    RunFolder copyOfA(const Scratch& scratch) const {
        fs::copy(runs_ / "a", scratch / "a", fs::copy_options::recursive);
        return RunFolder(scratch / "a");
    }

    Scratch runs_;
    KnownFrames known_;

private Q_SLOTS:
    /// Run a has previews at steps 0, 2 and 4, the last with other prompts, and run b at steps 0 and 1.
    void initTestCase() {
        const auto train = [&](const char* name, TextList settings) {
            settings.insert(settings.end(),
                            {"preview.every=2", "optimizer.lr=0.002", "optimizer.warmup_steps=0",
                             "optimizer.schedule=constant", "checkpoint.keep=1"});
            return trainQuickRun(runs_ / name, settings);
        };
        train("a", {"train.steps=2", fmt::format("preview.prompts=[a red circle, '{}']", markup)});
        known_.add(train("a", {"train.steps=4", "preview.prompts=[a green square, a red circle]"}));
        known_.add(train("b", {"train.steps=1", "preview.seed=7", "preview.prompts=[a red circle, '']"}));
    }

    void everyCellShowsItsOwnVideoAtTheSameFrame() {
        const Review review(runs_ / "a");
        QCOMPARE(review.grid().prompts(), (QStringList{"a red circle", markup, "a green square"}));
        QCOMPARE(review.grid().steps(), (std::vector<int64_t>{0, 2, 4}));
        const auto expectFrame = [&](int frame) {
            const QMap<QString, QPoint> cells{{"a/0/0/", {0, 0}}, {"a/0/1/", {0, 1}}, {"a/2/0/", {1, 0}},
                                              {"a/2/1/", {1, 1}}, {"a/4/1/", {2, 0}}, {"a/4/0/", {2, 2}}};
            for (const auto& [video, at] : cells.asKeyValueRange())
                QCOMPARE(known_.nameOf(review.cell(at.x(), at.y())), video + QString::number(frame));
        };
        const auto& clock = *review.find<ReviewBoard>().findChild<PlaybackClock*>();
        QVERIFY(QSignalSpy(&clock, &PlaybackClock::frameChanged).wait(patience));
        expectFrame(clock.frame());
        review.pauseAt(3);
        expectFrame(3);
        review.press(Qt::Key_Comma);
        expectFrame(2);
        QCOMPARE(review.grid().videos()[QPoint(2, 1)].errorString, "This step lacks this preview");

        const QSize before = review.grid().cellPixels();
        review.press(Qt::Key_Minus);
        review.waitForIdle();
        QVERIFY(review.grid().cellPixels().width() < before.width());
        QCOMPARE(review.grid().videos()[QPoint(0, 0)].frames.at(0).size(), review.grid().cellPixels());
    }

    void startsAtTheFirstPromptOfTheNewestStep() {
        const Review review(runs_ / "b");
        QCOMPARE(review.grid().prompts(), (QStringList{"a red circle", ""}));
        QCOMPARE(review.grid().selected(), QPoint(1, 0));
    }

    void tabGoesFromTheHeaderThroughTheGridToTheTransport() {
        const Review review(runs_ / "a");
        QStringList names;
        for (QWidget* at = &review.find<QWidget>("reviewMode"); names.size() < 5;
             at = at->nextInFocusChain()) {
            if (!at->isVisible() || (at->focusPolicy() & Qt::TabFocus) == 0) continue;
            names << (at->objectName().isEmpty() ? at->accessibleName() : at->objectName());
        }
        QCOMPARE(names, (QStringList{"reviewMode", "shipStep", "savePreviews", "Previews by step",
                                     "previousFrame"}));
    }

    void markupInAPromptStaysText() {
        const Review review(runs_ / "a");
        const QPoint header(20, review.grid().videoRect({0, 1}).center().y());
        QHelpEvent hover(QEvent::ToolTip, header, review.grid().viewport()->mapToGlobal(header));
        QApplication::sendEvent(review.grid().viewport(), &hover);
        QTextDocument tip;
        tip.setHtml(QToolTip::text());
        QCOMPARE(tip.toPlainText(), markup);
        QToolTip::hideText();
    }

    void eachSideOfTheWipeComesFromItsOwnVideo() {
        preferences::addRecent(preferences::Recent::Runs, runs_ / "b");
        const Review review(runs_ / "a");
        review.pauseAt(1);
        const auto sides = [&] {
            review.waitForIdle();
            return known_.nameOf(review.wiped(), 0, 0.45) + " " + known_.nameOf(review.wiped(), 0.55, 1);
        };
        review.press(Qt::Key_Left);
        review.press(Qt::Key_Return);
        QCOMPARE(sides(), "a/0/0/1 a/2/0/1");
        review.find<QComboBox>("stepA").setCurrentIndex(2);
        QCOMPARE(sides(), "a/4/1/1 a/2/0/1");

        auto& runs = review.find<QComboBox>("runB");
        QTest::keyClick(&runs, Qt::Key_Down);
        QCOMPARE(runs.currentText(), "b");
        QCOMPARE(sides(), "a/4/1/1 b/1/0/1");
        review.press(Qt::Key_Home);
        QCOMPARE(sides(), "b/1/0/1 b/1/0/1");
        review.find<QComboBox>("wipePrompt").setCurrentIndex(2);
        QCOMPARE(review.wipe().videos()[1].errorString, "This step lacks this preview");

        const Scratch notARun;
        answerFileDialog(notARun.path());
        QTest::keyClick(&runs, Qt::Key_End);
        review.waitForIdle();
        QVERIFY(review.wipe().videos()[1].errorString.endsWith("is not a run folder"));
    }

    void savesAVideoARowAndTheWipe_data() {
        QTest::addColumn<QString>("extension");
        QTest::newRow("MP4") << ".mp4";
        QTest::newRow("GIF") << ".gif";
    }

    void savesAVideoARowAndTheWipe() {
        QFETCH(QString, extension);
        const Scratch scratch;
        const Review review(runs_ / "a");
        const auto saved = [&](const char* action) {
            const fs::path file = scratch / (action + extension.toStdString());
            review.save(action, file);
            return framesOf(file);
        };
        const QList<QImage> video = saved("saveVideo");
        const QList<QImage> row = saved("saveRow");
        review.press(Qt::Key_W);
        const QList<QImage> wipe = saved("saveWipe");
        QCOMPARE((QList{video.size(), row.size(), wipe.size()}), QList<qsizetype>(3, 4));
        QCOMPARE((QList{video[0].size(), row[0].size(), wipe[0].size()}),
                 (QList<QSize>{{64, 64}, {384, 176}, {384, 432}}));
        for (int frame = 0; frame < 4; ++frame) {
            const auto at = [&](const char* name) { return name + QString::number(frame); };
            QCOMPARE(known_.nameOf(video[frame]), at("a/4/1/"));
            QCOMPARE(known_.nameOf(row[frame].copy(0, 24, 128, 128)), at("a/0/0/"));
            QCOMPARE(known_.nameOf(row[frame].copy(128, 24, 128, 128)), at("a/2/0/"));
            QCOMPARE(known_.nameOf(wipe[frame].copy(0, 24, 384, 384), 0, 0.45), at("a/0/0/"));
            QCOMPARE(known_.nameOf(wipe[frame].copy(0, 24, 384, 384), 0.55, 1), at("a/4/1/"));
        }
        QCOMPARE(std::distance(fs::directory_iterator(scratch.path()), {}), 3);
    }

    void aBrokenPreviewShowsItsErrorInItsCell() {
        const Scratch scratch;
        const RunFolder run = copyOfA(scratch);
        fs::resize_file(readPreviewIndex(run.sample(4))[1].video, 100);
        fs::remove(readPreviewIndex(run.sample(0))[1].video);
        scratch.write(run.sample(2) / "index.json", "{\"videos\": [");
        const Review review(run.root());
        const auto errorString = [&](int column, int row) {
            return review.grid().videos()[QPoint(column, row)].errorString;
        };
        QVERIFY(errorString(2, 0).startsWith("Cannot be played: "));
        QVERIFY(errorString(0, 1).startsWith("Cannot be played: "));
        QVERIFY(errorString(1, 0).contains("index.json"));
        review.pauseAt(2);
        QCOMPARE(known_.nameOf(review.cell(0, 0)), "a/0/0/2");

        const Scratch out;
        for (const auto& [action, name, reason] :
             {std::array{"saveVideo", "x.gif", "a-red-circle.mp4: "},
              std::array{"saveRow", "x.avi", "must end in .mp4 or .gif"}}) {
            review.save(action, out / name);
            VERIFY_CONTAINS(review.find<QMessageBox>().text().toStdString(), reason);
            delete &review.find<QMessageBox>();
        }
        QVERIFY(fs::is_empty(out.path()));

        fs::remove_all(run.root());
        QTRY_VERIFY_WITH_TIMEOUT(emptyText(review).contains("is no longer there"), patience);
    }

    void aLongRunIsDecodedOnlyWhereItIsInView() {
        const Scratch scratch;
        const RunFolder run = copyOfA(scratch);
        for (int64_t step = 5; step < 400; ++step)
            fs::create_directory_symlink(run.sample(0), run.sample(step));
        const Review review(run.root());
        const VideoCache& cache = review.find<VideoCache>();
        const QSize pixels = review.grid().cellPixels();
        const qint64 videoBytes = qint64{4} * 4 * pixels.width() * pixels.height();
        QCOMPARE(review.grid().steps().size(), 398);
        QCOMPARE(cache.bytes(), videoBytes * 2 * review.grid().cellsInView().width());

        review.show(Page::Review, 200);
        review.waitForIdle();
        QCOMPARE(review.grid().steps().at(review.grid().selected().x()), 200);
        QVERIFY(review.grid().viewport()->rect().contains(review.grid().videoRect(review.grid().selected())));
        review.save("saveRow", scratch / "row.mp4");
        QCOMPARE(framesOf(scratch / "row.mp4").at(0).size(), QSize(8 * 128, 24 + 3 * 152));

        fs::create_directory_symlink(run.sample(0), run.sample(400));
        QTRY_COMPARE_WITH_TIMEOUT(review.grid().steps().back(), 400, patience);
        QVERIFY(review.grid().cellsInView().contains(review.grid().selected()));
        review.show(Page::Start);
        QCOMPARE(cache.bytes(), 0);
        QVERIFY(review.grid().videos().isEmpty());
    }

    void theCacheStaysWithinItsBudget() {
        const PreviewTable table(RunFolder(runs_ / "a"), {}, {});
        const auto source = [&](int64_t step) { return table.at({"a red circle"}, step); };
        constexpr qint64 videoBytes = qint64{4} * 4 * 64 * 64;
        VideoCache cache(videoBytes * 5 / 2);
        for (const int64_t step : table.steps()) {
            cache.request({source(step)}, {});
            QTRY_VERIFY_WITH_TIMEOUT(!cache.isBusy(), patience);
        }
        QCOMPARE(cache.bytes(), 2 * videoBytes);
        QVERIFY(cache.find(source(0)).frames.isEmpty());

        cache.request({source(0), source(2), source(4)}, {});
        QTRY_VERIFY_WITH_TIMEOUT(!cache.isBusy(), patience);
        QVERIFY(cache.bytes() <= videoBytes * 5 / 2);
        for (const int64_t step : table.steps()) QCOMPARE(cache.find(source(step)).frames.size(), 4);
    }

    void watchLeadsToReviewAndReviewToShip() {
        const Review review(runs_ / "a");
        review.show(Page::Watch);
        review.find<QSlider>("previewStep").setValue(1);
        QTRY_COMPARE_WITH_TIMEOUT(review.find<QLabel>("shownStep").text(), "step 2", patience);
        review.click("pausePreviews");
        auto& panel = *review.find<PreviewPanel>().findChild<VideoGrid*>();
        QVERIFY(!panel.clock()->isPlaying());
        QCOMPARE(known_.nameOf(panel.grab(panel.videoRect(1)).toImage()),
                 "a/2/1/" + QString::number(panel.clock()->frame()));

        review.click("reviewStep");
        review.waitForIdle();
        QCOMPARE(review.grid().selected().x(), 1);
        QVERIFY(!review.find<QAbstractButton>("shipStep").isEnabled());
        review.press(Qt::Key_Right);
        const QSignalSpy requests(review.window.session()->navigator(), &Navigator::stepRequested);
        review.click("shipStep");
        QCOMPARE(requests.at(0).at(0).value<Page>(), Page::Ship);
        QCOMPARE(requests.at(0).at(1).toLongLong(), 4);
    }

    void saysWhyThereIsNothingToReview() {
        const Scratch scratch;
        Studio studio;
        studio.show(Page::Review);
        QVERIFY(emptyText(studio).contains("No run to review"));
        QObject::disconnect(studio.window.session()->navigator(), &Navigator::openRunRequested, nullptr,
                            nullptr);  // no file dialog
        const QSignalSpy wanted(studio.window.session()->navigator(), &Navigator::openRunRequested);
        studio.click("openRunToReview");
        QCOMPARE(wanted.size(), 1);

        const RunFolder run = copyOfA(scratch);
        fs::rename(run.samples(), scratch / "samples");
        studio.window.session()->monitor()->watch(run);
        QTRY_VERIFY_WITH_TIMEOUT(emptyText(studio).contains("This run has no previews"), patience);
        fs::rename(scratch / "samples", run.samples());
        QTRY_VERIFY_WITH_TIMEOUT(studio.find<StepGrid>().isVisible(), patience);
    }

    void aNameWithoutAnExtensionGetsTheChosenFormat() {
        const Scratch scratch;
        const Review review(runs_ / "a");
        preferences::setValue("review/lastSaved", (scratch / "before.mp4").c_str());
        QTimer::singleShot(0, [] {
            QTest::keyClick(QApplication::activeModalWidget()->findChild<QComboBox*>("fileTypeCombo"),
                            Qt::Key_Down);
        });
        review.save("saveVideo", scratch / "clip");
        QVERIFY(fs::exists(scratch / "clip.gif"));
    }
};

REGISTER_TEST(TestReview)

}  // namespace tst_review

#include "tst_review.moc"
