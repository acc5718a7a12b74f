#include <bit>

#include "tests/support/testing.h"
#include "trainer/media/decode/picture/exif.h"
#include "trainer/media/decode/video_reader.h"

namespace tst_pictures {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

using Rgb = std::array<int, 3>;

Frames readAll(const fs::path& file) {
    return readAllFrames(file, probeVideo(file));
}

int distance(const uint8_t* pixel, const Rgb& expected) {
    return std::max({std::abs(pixel[0] - expected[0]), std::abs(pixel[1] - expected[1]),
                     std::abs(pixel[2] - expected[2])});
}

/// Orange in the top left quarter, and blue elsewhere.
constexpr Rgb orange{230, 120, 20};
constexpr Rgb blue{20, 60, 200};
const char* const card =
    "-f lavfi -i "
    "color=0x143CC8:s=64x32:r=10,format=rgb24[a];color=0xE67814:s=32x16:r=10,format=rgb24[b];[a][b]overlay="
    "format=rgb ";

/// Writes 10-bit BT.2020 of one colour, given as the signal's R'G'B' from 0 to 1.
void writeHdr(const fs::path& file, const std::string& transfer, const std::array<double, 3>& signal) {
    const double luma = 0.2627 * signal[0] + 0.678 * signal[1] + 0.0593 * signal[2];
    ffmpeg(fmt::format(
               "-f lavfi -i color=s=64x64,format=yuv420p10le,geq={:.0f}:{:.0f}:{:.0f} -frames:v 2 -c:v ffv1 "
               "-color_primaries bt2020 -colorspace bt2020nc -color_trc {}",
               64 + 876 * luma, 512 + 896 * (signal[2] - luma) / 1.8814,
               512 + 896 * (signal[0] - luma) / 1.4746, transfer),
           file);
}

/// A little-endian RGB TIFF, orange in the top left quarter. Its IFD follows 96 KiB of pixels.
std::string tiffWith(uint32_t orientation, uint32_t compression) {
    constexpr uint32_t width = 256;
    constexpr uint32_t height = 128;
    constexpr uint32_t pixelBytes = 3 * width * height;
    std::string tiff("II*\0", 4);
    const auto add = [&](uint32_t value, size_t bytes) {
        tiff.append(std::bit_cast<std::array<char, 4>>(value).data(), bytes);
    };
    add(14 + pixelBytes, 4);
    for (int channel = 0; channel < 3; ++channel) add(8, 2);  // BitsPerSample
    for (uint32_t i = 0; i < width * height; ++i) {
        for (const int value : i % width < width / 2 && i / width < height / 2 ? orange : blue) add(value, 1);
    }
    constexpr uint32_t u16 = 3;
    constexpr uint32_t u32 = 4;
    const std::vector<std::array<uint32_t, 4>> entries{// tag, type, count, value or offset
                                                       {256, u16, 1, width},       {257, u16, 1, height},
                                                       {258, u16, 3, 8},           {259, u16, 1, compression},
                                                       {262, u16, 1, 2},           {273, u32, 1, 14},
                                                       {274, u16, 1, orientation}, {277, u16, 1, 3},
                                                       {278, u16, 1, height},      {279, u32, 1, pixelBytes}};
    add(static_cast<uint32_t>(entries.size()), 2);
    for (const auto& [tag, type, count, value] : entries) {
        add(tag, 2);
        add(type, 2);
        add(count, 4);
        add(value, 4);
    }
    add(0, 4);
    return tiff;
}

/// SMPTE ST 2084.
double pqSignal(double nits) {
    const double y = std::pow(nits / 10000, 0.1593017578125);
    return std::pow((0.8359375 + 18.8515625 * y) / (1 + 18.6875 * y), 78.84375);
}

}  // namespace

