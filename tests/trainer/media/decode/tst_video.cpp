#include <sys/stat.h>

#include "tests/support/testing.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/media/encode/mp4_writer.h"

namespace tst_video {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

double meanDifference(const Frames& frames, const std::string& rgb) {
    if (frames.rgb.size() != rgb.size()) return INFINITY;
    double sum = 0;
    for (size_t i = 0; i < rgb.size(); ++i) sum += std::abs(frames.rgb[i] - static_cast<uint8_t>(rgb[i]));
    return sum / static_cast<double>(rgb.size());
}

std::string asPlayed(const fs::path& file, const std::string& filter = "null") {
    return ffmpeg("-i FILE -vsync passthrough -sws_flags lanczos+accurate_rnd+full_chroma_int -vf " + filter +
                      " -f rawvideo -pix_fmt rgb24 -",
                  file);
}

const char* const testCard = "-f lavfi -i testsrc2=s=96x64:r=25 -frames:v 40 ";

}  // namespace

class TestVideo : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsWhatAPlayerShows_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("options");
        QTest::newRow("H.264 with B-frames") << "a.mp4" << "-pix_fmt yuv420p -g 10 -bf 3";
        QTest::newRow("open groups of pictures")
            << "a.mp4" << "-pix_fmt yuv420p -x264-params open-gop=1:keyint=8";
        QTest::newRow("BT.709, full range") << "a.mkv"
                                            << "-vf scale=out_color_matrix=bt709:out_range=pc -pix_fmt "
                                               "yuv420p -colorspace bt709 -color_range pc";
        QTest::newRow("variable rate")
            << "a.mp4" << "-vf select='not(between(n,10,24))' -vsync vfr -pix_fmt yuv420p -g 10";
        QTest::newRow("10-bit") << "a.mkv" << "-c:v ffv1 -pix_fmt yuv420p10le";
        QTest::newRow("AVI, which has no timestamps") << "a.avi" << "-c:v libx264 -pix_fmt yuv420p -g 10";
        QTest::newRow("transport stream") << "a.ts" << "-c:v libx264 -pix_fmt yuv420p -g 10";
        QTest::newRow("HEVC") << "a.mp4"
                              << "-c:v libx265 -x265-params log-level=none:keyint=12:temporal-layers=1";
        QTest::newRow("HEVC of one layer, whose B-frames can be skipped")
            << "a.mp4" << "-c:v libx265 -x265-params log-level=none:keyint=12:b-adapt=0";
        QTest::newRow("MPEG-2") << "a.mpg" << "-c:v mpeg2video -g 12 -bf 2";
        QTest::newRow("refreshed without key frames") << "a.mp4" << "-x264-params intra-refresh=1:keyint=10";
        QTest::newRow("odd sides") << "a.webm"
                                   << "-vf scale=75:51,setsar=1 -c:v libvpx-vp9 -pix_fmt yuv420p -g 10";
        QTest::newRow("grey") << "a.mkv" << "-c:v ffv1 -pix_fmt gray";
        QTest::newRow("Motion JPEG") << "a.avi" << "-c:v mjpeg";
        QTest::newRow("WebM") << "a.webm" << "-c:v libvpx -g 10";
        QTest::newRow("GIF") << "a.gif" << "-loop 0";
        QTest::newRow("a name like a URL") << "http:día 1, 50% 'x'.mp4" << "-pix_fmt yuv420p";
    }

    void readsWhatAPlayerShows() {
        QFETCH(QString, name);
        QFETCH(QString, options);
        const Scratch folder;
        const fs::path file = folder / name.toStdString();
        ffmpeg(testCard + options.toStdString(), file);
        const VideoInfo info = probeVideo(file);
        QCOMPARE(info.frames, 40);
        const Frames all = readAllFrames(file, info);
        QVERIFY(meanDifference(all, asPlayed(file)) < 1);

        for (int first = 0; first < 37; ++first) {  // seeking must give the frames that playing does
            const std::array indices{first, first + 3};
            const Frames two = readFrames(file, info, indices, Framing::centerCrop(info.size, info.size));
            for (int i = 0; i < 2; ++i) {
                QVERIFY2(
                    std::equal(two.pixel(i, 0, 0), two.pixel(i + 1, 0, 0), all.pixel(indices.at(i), 0, 0)),
                    qPrintable(QString::number(first)));
            }
        }
    }

    void appliesTheDisplayMatrix() {
        const Scratch folder;
        ffmpeg(std::string(testCard) + "-pix_fmt yuv444p", folder / "plain.mp4");
        const bool hasOption =
            runProgram("ffmpeg", {"-h", "full"}).out.find("-display_rotation") != std::string::npos;
        for (const int degrees : {90, 180, 270}) {
            ffmpeg(fmt::format(fmt::runtime(hasOption ? "-display_rotation {} -i plain.mp4 -c copy"
                                                      : "-i plain.mp4 -c copy -metadata:s:v rotate={}"),
                               degrees),
                   folder / "phone.mov");
            const VideoInfo info = probeVideo(folder / "phone.mov");
            QCOMPARE(info.size.width, degrees == 180 ? 96 : 64);
            QVERIFY(meanDifference(readAllFrames(folder / "phone.mov", info),
                                   asPlayed(folder / "phone.mov")) < 1);
            const Framing corner{
                .size = {24, 16}, .cover = info.size, .left = 6, .top = 10, .mirrored = true};
            QVERIFY(meanDifference(readFrames(folder / "phone.mov", info, std::array{0}, corner),
                                   asPlayed(folder / "phone.mov", "trim=end_frame=1,crop=24:16:6:10,hflip")) <
                    1);
        }
    }

    void resizesAndCropsNonSquarePixels() {
        const Scratch folder;
        ffmpeg(std::string(testCard) + "-vf setsar=2 -pix_fmt yuv444p", folder / "a.mp4");
        const VideoInfo info = probeVideo(folder / "a.mp4");
        QCOMPARE(info.size, (Size{192, 64}));
        const Frames first =
            readFrames(folder / "a.mp4", info, std::array{0}, Framing::centerCrop(info.size, {32, 32}));
        QVERIFY(meanDifference(first, asPlayed(folder / "a.mp4",
                                               "trim=end_frame=1,scale=96:32,format=rgb24,crop=32:32")) < 1);
    }

    void countsOnlyWhatATrimmedClipShows() {
        const Scratch folder;
        ffmpeg(std::string(testCard) + "-pix_fmt yuv420p -g 20", folder / "whole.mp4");
        ffmpeg("-ss 0.4 -i whole.mp4 -c copy", folder / "cut.mp4");
        const VideoInfo info = probeVideo(folder / "cut.mp4");
        QCOMPARE(info.frames, 30);
        QVERIFY(meanDifference(readAllFrames(folder / "cut.mp4", info), asPlayed(folder / "cut.mp4")) < 1);
    }

    void seeksWhereTheContainerAllows_data() {
        QTest::addColumn<QString>("name");
        for (const char* name : {"a.mp4", "a.mkv", "a.ts"}) QTest::newRow(name) << name;
    }

    void seeksWhereTheContainerAllows() {
        QFETCH(QString, name);
        const Scratch folder;
        const fs::path file = folder / name.toStdString();
        ffmpeg(
            "-f lavfi -i testsrc2=s=96x64:r=25:d=6 -f lavfi -i sine=d=6 -c:v libx264 -g 50 -sc_threshold 0",
            file);
        const VideoInfo info = probeVideo(file);
        QCOMPARE(info.keyframes, (std::vector{0, 50, 100}));
        const Frames all = readAllFrames(file, info);
        const std::array indices{149, 3, 3, 77, 50};  // far apart, repeated and out of order
        const Frames some = readFrames(file, info, indices, Framing::centerCrop(info.size, info.size));
        for (int i = 0; i < some.count; ++i)
            QVERIFY(std::equal(some.pixel(i, 0, 0), some.pixel(i + 1, 0, 0), all.pixel(indices.at(i), 0, 0)));
    }

    void opensNothingButTheFileItself() {
        const Scratch folder;
        ffmpeg(std::string(testCard) + "-c:v libx264", folder / "real.ts");
        const auto probe = [&](const fs::path& file) { return complaint([&] { probeVideo(file); }); };
        VERIFY_CONTAINS(probe(folder.write("a.mp4", "ffconcat version 1.0\nfile real.ts\n")), "playlist");
        const std::string playlist =
            "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nreal.ts\n#EXT-X-ENDLIST\n";
        VERIFY_CONTAINS(probe(folder.write("b.mp4", playlist)), "a video");
        VERIFY_CONTAINS(probe("concat:" + (folder / "real.ts").string()), "No such file");
        QCOMPARE(::mkfifo((folder / "pipe.mp4").c_str(), 0600), 0);
        VERIFY_CONTAINS(probe(folder / "pipe.mp4"), "not an ordinary file");
    }

    void refusesFramesBeyondTheLimit() {
        const Scratch folder;
        ffmpeg("-f lavfi -i color=s=16386x16 -frames:v 1", folder / "a.png");
        VERIFY_CONTAINS(complaint([&] { probeVideo(folder / "a.png"); }), "16386×16, and the limit is 16384");
    }

    void writesTheMp4ThatBrowsersPlay() {
        Frames frames(5, {32, 16});
        const std::array<uint8_t, 3> colour{200, 60, 30};
        for (size_t i = 0; i < frames.rgb.size(); ++i) frames.rgb[i] = colour.at(i % 3);
        const Scratch folder;
        writeMp4(folder / "a.mp4", frames, 8);

        const Outcome probe = runProgram(
            "ffprobe", {"-show_entries", "stream=codec_name,profile,pix_fmt,color_space,duration,nb_frames",
                        "-of", "csv=p=0", folder / "a.mp4"});
        QCOMPARE(probe.out, "h264,High,yuv420p,bt709,0.625000,5\n");
        QVERIFY(meanDifference(frames, asPlayed(folder / "a.mp4")) < 1.5);
        QFile file(folder / "a.mp4");
        QVERIFY(file.open(QIODevice::ReadOnly));
        const QByteArray bytes = file.readAll();
        QVERIFY(bytes.indexOf("moov") < bytes.indexOf("mdat"));
    }
};

REGISTER_TEST(TestVideo)

}  // namespace tst_video

#include "tst_video.moc"
