#include <sstream>
#include <thread>

#include "tests/support/clip_files.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/scan/scan_report.h"

namespace tst_scan {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// What `reelsmith scan` prints, with paths relative to the scratch folder.
std::string report(const Scratch& folder, const fs::path& path = ".", const ScanOptions& options = {}) {
    Log log;
    std::ostringstream out;
    printScan(scanClips(folder / path, options, log), out);
    return replaceAll(out.str(), folder.path().string() + "/", "");
}

/// The one file in a cache folder that only this test has used.
fs::path cacheFile() {
    return fs::directory_iterator(cacheFolder() / "scans")->path();
}

}  // namespace

class TestScan : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void init() { fs::remove_all(cacheFolder()); }

    void printsJsonWithEveryFileAccountedFor() {
        const Scratch folder;
        writeClip(folder / "día 1, 50% 'final' 猫.MP4", 5, {32, 16});
        folder.write("día 1, 50% 'final' 猫.txt", "café’s\r\n");
        writePicture(folder / "still%d.png", 0);
        ffmpeg("-f lavfi -i sine=d=0.1", folder / "sound.mp4");
        for (const char* name : {"empty.mp4", "photo.heic", "._a.mp4", "notes.md"}) folder.write(name, "");
        Log log;
        std::ostringstream out;
        printScanAsJson(scanClips(folder.path(), {}, log), out);
        const Json json = Json::parse(replaceAll(out.str(), folder.path().string() + "/", ""));
        const Json video{{"path", "día 1, 50% 'final' 猫.MP4"},
                         {"width", 32},
                         {"height", 16},
                         {"frames", 5},
                         {"fps", 8.0},
                         {"caption", "café’s"},
                         {"kind", "video"},
                         {"start_frame", 0},
                         {"repeats", 1}};
        QCOMPARE(json["clips"].size(), 2U);
        QCOMPARE(json["clips"][0].dump(), video.dump());
        QVERIFY(json["clips"][1]["caption"].is_null());
        QCOMPARE(json["warnings"][0]["path"].get<std::string>(), "still%d.png");
        QCOMPARE(json["skipped"].size(), 3U);
        QCOMPARE(json["skipped"][0]["reason"].get<std::string>(), "it is empty");
        QCOMPARE(json["skipped"][1]["path"].get<std::string>(), "photo.heic");
        QCOMPARE(json["skipped"][2]["reason"].get<std::string>(), "it has no video stream");
    }

    void flagsLongCaptionsAndRefusesHugeOnes() {
        const Scratch folder;
        for (const auto& [name, words] : {std::pair{"fits", 75}, {"long", 76}, {"huge", 40'000}}) {
            writeClip(folder / fmt::format("{}.mp4", name));
            folder.write(fmt::format("{}.txt", name), replaceAll(std::string(words, 'a'), "a", "a "));
        }
        const std::string text = report(folder);
        VERIFY_CONTAINS(text, "warning: long.mp4: its caption is too long");
        VERIFY_CONTAINS(text, "huge.txt: it is larger than 64 KiB");
        VERIFY_CONTAINS(text, "2 clips, 1 left out, 1 warning");
    }

    void reportsMisleadingFilesInAFolder() {
        const Scratch folder;
        writeClip(folder / "a.mp4");
        writePicture(folder / "a.png", 0);
        fs::copy(folder / "a.mp4", folder / "download");
        writeClip(folder / "sub/b.mp4");
        for (const char* name : {"README", "captions.csv", "sub/metadata.csv"})
            folder.write(name, "url,desc\n");
        const std::string text = report(folder);
        for (const char* part :
             {"left out a.png: it has the name of a video", "left out download: it has no extension",
              "warning: captions.csv: a list in a folder is not read",
              "left out sub/metadata.csv: cannot read the list", "2 clips, 3 left out"})
            VERIFY_CONTAINS(text, part);
    }

    void warnsAboutAmbiguousColumns() {
        const Scratch folder;
        for (const char* name : {"a.mp4", "b.mp4", "c, d.mp4"}) writeClip(folder / name);
        const auto about = [&](const std::string& list) {
            return report(folder, folder.write("list.csv", list));
        };
        VERIFY_CONTAINS(about("path,caption,notes\na.mp4,a cat, asleep,\n"),
                        "its caption may go on after the separator");
        VERIFY_CONTAINS(about("path, caption, notes\na.mp4, a cat, checked\nb.mp4,a dog,checked\n"),
                        "2 clips, 0 left out, 0 warnings");
        VERIFY_CONTAINS(about("videoid,name\na,\"a cat\nb,a disc of 12\"\n"), "lines 2 to 3 are one row");
        VERIFY_CONTAINS(
            report(folder, folder.write("list.csv", "videoid,name\na,\"a cat\nasleep, at last\"\n"),
                   {.captionLines = "together"}),
            "0 warnings");
        VERIFY_CONTAINS(about("path,name,caption_en\na.mp4,clip 1,a cat\n"), "column name, not caption_en");
        VERIFY_CONTAINS(about("path,caption\na.mp4,x\na.mp4,y\nb.mp4,x\nb.mp4,x\n"),
                        "1 row is the same as another");
        VERIFY_CONTAINS(about("video_name,frame_start,frame_end\na.mp4,1,3\n"), "2 frames from 1");
        VERIFY_CONTAINS(about("a.mp4\nc, d.mp4\n"), "2 clips, 0 left out");
    }

    void eachMixedSourceCanHaveItsOwnOptions() {
        const Scratch folder;
        for (const int number : {1, 2, 3}) writePicture(folder / fmt::format("me/0{}.png", number), number);
        writeClip(folder / "a.mp4");
        folder.write("inner.csv", "f,words\na.mp4,a cat\n");
        const auto about = [&](const std::string& list) {
            return report(folder, folder.write("mix.csv", list));
        };
        VERIFY_CONTAINS(about("path,caption\nme,my style\n"),
                        "1 folder of numbered pictures taken for the frames");
        const std::string text = about(
            "path,caption,pictures,path_column,caption_column\nme,my style,stills\ninner.csv,,,f,words\n");
        VERIFY_CONTAINS(text, "4 clips, 0 left out, 0 warnings");
        VERIFY_CONTAINS(text, "a cat");
    }

    void aFileReplacedByOneOfTheSameSizeAndDateIsScannedAgain() {
        const Scratch folder;
        const auto fingerprint = [&](int shade) {
            std::this_thread::sleep_for(std::chrono::milliseconds(20));  // a tick of the file system's clock
            writePicture(folder / "a.png", shade);
            fs::last_write_time(folder / "a.png", fs::file_time_type());
            Log log;
            return scanClips(folder.path(), {}, log).clips.at(0).probe.media().fingerprint;
        };
        QVERIFY(fingerprint(1) != fingerprint(2));
    }

    void tellsFramesFromStills() {
        const Scratch folder;
        for (int i = 1; i <= 3; ++i) {
            writePicture(folder / fmt::format("frames/7/img_{}.jpg", i), i);
            writePicture(folder / fmt::format("captioned/{}.jpg", i), i);
            writePicture(folder / fmt::format("unlike/{}.jpg", i), i, {16 * i, 16});
        }
        folder.write("text/7.txt", "a cat");
        folder.write("captioned/2.txt", "a dog");
        const std::string text = report(folder);
        VERIFY_CONTAINS(text, "frames/7  frames 16×16, 3 frames  \"a cat\"");
        VERIFY_CONTAINS(text, "captioned/2.jpg  still 16×16  \"a dog\"");
        VERIFY_CONTAINS(text, "unlike/3.jpg  still 48×16");
        VERIFY_CONTAINS(text, "7 clips, 0 left out");
        VERIFY_CONTAINS(report(folder, ".", {.pictures = "stills"}), "9 clips");
        VERIFY_CONTAINS(report(folder, ".", {.pictures = "frames"}),
                        "left out unlike: its pictures differ in size");
        ffmpeg("-f lavfi -i testsrc2=s=32x32 -frames:v 1", folder / "thumbnail.webp");
        ffmpeg("-f lavfi -i testsrc=s=32x32:r=2 -frames:v 3 -c:v libwebp_anim", folder / "sticker.webp");
        VERIFY_CONTAINS(report(folder, ".", {.pictures = "ignore"}), "sticker.webp  video 32×32, 3 frames");
        VERIFY_CONTAINS(report(folder, ".", {.pictures = "ignore"}), "1 clip, 0 left out");
    }

    void findsFilesHoweverAListSpellsThem() {
        const Scratch folder;
        for (const char* name : {"v/1.mp4", "v/p/2.mp4", "v/sub dir/3.mp4", "v/e\u0301.mp4"})
            writeClip(folder / name);
        folder.write("v/1.txt", "from beside");
        folder.write("list.csv",
                     "videoid,page_dir,name\n1,p,\n2,p,b\n.\\sub dir\\3.mp4,,c\né.mp4,,d\n"
                     "5,,e\nfile://v/1.mp4,,f\nC:\\v\\1.mp4,,g\n");
        const std::string text = report(folder, "list.csv", {.root = folder / "v"});
        VERIFY_CONTAINS(text, "v/1.mp4  video 16×16, 4 frames at 8 fps  \"from beside\"");
        VERIFY_CONTAINS(text, "v/5: it does not exist, with or without .mp4 (list.csv, line 6)");
        VERIFY_CONTAINS(text, "file://v/1.mp4: it is a URL");
        VERIFY_CONTAINS(text, "it is on a Windows drive");
        VERIFY_CONTAINS(text, "4 clips, 3 left out");
    }

    void namesWhyAPathIsNotThere() {
        const Scratch folder;
        VERIFY_CONTAINS(report(folder, folder.write("list.csv", "path\n$DATA/a.mp4\n")),
                        "the variable $DATA is not expanded");
        VERIFY_CONTAINS(complaint([&] { report(folder, "D:\\clips"); }), "it is a Windows path");
        VERIFY_CONTAINS(complaint([&] { report(folder, folder.write("dataset.toml", "[general]\n")); }),
                        "it is TOML");
    }

    void saysWhereARangeDoesNotFit() {
        const Scratch folder;
        writeClip(folder / "a.mp4", 10);
        folder.write("list.txt", "a.mp4 0 4 12\na.mp4 0 10 12\n");
        const std::string text = report(folder, "list.txt");
        VERIFY_CONTAINS(text, "6 frames from 4");
        VERIFY_CONTAINS(text, "it ends after 10 frames, before the list's end frame 12");
        VERIFY_CONTAINS(text, "cannot start at frame 10 (list.txt, line 2)");
    }

    void aMetadataListOverridesItsFolder() {
        const Scratch folder;
        for (const char* name : {"train/a.mp4", "train/unlisted.mp4", "z.mp4"}) writeClip(folder / name);
        folder.write("train/metadata.csv", "file_name,text\na.mp4,cat\n");
        const std::string text = report(folder);
        VERIFY_CONTAINS(text, "train/a.mp4  video 16×16, 4 frames at 8 fps  \"cat\"");
        VERIFY_CONTAINS(text, "train/unlisted.mp4: the folder's metadata list does not name it");
        VERIFY_CONTAINS(text, "2 clips, 1 left out");
    }

    void mixesSourcesWithRepeats() {
        const Scratch folder;
        for (const char* name : {"mine/a.mp4", "mine/b.mp4", "videos/c.mp4"}) writeClip(folder / name);
        fs::create_directory(folder / "bare");
        folder.write("mine/b.txt", "own");
        folder.write("lists/web.csv", "path,repeats\nc.mp4,2\n");
        folder.write("mix.csv",
                     "path,repeats,caption,root\nmine,5,shared\nlists/web.csv,3,,videos\nbare\nmix.csv\n");
        const std::string text = report(folder, "mix.csv");
        VERIFY_CONTAINS(text, "mine/a.mp4  video 16×16, 4 frames at 8 fps, 5 times  \"shared\"");
        VERIFY_CONTAINS(text, "5 times  \"own\"");
        VERIFY_CONTAINS(text, "videos/c.mp4  video 16×16, 4 frames at 8 fps, 6 times");
        VERIFY_CONTAINS(text, "left out bare: there are no clips in it");
        VERIFY_CONTAINS(text, "left out mix.csv: it would include itself");
    }

    void checksPreEncodedClips() {
        const Scratch folder;
        const auto scanWith = [&](const Json& patch) {
            fs::remove_all(cacheFolder());
            writeEncoded(folder / "a.safetensors", {3, 2, 5, 4}, patch);
            return report(folder);
        };
        const auto tensor = [](const std::vector<int>& shape, int end) {
            return Json{{"dtype", "F16"}, {"shape", shape}, {"data_offsets", {0, end}}};
        };
        VERIFY_CONTAINS(scanWith({{"__metadata__", {{"caption", "cat"}}}}), "encoded 5×2, 3 frames  \"cat\"");
        VERIFY_CONTAINS(scanWith({{"text_embedding", tensor({2, 8}, 32)}}), "1 clip, 0 left out, 0 warnings");
        VERIFY_CONTAINS(scanWith({{"__metadata__", nullptr}}), "has no reelsmith_format");
        VERIFY_CONTAINS(scanWith({{"latent_mean", tensor({6, 5, 4}, 240)}}), "shape [6,5,4], not [F,h,w,C]");
        VERIFY_CONTAINS(scanWith({{"latent_mean", tensor({6, 2, 5, 4}, 480)}}), "cut short");
        VERIFY_CONTAINS(scanWith({{"latent_std", tensor({1, 2, 5, 4}, 80)}}), "differ in shape");
        VERIFY_CONTAINS(scanWith({{"latent_logvar", tensor({3, 2, 5, 4}, 240)}}),
                        "has a tensor latent_logvar");
    }

    void rescansOnlyWhatHasChanged() {
        const Scratch folder;
        for (const char* name : {"a.mp4", "b.mp4"}) writeClip(folder / name);
        const std::string first = report(folder);

        const auto recorded = fs::file_size(cacheFile());  // each decoding adds a record
        QCOMPARE(report(folder), first);
        QCOMPARE(fs::file_size(cacheFile()), recorded);

        writeClip(folder / "b.mp4", 7);
        folder.write("b.txt", "new");
        VERIFY_CONTAINS(report(folder), "b.mp4  video 16×16, 7 frames at 8 fps  \"new\"");
        QVERIFY(fs::file_size(cacheFile()) > recorded && fs::file_size(cacheFile()) < 2 * recorded);
    }

    void survivesADamagedOrUnwritableCache() {
        const Scratch folder;
        for (const char* name : {"a.mp4", "b.mp4"}) writeClip(folder / name);
        const std::string first = report(folder);
        QFile file(cacheFile());
        QVERIFY(file.open(QIODevice::ReadOnly));
        const std::string whole = file.readAll().toStdString();
        for (size_t at = 0; at < whole.size(); at += 9) {
            std::string spoilt = whole;
            spoilt[at] = static_cast<char>(~spoilt[at]);
            writeAtomically(cacheFile(), at % 2 == 0 ? spoilt : whole.substr(0, at), Durability::Cached);
            QCOMPARE(report(folder), first);
            QCOMPARE(fs::file_size(cacheFile()), whole.size());
        }
        fs::remove_all(cacheFolder() / "scans");
        writeAtomically(cacheFolder() / "scans", "in the way");
        QCOMPARE(report(folder), first);
    }
};

REGISTER_TEST(TestScan)

}  // namespace tst_scan

#include "tst_scan.moc"
