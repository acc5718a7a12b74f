#include <QPushButton>
#include <QSpinBox>

#include "app/pages/data/captions/caption_editor.h"
#include "app/pages/data/clip_panel.h"
#include "app/pages/data/data_page.h"
#include "app/pages/ship/checkpoint_table.h"
#include "app/pages/ship/follow_up_card.h"
#include "tests/support/pose_data.h"
#include "tests/support/studio.h"
#include "trainer/dataset/pose/skeleton_drawing.h"
#include "trainer/jobs/host/launch.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/run/metrics/metrics.h"
#include "widgets/data/clip_player.h"

namespace tst_pose_pages {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// The 96×96 pixels at that place in the first frame.
std::vector<uint8_t> panelOf(const Frames& frames, int left, int top, int frame = 0) {
    std::vector<uint8_t> pixels;
    for (int y = 0; y < 96; ++y)
        pixels.insert(pixels.end(), frames.pixel(frame, left, top + y),
                      frames.pixel(frame, left + 95, top + y) + 3);
    return pixels;
}

void showData(const Studio& studio, const fs::path& path) {
    const Config config =
        quickPose({"data.path=" + path.string(), "data.width=96", "data.height=96", "data.frames=4"});
    studio.window.session()->draft()->openUntitled(config.toYaml(), "/nowhere/job.yaml");
    studio.show(Page::Data);
}

void showShip(Studio& studio, const RunFolder& run) {
    studio.openRun(run);
    studio.show(Page::Ship, 2);
    if (!QTest::qWaitFor([&] { return studio.find<CheckpointTable>().selected() != nullptr; }, patience))
        throw std::logic_error("no checkpoint is listed");
}

}  // namespace

class TestPosePages : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theDataPageShowsAClipWithItsControls() {
        const Scratch scratch;
        copyDancers(scratch.path(), 1);
        const Studio studio;
        showData(studio, scratch.path());
        const auto& player = studio.find<ClipPlayer>();
        QTRY_COMPARE_WITH_TIMEOUT(player.frames().count, 4, patience);
        QVERIFY((player.frames().size == Size{192, 192}));
        QCOMPARE(studio.find<QLabel>("clipControls").text(), "skeleton, hands, body");
        QVERIFY(!studio.find<CaptionEditor>().isVisible());

        const int frame = studio.find<ClipPanel>().view().frames.at(2);
        const Frames body = readAllFrames(scratch / "smpl/0000.mp4", probeVideo(scratch / "smpl/0000.mp4"));
        QVERIFY(panelOf(player.frames(), 96, 0, 2) ==
                drawSkeleton(readPoses(scratch / "dwpose/0000.json").at(frame), {96, 96}, false).rgb);
        const std::vector<uint8_t> shown = panelOf(player.frames(), 96, 96, 2);
        const std::vector<uint8_t> stored = panelOf(body, 0, 0, frame);
        double difference = 0;
        for (size_t i = 0; i < shown.size(); ++i)
            difference += std::abs(shown[i] - stored[i]) / static_cast<double>(shown.size());
        QVERIFY(difference < 1.5);  // colours are enlarged by another filter
    }

    void itSaysWhichControlsAreAbsent() {
        const Scratch scratch;
        const Studio studio;
        showData(studio, scratch.write("list.txt", makeAlbum(scratch.path(), "ann", 3)));
        QTRY_COMPARE_WITH_TIMEOUT(studio.find<ClipPlayer>().frames().count, 1, patience);
        QCOMPARE(studio.find<QLabel>("clipControls").text(), "skeleton, hands; trains without body");
        QCOMPARE(studio.find<QLabel>("clipSource").text(), "3 pictures of one person");
        const std::vector<int> before = studio.find<ClipPanel>().view().frames;
        studio.click("redraw");
        QTRY_VERIFY(studio.find<ClipPanel>().view().frames != before);
    }

    void oneActionStartsStageTwo_data() {
        QTest::addColumn<bool>("fromLora");
        QTest::newRow("from whole networks") << false;
        QTest::newRow("from a LoRA") << true;
    }

    void oneActionStartsStageTwo() {
        QFETCH(bool, fromLora);
        const Runs scratch;
        const RunFolder first(scratch / "first");
        const Scratch configs;
        const fs::path file =
            configs.write("job.yaml", quickPose({"seed=7", "optimizer.freeze=[conv_in]"}).toYaml());
        if (fromLora) {
            QCOMPARE(runProgram(enginePath(), {"export", file, "--out", configs / "base"}).status, 0);
            const std::string base = "model.checkpoint=" + (configs / "base").string();
            configs.write("job.yaml", quickPose({"seed=7", base, "model.lora_rank=2"}).toYaml());
        }
        QCOMPARE(runProgram(enginePath(), {"train", file, "--run-dir", first.root()}).status, 0);

        Studio studio;
        showShip(studio, first);
        QCOMPARE(studio.find<QSpinBox>("followUp.data.frames").value(), 16);
        studio.find<QSpinBox>("followUp.data.frames").setValue(3);
        studio.click("followUp");
        const RunMonitor& monitor = *studio.window.session()->monitor();
        QTRY_VERIFY_WITH_TIMEOUT(monitor.folder() != nullptr && monitor.folder()->root() != first.root(),
                                 patience);
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Finished", patience);

        const RunFolder second = studio.run();
        const Config config = loadConfig(recipeCatalog(), second.config());
        QCOMPARE(second.root().parent_path(), scratch.path());
        QVERIFY(config.text("model.stage") == "2" && config.integer("data.frames") == 3 &&
                config.integer("seed") == 7);
        QVERIFY(fs::exists(fs::path(config.text("model.checkpoint")) / "checkpoint.ckpt"));
        QVERIFY(readMetrics(second).at(1)["grad_norm"] > 0);
        QVERIFY(!fs::exists(second.checkpoint(2) / "unet_ref.safetensors"));

        showShip(studio, second);
        QVERIFY(!studio.find<FollowUpCard>().isVisible());
    }
};

REGISTER_TEST(TestPosePages)

}  // namespace tst_pose_pages

#include "tst_pose_pages.moc"
