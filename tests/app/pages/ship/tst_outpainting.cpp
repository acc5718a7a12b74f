#include <QPushButton>
#include <QSpinBox>

#include "app/pages/ship/checkpoint_table.h"
#include "app/pages/ship/tries.h"
#include "tests/support/studio.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/run/previews.h"
#include "widgets/common/qt_text.h"
#include "widgets/video/canvas_view.h"

namespace tst_outpainting {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestOutpainting : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theClipStaysOnItsCanvas() {
        CanvasView view;
        view.resize(400, 300);
        view.setClip({}, {100, 50});
        view.setCanvas({201, 100});
        QCOMPARE(view.clipPosition(), QPoint(50, 25));
        const QPoint grip = view.clipArea().center().toPoint();
        QTest::mousePress(&view, Qt::LeftButton, {}, grip);
        QTest::mouseMove(&view, grip + QPoint(900, -900));
        QCOMPARE(view.clipPosition(), QPoint(101, 0));
        QTest::mouseRelease(&view, Qt::LeftButton);
        view.setCanvas({300, 100});
        QCOMPARE(view.clipPosition(), QPoint(200, 0));
        QTest::keyClick(&view, Qt::Key_Home);
        QCOMPARE(view.clipPosition(), QPoint(100, 25));
    }

    void trainsTheDemoAndOutpaintsAClip() {
        const Runs runs;
        const Scratch files;
        ffmpeg("-f lavfi -i color=red:size=48x40:rate=8 -frames:v 4 -pix_fmt yuv420p", files / "red.mp4");
        Studio studio;
        studio.open(inSource("configs/demo/outpaint.yaml"));
        ConfigDraft* draft = studio.window.session()->draft();
        for (const auto& [key, value] : std::map<std::string, std::string>{{"train.steps", "1"},
                                                                           {"devices", "cpu"},
                                                                           {"preview.every", "0"},
                                                                           {"preview.steps", "1"},
                                                                           {"validation.clips", "0"},
                                                                           {"output.path", runs.path()}})
            draft->set(key, value);
        studio.click("start");
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Finished", patience);

        studio.show(Page::Ship);
        QTRY_VERIFY(studio.find<CheckpointTable>().selected() != nullptr);
        studio.type("try.sample.source", pathToQt(files / "red.mp4") + "\n");
        auto& canvas = studio.find<CanvasView>();
        QTRY_COMPARE(canvas.clipSize(), QSize(48, 40));
        studio.click("canvas1:1");
        QCOMPARE(studio.find<QSpinBox>("canvasHeight").value(), 48);
        studio.find<QSpinBox>("canvasWidth").setValue(96);
        canvas.setClipPosition({48, 0});
        studio.click("tryPrompt");
        QTRY_VERIFY_WITH_TIMEOUT(studio.find<QPushButton>("tryPrompt").isEnabled(), patience);
        const std::vector<Try> tries = listTries(studio.run());
        QVERIFY2(tries.size() == 1, qPrintable(studio.find<QLabel>("tryPromptOutcome").text()));

        const fs::path video = readPreviewIndex(tries.front().folder).at(0).video;
        const Frames frames = readAllFrames(video, probeVideo(video));
        QCOMPARE(probeVideo(video).size, (Size{96, 48}));
        const auto isRed = [&](int x, int y) {
            const uint8_t* pixel = frames.pixel(0, x, y);
            return pixel[0] > 235 && pixel[1] < 20 && pixel[2] < 20;
        };
        QVERIFY(isRed(88, 8));
        QVERIFY(!isRed(30, 8));

        studio.find<QSpinBox>("canvasWidth").setValue(200);
        canvas.setClipPosition({0, 8});
        studio.click("reuseTry");
        QTRY_COMPARE(studio.find<QSpinBox>("canvasWidth").value(), 96);
        QCOMPARE(canvas.clipPosition(), QPoint(48, 0));
    }
};

REGISTER_TEST(TestOutpainting)

}  // namespace tst_outpainting

#include "tst_outpainting.moc"
