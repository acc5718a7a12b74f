#include <set>

#include "tests/support/clip_files.h"
#include "tests/support/runs.h"
#include "trainer/config/loader.h"
#include "trainer/dataloader/bucket_sampler.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/outpaint/tiling.h"
#include "trainer/recipes/outpaint/window_source.h"

namespace tst_outpaint_windows {

using namespace reelsmith;
using namespace reelsmith::outpaint;
using namespace reelsmith::testing;

namespace {

constexpr Size publishedWindow{512, 512};
constexpr int numSamples = 20000;

Config published(const TextList& overrides = {}) {
    return loadConfig(recipeCatalog(), inSource("configs/outpaint/follow-your-canvas.yaml"),
                      joined({"model.path=.", "data.path=."}, overrides));
}

Config demoOn(const fs::path& clips, const TextList& overrides = {}) {
    return loadConfig(recipeCatalog(), inSource("configs/demo/outpaint.yaml"),
                      joined({"data.path=" + clips.string()}, overrides));
}

bool liesIn(const Box& box, Size size) {
    return box.left >= 0 && box.top >= 0 && box.right() <= size.width && box.bottom() <= size.height;
}

/// A picture of 240×160 whose red is each pixel's column and whose green is its row.
void writeRuler(const Scratch& scratch) {
    std::string pixels;
    for (int y = 0; y < 160; ++y) {
        for (int x = 0; x < 240; ++x) pixels += {static_cast<char>(x), static_cast<char>(y), 0};
    }
    ffmpeg("-i " + scratch.write("ruler.ppm", "P6\n240 160\n255\n" + pixels).string(),
           scratch.write("clips/ruler.png", ""));
}

/// Where the sides of a part of the ruler [H,W,3] lie along one axis, from the line through its values.
std::pair<double, double> edgesOf(const Tensor& part, int channel) {
    const Tensor values = part.select(2, channel).to(at::kDouble).mean(channel);
    const Tensor places =
        at::arange(values.size(0), at::kDouble) - static_cast<double>(values.size(0) - 1) / 2;
    const double half = ((values * places).sum() / places.square().sum()).item<double>() *
                        static_cast<double>(values.size(0)) / 2;
    return {values.mean().item<double>() - half, values.mean().item<double>() + half};
}

}  // namespace

class TestOutpaintWindows : public QObject {
    Q_OBJECT
private Q_SLOTS:
    void layoutFollowsTheWorkedExample() {
        // Down: 384 stick out, so 768 + 600 + 16 are needed. Across: 256, so 512 + 1000 + 16.
        const LayoutSampler sampler(published(
            {"windows.min_anchor_height=600", "windows.max_anchor_height=600",
             "windows.min_anchor_width=1000", "windows.max_anchor_width=1000", "windows.min_overlap_y=0.25",
             "windows.max_overlap_y=0.25", "windows.min_overlap_x=0.5", "windows.max_overlap_x=0.5"}));
        std::set<outpaint::Position> positions;
        for (int i = 0; i < 64; ++i) {
            const auto [cover, anchor, window] = sampler.draw({1920, 1080}, publishedWindow, Seed(i));
            QCOMPARE(cover, (Size{2460, 1384}));
            QCOMPARE(anchor, (Box{730, 392, 1000, 600}));
            QCOMPARE(anchor.clippedTo(window).size(), (Size{256, 128}));
            positions.insert(positionOf(window, anchor));
        }
        QCOMPARE(positions, (std::set<outpaint::Position>{{-428, -500, 600, 1000, 512, 512},
                                                          {-428, 500, 600, 1000, 512, 512},
                                                          {428, -500, 600, 1000, 512, 512},
                                                          {428, 500, 600, 1000, 512, 512}}));
    }

    void oneWindowInElevenMissesItsAnchor() {
        const LayoutSampler sampler(published());
        int disjoint = 0;
        for (int i = 0; i < numSamples; ++i) {
            const Layout layout = sampler.draw({1920, 1080}, publishedWindow, Seed(i));
            disjoint += layout.anchor.clippedTo(layout.window).width == 0 ? 1 : 0;
        }
        QVERIFY(std::abs(1.0 * disjoint / numSamples - 1 / 11.0) < 0.01);
    }

