#include <set>

#include "tests/support/clip_files.h"
#include "trainer/dataset/clip_dataset.h"

namespace tst_clips {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// With the settings at their defaults, but for 4 frames of 16×16.
struct Opened {
    Opened(const fs::path& path, TextList settings, const ClipRequirements& requirements = {})
        : log([this](Log::Level, const std::string& message) { said += message + "\n"; }) {
        settings.insert(settings.begin(), {"data.path=" + path.string(), "data.width=16", "data.height=16"});
        dataset.emplace(quickDemo(settings), log, requirements);
    }

    /// "16x16x4: a.mp4 b.mp4" for each.
    TextList buckets() const {
        TextList lines;
        for (const Bucket& bucket : dataset->buckets()) {
            lines.push_back(fmt::format("{}x{}x{}:", bucket.size.width, bucket.size.height, bucket.frames));
            for (const int32_t index : bucket.members)
                lines.back() += " " + fs::path(dataset->clip(index).path).filename().string();
        }
        return lines;
    }

    std::vector<int> shown(int64_t index, int64_t number) const {
        return numbersShown(dataset->read(index, dataset->viewAt(index, number)));
    }

    std::string said;
    Log log;
    std::optional<ClipDataset> dataset;
};

}  // namespace

class TestClips : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void reportsSkippedClipsAndMissingCaptionsOnce() {
        const Scratch folder;
        for (const char* name : {"a.v2.mp4", "sub/b.MP4", "c.mp4", "d.mp4", ".hidden/e.mp4"})
            writeClip(folder / name);
        writeClip(folder / "short.mp4", 3);
        folder.write("a.v2.txt", "\xEF\xBB\xBF a cat\r\n");
        folder.write("sub/b.txt", "");
        folder.write("broken.mp4", "not a video");
        folder.write("._c.mp4", "macOS metadata");
        fs::create_directory_symlink(folder.path(), folder / "sub/loop");

