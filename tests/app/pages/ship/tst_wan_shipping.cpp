#include "app/pages/ship/checkpoint_table.h"
#include "app/pages/ship/tries.h"
#include "tests/support/studio.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/run/previews.h"
#include "widgets/common/qt_text.h"

namespace tst_wan_shipping {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// The Ship page, on a few steps of a demo.
struct DemoShipping : Studio {
    explicit DemoShipping(const std::string& demo) {
        const Outcome trained =
            runProgram(enginePath(),
                       {"train", inSource("configs/demo/" + demo + ".yaml"), "--run-dir", scratch / "run",
                        "--set=devices=cpu", "--set=train.steps=2", "--set=train.batch_size=1",
                        "--set=optimizer.warmup_steps=0", "--set=cache.mode=off", "--set=validation.clips=1",
                        "--set=validation.draws=1", "--set=preview.every=0", "--set=preview.steps=4"});
        if (trained.status != 0) throw std::runtime_error(trained.err);
        open(scratch / "run");
        show(Page::Ship);
        if (!QTest::qWaitFor([&] { return find<CheckpointTable>().selected() != nullptr; }, patience))
            throw std::logic_error("no checkpoint is listed");
    }

    bool has(const QString& name) const { return window.findChild<QWidget*>(name) != nullptr; }

    Runs scratch;
};

std::vector<uint8_t> pixelsOf(const Try& rendered) {
    const fs::path video = readPreviewIndex(rendered.folder).at(0).video;
    return readAllFrames(video, probeVideo(video)).rgb;
}

}  // namespace

class TestWanShipping : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aTryStartsFromTheChosenPicture() {
        const DemoShipping studio("wan-i2v");
        auto& field = studio.find<QLineEdit>("try.preview.images");
        const QString own = field.text();
        QVERIFY(field.isVisible() && own.endsWith("examples/00.png"));
        QVERIFY(!studio.has("try.preview.last_images"));
        studio.type("tryText", "a circle drops");
        QCOMPARE(studio.perform("tryPrompt"), "");

        const fs::path picture = studio.scratch / "it's red, #1: [new].png";
        ffmpeg("-f lavfi -i color=red:size=80x40 -frames:v 1", picture);
        answerFileDialog(picture);
        studio.click("try.preview.images.pick");
        QCOMPARE(field.text(), pathToQt(picture));
        QCOMPARE(studio.perform("tryPrompt"), "");
        const std::vector<Try> tries = listTries(studio.run());
        QCOMPARE(tries.size(), 2U);
        QVERIFY(pixelsOf(tries[0]) != pixelsOf(tries[1]));

        studio.type("try.preview.images", "absent.png");
        VERIFY_CONTAINS(studio.perform("tryPrompt"), (studio.scratch / "absent.png").string());
        field.clear();  // a training clip then gives the picture
        QCOMPARE(studio.perform("tryPrompt"), "");
        studio.find<QTreeWidget>("tries").setCurrentItem(studio.find<QTreeWidget>("tries").topLevelItem(2));
        studio.click("reuseTry");
        QCOMPARE(field.text(), own);
    }

    void theFilesOfBothExpertsAreNamed() {
        const DemoShipping studio("wan-experts");
        QVERIFY(!studio.has("try.preview.images"));
        const std::string outcome = studio.perform("exportWeights");
        for (const char* name :
             {"high_noise_comfyui_lora.safetensors", "low_noise_comfyui_lora.safetensors"}) {
            VERIFY_CONTAINS(outcome, name);
            QVERIFY(fs::exists(studio.scratch / "run-model-2" / name));
        }
        studio.show(Page::Watch);  // the engine's metrics have the names that the plots know
        QTRY_VERIFY(studio.has("loss_high_noise") && studio.has("loss_low_noise"));
        QVERIFY(!studio.has("val_loss_high_noise"));
    }
};

REGISTER_TEST(TestWanShipping)

}  // namespace tst_wan_shipping

#include "tst_wan_shipping.moc"