    void windowsStayInAnyClip() {
        for (const char* kind : {"windows.kind=anchor", "windows.kind=masks"}) {
            const LayoutSampler sampler(
                published({kind, "data.random_crop=true", "windows.min_anchor_width=9",
                           "windows.min_anchor_height=9"}));
            const Size largest = sampler.largestExtent({520, 264});
            for (int i = 0; i < numSamples; ++i) {
                const Size picture{static_cast<int>(50 + (Seed(i) / 1).randint(3000)),
                                   static_cast<int>(50 + (Seed(i) / 2).randint(3000))};
                const auto [cover, anchor, window] = sampler.draw(picture, {520, 264}, Seed(i));
                QVERIFY(liesIn(anchor, cover) && liesIn(window, cover));
                QVERIFY(cover.width <= largest.width || cover.height <= largest.height);
            }
        }
    }

    void plainMasksAreStripsAndRectangles() {
        const LayoutSampler sampler(published({"windows.kind=masks"}));
        std::map<std::pair<bool, bool>, double> shares;  // by whether it is full across, and down
        for (int i = 0; i < numSamples; ++i) {
            const auto [cover, known, window] = sampler.draw({1920, 1080}, publishedWindow, Seed(i));
            QCOMPARE(window, (Box{199, 0, 512, 512}));
            QCOMPARE(known.clippedTo(window).size(), known.size());
            for (const int side : {known.width, known.height})
                QVERIFY(side == 512 || (side >= 128 && side <= 384));
            shares[{known.width == 512, known.height == 512}] += 1.0 / numSamples;
        }
        QVERIFY(std::abs(shares[{true, false}] - 0.4) < 0.015);
        QVERIFY(std::abs(shares[{false, true}] - 0.4) < 0.015);
        QVERIFY(std::abs(shares[{false, false}] - 0.2) < 0.015);
    }

    void pixelsLieWherePositionAndMaskSay() {
        const Scratch scratch;
        writeRuler(scratch);
        Log log;
        const WindowSource source(demoOn(scratch / "clips", {"data.flip=true", "data.random_crop=true"}), log,
                                  8, 48);
        std::set<bool> mirrorings;
        for (int i = 0; i < 24; ++i) {
            const NamedTensors sample = source.load({0, Seed(i)});
            const auto position = [&](int number) { return sample.at("position")[number].item<double>(); };
            const Tensor inside = sample.at("anchor_inside").squeeze(2);
            const Tensor anchor = sample.at("anchor")[0]
                                      .narrow(0, 0, inside.any(1).sum().item<int>())
                                      .narrow(1, 0, inside.any(0).sum().item<int>());
            QCOMPARE(std::max(anchor.size(0), anchor.size(1)), 48);
            for (const int channel : {0, 1}) {
                const auto [start, end] = edgesOf(sample.at("video")[0], channel);
                const auto [anchorStart, anchorEnd] = edgesOf(anchor, channel);
                const auto inWindow = [&](double place) { return (place - start) / (end - start) * 64; };
                const double from = inWindow(anchorStart);
                const double to = inWindow(anchorEnd);
                QVERIFY(std::abs(32 - (from + to) / 2 - position(1 - channel)) < 2);
                QVERIFY(std::abs(to - from - position(3 - channel)) < 2);
                const Tensor known = sample.at("known").squeeze(2).any(channel).nonzero();
                QVERIFY(std::abs(known.min().item<double>() - std::max(from, 0.0)) < 2);
                QVERIFY(std::abs(known.max().item<double>() + 1 - std::min(to, 64.0)) < 2);
                if (channel == 0) mirrorings.insert(end < start);
            }
        }
        QCOMPARE(mirrorings.size(), 2U);
    }

    void reportsTheActualStride_data() {
        QTest::addColumn<int>("frames");
        QTest::addColumn<QList<int>>("strides");
        QTest::newRow("long enough") << 24 << QList{2, 3, 4, 5};
        QTest::newRow("too short for the larger ones") << 10 << QList{2, 3};
        QTest::newRow("holding its last frame") << 3 << QList{1};
    }

