#include <fmt/ranges.h>

#include "test_card.h"

namespace tst_index {

using namespace reelsmith;
using namespace reelsmith::testing;
using namespace reelsmith::test_card;

namespace {

/// Shell functions that encode 40 frames, and take the rest of ffmpeg's options.
const char* const encoders =
    "encode() { ffmpeg -f lavfi -i testsrc2=s=96x64:r=25:d=1.6,noise=alls=10:allf=t -threads 1 \"$@\"; }; "
    "h264() { p=$1; shift; encode -c:v libx264 -x264-params keyint=12:b-adapt=0:$p \"$@\"; }; "
    "hevc() { p=$1; shift; encode -c:v libx265 -x265-params log-level=none:keyint=12:b-adapt=0:$p \"$@\"; }; "
    "vpx() { c=$1; shift; encode -c:v $c -cpu-used 4 -g 20 \"$@\"; }; "
    "altref() { for n in 1 2; do vpx $1 -b:v 100k -auto-alt-ref 1 -lag-in-frames 16 -pass $n -f webm $2; "
    "done; }; "
    "av1() { encode -c:v libaom-av1 -cpu-used 8 -g 20 \"$@\"; }; "
    "resized() { vpx $1 a.webm; vpx $1 -s 128x96 b.webm; printf 'file a.webm\\nfile b.webm' >list; "
    "ffmpeg -f concat -i list -c copy -f webm video; }; ";

std::string describe(const VideoInfo& info) {
    return fmt::format(
        "{}x{}, {} frames at {} fps, damaged {}, turned {} {} {}, {} sizes, keyframes {}, times {} × {}",
        info.size.width, info.size.height, info.frames, info.fps, info.damaged, info.orientation.transposed,
        info.orientation.flipX, info.orientation.flipY, info.sizeChanges.size(),
        fmt::join(info.keyframes, " "), fmt::join(info.timestamps, " "), info.timeBase);
}

std::vector<uint8_t> pixelsAt(const fs::path& file, const VideoInfo& info, int index) {
    const Frames frame = readFrames(file, info, std::array{index}, Framing::centerCrop(info.size, info.size));
    return {frame.rgb.begin(), frame.rgb.end()};
}

void addRow(const char* name, const char* command) {
    QTest::newRow(name) << command;
}

void addCommonCodecs() {
    QTest::addColumn<QString>("command");
    addRow("H.264", "h264 bframes=3 -movflags faststart -f mp4 video");
    addRow("H.264 in Matroska", "h264 open-gop=1 -f matroska video");
    addRow("H.264 in a transport stream", "h264 bframes=3 -f mpegts video");
    addRow("HEVC", "hevc open-gop=1 -movflags faststart -f mp4 video");
    addRow("MPEG-2", "encode -c:v mpeg2video -g 12 -bf 2 -q:v 4 -f mxf video");
    addRow("MPEG-4", "encode -c:v mpeg4 -g 12 -bf 2 -q:v 4 -movflags faststart -f mp4 video");
}

fs::path makeVideo(const Scratch& folder) {
    QFETCH(QString, command);
    shell(folder, encoders + command.toStdString());
    return folder / "video";
}

}  // namespace

class TestIndex : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void equalsDecoding_data() {
        addCommonCodecs();
        addRow("FLV", "h264 bframes=3 -f flv video");
        addRow("slices", "h264 slices=3 -f mp4 video");
        addRow("interlaced in frames", "h264 interlaced=1 -f mp4 video");
        addRow("refreshed without keyframes", "h264 intra-refresh=1 -f mp4 video");
        addRow("filler", "h264 nal-hrd=cbr:bitrate=2000:vbv-maxrate=2000:vbv-bufsize=500 -f mpegts video");
        addRow("fragments", "h264 bframes=3 -movflags frag_keyframe+empty_moov -f mp4 video");
        addRow("variable rate",
               "h264 bframes=3 -vf \"select='not(between(n,10,24))'\" -vsync vfr -f mp4 video");
        addRow("cropped, with wide pixels", "h264 bframes=3 -vf scale=90:50,setsar=2 -f mp4 video");
        addRow("an edit list", "h264 bframes=3 a.mp4; ffmpeg -ss 0.7 -i a.mp4 -t 0.6 -c copy -f mp4 video");
        addRow("an edit list in an open group",
               "hevc open-gop=1 a.mp4; ffmpeg -ss 0.7 -i a.mp4 -c copy -f mp4 video");
        addRow("HEVC with temporal layers", "hevc temporal-layers=1:open-gop=0 -f matroska video");
        addRow("MPEG-4 in AVI", "encode -c:v mpeg4 -g 12 -f avi video");
        addRow("VP8 with hidden frames", "altref libvpx video");
        addRow("VP9 with superframes", "altref libvpx-vp9 video");
        addRow("VP9 with hidden frames",
               "altref libvpx-vp9 a; ffmpeg -i a -c copy -bsf:v vp9_superframe_split -f matroska video");
        addRow("VP9 in 10-bit 4:4:4", "vpx libvpx-vp9 -pix_fmt yuv444p10le -f webm video");
        addRow("AV1", "av1 -f mp4 video");
        addRow("ProRes", "encode -c:v prores -f mov video");
        addRow("DNxHR", "encode -c:v dnxhd -profile:v dnxhr_lb -s 256x128 -pix_fmt yuv422p -f mov video");
    }

