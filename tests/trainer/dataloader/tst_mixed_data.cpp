#include "tests/support/runs.h"
#include "trainer/run/control/requests.h"
#include "trainer/run/previews.h"

namespace tst_mixed_data {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// Four square clips, a wide one and a still.
TextList mixedFolder(const Scratch& scratch) {
    const std::string clips = copyClips(scratch, "clips", "x");
    ffmpeg("-f lavfi -i testsrc2=size=128x32:duration=1", scratch / "clips/wide.mp4");
    ffmpeg("-f lavfi -i testsrc2=size=90x90 -frames:v 1", scratch / "clips/still.png");
    return {clips, "data.aspects=[1:1, 4:1]", "data.width=33", "data.height=30", "data.frames=2"};
}

}  // namespace

class TestMixedData : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void oneEpochTrainsOnEveryBucketInItsOwnShape() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        std::map<std::string, Shape> seen;
        const auto watch = [&](const Batch& batch, const Tensor& loss) {
            for (const auto& source : batch.sources)
                seen[fs::path(source).filename()] = batch.tensors.at("latent_mean").sizes().vec();
            return loss;
        };
        QCOMPARE(trainDemo(run, joined(mixedFolder(scratch), {"train.steps=1 epoch", "preview.every=100"}),
                           {}, watch),
                 ExitCode::Done);
        QCOMPARE(seen.size(), 6U);
        QCOMPARE(seen.at("0000.mp4"), (Shape{2, 2, 4, 4, 4}));
        QCOMPARE(seen.at("wide.mp4"), (Shape{2, 2, 2, 8, 4}));
        QCOMPARE(seen.at("still.png"), (Shape{2, 1, 4, 4, 4}));
        VERIFY_CONTAINS(readText(run.log()), "Epoch: 4 of 32×32×2, 1 of 32×32×1, 1 of 64×16×2");
        QCOMPARE(probeVideo(readPreviewIndex(run.sample(0)).at(0).video).size, (Size{32, 32}));
    }

    void bucketsSurviveAStopAccumulationAndValidation() {
        const Scratch scratch;
        TextList settings = mixedFolder(scratch);
        fs::create_directories(scratch / "held");
        for (const std::string size : {"64x64", "128x32"})
            ffmpeg("-f lavfi -i testsrc=duration=1:size=" + size, scratch / ("held/" + size + ".mp4"));
        settings = joined(settings, {"validation.path=" + (scratch / "held").string(), "validation.draws=1",
                                     "train.steps=7"});
        const RunFolder whole(scratch / "whole");
        const RunFolder broken(scratch / "broken");
        QCOMPARE(trainDemo(whole, settings), ExitCode::Done);
        trainDemo(broken, settings, atStep(2, [&] { sendRequest(broken, Request::Stop); }));
        QCOMPARE(trainDemo(broken, settings), ExitCode::Done);
        QVERIFY(sameState(whole.checkpoint(7), broken.checkpoint(7)));
        QVERIFY(largestRelativeGap(lossesOf(joined(settings, {"train.batch_size=1", "train.accumulate=2"})),
                                   column(whole, "loss")) < 1e-3);
    }

    void aClipThatBreaksIsLoggedOnceAndReplacedTheSameWayEachTime() {
        const auto trainBreaking = [](const std::string& workers, const std::string& share) {
            const Scratch scratch;
            const RunFolder run(scratch / "run");
            const TextList settings{copyClips(scratch, "clips", "x"), "cache.mode=off", "preview.every=100",
                                    "data.workers=" + workers, "data.max_broken=" + share};
            const ExitCode exit = trainDemo(
                run, settings,
                atStep(0, [&] { fs::resize_file(scratch / "clips/0001.mp4", 100); }, RunState::Sampling));
            return std::tuple(exit, column(run, "loss"), readText(run.log()));
        };
        const auto [exit, losses, log] = trainBreaking("1", "0.25");
        QCOMPARE(exit, ExitCode::Done);
        VERIFY_CONTAINS(log, "0001.mp4: it has changed since the run began; other clips take its place");
        QCOMPARE(log.find("0001.mp4"), log.rfind("0001.mp4"));
        QCOMPARE(std::get<1>(trainBreaking("3", "0.25")), losses);
        const std::string stricterLog = std::get<2>(trainBreaking("1", "0.2"));
        VERIFY_CONTAINS(stricterLog, "That makes 1 of 4 clips, more than data.max_broken allows");
    }

    void captionsThatWillBeCutShortAreNamed() {
        const Scratch scratch;
        const std::string clips =
            copyClips(scratch, "clips", "a a a a a a a a a a");  // the ten tokens that fit
        scratch.write("clips/0002.txt", "a a a a a a a a a a a");
        TextList warnings;
        Log log([&](Log::Level level, const std::string& message) {
            if (level == Log::Level::Warning) warnings.push_back(message);
        });
        const Job job(quickDemo({clips}), makeRecipe, log);
        QCOMPARE(
            warnings,
            TextList{
                "the text encoder takes 10 tokens, so it cuts short the captions of 1 of 4 clips: 0002.mp4"});
    }
};

REGISTER_TEST(TestMixedData)

}  // namespace tst_mixed_data

#include "tst_mixed_data.moc"
