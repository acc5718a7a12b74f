#include <dlfcn.h>

#include <atomic>

#include "tests/support/clip_files.h"
#include "tests/support/hidden_damage.h"
#include "trainer/base/io/local_file.h"
#include "trainer/dataset/clip_dataset.h"

namespace tst_scan_work {
namespace {

std::atomic<int> packetsDecoded = 0;

}  // namespace
}  // namespace tst_scan_work

struct AVCodecContext;
struct AVPacket;

/// Stands in front of FFmpeg's, so that what libavformat decodes while it probes is counted too.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int avcodec_send_packet(AVCodecContext* codec, const AVPacket* packet) {
    static const auto real =
        reinterpret_cast<decltype(&avcodec_send_packet)>(::dlsym(RTLD_NEXT, "avcodec_send_packet"));
    if (packet != nullptr) ++tst_scan_work::packetsDecoded;
    return real(codec, packet);
}

namespace tst_scan_work {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

const char* const testCard = "-f lavfi -i testsrc2=s=96x64:r=30:d=10 ";

int packetsDecodedByScan(const fs::path& path, const ScanOptions& options = {}) {
    Log log;
    const int before = packetsDecoded;
    if (scanClips(path, options, log).clips.empty()) throw std::runtime_error("no clips");
    return packetsDecoded - before;
}

}  // namespace

