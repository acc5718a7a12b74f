#include "tests/support/scan_results.h"

namespace tst_numbered_pictures {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// Twelve pictures from a filter's expression of X, Y and their number N.
void writePictures(const ScannedFolder& folder, const std::string& luma) {
    fs::create_directories(folder / "set");
    ffmpeg(fmt::format("-f lavfi -i nullsrc=s=64x64,geq=lum='{}':cb=128:cr=128 -frames:v 12", luma),
           folder / "set/IMG_%04d.jpg");
}

size_t countClips(const ScannedFolder& folder, const ScanOptions& options = {}) {
    return split(folder.clips(options), ';').size();
}

constexpr auto unrelated = "128+100*sin(X/(3+mod(N*7,5))+N*N)*cos(Y/(4+mod(N*3,7))+N*5)";

}  // namespace

class TestNumberedPictures : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void areFramesOnlyIfTheyLookLikeAVideo_data() {
        QTest::addColumn<QByteArray>("luma");
        QTest::addColumn<int>("clips");
        QTest::newRow("a pan") << QByteArray("128+100*sin((X+2*N)/9)*cos(Y/7)") << 1;
        QTest::newRow("nothing moves") << QByteArray("X+Y") << 1;
        QTest::newRow("each held for two frames") << QByteArray("128+100*sin((X+4*floor(N/2))/9)") << 1;
        QTest::newRow("unrelated photos") << QByteArray(unrelated) << 12;
        QTest::newRow("one backdrop")
            << QByteArray("if(lt(hypot(X-8-mod(N*29,48),Y-8-mod(N*N*17,48)),10),20,230)") << 12;
    }

    void areFramesOnlyIfTheyLookLikeAVideo() {
        QFETCH(QByteArray, luma);
        const ScannedFolder folder{};
        writePictures(folder, luma.toStdString());
        QTEST(static_cast<int>(countClips(folder)), "clips");
    }

    void aSettingOrARangeOverridesTheLook() {
        const ScannedFolder folder{};
        writePictures(folder, unrelated);
        VERIFY_CONTAINS(folder.warnings(), "if they are frames, set data.pictures to frames");
        QCOMPARE(countClips(folder, {.pictures = "frames"}), 1U);
        QCOMPARE(folder.clips({}, folder.write("list.txt", "set 0 2 8\n")), "set");
    }

    void aCaptionForTheFolderMakesAClipOfPicturesThatAreOnlyAlike() {
        const ScannedFolder folder{};
        writePictures(folder, "100+20*mod(N,2)");
        QCOMPARE(countClips(folder), 12U);
        folder.write("set.txt", "a lamp flickers");
        QCOMPARE(folder.clips(), "set=a lamp flickers");
    }

    void photosShareTheirFoldersCaptionAndOneMayBeDamaged() {
        const ScannedFolder folder{};
        writePictures(folder, unrelated);
        folder.write("set/caption.txt", "my dog");
        folder.write("set/IMG_0002.jpg", "");
        QCOMPARE(countClips(folder), 11U);
        VERIFY_CONTAINS(folder.clips(), "set/IMG_0001.jpg=my dog; set/IMG_0003.jpg=my dog");
    }

    void picturesWithCaptionsOfAnyKindAreStills() {
        for (const auto& [file, content] : {std::pair{"1.json", "{'text': 'a dog'}"},
                                            {"1.Txt", "a dog"},
                                            {"captions.json", "{'1.png': 'a dog'}"}}) {
            const ScannedFolder folder{"1.png", "2.png"};
            folder.write(file, jsonText(content));
            VERIFY_CONTAINS(folder.clips(), "1.png=a dog");
        }
        for (const auto& [file, content] :
             {std::pair{"captions.json", "{'images/1.png': 'a dog'}"}, {"captions/1.txt", "a dog"}}) {
            const ScannedFolder folder{"images/1.png", "images/2.png"};
            folder.write(file, jsonText(content));
            QCOMPARE(folder.clips(), "images/1.png=a dog; images/2.png");
        }
        const ScannedFolder folder{"clip/1.png", "clip/2.png"};
        folder.write("clip/1.json", jsonText("{'people': []}"));
        folder.write("clip/metadata.json", jsonText("{'fps': 30}"));
        QCOMPARE(folder.clips(), "clip");
    }
};

REGISTER_TEST(TestNumberedPictures)

}  // namespace tst_numbered_pictures

#include "tst_numbered_pictures.moc"
