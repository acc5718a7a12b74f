#include <QComboBox>
#include <QPainter>
#include <QSignalSpy>
#include <QSlider>
#include <QThread>
#include <QToolButton>

#include "tests/support/testing.h"
#include "widgets/video/preview_player.h"
#include "widgets/video/step_grid.h"
#include "widgets/video/transport_bar.h"
#include "widgets/video/wipe_view.h"

namespace tst_video_widgets {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// Frame i is flat, with i for its red and `green` for its green.
Video numbered(int count, double fps, int green = 0) {
    Video video{.fps = fps};
    for (int i = 0; i < count; ++i)
        video.frames.emplace_back(16, 16, QImage::Format_RGB32).fill(QColor(i, green, 0));
    return video;
}

QColor colorAt(QWidget& widget, QPoint point) {
    return widget.grab(QRect(point, QSize(1, 1))).toImage().pixelColor(0, 0);
}

bool isTicking(const PlaybackClock& clock) {
    return clock.findChild<QTimer*>()->isActive();
}

void drag(QWidget& widget, QPoint from, QPoint to) {
    QTest::mousePress(&widget, Qt::LeftButton, {}, from);
    QTest::mouseMove(&widget, to);
    QTest::mouseRelease(&widget, Qt::LeftButton, {}, to);
}

}  // namespace

