#include "test_card.h"

namespace tst_phone_stills {

using namespace reelsmith;
using namespace reelsmith::testing;
using namespace reelsmith::test_card;

namespace {

std::string box(const std::string& type, const std::string& payload) {
    return bigEndianBytes(8 + payload.size()) + type + payload;
}

std::string fullBox(const std::string& type, const std::string& payload, uint32_t version = 0) {
    return box(type, bigEndianBytes(version << 24U) + payload);
}

std::string words(std::initializer_list<size_t> values, int bytesEach) {
    std::string bytes;
    for (const size_t value : values) bytes += bigEndianBytes(value, bytesEach);
    return bytes;
}

/// The first box of this type.
std::string boxIn(const std::string& file, const std::string& type) {
    const size_t at = file.find(type) - 4;
    return file.substr(at, qFromBigEndian<uint32_t>(&file[at]));
}

/// The card as phones store photos: a grid of 2×2 tiles of 64 pixels, cut to 128×120, with one more property.
/// Its Exif and its gain map also refer to an HDR rendition, as those of iOS 18 do.
std::string gridHeic(const Scratch& folder, const std::string& property) {
    std::vector<std::string> items{words({0, 0, 1, 1}, 1) + words({128, 120}, 2)};
    std::string properties =
        fullBox("ispe", words({128, 120}, 4)) + property + fullBox("ispe", words({64, 64}, 4));
    std::string links = words({1}, 2) + words({2, 1, 0x82}, 1);
    for (const Rgb& colour : card) {
        folder.write("tile.ppm", ppm({colour, colour, colour, colour}));
        shell(folder, "ffmpeg -i tile.ppm tile.png; heif-enc -q 95 tile.png -o tile.heic");
        const std::string tile = bytesOf(folder / "tile.heic");
        items.push_back(boxIn(tile, "mdat").substr(8));
        properties += boxIn(tile, "hvcC");
        links += words({items.size()}, 2) + words({2, 0x82 + items.size(), 3}, 1);
    }
    items.insert(items.end(),
                 {items.back(), std::string(62, '\1'), words({0}, 4) + "MM" + words({42, 0, 8, 0}, 2)});
    properties += fullBox("auxC", std::string("urn:com:apple:photo:2020:aux:hdrgainmap") + '\0');
    links += words({6}, 2) + words({3, 0x87, 3, 0x88}, 1);
    const std::array types{"grid", "hvc1", "hvc1", "hvc1", "hvc1", "hvc1", "tmap", "Exif"};
    const std::string references = box("dimg", words({1, 4, 2, 3, 4, 5}, 2)) +
                                   box("auxl", words({6, 2, 1, 7}, 2)) + box("dimg", words({7, 2, 1, 6}, 2)) +
                                   box("cdsc", words({8, 2, 1, 7}, 2));
    const std::string start = box("ftyp", "heic" + words({0}, 4) + "mif1heic");
    std::string data;
    std::string places;
    std::string kinds;
    for (size_t id = 1; id <= items.size(); ++id) {
        places += words({id, 0, 1}, 2) + words({start.size() + 8 + data.size(), items[id - 1].size()}, 4);
        kinds += fullBox("infe", words({id, 0}, 2) + types.at(id - 1) + '\0', 2);
        data += items[id - 1];
    }
    return start + box("mdat", data) +
           fullBox("meta", fullBox("hdlr", words({0}, 4) + "pict" + std::string(13, '\0')) +
                               fullBox("pitm", words({1}, 2)) +
                               fullBox("iloc", words({0x4400, items.size()}, 2) + places) +
                               fullBox("iinf", words({items.size()}, 2) + kinds) +
                               fullBox("iref", references) +
                               box("iprp", box("ipco", properties) + fullBox("ipma", words({6}, 4) + links)));
}

}  // namespace

class TestPhoneStills : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void knowsThemByContent_data() {
        QTest::addColumn<QString>("command");
        QTest::addColumn<int>("frames");
        const auto row = [](const char* name, const char* command, int frames = 1) {
            QTest::newRow(name) << command << frames;
        };
        row("HEIC", "heif-enc -q 95 card.png -o a");
        row("HEIC with a thumbnail", "heif-enc -q 95 -t 32 card.png -o a");
        row("HEIC with a video after it",
            "heif-enc -q 95 card.png -o a; ffmpeg -i card.png a.mp4; cat a.mp4 >>a");
        row("HEIC with a trailer", "heif-enc -q 95 card.png -o a; echo from the camera >>a");
        row("10-bit HEIC", "convert card.png png48:deep.png; heif-enc -q 95 -b 10 deep.png -o a");
        row("AVIF", "heif-enc -A -q 95 card.png -o a");
        row("AVIF of limited range", "ffmpeg -i card.png -crf 1 -pix_fmt yuv420p -still-picture 1 -f avif a");
        row("10-bit AVIF of BT.709",
            "ffmpeg -i card.png -crf 1 -vf scale=out_color_matrix=bt709 -colorspace bt709 -pix_fmt "
            "yuv420p10le -f avif a");
        row("animated AVIF",
            "ffmpeg -loop 1 -i card.png -frames:v 4 -crf 1 -cpu-used 8 -pix_fmt yuv420p -f avif a", 4);
        row("JPEG XL", "ffmpeg -i card.png -c:v libjxl -distance 0.1 -f image2pipe a");
        row("16-bit JPEG XL",
            "convert card.png png48:deep.png; ffmpeg -i deep.png -c:v libjxl -distance 0 -f image2pipe a");
    }