    void equalsDecoding() {
        const Scratch folder;
        const fs::path file = makeVideo(folder);
        const auto indexed = indexVideo(file);
        QVERIFY(indexed && indexed->isIndexed);
        const VideoInfo decoded = probeVideo(file);
        QCOMPARE(describe(*indexed), describe(decoded));
        VideoInfo sequential = decoded;
        sequential.keyframes.clear();
        const Frames all = readAllFrames(file, sequential);
        for (int i = 0; i < all.count; ++i)
            QVERIFY(std::ranges::equal(pixelsAt(file, *indexed, i),
                                       std::span(all.pixel(i, 0, 0), all.frameBytes())));
    }

    void leavesToDecoding_data() {
        QTest::addColumn<QString>("command");
        addRow("no times", "h264 bframes=3 -f avi video");
        addRow("times in decoding order", "h264 bframes=3 a.avi; ffmpeg -i a.avi -c copy -f mp4 video");
        addRow("times that start again", "h264 bframes=3 a.ts; cat a.ts a.ts >video");
        addRow("a start in mid-group",
               "h264 bframes=0 a.mp4; ffmpeg -i a.mp4 -ss 0.1 -c copy -copyinkf -f matroska video");
        addRow("leading frames", "hevc open-gop=1 a.mp4; ffmpeg -i a.mp4 -ss 0.3 -c copy -f matroska video");
        addRow(
            "a change of size",
            "h264 bframes=0 a.ts; h264 bframes=0 -s 128x96 -output_ts_offset 1.6 b.ts; cat a.ts b.ts >video");
        addRow("a change of pixel aspect",
               "h264 bframes=0 a.ts; h264 bframes=0 -vf setsar=2 -output_ts_offset 1.6 b.ts; cat a.ts b.ts "
               ">video");
        addRow("a change of size in VP8", "resized libvpx");
        addRow("a change of size in VP9", "resized libvpx-vp9");
        addRow("packed B-frames", "encode -c:v libxvid -g 12 -bf 2 -f mp4 video");
        addRow("alpha", "vpx libvpx-vp9 -pix_fmt yuva420p -f webm video");
        addRow("an edit list in AV1", "av1 a.mp4; ffmpeg -ss 1 -i a.mp4 -c copy -f mp4 video");
        addRow("GIF", "encode -f gif video");
        addRow("WebP", "encode -c:v libwebp_anim -f webp video");
    }

    void leavesToDecoding() {
        const Scratch folder;
        const fs::path file = makeVideo(folder);
        QVERIFY(probeVideo(file).frames > 1);
        QVERIFY(!indexVideo(file));
    }

    void leavesCutsAndHolesToDecoding_data() { addCommonCodecs(); }

    void leavesCutsAndHolesToDecoding() {
        const Scratch folder;
        const std::string whole = bytesOf(makeVideo(folder));
        int damaged = 0;
        for (const size_t percent : {45, 55, 67, 80}) {
            const size_t at = whole.size() * percent / 100 / 188 * 188;  // a whole transport packet
            const auto zeroed = [&](size_t count) {
                return std::string(whole).replace(at, count, count, '\0');
            };
            for (const std::string& bytes : {whole.substr(0, at), zeroed(whole.size() - at), zeroed(4096)}) {
                const fs::path file = folder.write("damaged", bytes);
                if (!probeVideo(file).damaged) continue;
                ++damaged;
                QVERIFY2(!indexVideo(file), qPrintable(QString::number(percent)));
            }
        }
        QCOMPARE_GE(damaged, 8);
    }

    void readingCatchesWhatOnlyDecodingShows_data() { addCommonCodecs(); }

    void readingCatchesWhatOnlyDecodingShows() {
        const Scratch folder;
        const fs::path original = makeVideo(folder);
        const std::string whole = bytesOf(original);
        const Frames all = readWhole(original);
        const size_t start = whole.substr(4, 4) == "ftyp" ? whole.find("mdat") : 0;  // after an MP4's index
        int hidden = 0;
        for (size_t percent = 30; percent < 95; ++percent) {
            const size_t at = start + (whole.size() - start) * percent / 100;
            const fs::path file = folder.write("damaged", std::string(whole).replace(at, 8, 8, '\xFF'));
            const auto info = indexVideo(file);
            if (!info || !probeVideo(file).damaged) continue;
            ++hidden;
            int refused = 0;
            for (int i = 0; i < info->frames; ++i) {
                try {
                    QVERIFY2(std::ranges::equal(pixelsAt(file, *info, i),
                                                std::span(all.pixel(i, 0, 0), all.frameBytes())),
                             qPrintable(QString("frame %1, with damage at %2%").arg(i).arg(percent)));
                } catch (const BadInput& error) {
                    VERIFY_CONTAINS(error.what(), "it is damaged near frame");
                    ++refused;
                }
            }
            QVERIFY(refused > 0 && refused < info->frames);
        }
        QVERIFY(hidden > 0);
    }
};

REGISTER_TEST(TestIndex)

}  // namespace tst_index

#include "tst_index.moc"
