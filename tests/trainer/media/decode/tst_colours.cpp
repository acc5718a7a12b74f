#include <zlib.h>

#include "test_card.h"

namespace tst_colours {

using namespace reelsmith;
using namespace reelsmith::testing;
using namespace reelsmith::test_card;

namespace {

using Matrix = std::array<std::array<double, 3>, 3>;

// From linear BT.709: SMPTE EG 432-1's P3 with D65, and ITU-R BT.2087.
constexpr Matrix toP3{{{0.8225, 0.1775, 0}, {0.0332, 0.9668, 0}, {0.0171, 0.0724, 0.9105}}};
constexpr Matrix toBt2020{{{0.6274, 0.3293, 0.0433}, {0.0691, 0.9195, 0.0114}, {0.0164, 0.0880, 0.8956}}};
constexpr Matrix unchanged{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

/// The card in other primaries, decoded and encoded with these gammas; 0 is sRGB's curve.
Quarters cardIn(const Matrix& matrix, double from, double to) {
    const auto decode = [&](double v) {
        return from > 0 ? std::pow(v, from) : std::pow((v + 0.055) / 1.055, 2.4);
    };
    const auto encode = [&](double v) {
        return to > 0 ? std::pow(v, 1 / to) : 1.055 * std::pow(v, 1 / 2.4) - 0.055;
    };
    Quarters result{};
    for (size_t i = 0; i < 12; ++i) {
        double light = 0;
        for (size_t c = 0; c < 3; ++c) light += matrix.at(i % 3).at(c) * decode(card.at(i / 3).at(c) / 255.0);
        result.at(i / 3).at(i % 3) = static_cast<int>(std::lround(255 * encode(light)));
    }
    return result;
}

const char* const profiles = "icc=/usr/share/color/icc/colord; ";
const char* const makeAdobePng =
    "convert card.ppm -profile $icc/sRGB.icc -profile $icc/AdobeRGB1998.icc png24:a.png; ";

std::string pngChunk(const std::string& type, const std::string& payload) {
    const std::string body = type + payload;
    return bigEndianBytes(payload.size()) + body +
           bigEndianBytes(crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

/// An ICC version 2 profile with one tag besides its white point.
std::string iccProfile(const std::string& signatures, const std::string& tag, const std::string& data) {
    const std::string d50 = bigEndianBytes(0xF6D6) + bigEndianBytes(0x10000) + bigEndianBytes(0xD32D);
    const auto zeros = [](size_t count) { return std::string(count, '\0'); };
    return bigEndianBytes(176 + data.size()) + zeros(4) + bigEndianBytes(0x02100000) + signatures +
           zeros(12) + "acsp" + zeros(28) + d50 + zeros(48) + bigEndianBytes(2) + "wtpt" +
           bigEndianBytes(156) + bigEndianBytes(20) + tag + bigEndianBytes(176) +
           bigEndianBytes(data.size()) + "XYZ " + zeros(4) + d50 + data;
}

std::string withProfile(const std::string& jpeg, const std::string& profile) {
    return jpeg.substr(0, 2) + "\xFF\xE2" + bigEndianBytes(16 + profile.size(), 2) +
           std::string("ICC_PROFILE\0\1\1", 14) + profile + jpeg.substr(2);
}

}  // namespace

class TestColours : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void appliesIccProfiles_data() {
        QTest::addColumn<QString>("command");
        QTest::newRow("JPEG") << "convert a.png -quality 95 jpg:b";
        QTest::newRow("ProPhoto JPEG") << "convert a.png -profile $icc/ProPhotoRGB.icc -quality 98 jpg:b";
        QTest::newRow("PNG") << "cp a.png b";
        QTest::newRow("TIFF") << "convert a.png tif:b";
        QTest::newRow("WebP") << "convert a.png -define webp:lossless=true webp:b";
        QTest::newRow("HEIC") << "heif-enc -q 95 a.png -o b";
        QTest::newRow("AVIF") << "heif-enc -A -q 95 a.png -o b";
        QTest::newRow("JPEG XL") << "ffmpeg -i a.png -c:v libjxl -distance 0 -f image2pipe b";
        QTest::newRow("APNG") << "ffmpeg -loop 1 -i a.png -frames:v 3 -f apng b";
    }

    void appliesIccProfiles() {
        QFETCH(QString, command);
        const Scratch folder;
        folder.write("card.ppm", ppm());
        shell(folder, std::string(profiles) + makeAdobePng + command.toStdString());
        const Frames frames = readWhole(folder / "b");
        QCOMPARE_LE(errorOf(frames, card, frames.count - 1), 4);
    }

    void appliesAVideosIccProfile() {
        const Scratch folder;
        folder.write("card.ppm", ppm());
        shell(folder,
              std::string(profiles) + makeAdobePng + "ffmpeg -loop 1 -i a.png -frames:v 3 -crf 1 a.mp4");
        QCOMPARE_GT(errorOf(readWhole(folder / "a.mp4")), 20);
        const std::string colr = "prof" + bytesOf("/usr/share/color/icc/colord/AdobeRGB1998.icc");
        const fs::path file =
            folder.write("b.mp4", withSampleEntryBox(bytesOf(folder / "a.mp4"), "colr", colr));
        QCOMPARE_LE(errorOf(readWhole(file), card, 2), 4);
    }

    void takesTheMatrixOfVp8FromItsContainer() {
        const Scratch folder;
        folder.write("card.ppm", ppm());
        shell(folder,
              "ffmpeg -i card.ppm -c:v libvpx -crf 4 -b:v 2M -vf scale=out_color_matrix=bt709 -colorspace "
              "bt709 "
              "-pix_fmt yuv420p a.webm");
        QCOMPARE_LE(errorOf(readWhole(folder / "a.webm")), 4);
    }

    void changesNothingForAnSrgbOrUselessProfile() {
        const Scratch folder;
        ffmpeg("-f lavfi -i testsrc2 -frames:v 1", folder / "a.jpg");
        for (const std::string& profile :
             {bytesOf("/usr/share/color/icc/colord/sRGB.icc"), std::string(200, 'x')}) {
            const fs::path file = folder.write("b.jpg", withProfile(bytesOf(folder / "a.jpg"), profile));
            QVERIFY(readWhole(file).rgb == readWhole(folder / "a.jpg").rgb);
        }
    }

    void readsGreyAndCmykJpegs() {
        const Scratch folder;
        folder.write("card.ppm", ppm());
        shell(folder,
              "convert -size 64x64 'xc:gray(55)' grey.jpg; convert card.ppm -colorspace CMYK -quality 98 "
              "ink.jpg");
        const auto flat = [](int level) {
            const Rgb grey{level, level, level};
            return Quarters{grey, grey, grey, grey};
        };
        QCOMPARE_LE(errorOf(readWhole(folder / "grey.jpg"), flat(55)), 1);
        const std::string linear = iccProfile("mntrGRAYXYZ ", "kTRC", "curv" + std::string(8, '\0'));
        const fs::path grey = folder.write("a.jpg", withProfile(bytesOf(folder / "grey.jpg"), linear));
        QCOMPARE_LE(errorOf(readWhole(grey), flat(128)), 1);

        QCOMPARE_LE(errorOf(readWhole(folder / "ink.jpg")), 3);
        // A press on which only black shows: L* is 100 without it, and 0 with all of it.
        std::string table = std::string("mft1\0\0\0\0\4\3\2\0", 12);
        for (int i = 0; i < 9; ++i) table += bigEndianBytes(i % 4 == 0 ? 0x10000 : 0);
        for (int i = 0; i < 4 * 256; ++i) table += static_cast<char>(i);
        for (int corner = 0; corner < 16; ++corner)
            table += bigEndianBytes(corner % 2 == 0 ? 0xFF8080 : 0x008080, 3);
        for (int i = 0; i < 3 * 256; ++i) table += static_cast<char>(i);
        const fs::path ink = folder.write(
            "b.jpg", withProfile(bytesOf(folder / "ink.jpg"), iccProfile("prtrCMYKLab ", "A2B0", table)));
        // Black is 255 less the largest channel, so L* is 78.4, 62.7, 78.4 and 87.8.
        QCOMPARE_LE(
            errorOf(readWhole(ink), {{{194, 194, 194}, {152, 152, 152}, {194, 194, 194}, {220, 220, 220}}}),
            4);
    }

    void readsAPngsColourChunks() {
        const Scratch folder;
        const auto shown = [&](const Quarters& stored, const std::string& chunks) {
            folder.write("a.ppm", ppm(stored));
            ffmpeg("-i a.ppm", folder / "a.png");
            return readWhole(folder.write("b.png", bytesOf(folder / "a.png").insert(33, chunks)));
        };
        const auto chrm = [](const std::array<int, 8>& xy) {
            std::string payload;
            for (const int value : xy) payload += bigEndianBytes(value);
            return pngChunk("cHRM", payload);
        };
        const std::string linear = pngChunk("gAMA", bigEndianBytes(100'000));
        QCOMPARE_LE(errorOf(shown(cardIn(toP3, 0, 0), pngChunk("cICP", {12, 13, 0, 1}) + linear)), 2);
        QCOMPARE_LE(
            errorOf(shown(cardIn(toP3, 0, 0), chrm({31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000}))),
            2);
        QCOMPARE_LE(errorOf(shown(cardIn(unchanged, 0, 1), linear)), 3);
        QCOMPARE(errorOf(shown(card, pngChunk("sRGB", {'\0'}) + linear)), 0);
        // What FFmpeg writes for a frame of SD video.
        QCOMPARE(errorOf(shown(card, pngChunk("gAMA", bigEndianBytes(50'994)) +
                                         chrm({31270, 32900, 63000, 34000, 31000, 59500, 15500, 7000}))),
                 0);
    }

    void convertsPrimaries() {
        const Scratch folder;
        const auto shown = [&](const Quarters& stored, const std::string& command) {
            folder.write("a.ppm", ppm(stored));
            shell(folder, command);
            return readWhole(folder / "b");
        };
        const auto video = [](const char* primaries) {
            return fmt::format(
                "ffmpeg -i a.ppm -pix_fmt yuv444p10le -c:v ffv1 -color_primaries {} -f matroska b",
                primaries);
        };
        QCOMPARE_LE(errorOf(shown(cardIn(toP3, 2.4, 2.4), video("smpte432"))), 3);
        QCOMPARE_LE(errorOf(shown(cardIn(toBt2020, 2.4, 2.4), video("bt2020"))), 3);
        QCOMPARE_LE(errorOf(shown(card, video("smpte170m"))), 2);
        QCOMPARE_LE(errorOf(shown(card, video("bt470bg"))), 2);
        QCOMPARE_LE(errorOf(shown(cardIn(toP3, 0, 0),
                                  "ffmpeg -i a.ppm -crf 1 -color_primaries smpte432 -color_trc iec61966-2-1 "
                                  "-colorspace smpte170m -pix_fmt yuv444p -f avif b")),
                    4);
    }

    void guessesTheMatrixAsPlayersDo_data() {
        QTest::addColumn<QString>("options");
        QTest::newRow("720p is BT.709") << "scale=1280:720:out_color_matrix=bt709 -f h264";
        QTest::newRow("so is a wide strip") << "scale=1280:536:out_color_matrix=bt709 -f mp4";
        QTest::newRow("and upright 720p") << "scale=720:1280:out_color_matrix=bt709 -f mp4";
        QTest::newRow("576 rows are BT.601") << "scale=1024:576:out_color_matrix=bt601 -f mp4";
        QTest::newRow("a tag overrules the size")
            << "scale=1280:720:out_color_matrix=bt601 -colorspace smpte170m -f mp4";
        QTest::newRow("a JPEG is BT.601") << "scale=1280:720,format=yuvj420p -q:v 1 -f mjpeg";
        QTest::newRow("so is Motion JPEG") << "scale=1280:720,format=yuvj420p -q:v 1 -c:v mjpeg -f avi";
    }

    void guessesTheMatrixAsPlayersDo() {
        QFETCH(QString, options);
        const Scratch folder;
        folder.write("card.ppm", ppm());
        shell(folder, "ffmpeg -i card.ppm -vf " + options.toStdString() + " a");
        QCOMPARE_LE(errorOf(readWhole(folder / "a")), 4);
    }
};

REGISTER_TEST(TestColours)

}  // namespace tst_colours

#include "tst_colours.moc"
