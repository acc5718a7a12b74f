// Sources with resolutions, lengths, masks and weights of their own, from the list to the buckets.

#include <fmt/ranges.h>

#include <set>
#include <sstream>

#include "tests/support/mask_files.h"
#include "tests/support/scan_results.h"
#include "trainer/config/loader.h"
#include "trainer/dataset/clip_dataset.h"
#include "trainer/dataset/scan/scan_report.h"
#include "trainer/recipes/catalog/catalog.h"

namespace tst_sources {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// What `reelsmith scan` prints, or the error, with paths from `folder`.
std::string report(const Scratch& folder, const fs::path& source, const ScanOptions& options = {}) {
    std::ostringstream out;
    Log log;
    try {
        printScan(scanClips(folder / source, options, log), out, TriggerWord{"zxq"});
    } catch (const BadInput& error) {
        out << error.what();
    }
    return replaceAll(out.str(), folder.path().string() + "/", "");
}

ClipDataset open(const fs::path& path, TextList settings = {}, std::string* logged = nullptr) {
    Log log([&](Log::Level, const std::string& line) {
        if (logged != nullptr) *logged += line + '\n';
    });
    settings.push_back("data.path=" + path.string());
    return {loadConfig(recipeCatalog(), inSource("configs/demo/wan.yaml"), settings),
            log,
            {.sizeMultiple = 16, .frameStep = 4, .frameOffset = 1, .latentChannels = 2}};
}

std::string bucketsOf(const ClipDataset& dataset) {
    TextList clips;
    for (int64_t i = 0; i < dataset.size(); ++i) {
        const Bucket& bucket = dataset.buckets().at(dataset.clip(i).bucket);
        clips.push_back(fmt::format("{} {}x{}x{}", fs::path(dataset.clip(i).path).stem().string(),
                                    bucket.size.width, bucket.size.height, bucket.frames));
    }
    return fmt::format("{}", fmt::join(clips, ", "));
}

}  // namespace