    void knowsThemByContent() {
        QFETCH(QString, command);
        const Scratch folder;
        folder.write("card.ppm", ppm(card, {90, 70}));
        shell(folder, "ffmpeg -i card.ppm card.png; " + command.toStdString() + "; mv a a.jpg");
        const VideoInfo info = probeVideo(folder / "a.jpg");
        QTEST(info.frames, "frames");
        QCOMPARE(info.size, (Size{90, 70}));
        QVERIFY(!info.damaged);
        QCOMPARE_LE(errorOf(readAllFrames(folder / "a.jpg", info), card, info.frames - 1), 4);
    }

    void joinsTurnsAndCropsAGrid() {
        const Scratch folder;
        const auto shown = [&](const std::string& property) {
            return readWhole(folder.write("a.heic", gridHeic(folder, property)));
        };
        const Frames upright = shown(box("irot", words({0}, 1)));
        QCOMPARE(upright.size, (Size{128, 120}));
        QCOMPARE_LE(errorOf(upright), 4);
        const Frames turned = shown(box("irot", words({3}, 1)));
        QCOMPARE(turned.size, (Size{120, 128}));
        QCOMPARE_LE(errorOf(turned, arranged({2, 0, 3, 1})), 4);
        QCOMPARE_LE(errorOf(shown(box("imir", words({1}, 1))), arranged({1, 0, 3, 2})), 4);
        const Frames cropped = shown(box("clap", words({40, 1, 30, 1, 32, 1, 32, 1}, 4)));
        QCOMPARE(cropped.size, (Size{40, 30}));
        QCOMPARE_LE(errorOf(cropped, arranged({3, 3, 3, 3})), 4);
    }

    void laysAlphaOnWhite_data() {
        QTest::addColumn<QString>("command");
        QTest::addColumn<int>("red");
        QTest::newRow("HEIC") << "heif-enc -q 95 a.png -o b" << 177;
        QTest::newRow("AVIF") << "heif-enc -A -q 95 a.png -o b" << 177;
        QTest::newRow("10-bit HEIC") << "convert a.png png64:deep.png; heif-enc -q 95 deep.png -o b" << 177;
        QTest::newRow("premultiplied") << "heif-enc -q 95 --premultiplied-alpha a.png -o b" << 227;
        QTest::newRow("JPEG XL") << "ffmpeg -i a.png -c:v libjxl -distance 0 -f image2pipe b" << 177;
    }

    void laysAlphaOnWhite() {
        QFETCH(QString, command);
        QFETCH(int, red);
        const Scratch folder;
        shell(folder, "ffmpeg -f lavfi -i color=0x640000@0.5:s=64x64,format=rgba -frames:v 1 a.png; " +
                          command.toStdString());
        const Rgb pink{red, 127, 127};
        QCOMPARE_LE(errorOf(readWhole(folder / "b"), {pink, pink, pink, pink}), 4);
    }
};

REGISTER_TEST(TestPhoneStills)

}  // namespace tst_phone_stills

#include "tst_phone_stills.moc"
