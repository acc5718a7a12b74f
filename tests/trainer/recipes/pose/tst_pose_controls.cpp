// A pose model is given the controls that it trained with.

#include "tests/support/pose_data.h"
#include "tests/support/runs.h"
#include "trainer/run/previews.h"

namespace tst_pose_controls {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr auto lacksHands = "sample.hands: is empty, but the model always trained with that control";

void trainPose(const RunFolder& run, const TextList& overrides) {
    Log log;
    if (train(Job(quickPose(overrides), makeRecipe, log), run, log) != ExitCode::Done)
        throw std::logic_error("the run did not finish");
}

/// The settings for a reference, a skeleton and `more`.
TextList filesWith(const TextList& more) {
    const fs::path dancers = demoClips("demo://other-dancers");
    TextList settings{"sample.reference=" + (dancers / "video/0001.mp4").string(),
                      "sample.skeleton=" + (dancers / "dwpose/0002.json").string(), "sample.frames=1"};
    for (const std::string& name : more)
        settings.push_back(fmt::format(
            "sample.{}={}", name, (dancers / (name == "hands" ? "hamer" : "smpl") / "0002.mp4").string()));
    return settings;
}

Outcome sample(const fs::path& source, const TextList& settings) {
    const Scratch scratch;
    TextList words{"sample", source, "--out", scratch / "out"};
    for (const std::string& setting : settings) words.insert(words.end(), {"--set", setting});
    return engine(words);
}

}  // namespace

class TestPoseControls : public QObject {
    Q_OBJECT

    Scratch scratch_;
    RunFolder run_{scratch_ / "run"};

    std::string dancers(const std::string& name, const TextList& controls) const {
        return copyDancers(scratch_ / name, 2, controls).string();
    }

private Q_SLOTS:
    void initTestCase() {
        trainPose(run_, {"data.path=" + dancers("gone", {"dwpose", "hamer"})});
        fs::remove_all(scratch_ / "gone");
        QCOMPARE(engine({"export", run_.root(), "--out", scratch_ / "export"}).status, 0);
    }

    void aRunRecordsItsControls() {
        const Outcome lacking = sample(run_.root(), filesWith({"body"}));
        QCOMPARE(lacking.status, 2);
        VERIFY_CONTAINS(lacking.err, lacksHands);
        VERIFY_CONTAINS(lacking.err, "sample.body: is given, but the model never trained with that control");
        QCOMPARE(sample(run_.root(), filesWith({"hands"})).status, 0);
        QCOMPARE(sample(run_.root(), joined(filesWith({}), {"sample.trained_hands=sometimes"})).status, 0);
    }

    void anExportRecordsItsControls() {
        const Config config = quickPose({"model.checkpoint=" + (scratch_ / "export").string()});
        const fs::path file = scratch_.write("exported.yaml", config.toYaml());
        VERIFY_CONTAINS(sample(file, filesWith({})).err, lacksHands);
        QCOMPARE(sample(file, filesWith({"hands"})).status, 0);
    }

    void aLoraRecordsItsControls() {
        const std::string base = "model.checkpoint=" + (scratch_ / "export").string();
        const RunFolder run(scratch_ / "adapted");
        trainPose(run, {base, "model.lora_rank=2", "data.path=" + dancers("bodies", {"dwpose", "smpl"})});
        QCOMPARE(engine({"export", run.root(), "--out", scratch_ / "lora"}).status, 0);
        const Config config =
            quickPose({base, "model.lora_rank=2", "model.lora_start=" + (scratch_ / "lora").string()});
        const fs::path file = scratch_.write("adapted.yaml", config.toYaml());
        VERIFY_CONTAINS(sample(file, filesWith({})).err, "sample.body: is empty");
        QCOMPARE(sample(file, filesWith({"body"})).status, 0);
    }

    void aRunWithoutRecordedControlsUsesItsClips() {
        const TextList settings{"data.path=" + dancers("there", {"dwpose", "hamer"}),
                                "sample.trained_hands=auto"};
        VERIFY_CONTAINS(sample(run_.root(), joined(filesWith({}), settings)).err, lacksHands);
    }

    void aControlThatOnlySomeClipsHaveIsOptional() {
        const fs::path list =
            scratch_.write("mixed.csv", fmt::format("path\n{}\n{}\n", dancers("with", {"dwpose", "hamer"}),
                                                    dancers("without", {"dwpose"})));
        Log log;
        const Job job(quickPose({"data.path=" + list.string()}), makeRecipe, log);
        QCOMPARE(job.config.text("sample.trained_hands"), "sometimes");
    }

    void stageTwoNeedsTheControlsOfStageOne() {
        const auto refusal = [&](const std::string& clips) {
            Log log;
            const Config config = quickPose({"model.stage=2", "data.frames=3", "data.path=" + clips,
                                             "model.checkpoint=" + (scratch_ / "export").string()});
            return complaint([&] { const Job job(config, makeRecipe, log); });
        };
        VERIFY_CONTAINS(refusal(dancers("bare", {"dwpose"})), "all its clips lack the hands control");
        VERIFY_CONTAINS(refusal("demo://other-dancers"), "all its clips have the body control");
    }

    void previewsNeverLackAControl() {
        const fs::path held = copyDancers(scratch_ / "held", 3, {"dwpose"});
        for (const char* name : {"0000", "0001"}) fs::remove(held / "video" / fmt::format("{}.mp4", name));
        const RunFolder run(scratch_ / "previewed");
        trainPose(run, joined(filesWith({}), {"data.path=" + dancers("full", {"dwpose", "hamer"}),
                                              "validation.path=" + held.string(), "preview.every=2"}));
        QCOMPARE(readPreviewIndex(run.sample(2)).at(0).caption, "0000.mp4");
    }
};

REGISTER_TEST(TestPoseControls)

}  // namespace tst_pose_controls

#include "tst_pose_controls.moc"
