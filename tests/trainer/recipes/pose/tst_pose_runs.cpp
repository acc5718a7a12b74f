#include <set>

#include "tests/support/pose_data.h"
#include "tests/support/runs.h"
#include "trainer/recipes/pose/animation.h"
#include "trainer/recipes/pose/pose_source.h"
#include "trainer/run/previews.h"

namespace tst_pose_runs {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

void trainPose(const RunFolder& run, const TextList& overrides) {
    Log log;
    if (train(Job(quickPose(overrides), makeRecipe, log), run, log) != ExitCode::Done)
        throw std::logic_error("the run did not finish");
}

Outcome command(TextList words, const TextList& settings) {
    for (const std::string& setting : settings) words.insert(words.end(), {"--set", setting});
    return engine(words);
}

/// Frame n of each track is a flat colour: n × 10 in red, and the track's own level in green.
fs::path numberedClips(const fs::path& folder) {
    for (int green = 0; const char* kind : {"video", "dwpose", "hamer", "smpl"}) {
        fs::create_directories(folder / kind);
        ffmpeg(
            fmt::format("-f lavfi -i color=s=48x32,format=gbrp,geq=r=N*10:g={}:b=X*5 -frames:v 20 -c:v png",
                        green),
            folder / kind / "0.mkv");
        green += 60;
    }
    return folder;
}

/// For each frame of [F,H,W,3].
std::vector<int> numbersOf(const Tensor& frames) {
    std::vector<int> numbers(frames.size(0));
    for (int64_t i = 0; i < frames.size(0); ++i) numbers[i] = (frames[i][0][0][0].item<int>() + 5) / 10;
    return numbers;
}

}  // namespace

class TestPoseRuns : public QObject {
    Q_OBJECT

    Scratch shared_;
    RunFolder first_{shared_ / "first"};
    Log log_;

    pose::PoseSource source(const TextList& settings) {
        return {quickPose(joined({"data.path=" + (shared_ / "numbered").string()}, settings)), log_, 8};
    }

private Q_SLOTS:
    void initTestCase() {
        numberedClips(shared_ / "numbered");
        trainPose(first_, {"train.steps=3", "preview.every=3"});
    }

    void allTracksShareTheirFramesAndTheirCrop() {
        const auto clips =
            source({"data.frames=4", "data.stride=3", "data.min_scale=0.2", "data.max_scale=0.6"});
        std::set<int> lefts;
        for (int64_t i = 0; i < 8; ++i) {
            const NamedTensors sample = clips.load({0, Seed(i)});
            const Tensor video = sample.at("video");
            const int start = numbersOf(video)[0];
            QCOMPARE(numbersOf(video), (std::vector{start, start + 3, start + 6, start + 9}));
            for (int green = 0; const Tensor& control : sample.at("controls").split(3, -1)) {
                green += 60;
                QCOMPARE(control[0][0][0][1].item<int>(), green);
                QVERIFY(control.select(-1, 0).equal(video.select(-1, 0)) &&
                        control.select(-1, 2).equal(video.select(-1, 2)));
            }
            QVERIFY(sample.at("reference")[0].select(-1, 2).equal(video[0].select(-1, 2)));
            QVERIFY(std::abs(sample.at("encoder_image")[0][0][0][2].item<int>() -
                             video[0][0][0][2].item<int>()) < 10);
            lefts.insert(video[0][0][0][2].item<int>());
        }
        QVERIFY(lefts.size() > 4);
    }

    void aSingleFrameIsNeverItsOwnReference() {
        for (const std::string mode : {"random", "first"}) {
            const auto clips = source({"data.reference=" + mode});
            std::set<int> references;
            for (int64_t i = 0; i < 60; ++i) {
                const NamedTensors sample = clips.load({0, Seed(i)});
                QVERIFY(numbersOf(sample.at("video")) != numbersOf(sample.at("reference")));
                references.insert(numbersOf(sample.at("reference"))[0]);
            }
            QVERIFY(mode == "first" ? references == std::set{0} : references.size() > 15);
        }
    }

