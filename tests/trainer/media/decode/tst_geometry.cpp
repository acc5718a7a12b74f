#include <bit>

#include "test_card.h"
#include "trainer/dataset/scan/media_info.h"

namespace tst_geometry {

using namespace reelsmith;
using namespace reelsmith::testing;
using namespace reelsmith::test_card;

namespace {

/// The card at (20, 8) in a black frame of 96×80.
const char* const paddedCard =
    "ffmpeg -loop 1 -i card.ppm -frames:v 3 -vf pad=96:80:20:8,setsar=1 -pix_fmt yuv420p -crf 1 ";

std::string element(uint32_t id, const std::string& payload) {
    return bigEndianBytes(id, id > 0xFF ? 2 : 1) + bigEndianBytes(0x4000 + payload.size(), 2) + payload;
}

std::string number(uint32_t id, uint32_t value) {
    return element(id, bigEndianBytes(value));
}

std::string angle(uint32_t id, float degrees) {
    return number(id, std::bit_cast<uint32_t>(degrees));
}

/// Adds elements to the Video element of a Matroska file from a pipe, whose Segment has no size.
std::string withVideoElements(std::string mkv, const std::string& elements) {
    const size_t tracks = mkv.rfind("\x16\x54\xAE\x6B", mkv.find("V_MPEG4")) + 4;
    const auto grow = [&](size_t at) {
        const int length = 1 + std::countl_zero(static_cast<uint8_t>(mkv[at]));
        uint64_t size = 0;
        for (int i = 0; i < length; ++i) size = size << 8U | static_cast<uint8_t>(mkv[at + i]);
        mkv.replace(at, length, bigEndianBytes(size + elements.size(), length));
        return at + length;
    };
    grow(grow(tracks) + 1);
    const size_t width = mkv.find("\xB0\x81", tracks);
    grow(mkv.rfind('\xE0', width) + 1);
    return mkv.insert(width, elements);
}

}  // namespace

class TestGeometry : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void takesTheDefaultStream_data() {
        QTest::addColumn<QString>("options");
        QTest::newRow("first") << "-map 0 -map 1 -disposition:v:0 default -disposition:v:1 0 -f matroska";
        QTest::newRow("second") << "-map 1 -map 0 -disposition:v:0 0 -disposition:v:1 default -f matroska";
        QTest::newRow("MP4") << "-map 1 -map 0 -disposition:v:0 0 -disposition:v:1 default -f mp4";
        QTest::newRow("the largest, without one") << "-map 1 -map 0 -s:v:0 32x32 -c:v libx264 -f mpegts";
    }

    void takesTheDefaultStream() {
        QFETCH(QString, options);
        const Scratch folder;
        folder.write("card.ppm", ppm());
        shell(folder, "ffmpeg -loop 1 -t 0.4 -i card.ppm -f lavfi -i color=gray:s=128x128:d=0.4 " +
                          options.toStdString() + " a");
        const Frames frames = readWhole(folder / "a");
        QCOMPARE(frames.size, (Size{64, 64}));
        QCOMPARE_LE(errorOf(frames, card, 9), 4);
    }

    void cropsAsTheContainerSays() {
        const Scratch folder;
        folder.write("card.ppm", ppm());
        shell(folder,
              paddedCard + std::string("a.mp4; ffmpeg -i a.mp4 -c copy -write_crc32 0 -f matroska - >a.mkv"));
        const auto matroska = [&](const std::string& elements) {
            return readWhole(folder.write("b.mkv", withVideoElements(bytesOf(folder / "a.mkv"), elements)));
        };
        const std::string crop =
            number(0x54CC, 20) + number(0x54DD, 12) + number(0x54BB, 8) + number(0x54AA, 8);
        std::string clap;
        for (const int value : {64, 1, 64, 1, 8, 2, 0, 1}) clap += bigEndianBytes(value);
        const std::string mp4 = withSampleEntryBox(bytesOf(folder / "a.mp4"), "clap", clap);
        const std::string wide = withSampleEntryBox(mp4, "pasp", bigEndianBytes(2) + bigEndianBytes(1));

        for (const auto& [frames, width] : {std::pair{matroska(crop), 64},
                                            {matroska(crop + number(0x54B0, 128) + number(0x54BA, 64)), 128},
                                            // mkvmerge's display size is the whole frame's.
                                            {matroska(crop + number(0x54B0, 96) + number(0x54BA, 80)), 64},
                                            {matroska(crop + number(0x54B0, 192) + number(0x54BA, 80)), 128},
                                            {readWhole(folder.write("b.mp4", mp4)), 64},
                                            {readWhole(folder.write("c.mp4", wide)), 128}}) {
            QCOMPARE(frames.size, (Size{width, 64}));
            QCOMPARE_LE(errorOf(frames, card, 2), 4);
            QCOMPARE_LE(std::abs(*frames.pixel(2, 0, 0) - card[0][0]), 10);
            QCOMPARE_LE(std::abs(*frames.pixel(2, width - 1, 63) - card[3][0]), 10);
        }
        QCOMPARE(matroska(number(0x54B0, 48) + number(0x54BA, 80)).size, (Size{48, 80}));
        QCOMPARE(matroska(number(0x54CC, 96)).size, (Size{96, 80}));
    }