class TestSources : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eachSourceHasItsOwnBuckets() {
        const ScannedFolder folder{"stills/s.png", "clips/p.png", "plain/q.png"};
        writeClip(folder / "clips/a.mp4", 12);
        writeClip(folder / "clips/b.mp4", 6);
        writeClip(folder / "clips/c.mp4", 3);
        writeClip(folder / "single/d.mp4", 12);
        writeClip(folder / "plain/e.mp4", 20);
        const fs::path list = folder.write(
            "list.csv", "path,resolutions,lengths\nstills,128 96x64,\nclips,32x16,5 10\nsingle,,1\nplain\n");
        std::string logged;
        QCOMPARE(bucketsOf(open(list, {}, &logged)),
                 "s 128x128x1, s 96x64x1, a 32x16x9, b 32x16x5, p 32x16x1, d 32x32x1, e 32x32x13, q 32x32x1");
        VERIFY_CONTAINS(logged, "training on 9 frames, not 10");
        VERIFY_CONTAINS(logged, "c.mp4: it has 3 frames, and the shortest of its source's lengths is 5");
    }

    void aspectsApplyToTheArea() {
        const Scratch folder;
        writePicture(folder / "stills/wide.png", 1, {64, 16});
        const fs::path list = folder.write("list.csv", "path,resolutions\nstills,64 128\n");
        QCOMPARE(bucketsOf(open(list, {"data.aspects=[1:1, 4:1]"})), "wide 128x32x1, wide 256x64x1");
    }

    void readsCellsAsPeopleWriteThem_data() {
        QTest::addColumn<QString>("list");
        QTest::newRow("plain")
            << "path,resolutions,lengths,weight,regularisation\nc,832x480 512,1 17,0.5,true";
        QTest::newRow("a spreadsheet's") << "\uFEFFPath;Resolutions;Lengths;Weight;Regularization\r\n"
                                            "c;832 × 480  512;17, 1;0,5;TRUE\r\n;;;;\r\n";
        QTest::newRow("JSON") << QString::fromStdString(
            jsonText("{'path':'c','resolutions':['832X480','512'],'lengths':'1 "
                     "17','weight':0.5,'regularisation':true}"));
    }

    void readsCellsAsPeopleWriteThem() {
        QFETCH(QString, list);
        const ScannedFolder folder{"c/a.png"};
        folder.write("c/a.txt", "a [trigger] dog");
        folder.write("list.txt", list.toStdString());
        QCOMPARE(report(folder, "list.txt"),
                 "c/a.png  still 16×16, at 832×480 and 512×512, 1 or 17 frames long, weight 0.5, "
                 "regularisation  \"a dog\"\n1 clip, 0 left out, 0 warnings\n");
    }

    void aBadCellStopsTheScan_data() {
        QTest::addColumn<QString>("column");
        QTest::addColumn<QString>("cell");
        QTest::addColumn<QString>("message");
        QTest::newRow("one size or two") << "resolutions" << "832, 480" << "its resolutions are";
        QTest::newRow("three sides") << "resolutions" << "832x480x81" << "its resolutions are";
        QTest::newRow("720p") << "resolutions" << "720p" << "its resolutions are";
        QTest::newRow("no frames") << "lengths" << "0" << "its lengths are";
        QTest::newRow("negative") << "weight" << "-1" << "its weight is";
        QTest::newRow("nan") << "weight" << "nan" << "its weight is";
        QTest::newRow("1 or 1000") << "weight" << "1,000" << "its weight is";
        QTest::newRow("maybe") << "regularisation" << "maybe" << "its regularisation is";
        QTest::newRow("no folder") << "masks" << "nowhere" << "its masks, nowhere, are not a folder";
    }

    void aBadCellStopsTheScan() {
        QFETCH(QString, column);
        QFETCH(QString, cell);
        QFETCH(QString, message);
        const ScannedFolder folder{"c/a.png"};
        folder.write("list.csv", QString("path;%1\nc;%2\n").arg(column, cell).toStdString());
        const std::string text = report(folder, "list.csv");
        QVERIFY2(text.starts_with("c (list.csv, line 2): " + message.toStdString()), text.c_str());
    }

    void anInnerSourceReplacesSizesAndMultipliesWeights() {
        const ScannedFolder folder{"c/a.png", "d/b.png", "e/a.png", "m/a.png"};
        folder.write("inner.csv", "path,resolutions,weight,regularisation\nc,64,0.5\nd\ne,,,true\n");
        folder.write("outer.csv", "path,resolutions,weight,masks\ninner.csv,32,4,m\n");
        VERIFY_CONTAINS(report(folder, "outer.csv"),
                        "c/a.png  still 16×16, at 64×64, weight 2, masked by m/a.png\n"
                        "d/b.png  still 16×16, at 32×32, weight 4\n"
                        "e/a.png  still 16×16, at 32×32, weight 4, regularisation\n");
    }

    void rowsOfOneClipUseTheColumnsOnlyIfAsked() {
        const ScannedFolder folder{"a.png", "b.png", "c/c.png"};
        folder.write("list.csv", "path,caption,weight\na.png,x,70\nb.png,x,heavy\nc,x,2\n");
        const std::string usual = report(folder, "list.csv");
        VERIFY_CONTAINS(usual, "a.png  still 16×16  \"zxq, x\"\nb.png  still 16×16  \"zxq, x\"\n");
        VERIFY_CONTAINS(usual, "c.png  still 16×16, weight 2");
        VERIFY_CONTAINS(usual, "rows that name one clip do not use weight");
        const std::string ignored = report(folder, "list.csv", {.sourceColumns = "ignore"});
        VERIFY_CONTAINS(ignored, "3 clips, 0 left out, 0 warnings");
        QVERIFY(ignored.find("weight") == std::string::npos);
        VERIFY_CONTAINS(report(folder, "list.csv", {.sourceColumns = "all"}),
                        "line 3): its weight is \"heavy\"");
        folder.write("list.csv", "path,weight\na.png,70\n");
        VERIFY_CONTAINS(report(folder, "list.csv", {.sourceColumns = "all"}), "16×16, weight 70");
        folder.write("list.csv", "path,resolution\nc,512\n");
        VERIFY_CONTAINS(report(folder, "list.csv"), "the column resolution is not used");
    }

    void otherRecipesRefuseWhatTheyWouldIgnore() {
        const ScannedFolder folder{"c/a.png", "m/a.png"};
        Log log;
        for (const char* text : {"path,weight\nc,2", "path,masks\nc,m", "path,lengths\nc,1"}) {
            const Config config = quickDemo({"data.path=" + folder.write("list.csv", text).string()});
            VERIFY_CONTAINS(complaint([&] { ClipDataset(config, log); }), "this recipe cannot give a source");
        }
        const fs::path list = folder.write("list.csv", "path,weight,regularisation\nc,1,true");
        QCOMPARE(ClipDataset(quickDemo({"data.path=" + list.string()}), log).size(), 1);
    }

    void theFoldersOfTheSettingsAreNotSearchedForSubjects() {
        const ScannedFolder folder{"c/a.png", "c/keep/a.png", "c/others/a.png"};
        VERIFY_CONTAINS(report(folder, "c",
                               {.masks = folder / "c/keep",
                                .regularisation = folder / "c/others",
                                .regularisationWeight = 0.25}),
                        "c/a.png  still 16×16, masked by c/keep/a.png\n"
                        "c/others/a.png  still 16×16, weight 0.25, regularisation\nwarning");
        VERIFY_CONTAINS(report(folder, "c", {.regularisation = folder / "c"}), "needs other clips");
    }

    void saysWhatIsWrongWithAMask() {
        const ScannedFolder folder{"c/good.mp4", "m/GOOD.png",  "c/sub/deep.png", "m/sub/deep.jpg",
                                   "c/none.mp4", "c/twice.mp4", "m/twice.png",    "m/twice.mp4",
                                   "c/wide.png", "c/short.mp4", "c/spoilt.png"};
        writePicture(folder / "m/wide.png", 1, {32, 16});
        writeClip(folder / "m/short.mp4", 3);
        folder.write("m/spoilt.png", "no picture");
        const std::string text = report(folder, "c", {.masks = folder / "m"});
        for (const char* part :
             {"masked by m/GOOD.png", "masked by m/sub/deep.jpg",
              "no mask for 1 clip, which will train on the whole frame: none.mp4",
              "left out c/twice.mp4: its mask could be m/twice.mp4 or m/twice.png",
              "left out c/wide.png: it is 16×16, and its mask m/wide.png has another shape, 32×16",
              "left out c/short.mp4: it has 4 frames, and its mask m/short.mp4 has 3",
              "left out c/spoilt.png: its mask is unusable: cannot read m/spoilt.png", "3 clips, 4 left out"})
            VERIFY_CONTAINS(text, part);
        VERIFY_CONTAINS(report(folder, "c/sub", {.masks = folder / "c/sub"}), "it would be its own mask");
        VERIFY_CONTAINS(report(folder, "c/none.mp4", {.masks = folder / "m"}), "no clip has a mask in m");
        writeClip(folder / "c/sub/good.mp4");
        VERIFY_CONTAINS(report(folder, "c", {.masks = folder / "m"}),
                        "m/GOOD.png could be the mask of c/good.mp4 or of c/sub/good.mp4");
    }

    // The clip is its own mask's twin, so both must be cut alike.
    void aMaskFollowsTheWindowCropAndFlip() {
        const Scratch folder;
        for (int frame = 0; frame < 9; ++frame) {
            for (const char* name : {"c", "m"}) {
                writeMask(folder / fmt::format("{}/a/{}.png", name, frame), {64, 32},
                          [&](int x, int y) { return 10 + 2 * x + y + 8 * frame; });
            }
        }
        const ClipDataset dataset =
            open(folder / "c", {"data.masks=" + (folder / "m").string(), "data.pictures=frames",
                                "data.frames=5", "data.random_crop=true", "data.flip=true"});
        std::set<std::vector<uint8_t>> seen;
        for (int draw = 0; draw < 12; ++draw) {
            const ClipView view = dataset.randomView(0, Seed(draw));
            const Frames pixels = dataset.read(0, view);
            std::vector<uint8_t> red;
            for (size_t i = 0; i < pixels.rgb.size(); i += 3) red.push_back(pixels.rgb[i]);
            QVERIFY(dataset.readMask(0, view).values == red);
            seen.insert(red);
        }
        QVERIFY(seen.size() > 8);
    }

    void scalingCarriesNoWhiteIntoBlack() {
        const ScannedFolder folder{"c/a.mp4"};
        for (const int side : {8, 100, 256}) {
            writeHalfMask(folder / "m/a.png", {side, side});
            const ClipDataset dataset =
                open(folder / "c", {"data.masks=" + (folder / "m").string(), "data.short_clips=hold"});
            const MaskFrames mask = dataset.readMask(0, dataset.viewAt(0, 0));
            QCOMPARE(mask.values.size(), 32U * 32U);
            for (size_t i = 0; i < mask.values.size(); ++i) QCOMPARE(mask.values[i], i % 32 < 16 ? 0 : 255);
        }
    }

    void aLargeMaskVideoIsCutAsASmallOneIs() {
        const Scratch folder;
        writeClip(folder / "c/a.mp4", 13);
        fs::create_directories(folder / "m");
        ffmpeg(
            "-f lavfi -i color=black:s=1408x1408,drawbox=x=704:w=704:c=white:t=fill -frames:v 13 -preset "
            "ultrafast",
            folder / "m/a.mp4");
        const ClipDataset dataset =
            open(folder / "c", {"data.masks=" + (folder / "m").string(), "data.flip=true"});
        const MaskFrames mirrored = dataset.readMask(0, dataset.viewAt(0, 1));
        QCOMPARE(mirrored.values.size(), 13U * 32U * 32U);
        for (size_t i = 0; i < mirrored.values.size(); ++i) {
            if (i % 32 != 15 && i % 32 != 16) QCOMPARE(mirrored.values[i], i % 32 < 16 ? 255 : 0);
        }
    }

    void aPreEncodedClipTakesAPictureAtItsLatentsSize() {
        const ScannedFolder folder{"c/b.png"};
        writeEncoded(folder / "c/a.safetensors", {3, 2, 4, 2});
        writeHalfMask(folder / "m/a.png", {32, 16});
        const fs::path list = folder.write("list.csv", "path,resolutions,masks\nc,32 64,m\n");
        const ClipDataset dataset = open(list);
        QCOMPARE(bucketsOf(dataset), "a 4x2x3, b 32x32x1, b 64x64x1");
        QCOMPARE(dataset.readMask(0, {}).values, (std::vector<uint8_t>{0, 0, 255, 255, 0, 0, 255, 255}));
        fs::remove(folder / "m/a.png");
        QVERIFY_THROWS_EXCEPTION(BrokenClip, dataset.readMask(0, {}));
    }

    void aRegularisationCaptionLosesItsPlaceholder() {
        const TriggerWord none = TriggerWord{"zxq"}.of({.isRegularisation = true});
        QCOMPARE(none.applyTo("a dog"), "a dog");
        QCOMPARE(none.applyTo("[Trigger], a dog, [trigger], asleep, [trigger]"), "a dog, asleep");
        QCOMPARE(none.applyTo("a photo of [trigger], asleep"), "a photo of, asleep");
        QVERIFY(!none.isMissingFor("[trigger]"));
    }

    void shufflingKeepsTheFront_data() {
        QTest::addColumn<QString>("caption");
        QTest::addColumn<int>("kept");
        QTest::addColumn<QStringList>("orders");
        QTest::newRow("all move") << "a,b" << 0 << QStringList{"a, b", "b, a"};
        QTest::newRow("kept parts") << "a, b, c, d" << 2 << QStringList{"a, b, c, d", "a, b, d, c"};
        QTest::newRow("the word leads") << "a zxq, b, c" << 0 << QStringList{"a zxq, b, c", "a zxq, c, b"};
        QTest::newRow("a placeholder")
            << "[trigger], b, c" << 0 << QStringList{"[trigger], b, c", "[trigger], c, b"};
        QTest::newRow("a number") << "1,000 ants, b," << 0 << QStringList{"1,000 ants, b", "b, 1,000 ants"};
        QTest::newRow("nothing to move") << "a,b" << 5 << QStringList{"a,b"};
    }

    void shufflingKeepsTheFront() {
        QFETCH(QString, caption);
        QFETCH(int, kept);
        const CaptionShuffle shuffle{true, kept, {"zxq"}};
        std::set<QString> found;
        for (int64_t order = 0; order < shuffle.orderCount(); ++order)
            found.insert(QString::fromStdString(shuffle.apply(caption.toStdString(), order)));
        QTEST(QStringList(found.begin(), found.end()), "orders");
    }
};

REGISTER_TEST(TestSources)

}  // namespace tst_sources

#include "tst_sources.moc"