    void shufflingReplacesOneFrameOfAControl() {
        const auto clips = source({"data.frames=4", "train.pose_shuffle=1"});
        int changed = 0;
        for (int64_t i = 0; i < 20; ++i) {
            const NamedTensors sample = clips.load({0, Seed(i), Seed()});
            const std::vector<int> own = numbersOf(sample.at("video"));
            for (const Tensor& control : sample.at("controls").split(3, -1)) {
                const std::vector<int> numbers = numbersOf(control);
                const auto wrong = (at::tensor(numbers) != at::tensor(own)).sum().item<int>();
                QVERIFY(wrong <= 1 && numbers[0] == own[0]);
                changed += wrong;
            }
            QCOMPARE(numbersOf(clips.load({0, Seed(i)}).at("controls")), own);  // as in validation
        }
        QVERIFY(changed > 35 && changed < 55);  // three in four of 60
    }

    void aGlobalBatchDropsAllItsReferencesOrNone() {
        const auto clips = source({"train.reference_dropout=0.3"});
        int dropped = 0;
        for (int64_t update = 0; update < 50; ++update) {
            const auto has = [&](int64_t sample) {
                return clips.load({0, Seed(update) / sample, Seed(update)}).contains("reference");
            };
            QCOMPARE(has(0), has(1));
            dropped += has(0) ? 0 : 1;
        }
        QVERIFY(dropped > 7 && dropped < 23);
    }

    void contextWindowsWrapAroundAndShift() {
        QCOMPARE(pose::contextWindows(5, 3, 16, 4), (std::vector<std::vector<int>>{{0, 1, 2}}));
        const auto starts = [](int64_t step) {
            std::vector<int> firsts;
            for (const auto& window : pose::contextWindows(step, 40, 16, 4)) firsts.push_back(window.front());
            return firsts;
        };
        QCOMPARE(starts(0), (std::vector{0, 12, 24, 36}));
        QCOMPARE(starts(1), (std::vector{20, 32, 4, 16}));
        QCOMPARE(starts(6), (std::vector{15, 27, 39, 11}));  // 110 mirrored is 3/8
        QCOMPARE(pose::contextWindows(0, 40, 16, 4).back().back(), 11);
    }

    void previewsShowTheReferenceTheControlsAndTheResult() {
        const PreviewEntry entry = readPreviewIndex(first_.sample(3)).at(0);
        const VideoInfo info = probeVideo(entry.video);
        QCOMPARE(entry.caption, "0000.mp4");
        QVERIFY((info.frames == 3 && info.size == Size{5 * 32, 32}));
    }

