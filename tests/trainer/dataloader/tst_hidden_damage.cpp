// Runs on videos with damage that a quick scan does not find.

#include <regex>

#include "tests/support/estimates.h"
#include "tests/support/hidden_damage.h"
#include "tests/support/recipe_cases.h"
#include "trainer/dataloader/broken_clips.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/dataset/clip_reader.h"

namespace tst_hidden_damage {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// Every window spans most of the damaged clip, which is alone in the folder "bad".
TextList damagedFolder(const Scratch& scratch) {
    fs::create_directories(scratch / "bad");
    writeClipWithHiddenDamage(scratch, "bad/damaged.mp4");
    return {"data.path=" + (scratch / "bad").string(), "data.frames=4", "data.stride=13",
            "data.short_clips=shrink", "train.steps=4"};
}

}  // namespace

class TestHiddenDamage : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void othersTakeItsPlaceUnlessNoClipMayFail() {
        const Scratch scratch;
        const TextList settings = damagedFolder(scratch);
        ffmpeg("-f lavfi -i testsrc=s=96x64:r=25:d=1.6", scratch / "bad/whole.mp4");
        std::set<std::string> seen;
        const auto watch = [&](const Batch& batch, const Tensor& loss) {
            for (const auto& source : batch.sources) seen.insert(fs::path(source).filename());
            return loss;
        };
        const RunFolder run(scratch / "run");
        QCOMPARE(trainDemo(run, settings, {}, watch), ExitCode::Done);
        QCOMPARE(seen, std::set<std::string>{"whole.mp4"});
        VERIFY_CONTAINS(readText(run.log()), "damaged.mp4: it is damaged near frame");

        const RunFolder strict(scratch / "strict");
        QCOMPARE(trainDemo(strict, joined(settings, {"data.max_broken=0"})), ExitCode::Failed);
        VERIFY_CONTAINS(readText(strict.log()), "more than data.max_broken allows");
    }

    void aLoneClipTrainsOrValidatesOnItsWholePart() {
        const Scratch scratch;
        const TextList settings =
            joined(damagedFolder(scratch), {"cache.path=" + (scratch / "cache").string()});
        const RunFolder run(scratch / "run");
        QCOMPARE(trainDemo(run, joined(settings, {"cache.mode=off"})), ExitCode::Done);
        VERIFY_CONTAINS(readText(run.log()), "damaged.mp4, so its frames before the damage are used");
        QVERIFY(!fs::is_empty(run.firstBatch()));
        for (const char* cache : {"empty", "filled"}) {
            const RunFolder cached(scratch / cache);
            QCOMPARE(trainDemo(cached, joined(settings, {"cache.mode=ahead"})), ExitCode::Done);
            QCOMPARE(column(cached, "loss"), column(run, "loss"));
        }
        QVERIFY(reportOn(quickDemo(settings)).estimate);

        const RunFolder validated(scratch / "validated");
        QCOMPARE(trainDemo(validated, joined(settings, {copyClips(scratch, "clips", "x"),
                                                        "validation.path=" + (scratch / "bad").string()})),
                 ExitCode::Done);
        QVERIFY(!column(validated, "val_loss").empty());
    }

    void theWholePartHasOnlyFramesThatADeepScanKeeps() {
        const Scratch scratch;
        const TextList settings = damagedFolder(scratch);
        Log log;
        const ClipDataset deep(quickDemo(joined(settings, {"data.scan=deep"})), log);
        const ClipSource quick(ClipDataset(quickDemo(settings), log));
        SampleRequest request;
        const Tensor video = loadWholePart(request, std::bind_front(&ClipSource::load, &quick)).at("video");
        ClipView view = quick.dataset().variant(0, request.seed);
        quick.dataset().keepBefore(0, request.wholeFrames, view.frames);
        QCOMPARE(view.frames.front(), 0);
        QVERIFY(view.frames.back() < deep.clip(0).frames);
        QVERIFY(at::equal(video, toBytes(deep.read(0, view))));
        QVERIFY(quick.contentKey(request) != quick.contentKey({}));

        std::vector window{20, 22, 24};  // one that fits keeps its speed
        deep.keepBefore(0, 10, window);
        QCOMPARE(window, (std::vector{5, 7, 9}));
        QVERIFY_THROWS_EXCEPTION(BrokenClip, deep.keepBefore(0, 0, window));
    }

    void aRunFromBeforeTheQuickScanKeepsTheDeepOne() {
        const Scratch scratch;
        const TextList settings = damagedFolder(scratch);
        const RunFolder run(scratch / "run");
        trainDemo(run, joined(settings, {"data.scan=deep", "train.steps=1"}));
        const fs::path checkpoint = run.checkpoint(1);
        const Manifest manifest = readManifest(checkpoint);
        for (const fs::path& file : {run.config(), checkpoint / "config.yaml"})
            writeAtomically(file, std::regex_replace(readText(file), std::regex("\n  scan: [^\n]*"), ""));
        fs::remove(checkpoint / "manifest.json");
        finalizeCheckpoint(checkpoint, manifest);

        const Outcome outcome = engine(demoArguments("train", run.root(), settings));
        QVERIFY2(outcome.status == 0, outcome.err.c_str());
        QVERIFY(readText(run.log()).find("has changed") == std::string::npos);
        VERIFY_CONTAINS(readText(run.config()), "scan: \"deep\"");
    }

    void theCacheOfClipsGivesEveryWindow() {
        const Scratch scratch;
        const Config config = loadConfig(recipeCatalog(), inSource("configs/demo/mae.yaml"),
                                         {damagedFolder(scratch).front(), "cache.clips=true",
                                          "cache.path=" + (scratch / "cache").string()});
        Log log;
        const ClipDataset clips(config, log);
        ClipReader reader(ClipReader::Options::from(config), std::nullopt, 1, log);
        for (int64_t draw = 0; draw < 50; ++draw) clips.read(0, clips.randomView(0, Seed(draw)), &reader);
        QVERIFY(fs::exists(scratch / "cache/clips-1") && !fs::is_empty(scratch / "cache/clips-1"));
    }
};

REGISTER_TEST(TestHiddenDamage)

}  // namespace tst_hidden_damage

#include "tst_hidden_damage.moc"
