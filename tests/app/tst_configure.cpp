#include <QMessageBox>
#include <QPlainTextEdit>
#include <QPushButton>

#include "tests/support/studio.h"
#include "trainer/base/strings.h"
#include "widgets/form/settings_form.h"

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

QString errorAt(const Studio& studio, const char* key) {
    return studio.find<SettingsForm>().field(key)->error();
}

}  // namespace

class TestConfigure : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void problemsAreShownAtTheirFields() {
        const Scratch scratch;
        fs::copy(quickDemo().text("model.path"), scratch / "model", fs::copy_options::recursive);
        fs::copy(scratch / "model/text_encoder/model.safetensors",
                 scratch / "model/unet/diffusion_pytorch_model.safetensors",
                 fs::copy_options::overwrite_existing);
        const std::string text =
            "recipe: text2video\nmodel:\n  path: model\ndata:\n  path: .\noutput:\n  path: runs\ntrain:\n  "
            "stepz: 5\n";
        Studio studio;
        studio.window.open(scratch.write("job.yaml", text));
        QCOMPARE(errorAt(studio, "train.steps"),
                 "Line 9: train.stepz: unknown setting; did you mean train.steps?");
        studio.find<QPlainTextEdit>("yaml").setPlainText(replaceAll(text, "stepz", "steps").c_str());
        QCOMPARE(errorAt(studio, "train.steps"), "");

        studio.set("train.steps", "5x");
        QVERIFY(errorAt(studio, "train.steps").startsWith("Line 9: expected a whole number"));
        studio.set("train.steps", "5");
        studio.set("data.path", "gone");
        QVERIFY(errorAt(studio, "data.path").endsWith("gone does not exist"));
        studio.set("data.path", ".");

        studio.click("start");
        QTRY_VERIFY_WITH_TIMEOUT(!errorAt(studio, "model.path").isEmpty(), patience);
        QVERIFY(errorAt(studio, "model.path").startsWith("Line 3: "));
        QVERIFY(errorAt(studio, "model.path").contains("Missing tensors"));
        QVERIFY(!fs::exists(scratch / "runs"));
    }

    void savingKeepsCommentsLineEndsAndWhatPathsMean() {
        const Scratch scratch;
        const std::string text =
            "# mine\r\nrecipe: text2video\r\nmodel:\r\n  path: m  # base\r\ntrain:\r\n  steps: 5  # "
            "short\r\n";
        Studio studio;
        studio.window.open(scratch.write("job.yaml", text));
        studio.set("train.steps", "70");
        QVERIFY(studio.window.isWindowModified());
        studio.find<QAction>("saveConfig").trigger();
        QCOMPARE(readText(scratch / "job.yaml"), replaceAll(text, "5", "70"));
        QVERIFY(!studio.window.isWindowModified());

        fs::create_directory(scratch / "sub");
        answerFileDialog(scratch / "sub/copy");
        studio.find<QAction>("saveConfigAs").trigger();
        VERIFY_CONTAINS(readText(scratch / "sub/copy.yaml"),
                        "path: " + (scratch / "m").string() + "  # base");
    }

    void unsavedEditsAreNotLostWithoutAsking() {
        Studio studio;
        studio.window.open(inSource("configs/text2video/modelscope.yaml"));
        studio.set("seed", "7");
        QTimer::singleShot(0, [] {
            qobject_cast<QMessageBox*>(QApplication::activeModalWidget())
                ->button(QMessageBox::Cancel)
                ->click();
        });
        QVERIFY(!studio.window.close());
    }
};

REGISTER_TEST(TestConfigure)
#include "tst_configure.moc"