class TestVideoWidgets : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void videosOfDifferentRatesAndLengthsShowOneMoment() {
        VideoGrid grid;
        grid.resize(600, 300);
        grid.setVideos({numbered(48, 24), numbered(16, 8), numbered(5, 10), numbered(1, 0)});
        QCOMPARE(grid.clock()->length().frames(), 48);
        for (int frame = 0; frame < 48; ++frame) {
            grid.clock()->seek(frame);
            const auto shown = [&](int index) { return colorAt(grid, grid.videoRect(index).center()).red(); };
            QCOMPARE((QList{shown(0), shown(1), shown(2), shown(3)}),
                     (QList{frame, frame / 3, std::min(4, frame * 10 / 24), 0}));
        }
    }

    void theClockCatchesUpAfterAStall() {
        QWidget viewer;
        auto* clock = new PlaybackClock(&viewer);
        viewer.show();
        clock->setSpeed(2);
        clock->setLength({.seconds = 1e4, .fps = 50});
        QThread::msleep(200);
        QVERIFY(QSignalSpy(clock, &PlaybackClock::frameChanged).wait(patience));
        QVERIFY(clock->frame() >= 20);
    }

    void nothingTicksWhilePausedOrHidden() {
        VideoGrid grid;
        grid.setVideos({numbered(8, 8)});
        QVERIFY(!isTicking(*grid.clock()));
        grid.show();
        QVERIFY(isTicking(*grid.clock()));
        QTest::keyClick(&grid, Qt::Key_Space);
        QVERIFY(!isTicking(*grid.clock()));
        QTest::keyClick(&grid, Qt::Key_Space);
        QVERIFY(isTicking(*grid.clock()));
        grid.hide();
        QVERIFY(!isTicking(*grid.clock()));
        grid.show();
        grid.setVideos({numbered(1, 0)});
        QVERIFY(!isTicking(*grid.clock()));
    }

    void theTransportStepsScrubsAndSetsTheSpeed() {
        QWidget viewer;
        auto* clock = new PlaybackClock(&viewer);
        TransportBar bar(clock);
        clock->setLength({.seconds = 1, .fps = 8});
        QVERIFY(bar.handleKey(Qt::Key_Comma));
        QCOMPARE(clock->frame(), 7);
        QVERIFY(!clock->isPlaying());
        bar.findChild<QToolButton*>("nextFrame")->click();
        QCOMPARE(clock->frame(), 0);
        bar.findChild<QSlider*>("scrub")->setValue(5);
        QCOMPARE(clock->seconds(), 0.625);
        bar.handleKey(Qt::Key_Space);
        QVERIFY(clock->isPlaying());
        QVERIFY(!bar.handleKey(Qt::Key_X));

        for (int press = 0; press < 9; ++press) bar.handleKey(Qt::Key_BracketLeft);
        QCOMPARE(bar.findChild<QComboBox*>("speed")->currentText(), "0.125×");
        viewer.show();
        QVERIFY(clock->findChild<QTimer*>()->interval() > 125);  // a frame now lasts a second
    }

    void thePlayerFollowsNewPreviewsUnlessTheUserHasGoneBack() {
        PreviewPlayer player;
        const QSignalSpy chosen(&player, &PreviewPlayer::currentStepChanged);
        const auto latest = [&] { return chosen.back().front().toLongLong(); };
        player.setSteps({0, 10});
        QCOMPARE(latest(), 10);
        player.setCurrentStep(0);
        player.setSteps({0, 10, 20});
        QCOMPARE(latest(), 0);
        player.findChild<QSlider*>()->setValue(2);
        player.setSteps({0, 10, 20, 30});
        QCOMPARE(latest(), 30);
    }

    void theGridKeepsTheSelectionInViewAsItMovesAndZooms() {
        QWidget viewer;
        StepGrid grid(new PlaybackClock(&viewer));
        grid.resize(800, 400);
        grid.show();
        std::vector<int64_t> steps(500);
        std::iota(steps.begin(), steps.end(), 0);
        grid.setHeaders(QStringList(40, "a prompt"), steps, {32, 16});
        QCOMPARE(grid.cellsInView().right(), 499);
        QVERIFY(grid.cellsInView().width() < 8);

        QTest::mouseClick(grid.viewport(), Qt::LeftButton, {}, grid.videoRect({497, 2}).center());
        QCOMPARE(grid.selected(), QPoint(497, 2));
        for (const Qt::Key key : {Qt::Key_Home, Qt::Key_Left, Qt::Key_Right, Qt::Key_Down})
            QTest::keyClick(&grid, key);
        QCOMPARE(grid.selected(), QPoint(1, 3));
        const QSize before = grid.cellPixels();
        grid.zoomBy(2);
        QCOMPARE(grid.cellPixels(), before * 2);
        QVERIFY(grid.viewport()->rect().contains(grid.videoRect({1, 3})));

        steps.push_back(500);  // the view is no longer at the end, so it stays
        grid.setHeaders(grid.prompts(), steps, {32, 16});
        QVERIFY(grid.cellsInView().contains(1, 3));
    }

    void theWipeIsDraggedZoomedAndPanned() {
        QWidget viewer;
        WipeView wipe(new PlaybackClock(&viewer));
        wipe.resize(400, 400);
        wipe.show();
        wipe.setVideoSize({16, 16});
        wipe.setVideos(numbered(2, 8, 50), numbered(2, 8, 200));
        QCOMPARE(colorAt(wipe, {150, 300}).green(), 50);
        drag(wipe, {200, 200}, {100, 200});
        QCOMPARE(colorAt(wipe, {90, 300}).green(), 50);
        QCOMPARE(colorAt(wipe, {150, 300}).green(), 200);

        wipe.zoomBy(2);
        QCOMPARE(wipe.videoRect(), QRect(-200, -200, 800, 800));
        drag(wipe, {300, 100}, {250, 390});  // further down than the picture can go
        QCOMPARE(wipe.videoRect(), QRect(-250, 0, 800, 800));
        QCOMPARE(wipe.dividerX(), 100);
        QTest::keyClick(&wipe, Qt::Key_Right);
        QCOMPARE(wipe.dividerX(), 120);
        wipe.fit();
        QCOMPARE(wipe.videoRect(), wipe.rect());
    }

    void framesOfTheRightSizeAreCopiedPixelForPixel() {
        for (const double ratio : {1.0, 1.5, 2.0}) {
            const int side = qRound(40 * ratio);
            Video video{.frames = {QImage(side, side, QImage::Format_RGB32)}};
            for (int i = 0; i < side * side; ++i)
                video.frames[0].setPixel(i % side, i / side, qRgb(i % 2 * 255, i % 251, 0));
            QImage screen(200, 200, QImage::Format_RGB32);
            screen.setDevicePixelRatio(ratio);
            QPainter painter(&screen);
            drawVideo(painter, {7, 7, 40, 40}, video, 0);
            painter.end();
            screen.setDevicePixelRatio(1);
            QCOMPARE(screen.copy(qRound(7 * ratio), qRound(7 * ratio), side, side), video.frames[0]);
        }
    }
};

REGISTER_TEST(TestVideoWidgets)

}  // namespace tst_video_widgets

#include "tst_video_widgets.moc"
