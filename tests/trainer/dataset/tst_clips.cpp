#include <set>

#include "tests/support/testing.h"
#include "trainer/dataset/clip_dataset.h"
#include "trainer/media/video_writer.h"

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

void writeClip(const fs::path& file, int frames = 4) {
    fs::create_directories(file.parent_path());
    writeMp4(file, Frames(frames, {16, 16}), 8);
}

}  // namespace

class TestClips : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void windowsReachEveryStartAndNoFurther_data() {
        QTest::addColumn<int>("available");
        QTest::addColumn<int>("stride");
        QTest::addColumn<int>("starts");
        QTest::newRow("exact fit") << 61 << 4 << 1;
        QTest::newRow("two to spare") << 63 << 4 << 3;
        QTest::newRow("one short, so a smaller stride") << 60 << 3 << 15;
        QTest::newRow("as many as are needed") << 16 << 1 << 1;
    }

    void windowsReachEveryStartAndNoFurther() {
        QFETCH(int, available);
        QFETCH(int, stride);
        std::set<int> seen;
        for (int64_t draw = 0; draw < 500; ++draw) {
            const auto window = ClipShape{.frames = 16, .stride = 4}.window(available, Seed(draw));
            QCOMPARE(window.back() - window.front(), 15 * stride);
            QVERIFY(window.back() < available);
            seen.insert(window.front());
        }
        QTEST(static_cast<int>(seen.size()), "starts");
    }

    void saysWhatIsLeftOutAndWarnsOfMissingCaptionsOnce() {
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
        dataset.warnOfMissingCaptions(log);
        QCOMPARE(dataset.clips().size(), 4U);
        QCOMPARE(dataset.clips()[0].caption.value(), "a cat");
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

    void demoClipsShowWhatTheirCaptionsSay() {
        Log log;
        const ClipDataset dataset(quickDemo({"data.frames=8"}), log);
        std::set<std::string> captions;
        for (const Clip& clip : dataset.clips()) {
            captions.insert(clip.caption.value());
            const Frames frames = dataset.read(clip, Seed());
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
#include "tst_clips.moc"
