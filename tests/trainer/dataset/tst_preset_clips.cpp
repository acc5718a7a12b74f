// What the defaults and the presets make of a user's clips.

#include <set>

#include "tests/support/clip_files.h"
#include "trainer/config/loader.h"
#include "trainer/dataset/clip_dataset.h"
#include "trainer/recipes/catalog/catalog.h"

namespace tst_preset_clips {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

const ClipRequirements wanRequirements{.sizeMultiple = 16, .frameStep = 4, .frameOffset = 1};

fs::path clipAt(const fs::path& file, int frames, double fps) {
    Frames video(frames, {16, 16});
    std::ranges::fill(video.rgb, 128);
    writeMp4(file, video, fps);
    return file;
}

Config configOf(const fs::path& file, const fs::path& clips, TextList settings = {}) {
    settings.insert(settings.end(),
                    {"model.path=" + clips.parent_path().string(), "data.path=" + clips.string()});
    return loadConfig(recipeCatalog(), file, settings);
}

Config preset(const std::string& name, const fs::path& clips, const TextList& settings = {}) {
    return configOf(inSource("configs") / (name + ".yaml"), clips, settings);
}

std::vector<ClipView> variantsOf(const ClipDataset& dataset) {
    std::vector<ClipView> views;
    for (int64_t draw = 0; draw < 20 * dataset.variantCount(0); ++draw) {
        if (ClipView view = dataset.variant(0, Seed(draw)); std::ranges::count(views, view) == 0)
            views.push_back(std::move(view));
    }
    return views;
}

/// How many frames of the file lie within one of the views.
int covered(const std::vector<ClipView>& views) {
    std::set<int> frames;
    for (const ClipView& view : views) {
        for (int frame = view.frames.front(); frame <= view.frames.back(); ++frame) frames.insert(frame);
    }
    return static_cast<int>(frames.size());
}

}  // namespace

class TestPresetClips : public QObject {
    Q_OBJECT

    Log log_;

private Q_SLOTS:
    void aClipKeepsItsSpeed_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<int>("frames");
        QTest::addColumn<double>("fps");
        QTest::addColumn<int>("length");
        QTest::addColumn<double>("step");  // in frames of the file