    void albumsAndSkeletonsAloneTrain() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        trainPose(run,
                  {"data.path=" + copyDancers(scratch / "dance", 1, {"dwpose"}).string(), "preview.every=2",
                   "preview.clips=2",
                   "data.images=" + scratch.write("list.txt", makeAlbum(scratch.path(), "ann", 3)).string(),
                   "validation.path=" + copyDancers(scratch / "held", 1, {"dwpose"}).string()});
        VERIFY_CONTAINS(readText(run.root() / "log.txt"), "train without the body control");
        QVERIFY(!column(run, "val_loss").empty());
        QCOMPARE(readPreviewIndex(run.sample(2)).size(), 1);  // the list is not validated on
    }

    void stageTwoMustAgreeWithStageOne() {
        const Scratch scratch;
        QCOMPARE(command({"export", first_.root(), "--out", scratch / "export"}, {}).status, 0);
        const auto refusal = [](const fs::path& start) {
            return command({"check", inSource("configs/demo/pose.yaml"), "--quick"},
                           quickPoseSettings({"model.stage=2", "data.frames=3", "model.fix_ref_t=false",
                                              "model.checkpoint=" + start.string()}))
                .err;
        };
        for (const fs::path& start : {scratch / "export", first_.checkpoint(3)})
            VERIFY_CONTAINS(refusal(start), "model.fix_ref_t: must be as model.checkpoint was trained: true");
        VERIFY_CONTAINS(refusal(first_.root()), "such as " + first_.checkpoint(3).string());
    }

    void stageTwoStartsFromARunAndTrainsOnlyMotion() {
        const Scratch scratch;
        const RunFolder second(scratch / "second");
        trainPose(second,
                  {"model.stage=2", "data.frames=3", "model.checkpoint=" + first_.checkpoint(3).string()});
        QVERIFY(!fs::exists(second.checkpoint(2) / "unet_ref.safetensors"));
        QCOMPARE(command({"export", second.root(), "--out", scratch / "export"}, {}).status, 0);
        const TensorFile exported(scratch / "export/checkpoint.ckpt");
        for (const std::string part : {"unet_ref", "unet_main", "pose_guider", "clip_projector"}) {
            for (const auto& [key, tensor] :
                 TensorFile(first_.checkpoint(3) / (part + ".safetensors")).readAll())
                QVERIFY(exported.read(fmt::format("{}.{}", part, key)).equal(tensor));
        }
        QVERIFY(exported.read("pose_guider.motion_modules.0.temporal_transformer.proj_out.weight")
                    .any()
                    .item<bool>());

        const fs::path dancers = demoClips("demo://other-dancers");
        const Outcome outcome = command({"sample", second.root(), "--out", scratch / "out"},
                                        {"sample.reference=" + (dancers / "video/0001.mp4").string(),
                                         "sample.skeleton=" + (dancers / "dwpose/0002.json").string(),
                                         "sample.hands=" + (dancers / "hamer/0002.mp4").string(),
                                         "sample.body=" + (dancers / "smpl/0002.mp4").string()});
        QVERIFY2(outcome.status == 0, outcome.err.c_str());
        const auto videos = readPreviewIndex(scratch / "out");
        const VideoInfo info = probeVideo(videos.at(0).video);
        QVERIFY((info.frames == 8 && info.size == Size{32, 32} &&
                 std::abs(info.fps - 4) < 0.01));  // in windows of 3
        QCOMPARE(probeVideo(videos.at(1).video).size.width, 5 * 32);
    }

    void samplingNamesWhatIsMissing() {
        const auto fault = [&](const TextList& settings) {
            return complaint([&] { makeRecipe(quickPose(settings), log_); });
        };
        const fs::path dancers = demoClips("demo://other-dancers");
        const std::string reference = "sample.reference=" + (dancers / "video/0001.mp4").string();
        const std::string skeleton = "sample.skeleton=" + (dancers / "dwpose/0002.json").string();
        VERIFY_CONTAINS(fault({reference}), "needs a skeleton to follow");
        VERIFY_CONTAINS(fault({skeleton}), "need a picture of the person");
        VERIFY_CONTAINS(
            fault({reference, skeleton, "sample.hands=" + (shared_ / "numbered/hamer/0.mkv").string()}),
            "has 20 frames, but the skeleton has 16");
        VERIFY_CONTAINS(fault({reference, "sample.skeleton=" + shared_.write("poses.pkl", "text").string()}),
                        "it is not a pickle");
    }

    void checkEstimatesBothStages() {
        const TextList second{"model.stage=2", "data.frames=3",
                              "model.checkpoint=" + first_.checkpoint(3).string()};
        for (const TextList& settings : {TextList(), second}) {
            const Outcome outcome = command({"check", inSource("configs/demo/pose.yaml")},
                                            quickPoseSettings(joined(settings, {"preview.every=1"})));
            QVERIFY2(outcome.status == 0, outcome.err.c_str());
            VERIFY_CONTAINS(outcome.out, "at the peak");
        }
    }
};

REGISTER_TEST(TestPoseRuns)

}  // namespace tst_pose_runs

#include "tst_pose_runs.moc"
