#include "test_card.h"

namespace tst_damage {

using namespace reelsmith;
using namespace reelsmith::testing;
using namespace reelsmith::test_card;

namespace {

constexpr int frameCount = 30;
const char* const noisy = "ffmpeg -f lavfi -i testsrc2=s=96x64:r=25:d=1.2,noise=alls=15:allf=t ";
const char* const x264 =
    "-c:v libx264 -pix_fmt yuv420p -x264-params keyint=10:scenecut=0:b-adapt=0:bframes=2 ";
const char* const x265 = "-c:v libx265 -x265-params log-level=none:keyint=10:scenecut=0:b-adapt=0:bframes=2 ";

std::string zeroed(std::string bytes, size_t start, size_t count = std::string::npos) {
    count = std::min(count, bytes.size() - start);
    return bytes.replace(start, count, count, '\0');
}

bool isStartOf(const Frames& part, const Frames& whole) {
    return part.count <= whole.count && std::equal(part.rgb.begin(), part.rgb.end(), whole.rgb.begin());
}

/// The offsets of the video's packets, as ffprobe finds them.
std::vector<size_t> packetOffsets(const fs::path& file) {
    const Outcome probe = runProgram(
        "ffprobe", {"-select_streams", "v", "-show_entries", "packet=pos", "-of", "default=nw=1:nk=1", file});
    std::vector<size_t> offsets;
    for (const QString& line : QString::fromStdString(probe.out).split('\n', Qt::SkipEmptyParts))
        offsets.push_back(line.toULongLong());
    return offsets;
}

}  // namespace

class TestDamage : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void refusesADamagedStill_data() {
        QTest::addColumn<QString>("command");
        QTest::addColumn<bool>("showsZeroedEnd");
        QTest::addColumn<bool>("showsHole");
        const auto row = [](const char* name, const char* command, bool showsZeroedEnd, bool showsHole) {
            QTest::newRow(name) << command << showsZeroedEnd << showsHole;
        };
        row("JPEG", "ffmpeg -i a.png -q:v 2 -huffman default -f mjpeg still", true, true);
        row("progressive JPEG", "convert a.png -interlace JPEG jpg:still", true, true);
        row("PNG", "cp a.png still", true, true);
        row("BMP", "convert a.png bmp:still", false, false);
        row("PPM", "convert a.png ppm:still", false, false);
        row("TIFF", "convert a.png -compress zip tif:still", true, false);
        row("WebP", "ffmpeg -i a.png -f webp still", true, false);
        row("lossless WebP", "ffmpeg -i a.png -lossless 1 -f webp still", true, false);
        row("HEIC", "heif-enc -q 80 a.png -o still", true, true);
        row("AVIF", "ffmpeg -i a.png -crf 5 -cpu-used 8 -still-picture 1 -f avif still", true, true);
        row("JPEG XL", "ffmpeg -i a.png -c:v libjxl -f image2pipe still", true, true);
    }

    void refusesADamagedStill() {
        QFETCH(QString, command);
        QFETCH(bool, showsZeroedEnd);
        QFETCH(bool, showsHole);
        const Scratch folder;
        shell(folder, noisy + std::string("-frames:v 1 a.png; ") + command.toStdString());
        QVERIFY(!probeVideo(folder / "still").damaged);
        const std::string whole = bytesOf(folder / "still");
        std::vector<std::string> variants{whole.substr(0, 30), whole.substr(0, whole.size() * 2 / 5),
                                          whole.substr(0, whole.size() * 19 / 20)};
        if (showsZeroedEnd) variants.push_back(zeroed(whole, whole.size() * 2 / 5));
        if (showsHole) variants.push_back(zeroed(whole, whole.size() / 2, 600));
        for (const std::string& bytes : variants) {
            const fs::path file = folder.write("damaged", bytes);
            VERIFY_CONTAINS(complaint([&] { probeVideo(file); }), "damaged or cut short");
            VERIFY_CONTAINS(
                complaint([&] { readImages({&file, 1}, Framing::centerCrop({96, 64}, {24, 16})); }),
                "damaged or cut short");
        }
    }

    void acceptsTheJpegsThatCamerasWrite() {
        const Scratch folder;
        folder.write("card.ppm", ppm());
        shell(folder, "ffmpeg -i card.ppm -q:v 2 a.jpg; ffmpeg -loop 1 -i card.ppm -frames:v 13 a.mp4");
        const std::string jpeg = bytesOf(folder / "a.jpg");
        const std::string noEnd = jpeg.substr(0, jpeg.size() - 2);
        for (const std::string& bytes :
             {jpeg + bytesOf(folder / "a.mp4"), jpeg + noEnd.substr(0, 200), jpeg + std::string(999, '\0'),
              noEnd, noEnd + std::string(999, '\0') + "\xFF\xD9", noEnd + "stray\xFF\xD9"}) {
            const fs::path file = folder.write("b.jpg", bytes);
            const VideoInfo info = probeVideo(file);
            QCOMPARE(info.frames, 1);
            QVERIFY(!info.damaged);
            QCOMPARE_LE(errorOf(readAllFrames(file, info)), 3);
        }
    }