    void turnsAsAMatroskaProjectionSays() {
        const Scratch folder;
        folder.write("card.ppm", ppm(card, {64, 32}));
        shell(folder, "ffmpeg -i card.ppm -crf 1 -write_crc32 0 -f matroska - >a.mkv");
        struct Pose {
            float yaw;
            float roll;
            std::array<int, 4> order;
        };
        for (const auto& [yaw, roll, order] : {Pose{0, 90, {1, 3, 0, 2}},
                                               {0, -90, {2, 0, 3, 1}},
                                               {0, 180, {3, 2, 1, 0}},
                                               {180, 0, {1, 0, 3, 2}},
                                               {180, 90, {0, 2, 1, 3}}}) {
            const std::string projection = element(0x7670, angle(0x7673, yaw) + angle(0x7675, roll));
            const Frames frames =
                readWhole(folder.write("b.mkv", withVideoElements(bytesOf(folder / "a.mkv"), projection)));
            QCOMPARE(frames.size.width, std::abs(roll) == 90 ? 32 : 64);
            QCOMPARE_LE(errorOf(frames, arranged(order)), 4);
        }
    }

    void keepsShapesWhenTheFramesChange_data() {
        QTest::addColumn<QString>("filter");
        QTest::addColumn<QString>("format");
        QTest::newRow("wider") << "pad=192:64:64:0" << "matroska";
        QTest::newRow("taller") << "pad=64:192:0:64" << "mpegts";
        QTest::newRow("larger") << "scale=128:128:flags=neighbor" << "matroska";
        QTest::newRow("wider pixels") << "scale=16:64:flags=neighbor,pad=64:64:24:0,setsar=4" << "mpegts";
    }

    void keepsShapesWhenTheFramesChange() {
        QFETCH(QString, filter);
        QFETCH(QString, format);
        const Scratch folder;
        folder.write("card.ppm", ppm());
        shell(folder, fmt::format("{0} -vf setsar=1 a.h264; {0} -vf {1} b.h264; cat a.h264 b.h264 >c.h264; "
                                  "ffmpeg -r 16 -i c.h264 -c copy -f {2} a",
                                  "ffmpeg -loop 1 -i card.ppm -frames:v 5 -bf 0 -crf 1", filter.toStdString(),
                                  format.toStdString()));
        const ProbeResult probe = probeFile(folder / "a");  // as the scan keeps it
        const VideoInfo info = unpackVideoInfo(probe.media, probe.details);
        QCOMPARE(info.size, (Size{64, 64}));
        QCOMPARE(info.frames, 10);
        const Frames frames = readAllFrames(folder / "a", info);
        for (int frame = 0; frame < frames.count; ++frame) QCOMPARE_LE(errorOf(frames, card, frame), 10);
        const Frames corner = readFrames(folder / "a", info, std::array{8},
                                         {.size = {16, 16}, .cover = info.size, .left = 40, .top = 8});
        QCOMPARE_LE(errorOf(corner, arranged({1, 1, 1, 1})), 10);
    }
};

REGISTER_TEST(TestGeometry)

}  // namespace tst_geometry

#include "tst_geometry.moc"
