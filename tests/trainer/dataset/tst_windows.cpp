#include "tests/support/testing.h"
#include "trainer/dataset/windows.h"

namespace tst_windows {

using namespace reelsmith;

namespace {

Windows steady(const Pace& pace, int frames, double fps, int length) {
    std::vector<double> times(frames);
    for (int i = 0; i < frames; ++i) times[i] = std::round(1000 * i / fps) / 1000;  // as Matroska keeps them
    return {pace, {frames, times.back()}, length, times};
}

}  // namespace

class TestWindows : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aClipOfWholeSecondsFillsItsBucketWithNoFrameTwice() {
        const Pace pace{.fps = 16, .shortClips = ShortClips::Shorten};
        for (const int rate : {24, 25, 30, 60}) {
            QVERIFY(pace.fills({5 * rate, (5.0 * rate - 1) / rate}, 81));
            QVERIFY(!pace.fills({5 * rate - 2, (5.0 * rate - 3) / rate}, 81));
            const std::vector<int> frames = steady(pace, 5 * rate, rate, 81).at(0);
            QVERIFY(std::ranges::adjacent_find(frames) == frames.end());
            QCOMPARE(frames.back(), 5 * rate - 1);
        }
        QVERIFY(!pace.fills({80, 79 / 16.0}, 81));
    }

    void reachEveryStartAndNoFurther_data() {
        QTest::addColumn<int>("available");
        QTest::addColumn<int>("stride");
        QTest::addColumn<int>("starts");
        QTest::newRow("exact fit") << 61 << 4 << 1;
        QTest::newRow("two to spare") << 63 << 4 << 3;
        QTest::newRow("one short, so a smaller stride") << 60 << 3 << 15;
        QTest::newRow("as many as are needed") << 16 << 1 << 1;
    }

    void reachEveryStartAndNoFurther() {
        QFETCH(int, available);
        QFETCH(int, stride);
        const Windows windows({.stride = 4}, {available}, 16);
        QTEST(windows.count(), "starts");
        QCOMPARE(windows.at(0).back(), 15 * stride);
        QCOMPARE(windows.at(windows.count() - 1).back(), available - 1);
    }

    void shortClipsFollowTheirRule() {
        const auto window = [](ShortClips rule, int available) {
            const Pace pace{.stride = 3, .shortClips = rule};
            return pace.allows({available}, 6) ? Windows(pace, {available}, 6).at(0) : std::vector<int>();
        };
        QVERIFY(window(ShortClips::Skip, 15).empty());
        QCOMPARE(window(ShortClips::Skip, 16), (std::vector{0, 3, 6, 9, 12, 15}));
        QCOMPARE(window(ShortClips::Shrink, 15), (std::vector{0, 2, 4, 6, 8, 10}));
        QVERIFY(window(ShortClips::Shrink, 5).empty());
        QCOMPARE(window(ShortClips::Hold, 3), (std::vector{0, 1, 2, 2, 2, 2}));
        QCOMPARE(window(ShortClips::Loop, 3), (std::vector{0, 1, 2, 0, 1, 2}));
        QCOMPARE(window(ShortClips::Bounce, 3), (std::vector{0, 1, 2, 1, 0, 1}));
        QCOMPARE(window(ShortClips::Bounce, 1), std::vector(6, 0));
        QCOMPARE(window(ShortClips::Spread, 17), (std::vector{0, 3, 6, 9, 12, 15}));
        QCOMPARE(window(ShortClips::Spread, 15), (std::vector{0, 2, 5, 8, 11, 14}));
        QCOMPARE(window(ShortClips::Spread, 3), (std::vector{0, 0, 0, 1, 1, 2}));
    }

    void scatterFollowsVideoMae() {
        const auto windows = [](int available) {
            return Windows({.stride = 3, .shortClips = ShortClips::Scatter}, {available}, 4);
        };
        QCOMPARE(windows(14).count(), 3);
        QCOMPARE(windows(14).at(2), (std::vector{2, 5, 8, 11}));
        QCOMPARE(windows(4).count(), 1);
        QCOMPARE(windows(4).at(0), (std::vector{0, 1, 2, 3}));
        QCOMPARE(windows(2).at(0), (std::vector{0, 0, 0, 1}));

        std::vector<int> uses(12);
        bool repeats = false;
        for (int draw = 0; draw < 300; ++draw) {
            const std::vector<int> frames = windows(12).at(draw);
            QVERIFY(std::ranges::is_sorted(frames));
            repeats |= std::ranges::adjacent_find(frames) != frames.end();
            for (const int frame : frames) ++uses.at(frame);
        }
        QVERIFY(repeats && std::ranges::min(uses) > 65 && std::ranges::max(uses) < 135);
    }

    void aFrameRateTakesTheNearestFrames() {
        QCOMPARE(steady({.fps = 8}, 48, 23.976, 4).at(1), (std::vector{1, 4, 7, 10}));
        QCOMPARE(steady({.fps = 8}, 48, 23.976, 4).count(), 39);
        QCOMPARE(steady({.fps = 18}, 30, 30, 4).at(0), (std::vector{0, 2, 3, 5}));
        QCOMPARE(steady({.fps = 20}, 10, 10, 5).at(0), (std::vector{0, 0, 1, 1, 2}));
        QCOMPARE(steady({.fps = 5}, 10, 30, 4).at(0), (std::vector{0, 3, 6, 9}));  // too short, so shrunk
    }
};

REGISTER_TEST(TestWindows)

}  // namespace tst_windows

#include "tst_windows.moc"