class TestPictures : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void keepsColoursAndCorners_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("options");
        const auto row = [](const char* name, const char* options) {
            QTest::newRow(name) << name << options;
        };
        row("still.png", "-frames:v 1");
        row("deep.png", "-frames:v 1 -pix_fmt rgb48be");
        row("still.jpg", "-frames:v 1 -q:v 1");
        row("still.bmp", "-frames:v 1");
        row("still.tiff", "-frames:v 1");
        row("still.webp", "-frames:v 1 -lossless 1");
        row("709.mp4", "-frames:v 2 -vf scale=out_color_matrix=bt709 -pix_fmt yuv420p -colorspace bt709");
        row("full.mp4", "-frames:v 2 -pix_fmt yuvj420p");
        row("prores.mov", "-frames:v 2 -c:v prores_ks -pix_fmt yuv422p10le");
        row("rgb.mp4", "-frames:v 2 -c:v libx264rgb");
    }

    void keepsColoursAndCorners() {
        QFETCH(QString, name);
        QFETCH(QString, options);
        const Scratch folder;
        ffmpeg(card + options.toStdString(), folder / name.toStdString());
        const Frames frames = readAll(folder / name.toStdString());
        QCOMPARE(frames.size, (Size{64, 32}));
        QCOMPARE_LE(distance(frames.pixel(0, 8, 4), orange), 4);
        QCOMPARE_LE(distance(frames.pixel(0, 56, 4), blue), 4);
        QCOMPARE_LE(distance(frames.pixel(0, 8, 28), blue), 4);
    }

    void resizesBothAxesAlikeAtEveryRatio() {
        const Scratch folder;
        ffmpeg("-f lavfi -i color=gray:size=256x32,format=gbrp,noise=alls=100 -frames:v 1",
               folder / "wide.png");
        ffmpeg("-i wide.png -vf transpose=cclock_flip", folder / "tall.png");
        const VideoInfo wideInfo = probeVideo(folder / "wide.png");
        const VideoInfo tallInfo = probeVideo(folder / "tall.png");
        for (const bool linear : {false, true}) {
            for (int length = 64; length < 256; ++length) {
                const auto scaled = [&](const char* name, const VideoInfo& info, Size size) {
                    return readFrames(folder / name, info, std::array{0},
                                      {.size = size, .cover = size, .bilinear = linear});
                };
                const Frames wide = scaled("wide.png", wideInfo, {length, 32});
                const Frames tall = scaled("tall.png", tallInfo, {32, length});
                int worst = 0;
                for (int i = 0; i < 32 * length; ++i) {
                    const uint8_t* other = tall.pixel(0, i % 32, i / 32);
                    worst = std::max(worst,
                                     distance(wide.pixel(0, i / 32, i % 32), {other[0], other[1], other[2]}));
                }
                QVERIFY2(worst <= 1, qPrintable(QString("%1 levels at %2 pixels").arg(worst).arg(length)));
            }
        }
    }

    void readsAnimatedWebp() {
        const Scratch folder;
        const std::string source = "-f lavfi -i testsrc=s=96x64:r=10 -frames:v 20 ";
        ffmpeg(source + "-c:v libwebp_anim -lossless 1 -pix_fmt bgra", folder / "a.webp");
        ffmpeg(source + "-c:v png", folder / "a.mov");
        const std::string expected = ffmpeg("-i FILE -f rawvideo -pix_fmt rgb24 -", folder / "a.mov");
        const VideoInfo info = probeVideo(folder / "a.webp");
        QCOMPARE(info.fps, 10.0);
        QVERIFY(readAllFrames(folder / "a.webp", info).rgb ==
                std::vector<uint8_t>(expected.begin(), expected.end()));
    }

    void appliesJpegOrientationAndIgnoresTrailingData() {
        using namespace std::string_literals;
        const Scratch folder;
        ffmpeg(card + "-frames:v 1 -q:v 1"s, folder / "a.jpg");
        const std::string jpeg = ffmpeg("-i FILE -c copy -f mjpeg -", folder / "a.jpg");
        // One EXIF entry: orientation 6, a quarter turn clockwise.
        const std::string exif =
            "\xFF\xE1\0\x22"s + "Exif\0\0MM\0\x2A\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"s;
        const Frames frames =
            readAll(folder.write("b.jpg", jpeg.substr(0, 2) + exif + jpeg.substr(2) + jpeg));
        QCOMPARE(frames.count, 1);
        QCOMPARE(frames.size, (Size{32, 64}));
        QCOMPARE_LE(distance(frames.pixel(0, 28, 8), orange), 4);
        QCOMPARE_LE(distance(frames.pixel(0, 4, 8), blue), 4);
    }

    void appliesPngAndWebpOrientation() {
        using namespace std::string_literals;
        const Scratch folder;
        const std::string tags = "MM\0\x2A\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"s;
        const auto make = [&](const std::string& options) {
            return ffmpeg(card + "-frames:v 1 "s + options + " FILE", "-");
        };
        const std::string png = make("-c:v png -f image2pipe");
        std::string webp = make("-lossless 1 -c:v libwebp -f image2pipe");
        webp = "WEBPVP8X\x0A\0\0\0\x08\0\0\0\x3F\0\0\x1F\0\0"s + webp.substr(12) + "EXIF\x1A\0\0\0"s + tags;
        const auto length = std::bit_cast<std::array<char, 4>>(static_cast<uint32_t>(webp.size()));
        for (const fs::path& file : {folder.write("a.png", png.substr(0, 33) + "\0\0\0\x1A"s + "eXIf" + tags +
                                                               "\0\0\0\0"s + png.substr(33)),
                                     folder.write("a.webp", "RIFF" + std::string(length.data(), 4) + webp)}) {
            const Frames frames = readAll(file);
            QCOMPARE(frames.size, (Size{32, 64}));
            QCOMPARE_LE(distance(frames.pixel(0, 28, 8), orange), 4);
            QCOMPARE_LE(distance(frames.pixel(0, 4, 8), blue), 4);
        }
    }

    void readsTiffTagsAfterThePixels() {
        const Scratch folder;
        const Frames frames = readAll(folder.write("a.tiff", tiffWith(6, 1)));
        QCOMPARE(frames.size, (Size{128, 256}));
        QCOMPARE_LE(distance(frames.pixel(0, 120, 8), orange), 4);
        QCOMPARE_LE(distance(frames.pixel(0, 8, 8), blue), 4);
        QVERIFY(readImageTags(LocalFile(folder.write("b.tiff", tiffWith(1, 7)))).isJpegInTiff);
        const fs::path truncated = folder.write("c.tiff", tiffWith(6, 1).substr(0, 1000));
        QVERIFY(readImageTags(LocalFile(truncated)).orientation == Orientation());
    }

    void usesTheContainersColorSpace() {
        const Scratch folder;
        ffmpeg(
            "-f lavfi -i "
            "color=0xC81E1E:s=32x32,format=rgb24,scale=out_color_matrix=bt709,format=yuv422p10le,setparams="
            "colorspace=unknown -frames:v 2 -c:v prores_ks -colorspace bt709 -color_primaries bt709 "
            "-color_trc bt709",
            folder / "a.mov");
        QCOMPARE_LE(distance(readAll(folder / "a.mov").pixel(0, 9, 9), {200, 30, 30}), 4);
    }

    void compositesAlphaOnWhite_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("options");
        QTest::newRow("PNG") << "a.png" << "-c:v png";
        QTest::newRow("WebP") << "a.webp" << "-lossless 1";
        QTest::newRow("VP9") << "a.webm" << "-c:v libvpx-vp9 -pix_fmt yuva420p";
        QTest::newRow("ProRes") << "a.mov" << "-c:v prores_ks -pix_fmt yuva444p10le";
    }

    void compositesAlphaOnWhite() {
        QFETCH(QString, name);
        QFETCH(QString, options);
        const Scratch folder;
        ffmpeg("-f lavfi -i color=0xC80000@0.5:s=32x32,format=rgba -frames:v 1 " + options.toStdString(),
               folder / name.toStdString());
        QCOMPARE_LE(distance(readAll(folder / name.toStdString()).pixel(0, 9, 9), {227, 127, 127}), 4);
    }

    void toneMapsHdr() {
        const Scratch folder;
        const auto shown = [&](const std::string& transfer, const std::array<double, 3>& signal) {
            writeHdr(folder / "a.mkv", transfer, signal);
            return readAll(folder / "a.mkv");
        };
        const auto grey = [&](const std::string& transfer, double signal) {
            return int{*shown(transfer, {signal, signal, signal}).pixel(0, 9, 9)};
        };
        // ITU-R BT.2408: a grey card is 26 cd/m², or 38% in HLG, and white is 203 cd/m², or 75%.
        const double card26 = 255 * std::pow(26 / 203.0, 1 / 2.4);
        QCOMPARE_LE(std::abs(grey("smpte2084", pqSignal(26)) - card26), 2);
        QCOMPARE_LE(std::abs(grey("arib-std-b67", 0.38) - card26), 2);
        const int white = grey("smpte2084", pqSignal(203));
        QCOMPARE_LE(std::abs(grey("arib-std-b67", 0.75) - white), 2);
        QVERIFY(white > 220 && white < grey("smpte2084", pqSignal(600)));
        QVERIFY(grey("smpte2084", pqSignal(600)) < grey("smpte2084", pqSignal(4000)));

        // ITU-R BT.2087: BT.709's (0.4, 0.1, 0.1) in BT.2020's primaries.
        const auto channel = [](double shareOfRed) { return pqSignal(203 * (0.1 + 0.3 * shareOfRed)); };
        const Frames red = shown("smpte2084", {channel(0.6274), channel(0.0691), channel(0.0164)});
        QCOMPARE_LE(distance(red.pixel(0, 9, 9), {174, 98, 98}), 2);
    }

    void deinterlaces() {
        const Scratch folder;
        // A white bar, from row 16 to 47, that moves 16 pixels between the two fields.
        ffmpeg(
            "-f lavfi -i color=s=96x64:r=50,geq='16+219*between(X-16*N,0,15)*between(Y,16,47)':128:128,"
            "tinterlace=interleave_top -frames:v 3 -flags +ildct+ilme -crf 1",
            folder / "a.mp4");
        const Frames frames = readAll(folder / "a.mp4");
        QCOMPARE(frames.size, (Size{96, 64}));
        for (int y = 22; y < 42; ++y) {
            QCOMPARE_LE(distance(frames.pixel(1, 40, y), {255, 255, 255}), 4);
            QCOMPARE_LE(distance(frames.pixel(1, 56, y), {0, 0, 0}), 4);
        }
        QVERIFY(*frames.pixel(1, 40, 14) < 20 && *frames.pixel(1, 40, 16) > 235);
    }
};

REGISTER_TEST(TestPictures)

}  // namespace tst_pictures

#include "tst_pictures.moc"