        QTest::newRow("SANA, 2.7 s") << "flow/sana-video" << 81 << 30.0 << 41 << 30.0 / 16;
        QTest::newRow("SANA, 4.9 s") << "flow/sana-video" << 147 << 30.0 << 61 << 30.0 / 16;
        QTest::newRow("SANA, 5.1 s") << "flow/sana-video" << 153 << 30.0 << 81 << 30.0 / 16;
        QTest::newRow("Wan, 1.5 s") << "wan/lora-1.3b" << 45 << 30.0 << 17 << 30.0 / 16;
        QTest::newRow("ModelScope, short") << "text2video/modelscope" << 30 << 24.0 << 8 << 3.0;
        QTest::newRow("ModelScope, 60 fps") << "text2video/modelscope" << 130 << 60.0 << 16 << 7.5;
        QTest::newRow("AnimateDiff, short") << "animatediff/motion-lora" << 40 << 24.0 << 12 << 3.0;
        QTest::newRow("MAE, short") << "mae/vit-base" << 25 << 12.0 << 12 << 2.0;
    }

    void aClipKeepsItsSpeed() {
        QFETCH(QString, name);
        QFETCH(int, frames);
        QFETCH(double, fps);
        QFETCH(double, step);
        const Scratch folder;
        const Config config = preset(name.toStdString(), clipAt(folder / "a.mp4", frames, fps));
        const ClipDataset dataset(config, log_,
                                  config.schema().recipe == "flow" ? wanRequirements : ClipRequirements());
        const std::vector<int> taken = dataset.viewAt(0, 0).frames;
        QTEST(static_cast<int>(taken.size()), "length");
        for (size_t i = 0; i < taken.size(); ++i)
            QCOMPARE_LT(std::abs(taken[i] - step * static_cast<double>(i)), 0.6);
    }

    void noRecipeOrPresetChangesSpeedByDefault() {
        constexpr auto key = "data.short_clips";
        for (const Schema& schema : recipeCatalog()) {
            if (const Setting* rule = schema.find(key))
                QVERIFY2(rule->defaultValue == RawValue("shorten"), schema.recipe.c_str());
        }
        for (const fs::path& file : fs::recursive_directory_iterator(inSource("configs"))) {
            if (file.extension() == ".yaml")
                QVERIFY2(readText(file).find("short_clips") == std::string::npos, file.c_str());
        }
    }

    void aClipThatFillsNoBucketIsLeftOutWithTheReason() {
        const Scratch folder;
        clipAt(folder / "long.mp4", 60, 30);
        clipAt(folder / "short.mp4", 25, 30);
        std::string said;
        Log log([&](Log::Level, const std::string& message) { said += message; });
        QCOMPARE(ClipDataset(preset("wan/lora-1.3b", folder.path()), log, wanRequirements).size(), 1);
        VERIFY_CONTAINS(
            said,
            "short.mp4: it has 25 frames, and the shortest bucket is 17 at 16 fps, but it lasts 0.80 s");
    }

    void flowTakesClipsAtItsModelsRateUnlessGivenAStride() {
        const Scratch folder;
        const fs::path file = folder.write("job.yaml", "recipe: flow\ndata: {frames: 5}\n");
        const fs::path clip = clipAt(folder / "a.mp4", 20, 32);
        const auto taken = [&](const TextList& settings) {
            return ClipDataset(configOf(file, clip, settings), log_, wanRequirements).viewAt(0, 0).frames;
        };
        QCOMPARE(taken({}), (std::vector{0, 2, 4, 6, 8}));
        QCOMPARE(taken({"data.stride=3"}), (std::vector{0, 3, 6, 9, 12}));
        QCOMPARE(taken({"data.fps=0"}), (std::vector{0, 1, 2, 3, 4}));
    }

    void theSizeThatIsAskedForIsABucket() {
        const auto sizes = [&](const std::string& name, const TextList& settings = {}) {
            TextList names;
            for (const Size size :
                 BucketShapes(preset(name, inSource("configs"), settings), wanRequirements, log_).sizes)
                names.push_back(fmt::format("{}x{}", size.width, size.height));
            return names;
        };
        for (const char* name : {"wan/lora-1.3b", "wan/lora-14b"})
            QCOMPARE(sizes(name), (TextList{"832x480", "480x832", "624x624"}));
        QCOMPARE(sizes("wan/lora-14b", {"data.width=1280", "data.height=720"}),
                 (TextList{"1280x720", "720x1280", "960x960"}));
        QCOMPARE(sizes("wan/lora-14b", {"data.aspects=[given, 16:9, 9:16]"}),
                 (TextList{"832x480", "480x848"}));
        QCOMPARE(sizes("wan/lora-14b", {"data.aspects=[16:9]"}), TextList{"848x480"});  // as runs recorded it
    }

    void cachedWindowsCoverTheClip_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<int>("frames");
        QTest::addColumn<int>("variants");

        QTest::newRow("Wan 1.3B, 30 s in windows of 2") << "wan/lora-1.3b" << 900 << 15;
        QTest::newRow("Wan 14B, 3 s") << "wan/lora-14b" << 90 << 4;
        QTest::newRow("the default, 60 s in windows of 1.9") << "text2video/modelscope" << 1800 << 32;
        QTest::newRow("the default, 4 s") << "text2video/modelscope" << 120 << 16;
    }

    void cachedWindowsCoverTheClip() {
        QFETCH(QString, name);
        QFETCH(int, frames);
        const Scratch folder;
        const ClipDataset dataset(preset(name.toStdString(), clipAt(folder / "a.mp4", frames, 30)), log_);
        const std::vector<ClipView> views = variantsOf(dataset);
        QTEST(static_cast<int>(views.size()), "variants");
        QCOMPARE(dataset.variantCount(0), std::ssize(views));
        QCOMPARE(covered(views), frames);
    }

    void bothFlipsOfAnUnevenClipAreCovered() {
        const Scratch folder;
        ffmpeg(
            "-f lavfi -i testsrc2=s=32x16:r=32 -vf select='lt(n,64)+not(mod(n,4))' -frames:v 120 -vsync vfr",
            folder / "a.mkv");
        const ClipDataset dataset(
            quickDemo({"data.path=" + (folder / "a.mkv").string(), "data.fps=8", "data.flip=true",
                       "data.random_crop=true", "cache.variants=few"}),
            log_);
        const std::vector<ClipView> views = variantsOf(dataset);
        QCOMPARE(dataset.variantCount(0), std::ssize(views));
        QCOMPARE_LT(dataset.variantCount(0), 120);
        for (const bool mirrored : {false, true}) {
            std::vector<ClipView> half = views;
            std::erase_if(half, [&](const ClipView& view) { return view.framing.mirrored != mirrored; });
            QCOMPARE(covered(half),
                     120 - dataset.viewAt(0, 0).frames.front());  // from the first of all windows
        }
    }

    void aRecordedNumberOfVariantsStaysALimit() {
        const Scratch folder;
        const Config config =
            preset("wan/lora-1.3b", clipAt(folder / "a.mp4", 900, 30), {"cache.variants=4"});
        QCOMPARE(variantsOf(ClipDataset(config, log_, wanRequirements)).size(), 4U);
    }

    void wanPresetsKeepEveryCheckpoint() {
        for (const char* name : {"wan/lora-1.3b", "wan/lora-14b"})
            QCOMPARE(preset(name, inSource("configs")).integer("checkpoint.keep"), 0);
    }

    void ratesAreThoseThatUpstreamReallyApplies() {
        // SANA's trainer scales the released 5e-5 by the square root of (clips in an update / 256).
        const Config sana = preset("flow/sana-video", inSource("configs"));
        const auto clips =
            static_cast<double>(sana.integer("train.batch_size") * sana.integer("train.accumulate"));
        QCOMPARE_LT(std::abs(sana.real("optimizer.lr") / (5e-5 * std::sqrt(clips / 256)) - 1), 0.05);
        // Self-Forcing's self_forcing_dmd.yaml, whose trainer also keeps its weights in fp32.
        const Config distill = preset("distill/self-forcing", inSource("configs"));
        QVERIFY(distill.real("optimizer.lr") == 2e-6 && distill.real("critic.lr") == 4e-7);
    }
};

REGISTER_TEST(TestPresetClips)

}  // namespace tst_preset_clips

#include "tst_preset_clips.moc"