    void keepsTheWholeStartOfAVideo_data() {
        QTest::addColumn<QString>("options");
        QTest::addColumn<bool>("showsHole");
        const auto row = [](const char* name, const std::string& options, bool showsHole = true) {
            QTest::newRow(name) << QString::fromStdString(options) << showsHole;
        };
        const std::string h264 = x264;
        const std::string hevc = x265;
        row("MP4", h264 + "-movflags faststart -f mp4");
        row("fragmented MP4", h264 + "-movflags frag_keyframe+empty_moov -f mp4");
        row("HEVC in MP4", hevc + "-movflags faststart -f mp4");
        row("AV1 in MP4", "-c:v libaom-av1 -cpu-used 8 -lag-in-frames 0 -movflags faststart -f mp4");
        row("Matroska", h264 + "-f matroska");
        row("WebM", "-c:v libvpx-vp9 -cpu-used 5 -f webm");
        row("WebM without a duration", "-c:v libvpx -b:v 500k -live 1 -f webm");
        row("transport stream", h264 + "-f mpegts");
        row("HEVC in a transport stream", hevc + "-f mpegts");
        row("AVI", "-c:v mpeg4 -bf 2 -f avi");
        row("Motion JPEG", "-c:v mjpeg -f avi");
        row("FLV", h264 + "-f flv");
        row("Ogg", "-q:v 9 -g 5 -page_duration 40000 -f ogv");
        row("FFV1", "-c:v ffv1 -level 3 -f matroska");
        row("GIF", "-f gif");
        row("APNG", "-f apng");
        row("WebP", "-c:v libwebp_anim -f webp");
        row("Y4M", "-f yuv4mpegpipe", false);
    }

    void keepsTheWholeStartOfAVideo() {
        QFETCH(QString, options);
        QFETCH(bool, showsHole);
        const Scratch folder;
        shell(folder, noisy + options.toStdString() + " video");
        QVERIFY(!probeVideo(folder / "video").damaged);
        const Frames all = readWhole(folder / "video");
        QCOMPARE(all.count, frameCount);
        const std::string whole = bytesOf(folder / "video");
        for (const size_t percent : {55, 67, 80}) {
            const size_t at = whole.size() * percent / 100 | 1U;
            std::vector<std::string> variants{whole.substr(0, at), zeroed(whole, at)};
            if (showsHole) variants.push_back(zeroed(whole, at, whole.size() / 8));
            for (const std::string& bytes : variants) {
                const fs::path file = folder.write("damaged", bytes);
                const VideoInfo info = probeVideo(file);
                QVERIFY(info.damaged);
                QVERIFY(info.frames >= 4 && info.frames < frameCount);
                QCOMPARE(std::ssize(info.timestamps), info.frames);
                QVERIFY(isStartOf(readAllFrames(file, info), all));
                VERIFY_CONTAINS(complaint([&] {
                                    readFrames(file, info, std::array{info.frames},
                                               Framing::centerCrop(info.size, info.size));
                                }),
                                "damaged or cut short");
            }
        }
    }

    void noticesACutBetweenPackets_data() {
        QTest::addColumn<QString>("options");
        QTest::addColumn<int>("frames");
        // 12 packets are the frames 0 to 10 and 13, which is shown after two B-frames that are lost.
        QTest::newRow("MP4") << x264 + QString("-movflags faststart -f mp4") << 11;
        QTest::newRow("Matroska") << x264 + QString("-f matroska") << 11;
        QTest::newRow("AVI") << "-c:v mjpeg -f avi" << 12;
        QTest::newRow("GIF") << "-f gif" << 12;
        QTest::newRow("APNG") << "-f apng" << 12;
    }

    void noticesACutBetweenPackets() {
        QFETCH(QString, options);
        const Scratch folder;
        shell(folder, noisy + options.toStdString() + " video");
        const fs::path cut =
            folder.write("cut", bytesOf(folder / "video").substr(0, packetOffsets(folder / "video").at(12)));
        const VideoInfo info = probeVideo(cut);
        QVERIFY(info.damaged);
        QTEST(info.frames, "frames");
        QVERIFY(isStartOf(readAllFrames(cut, info), readWhole(folder / "video")));
    }

    void stopsAtFramesLostFromABroadcast() {
        const Scratch folder;
        shell(folder, noisy + std::string(x264) + "a.ts");
        const std::vector<size_t> offsets = packetOffsets(folder / "a.ts");
        const fs::path file =
            folder.write("b.ts", bytesOf(folder / "a.ts").erase(offsets[15], offsets[16] - offsets[15]));
        const VideoInfo info = probeVideo(file);
        QVERIFY(info.damaged && info.frames >= 10 && info.frames <= 14);
        QVERIFY(isStartOf(readAllFrames(file, info), readWhole(folder / "a.ts")));
    }