        TextList warnings;
        Log log([&](Log::Level, const std::string& message) { warnings.push_back(message); });
        const ClipDataset dataset(quickDemo({"data.path=" + folder.path().string()}), log);
        dataset.warnAboutMissingCaptions({}, log);
        QCOMPARE(dataset.size(), 4);
        QCOMPARE(dataset.clip(0).caption.value(), "a cat");
        QCOMPARE(warnings.size(), 3U);
        VERIFY_CONTAINS(warnings[0], "broken.mp4: it cannot be opened");
        VERIFY_CONTAINS(warnings[1], "short.mp4: it has 3 frames, and data.frames is 4");
        VERIFY_CONTAINS(warnings[2],
                        "for 2 of 4 clips, which will train with the empty prompt: c.mp4, d.mp4");
    }

    void blamesTheRightSettingWhenNothingIsLeft() {
        const Scratch folder;
        Log log;
        const auto open = [&](const std::string& path) {
            return complaint([&] { ClipDataset(quickDemo({"data.path=" + path}), log); });
        };
        VERIFY_CONTAINS(open(folder.path()), "data.path: there are no video files");
        writeClip(folder / "short.mp4", 2);
        VERIFY_CONTAINS(open(folder.path()), "data.frames: is 4, but the longest clip");
        VERIFY_CONTAINS(open("demo://nothing"),
                        "data.path: demo://nothing is neither a local path nor one of demo://");
    }

    void sortsClipsByAspectAndLength() {
        const Scratch folder;
        writeClip(folder / "brief.mp4", 6, {64, 32});
        writeClip(folder / "tall.mp4", 12, {32, 60});
        writeClip(folder / "tiny.mp4", 3);
        writeClip(folder / "wide.mp4", 12, {64, 32});
        writeClip(folder / "wider.mp4", 9, {96, 32});
        writePicture(folder / "photo.png", 0, {30, 32});
        const Opened opened(folder.path(),
                            {"data.width=64", "data.height=64", "data.frames=10", "data.lengths=[5]",
                             "data.aspects=[16:9, 1:1, 9:16]"},
                            {.sizeMultiple = 16, .frameStep = 4, .frameOffset = 1});
        QCOMPARE(opened.buckets(), (TextList{"80x48x5: brief.mp4", "64x64x1: photo.png", "48x80x9: tall.mp4",
                                             "80x48x9: wide.mp4 wider.mp4"}));
        VERIFY_CONTAINS(opened.said, "training on 9 frames, not 10: this model needs 4n+1");
        VERIFY_CONTAINS(opened.said, "tiny.mp4: it has 3 frames, and the shortest bucket is 5");
        for (int64_t index = 0; index < opened.dataset->size(); ++index) {
            const Bucket& bucket = opened.dataset->buckets().at(opened.dataset->clip(index).bucket);
            const Frames frames = opened.dataset->read(index, opened.dataset->randomView(index, Seed(index)));
            QCOMPARE(frames.size, bucket.size);
            QCOMPARE(frames.count, bucket.frames);
        }
    }

    void meetsTheClipRequirements() {
        const Scratch folder;
        writeClip(folder / "a.mp4");
        writePicture(folder / "photo.png", 0);
        writeEncoded(folder / "c.safetensors", {3, 2, 5, 4});
        writeEncoded(folder / "d.safetensors", {3, 4, 5, 2});
        const Opened pixels(folder.path(), {"data.width=30"}, {.sizeMultiple = 8, .acceptsImages = false});
        QCOMPARE(pixels.buckets(), TextList{"32x16x4: a.mp4"});
        VERIFY_CONTAINS(pixels.said, "training at 32×16, not 30×16");
        VERIFY_CONTAINS(pixels.said, "photo.png: it has 1 frame");
        VERIFY_CONTAINS(pixels.said, "c.safetensors: it is pre-encoded, and this recipe needs pixels");

        const Opened latents(folder.path(), {}, {.latentChannels = 4});
        QCOMPARE(latents.buckets().at(1), "5x2x3: c.safetensors");
        QVERIFY(latents.dataset->clip(1).encoded);
        QCOMPARE(latents.dataset->viewCount(1), 1);
        VERIFY_CONTAINS(latents.said, "d.safetensors: its latent has 2 channels");
        VERIFY_CONTAINS(complaint([&] { Opened(folder.path(), {"data.aspects=1,78"}); }),
                        "data.aspects: expected");
        VERIFY_CONTAINS(complaint([&] { Opened(folder.path(), {"data.lengths=5"}); }),
                        "data.lengths: expected");
    }

    void keepsWithinTheListsRange() {
        const Scratch folder;
        writeClip(folder / "a.mp4", 20);
        for (int frame = 0; frame < 12; ++frame) writePicture(folder / fmt::format("b/{}.png", frame), frame);
        const Opened opened(folder.write("list.txt", "a.mp4 7 5 13\nb 7 4 -1\n"), {"data.stride=2"});
        QCOMPARE(opened.dataset->viewCount(0), 2);
        QCOMPARE(opened.shown(0, 0), (std::vector{5, 7, 9, 11}));
        QCOMPARE(opened.shown(0, 1), (std::vector{6, 8, 10, 12}));
        QCOMPARE(opened.shown(1, 1), (std::vector{5, 7, 9, 11}));
    }

    void samplesAnUnevenClipByItsTimestamps() {
        const Scratch folder;
        writeClip(folder / "even.mp4", 16);  // 8 fps
        ffmpeg("-i even.mp4 -vf select='not(between(n,3,6))' -vsync vfr -crf 5", folder / "uneven.mkv");
        const Opened opened(folder / "uneven.mkv", {"data.fps=4", "data.frames=6"});
        QCOMPARE(opened.shown(0, 0), (std::vector{0, 2, 2, 2, 8, 10}));
        QCOMPARE(opened.dataset->viewCount(0), 3);
    }

    void everyViewIsDrawnAndHasItsOwnKeyAndPixels() {
        const Scratch folder;
        ffmpeg("-f lavfi -i testsrc2=s=80x64 -frames:v 6", folder / "a.mp4");
        const Opened opened(folder.path(), {"data.random_crop=true", "data.flip=true"});
        const ClipDataset& dataset = *opened.dataset;
        QCOMPARE(dataset.viewCount(0), 3 * 5 * 2);
        std::set<std::string> listed;
        std::set<std::string> drawn;
        std::set<std::vector<uint8_t>> pixels;
        for (int64_t number = 0; number < 30; ++number) {
            listed.insert(dataset.contentKey(0, dataset.viewAt(0, number)));
            pixels.insert(dataset.read(0, dataset.viewAt(0, number)).rgb);
        }
        for (int64_t draw = 0; draw < 600; ++draw)
            drawn.insert(dataset.contentKey(0, dataset.randomView(0, Seed(draw))));
        QCOMPARE(listed.size(), 30U);
        QCOMPARE(pixels.size(), 30U);
        QCOMPARE(drawn, listed);
        QCOMPARE(Opened(folder.path(), {"data.random_start=false"}).dataset->viewCount(0), 1);
    }

    void keysFollowContentAndNotNames() {
        const Scratch folder;
        writeClip(folder / "a.mp4");
        fs::copy(folder / "a.mp4", folder / "copy.mp4");
        writeClip(folder / "other.mp4", 5);
        const auto key = [&](int64_t index, const TextList& settings = {}) {
            const Opened opened(folder.path(), settings);
            return opened.dataset->contentKey(index, opened.dataset->viewAt(index, 0));
        };
        QCOMPARE(key(1), key(0));
        QVERIFY(key(2) != key(0));
        QVERIFY(key(0, {"data.width=24"}) != key(0));
    }

    void aClipThatChangesIsBrokenButOneThatIsTouchedIsNot() {
        const Scratch folder;
        for (const char* name : {"gone.mp4", "replaced.mp4", "touched.mp4"}) writeClip(folder / name);
        const Opened opened(folder.path(), {});
        fs::remove(folder / "gone.mp4");
        writeClip(folder / "replaced.mp4", 9);
        fs::last_write_time(folder / "touched.mp4", fs::file_time_type::clock::now() - std::chrono::hours(1));
        QVERIFY_THROWS_EXCEPTION(BrokenClip, opened.shown(0, 0));
        QVERIFY_THROWS_EXCEPTION(BrokenClip, opened.shown(1, 0));
        QCOMPARE(opened.shown(2, 0), (std::vector{0, 1, 2, 3}));
    }

    // The shipped model learnt from the pixels that FFmpeg's own scaler gives.
    void demoClipsKeepTheirPixels() {
        Log log;
        const ClipDataset dataset(quickDemo({"data.frames=8"}), log);
        for (int64_t index = 0; index < 4; ++index) {  // one of each colour
            const std::string expected =
                ffmpeg("-i FILE -sws_flags lanczos+accurate_rnd+full_chroma_int -f rawvideo -pix_fmt rgb24 -",
                       dataset.clip(index).path);
            const Frames frames = dataset.read(index, dataset.viewAt(index, 0));
            QCOMPARE(frames.rgb.size(), expected.size());
            int total = 0;
            for (size_t i = 0; i < expected.size(); ++i)
                total += std::abs(frames.rgb[i] - static_cast<uint8_t>(expected[i]));
            QCOMPARE_LE(total / static_cast<double>(expected.size()), 0.02);  // levels of 255
        }
    }

    void demoClipsShowWhatTheirCaptionsSay() {
        Log log;
        const ClipDataset dataset(quickDemo({"data.frames=8"}), log);
        std::set<std::string> captions;
        for (int64_t index = 0; index < dataset.size(); ++index) {
            captions.emplace(dataset.clip(index).caption.value());
            const Frames frames = dataset.read(index, dataset.randomView(index, Seed()));
            const auto topRow = [&](int frame) {
                const uint8_t* first = frames.pixel(frame, 0, 0);
                return (std::find_if(first, first + frames.frameBytes(), [](uint8_t v) { return v > 150; }) -
                        first) /
                       (3L * 64);
            };
            QVERIFY(std::abs(topRow(7) - topRow(0) - 35) <= 1);
        }
        QCOMPARE(captions.size(), 16U);
    }
};

REGISTER_TEST(TestClips)

}  // namespace tst_clips

#include "tst_clips.moc"