    void reportsTheActualStride() {
        QFETCH(const int, frames);
        const Scratch scratch;
        writeClip(scratch / "clip.mp4", frames, {64, 64});
        Log log;
        const WindowSource source(demoOn(scratch.path(), {"data.frames=4", "data.stride=2",
                                                          "data.max_stride=5", "data.short_clips=hold"}),
                                  log, 8, 0);
        std::set<int> seen;
        for (int i = 0; i < 40; ++i) {
            const NamedTensors sample = source.load({0, Seed(i)});
            const std::vector<int> shown = numbersShown(toFrames(toPixels(sample.at("video"))));
            QCOMPARE(sample.at("stride").item<int>(), shown[1] - shown[0]);
            seen.insert(shown[1] - shown[0]);
        }
        QTEST(QList(seen.begin(), seen.end()), "strides");
    }

    void aGlobalBatchHasOneLength() {
        const Scratch scratch;
        writeClip(scratch / "clip.mp4", 8, {64, 64});
        Log log;
        const WindowSource source(demoOn(scratch.path(), {"data.frames=4", "train.multi_scale=true"}), log, 8,
                                  16);
        BucketSampler order({&source, {0}}, Seed(), 3, 1);
        std::map<int64_t, int> updates;
        for (int64_t position = 1; position < 181; position += 3) {
            const int64_t length = source.load(order(position)).at("video").size(0);
            for (const int later : {1, 2})
                QCOMPARE(source.load(order(position + later)).at("anchor").size(0), length);
            ++updates[length];
        }
        QCOMPARE(updates.size(), 4U);
        QVERIFY(updates[4] >= 28 && updates[4] <= 47);  // 5 in 8 of 60
        for (int i = 0; i < 8; ++i)
            QCOMPARE(source.load({0, Seed(i)}).at("video").size(0), 4);  // as in validation
    }

    void aClipTooSmallForTheWindowsIsNamed() {
        const Scratch scratch;
        writeClip(scratch / "small.mp4", 4, {640, 360});
        std::string warnings;
        Log log([&](Log::Level, const std::string& line) { warnings += line; });
        const Config config = published({"data.path=" + scratch.path().string(), "data.short_clips=hold"});
        constexpr auto reason =
            "small.mp4: it is 640×360, and the windows cannot fit: within windows.max_enlargement they need "
            "646×594";
        VERIFY_CONTAINS(complaint([&] { const WindowSource source(config, log, 8, 0); }), reason);
        writeClip(scratch / "large.mp4", 4, {646, 594});
        warnings.clear();
        QCOMPARE(WindowSource(config, log, 8, 0).size(), 1);
        VERIFY_CONTAINS(warnings, reason);
    }

    void tilesOverlapAndEndFlush() {
        QCOMPARE(tileStarts(64, 64, 0.25), std::vector{0});
        QCOMPARE(tileStarts(112, 64, 0.25), (std::vector{0, 48}));
        QCOMPARE(tileStarts(180, 64, 0.25), (std::vector{0, 48, 96, 116}));
        QCOMPARE(tileStarts(3, 1, 0.9), (std::vector{0, 1, 2}));
    }

    void wideBordersGrowEvenlyInRounds() {
        const Box source{768, 320, 512, 512};
        QCOMPARE(planRounds({2048, 1152}, source, publishedWindow, 0.25),
                 (std::vector<Box>{{384, 160, 1280, 832}, {0, 0, 2048, 1152}}));
        QCOMPARE(planRounds({2049, 1152}, source, publishedWindow, 0.25).size(), 3U);
        QCOMPARE(planRounds({1112, 512}, {0, 0, 512, 512}, publishedWindow, 0.25),
                 (std::vector<Box>{{0, 0, 812, 512}, {0, 0, 1112, 512}}));
        QCOMPARE(paddedArea({0, 0, 812, 300}, publishedWindow, 8), (Box{-2, -106, 816, 512}));
    }

    void onlySidesWithABorderAreFeathered() {
        const Tensor weights = featherWeights({0, 4, 16, 12}, {0, 0, 20, 16}, 3).squeeze(2);
        QVERIFY(weights[11].slice(0, 11).equal(at::tensor({1.F, 1.F, 0.75F, 0.5F, 0.25F})));
        QVERIFY(weights.select(1, 0).slice(0, 0, 4).equal(at::tensor({0.25F, 0.5F, 0.75F, 1.F})));
        QCOMPARE(weights.slice(0, 3).slice(1, 0, 13).min().item<float>(), 1.F);
    }
};

REGISTER_TEST(TestOutpaintWindows)

}  // namespace tst_outpaint_windows

#include "tst_outpaint_windows.moc"