    void stopsAtAFrameLostFromAnMxf() {
        const Scratch folder;
        shell(folder,
              noisy + std::string("-f lavfi -i sine=r=48000:d=1.2 -c:v mpeg2video -bf 2 -q:v 4 a.mxf"));
        const size_t at = packetOffsets(folder / "a.mxf").at(8);
        const fs::path file = folder.write("b.mxf", zeroed(bytesOf(folder / "a.mxf"), at, 64));
        const VideoInfo info = probeVideo(file);
        QVERIFY(info.damaged && info.frames >= 4 && info.frames <= 8);
        QVERIFY(isStartOf(readAllFrames(file, info), readWhole(folder / "a.mxf")));
    }

    void refusesAVideoWithoutAWholeFrame() {
        const Scratch folder;
        shell(folder, noisy + std::string(x264) + "-movflags faststart a.mp4; ffmpeg -i a.mp4 -c copy b.mp4");
        const size_t second = packetOffsets(folder / "a.mp4").at(1);
        const std::string whole = bytesOf(folder / "a.mp4");
        for (const std::string& bytes : {whole.substr(0, second - 100), zeroed(whole, second - 500, 400),
                                         bytesOf(folder / "b.mp4").substr(0, second)})
            VERIFY_CONTAINS(complaint([&] { probeVideo(folder.write("c.mp4", bytes)); }),
                            "damaged or cut short");
    }

    void keepsAllOfAHealthyVideo_data() {
        QTest::addColumn<QString>("options");
        QTest::addColumn<QString>("edit");
        QTest::addColumn<int>("frames");
        const auto row = [](const char* name, const std::string& options, const char* edit, int frames) {
            QTest::newRow(name) << QString::fromStdString(options) << edit << frames;
        };
        const std::string h264 = x264;
        const std::string hevc = x265;
        const std::string mpeg2 = "-c:v mpeg2video -g 10 -bf 2 -flags +cgop -sc_threshold 1000000000 -q:v 4 ";
        const char* joinedLate = "tail -c +$(($(wc -c <a) / 5)) a >b";
        const char* fromMidGroup = "ffmpeg -i a -ss 0.1 -c copy -copyinkf -f matroska b";
        row("H.264 broadcast joined late", h264 + "-f mpegts", joinedLate, 20);
        row("HEVC broadcast joined late", hevc + "-x265-params log-level=none:keyint=10:open-gop=0 -f mpegts",
            joinedLate, 20);
        row("MPEG-2 broadcast joined late", mpeg2 + "-f mpegts", joinedLate, 20);
        row("H.264 copied from mid-group", h264 + "-f mp4", fromMidGroup, 20);
        row("MPEG-4 copied from mid-group", "-c:v mpeg4 -g 10 -f mp4", fromMidGroup, 20);
        row("VP9 copied from mid-group", "-c:v libvpx-vp9 -g 10 -cpu-used 5 -f webm", fromMidGroup, 20);
        row("edit list in an open group", hevc + "-f mp4", "ffmpeg -ss 0.52 -i a -c copy -f mp4 b", 17);
        row("joined segments", h264 + "-f mpegts",
            "ffmpeg -i a -c copy -output_ts_offset 1.2 -f mpegts c; cat a c >b", 60);
        row("data after an MP4", h264 + "-f mp4", "cp a b; echo from the camera >>b", 30);
        row("data after a GIF", "-f gif", "cp a b; echo from an editor >>b", 30);
        row("AVI from a pipe", "-c:v mjpeg -f avi", "ffmpeg -i a -c copy -f avi - >b", 30);
        row("Matroska from a pipe", h264 + "-f mp4", "ffmpeg -i a -c copy -f matroska - >b", 30);
        row("Blu-ray", h264 + "-f mp4", "ffmpeg -i a -c copy -mpegts_m2ts_mode 1 -f mpegts b", 30);
        row("MXF", mpeg2 + "-f mxf", "cp a b", 30);
        row("VP8 with a sector of zeros", "-f mp4",
            "ffmpeg -f lavfi -i testsrc=s=640x360,pad=1080:1920:0:700 -frames:v 6 -pix_fmt yuv420p -c:v "
            "libvpx "
            "-deadline realtime -cpu-used -4 -f webm b; cp b a",
            6);
        row("DASH", h264 + "-f mp4", "ffmpeg -i a -c copy -movflags dash+global_sidx -f mp4 b", 30);
    }

    void keepsAllOfAHealthyVideo() {
        QFETCH(QString, options);
        QFETCH(QString, edit);
        const Scratch folder;
        shell(folder, noisy + options.toStdString() + " a; " + edit.toStdString());
        const VideoInfo info = probeVideo(folder / "b");
        QVERIFY(!info.damaged);
        QTEST(info.frames, "frames");
        const Frames edited = readAllFrames(folder / "b", info);
        const Frames source = readWhole(folder / "a");
        const auto common = static_cast<ptrdiff_t>(std::min(edited.rgb.size(), source.rgb.size()));
        QVERIFY(std::equal(edited.rgb.end() - common, edited.rgb.end(), source.rgb.end() - common));
    }
};

REGISTER_TEST(TestDamage)

}  // namespace tst_damage

#include "tst_damage.moc"
