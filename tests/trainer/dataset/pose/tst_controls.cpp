#include <sstream>

#include "tests/support/pose_data.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/clip_dataset.h"
#include "trainer/dataset/pose/skeleton_drawing.h"
#include "trainer/dataset/scan/scan_report.h"

namespace tst_controls {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// What `reelsmith scan --json` prints.
nlohmann::json scanned(const fs::path& path, const ScanOptions& options = {}) {
    Log log;
    std::ostringstream out;
    printScanAsJson(scanClips(path, options, log), out);
    return nlohmann::json::parse(out.str());
}

std::string reasonIn(const nlohmann::json& issues, size_t index = 0) {
    return issues.at(index).at("reason");
}

}  // namespace

class TestControls : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void controlsAreNoClipsOfTheirOwn() {
        const Scratch scratch;
        const auto report = scanned(copyDancers(scratch / "train", 2).parent_path());
        QCOMPARE(report["clips"].size(), 2);
        QCOMPARE(report["clips"][1]["controls"]["skeleton"].get<std::string>(),
                 (scratch / "train/dwpose/0001.json").string());
        QCOMPARE(report["clips"][1]["controls"]["body"].get<std::string>(),
                 (scratch / "train/smpl/0001.mp4").string());
        QVERIFY(report["skipped"].empty() && report["warnings"].empty());
    }

    void absentControlsAreReportedOnce() {
        const Scratch scratch;
        const auto report = scanned(copyDancers(scratch.path(), 3, {"dwpose"}));
        QCOMPARE(report["clips"].size(), 3);
        QVERIFY(report["clips"][0]["controls"]["hands"].is_null());
        QCOMPARE(report["warnings"].size(), 2);
        VERIFY_CONTAINS(reasonIn(report["warnings"]), "train without the hands control");
    }

    void faultyControlsAreNamed() {
        const Scratch scratch;
        copyDancers(scratch.path(), 5);
        fs::remove(scratch / "dwpose/0000.json");
        fs::remove(scratch / "hamer/0001.mp4");
        ffmpeg("-y -f lavfi -i color=s=96x96 -frames:v 15", scratch / "smpl/0002.mp4");
        scratch.write("dwpose/0003.json", R"([{"bodies": {"candidate": [], "subset": []}}, {"bodies": 3}])");
        const auto report = scanned(scratch.path());
        QCOMPARE(report["clips"].size(), 1);
        const auto& left = report["skipped"];
        VERIFY_CONTAINS(reasonIn(left, 0),
                        "its skeleton control " + (scratch / "dwpose/0000.pkl").string() + " is missing");
        VERIFY_CONTAINS(reasonIn(left, 1), "hamer/0001.mp4 is missing");
        VERIFY_CONTAINS(reasonIn(left, 2), "it has 16 frames, but its body control " +
                                               (scratch / "smpl/0002.mp4").string() + " has 15");
        VERIFY_CONTAINS(reasonIn(left, 3), "dwpose/0003.json: in frame 1, candidate is missing");
        QCOMPARE(scanned(scratch.path(), {.findsControls = false})["clips"].size(), 5);
    }

    void aDrawnSkeletonStandsInForPoses() {
        const Scratch scratch;
        copyDancers(scratch.path(), 2, {});
        fs::create_directories(scratch / "dwpose/0001");
        ffmpeg("-f lavfi -i color=red:s=128x64 -frames:v 16", scratch / "dwpose/0000.mkv");
        ffmpeg("-f lavfi -i color=blue:s=48x48 -frames:v 16", scratch / "dwpose/0001/%d.png");
        Log log;
        const Scan scan = scanClips(scratch.path(), {}, log);
        QCOMPARE(scan.clips.size(), 2);
        VERIFY_CONTAINS(scan.warnings.at(2).reason, "128×64, and is stretched");
        const auto corner = [&](size_t clip) {
            return scan.clips[clip]
                .tracks->controls[0]
                .read(std::array{15}, Framing::centerCrop({96, 96}, {16, 16}))
                .rgb;
        };
        QVERIFY(corner(0)[0] > 240 && corner(0)[2] < 10 && corner(1)[2] > 240);
    }

    void anImageListGivesAlbums() {
        const Scratch scratch;
        const std::string lines =
            makeAlbum(scratch.path(), "ann", 4) + makeAlbum(scratch.path(), "bo", 2) + "img/cy,0.png\n";
        fs::remove(scratch / "dwpose_json/ann/2.json");
        fs::remove(scratch / "hamer_img/bo/1.png");
        const auto report = scanned(scratch.write("list.txt", replaceAll(lines, "\n", "\r\n")));
        QCOMPARE(report["clips"].size(), 1);
        QCOMPARE(report["clips"][0]["kind"].get<std::string>(), "album");
        QCOMPARE(report["clips"][0]["frames"].get<int>(), 3);
        VERIFY_CONTAINS(reasonIn(report["skipped"], 0), "dwpose_json/ann/2.json is missing");
        VERIFY_CONTAINS(reasonIn(report["skipped"], 1), "hamer_img/bo/1.png is missing (list.txt, line 2)");
        VERIFY_CONTAINS(reasonIn(report["skipped"], 2), "at least two");
    }

    void rendersOfPicturesMayHaveRootsOfTheirOwn() {
        const Scratch scratch;
        const fs::path list = scratch.write("list.txt", makeAlbum(scratch.path(), "ann", 2));
        fs::rename(scratch / "img/ann", scratch / "img/a nn");
        fs::rename(scratch / "dwpose_json/ann", scratch / "dwpose_json/a nn");
        fs::rename(scratch / "hamer_img", scratch / "renders");
        scratch.write("list.txt", "img/a nn,0.png,1.png\n");
        const auto controls = scanned(list, {.bodyRoot = scratch / "renders"})["clips"].at(0)["controls"];
        QCOMPARE(controls["body"].get<std::string>(), (scratch / "renders/ann").string());
        QVERIFY(controls["hands"].is_null());
    }

    void layoutsMixWithRepeats() {
        const Scratch scratch;
        copyDancers(scratch / "dance", 2);
        const fs::path images = scratch.write("images.txt", makeAlbum(scratch.path(), "ann", 2));
        fs::copy(scratch / "dance/video/0000.mp4", scratch / "bare.mp4");
        const fs::path list = scratch.write("all.csv", "path,repeats\ndance,2\nimages.txt,5\nbare.mp4,1\n");
        std::string said;
        Log log([&](Log::Level, const std::string& line) { said += line + "\n"; });
        const auto repeats = [&](const TextList& settings) {
            const ClipDataset clips(quickPose(settings), log);
            std::vector<int> all(clips.size());
            for (int64_t i = 0; i < clips.size(); ++i) all[i] = clips.clip(i).repeats;
            return all;
        };
        QCOMPARE(repeats({"data.path=" + list.string()}), (std::vector{2, 2, 5}));
        VERIFY_CONTAINS(said, "bare.mp4: it has no skeleton");
        QCOMPARE(repeats({"data.path=" + (scratch / "dance").string(), "data.repeats=3",
                          "data.images=" + images.string(), "data.image_repeats=4"}),
                 (std::vector{3, 3, 4}));
    }

    void poseFilesSayWhatIsWrong_data() {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("fault");
        const QString person =
            "{'bodies': {'candidate': [[%1]], 'subset': [[%2" + QString(", -1").repeated(17) + "]]}}";
        QTest::newRow("sound") << person.arg("0.5, 0.5", "0") << "nothing thrown";
        QTest::newRow("Python's NaN") << person.arg("NaN, NaN", "0.0") << "nothing thrown";
        QTest::newRow("pixels") << person.arg("310, 95", "0") << "not pixels";
        QTest::newRow("no such row") << person.arg("0.5, 0.5", "1") << "subset has 1, which is no row";
        QTest::newRow("OpenPose") << "[{'people': []}]" << "OpenPose's layout";
        QTest::newRow("short hand") << "{'bodies': {'candidate': [], 'subset': []}, 'hands': [[[0, 0]]]}"
                                    << "has 1 points, not 21";
        QTest::newRow("no frames") << "[]" << "no frames";
        QTest::newRow("cut short") << "[{'bodies'" << "it is not JSON";
    }

    void poseFilesSayWhatIsWrong() {
        QFETCH(QString, text);
        QFETCH(QString, fault);
        const Scratch scratch;
        const fs::path file = scratch.write("pose.json", text.replace('\'', '"').toStdString());
        VERIFY_CONTAINS(complaint([&] { readPoses(file); }), fault.toStdString());
    }
};

REGISTER_TEST(TestControls)

}  // namespace tst_controls

#include "tst_controls.moc"