class TestScanWork : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void init() { fs::remove_all(cacheFolder()); }

    void decodesFewOfThreeHundredFrames_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("options");
        QTest::newRow("H.264") << "a.mp4" << "-g 30";
        QTest::newRow("H.264 with sound") << "a.mkv" << "-f lavfi -i sine=d=10 -g 30 -c:a pcm_s16le";
        QTest::newRow("transport stream") << "a.ts" << "-c:v libx264 -g 30";
        QTest::newRow("HEVC") << "a.mov" << "-c:v libx265 -x265-params log-level=none:keyint=30";
        QTest::newRow("VP9") << "a.webm" << "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -g 30";
    }

    void decodesFewOfThreeHundredFrames() {
        QFETCH(QString, name);
        QFETCH(QString, options);
        constexpr int budget = 3;  // one of ours, and one for each time that libavformat probes
        const Scratch folder;
        ffmpeg(testCard + options.toStdString(), folder / name.toStdString());
        QCOMPARE_LE(packetsDecodedByScan(folder.path()), budget);
        QCOMPARE_GE(packetsDecodedByScan(folder.path(), {.isDeep = true}), 300);
        QCOMPARE(packetsDecodedByScan(folder.path(), {.isDeep = true}), 0);
    }

    void aDeepScanDoesNotRepeatWhatAQuickOneDecoded() {
        const Scratch folder;
        ffmpeg(std::string(testCard) + "-c:v mjpeg", folder / "a.avi");
        QCOMPARE_GE(packetsDecodedByScan(folder.path()), 300);
        QCOMPARE(packetsDecodedByScan(folder.path(), {.isDeep = true}), 0);
    }

    void probesAFileOnceHoweverItIsReached() {
        const Scratch folder;
        writeClip(folder / "data/videos/a.mp4");
        for (const int i : {1, 2, 3}) writePicture(folder / fmt::format("data/frames/{}.png", i), i);
        const ScanOptions options{.pictures = "frames"};
        QVERIFY(packetsDecodedByScan(folder / "data", options) > 0);

        fs::create_directories(folder / "lists");
        fs::create_directory_symlink("data", folder / "linked");
        fs::create_symlink("../data/videos/a.mp4", folder / "lists/other.mp4");
        folder.write("lists/l.csv", "path\n../data/videos/a.mp4\n../linked/frames\n");
        for (const char* path :
             {"data/videos", "data/videos/a.mp4", "lists/l.csv", "linked", "lists/other.mp4"})
            QVERIFY2(packetsDecodedByScan(folder / path, options) == 0, path);
    }

    void hiddenDamageIsCaughtOnLoadingOrByADeepScan() {
        const Scratch folder;
        writeClipWithHiddenDamage(folder, "a.mp4");
        std::string said;
        Log log([&](Log::Level, const std::string& message) { said += message + "\n"; });
        const auto open = [&](const std::string& setting) {
            return ClipDataset(quickDemo({"data.path=" + folder.path().string(), setting}), log);
        };
        const auto readEveryView = [](const ClipDataset& clips) {
            for (int64_t view = 0; view < clips.viewCount(0); ++view) clips.read(0, clips.viewAt(0, view));
        };
        const ClipDataset deep = open("data.scan=deep");
        VERIFY_CONTAINS(said, "a.mp4: it is damaged or cut short, and is used only as far as it is whole");
        QVERIFY(deep.clip(0).frames < 40);
        readEveryView(deep);

        const ClipDataset quick = open("data.random_start=true");
        QCOMPARE(quick.clip(0).frames, 40);  // whatever has been cached
        QVERIFY_THROWS_EXCEPTION(BrokenClip, readEveryView(quick));
    }

    void reportsProgressWithinAFile() {
        const Scratch folder;
        ffmpeg(std::string(testCard) + "-c:v mjpeg -q:v 2", folder / "a.avi");
        Log log;
        std::vector<double> reports;
        int64_t files = 0;
        const auto note = [&](double examined, int64_t found) {
            reports.push_back(examined);
            files = found;
        };
        scanClips(folder.path(), {}, log, {.progress = note});
        QVERIFY(std::ranges::is_sorted(reports));
        QVERIFY(std::ranges::any_of(reports, [](double part) { return part > 0.4 && part < 0.7; }));
        QCOMPARE(reports.back(), 1.0);
        QCOMPARE(files, 1);
    }

    void aScanThatIsStoppedWithinAFileKeepsNothingOfIt() {
        const Scratch folder;
        ffmpeg(std::string(testCard) + "-c:v mjpeg -q:v 2", folder / "a.avi");
        Log log;
        const auto stop = [](double examined, int64_t) {
            if (examined > 0.5) throw std::range_error("stopped");
        };
        const int before = packetsDecoded;
        QVERIFY_THROWS_EXCEPTION(std::range_error, scanClips(folder.path(), {}, log, {.progress = stop}));
        QCOMPARE_LT(packetsDecoded - before, 200);
        QCOMPARE(scanClips(folder.path(), {}, log).clips.at(0).frames, 300);
    }

    void logsProgressOnceTheSilenceIsOver() {
        const auto linesAfter = [](ScanProgress::Clock::duration silence) {
            std::string said;
            Log log([&](Log::Level, const std::string& message) { said += message + "\n"; });
            ScanProgress progress(log, {}, silence);
            for (int i = 0; i < 4; ++i) progress.addFound();
            progress.follow([](const ProbeProgress&) { return true; });
            return said;
        };
        QCOMPARE(linesAfter(std::chrono::hours(1)), "");
        VERIFY_CONTAINS(linesAfter({}), "Scanning: 0 of 4 files (0%)\n");
        QCOMPARE(describeScanProgress(1.5, 4), "1 of 4 files (37%)");
        QCOMPARE(describeScanProgress(5000, 12288), "5,000 of 12,288 files found so far");
    }

    void advisesReEncodingWhereSeekingIsSlow() {
        const Scratch folder;
        const std::string grey = "-f lavfi -i color=gray:r=30:d=10:s=";
        ffmpeg(grey + "1280x720 -preset ultrafast -g 300", folder / "long.mp4");
        ffmpeg(grey + "1280x720 -preset ultrafast -g 60", folder / "short.mp4");
        ffmpeg(grey + "320x180 -preset ultrafast -g 300", folder / "small.mp4");
        const auto warnings = [&](TextList settings) {
            settings.push_back("data.path=" + folder.path().string());
            Log log;
            std::string text;
            for (const ScanIssue& issue : scanDataset(quickDemo(settings), "data.path", log).warnings)
                text += issue.reason;
            return text;
        };
        VERIFY_CONTAINS(warnings({"cache.mode=off"}), "to reach a sample: long.mp4; re-encode");
        QCOMPARE(warnings({"cache.mode=ahead"}), "");
        QCOMPARE(warnings({"cache.mode=off", "data.random_start=false"}), "");
    }
};

REGISTER_TEST(TestScanWork)

}  // namespace tst_scan_work

#include "tst_scan_work.moc"
