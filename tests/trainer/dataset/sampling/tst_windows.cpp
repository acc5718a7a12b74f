#include "tests/support/testing.h"
#include "trainer/dataset/sampling/window_sampler.h"

namespace tst_windows {

using namespace reelsmith;

namespace {

WindowSampler steady(const FrameSampling& frameSampling, int frames, double fps, int length) {
    std::vector<double> times(frames);
    for (int i = 0; i < frames; ++i) times[i] = std::round(1000 * i / fps) / 1000;  // as Matroska keeps them
    return {frameSampling, {frames, times.back()}, length, times};
}

}  // namespace

class TestWindows : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aClipOfWholeSecondsFillsItsBucketWithNoFrameTwice() {
        const FrameSampling frameSampling{.fps = 16, .shortClips = ShortClipPolicy::Shorten};
        for (const int rate : {24, 25, 30, 60}) {
            QVERIFY(frameSampling.fills({5 * rate, (5.0 * rate - 1) / rate}, 81));
            QVERIFY(!frameSampling.fills({5 * rate - 2, (5.0 * rate - 3) / rate}, 81));
            const std::vector<int> frames = steady(frameSampling, 5 * rate, rate, 81).at(0);
            QVERIFY(std::ranges::adjacent_find(frames) == frames.end());
            QCOMPARE(frames.back(), 5 * rate - 1);
        }
        QVERIFY(!frameSampling.fills({80, 79 / 16.0}, 81));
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
        const WindowSampler windows({.stride = 4}, {available}, 16);
        QTEST(windows.count(), "starts");
        QCOMPARE(windows.at(0).back(), 15 * stride);
        QCOMPARE(windows.at(windows.count() - 1).back(), available - 1);
    }

    void shortClipsFollowTheirRule() {
        const auto window = [](ShortClipPolicy rule, int available) {
            const FrameSampling frameSampling{.stride = 3, .shortClips = rule};
            return frameSampling.allows({available}, 6) ? WindowSampler(frameSampling, {available}, 6).at(0)
                                                        : std::vector<int>();
        };
        QVERIFY(window(ShortClipPolicy::Skip, 15).empty());
        QCOMPARE(window(ShortClipPolicy::Skip, 16), (std::vector{0, 3, 6, 9, 12, 15}));
        QCOMPARE(window(ShortClipPolicy::Shrink, 15), (std::vector{0, 2, 4, 6, 8, 10}));
        QVERIFY(window(ShortClipPolicy::Shrink, 5).empty());
        QCOMPARE(window(ShortClipPolicy::Hold, 3), (std::vector{0, 1, 2, 2, 2, 2}));
        QCOMPARE(window(ShortClipPolicy::Loop, 3), (std::vector{0, 1, 2, 0, 1, 2}));
        QCOMPARE(window(ShortClipPolicy::Bounce, 3), (std::vector{0, 1, 2, 1, 0, 1}));
        QCOMPARE(window(ShortClipPolicy::Bounce, 1), std::vector(6, 0));
        QCOMPARE(window(ShortClipPolicy::Spread, 17), (std::vector{0, 3, 6, 9, 12, 15}));
        QCOMPARE(window(ShortClipPolicy::Spread, 15), (std::vector{0, 2, 5, 8, 11, 14}));
        QCOMPARE(window(ShortClipPolicy::Spread, 3), (std::vector{0, 0, 0, 1, 1, 2}));
    }

    void scatterFollowsVideoMae() {
        const auto windows = [](int available) {
            return WindowSampler({.stride = 3, .shortClips = ShortClipPolicy::Scatter}, {available}, 4);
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
