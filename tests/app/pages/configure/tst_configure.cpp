#include <QListWidget>
#include <QMessageBox>
#include <QPushButton>
#include <QScrollBar>
#include <QSignalSpy>
#include <QTextBlock>

#include "app/pages/configure/configure_page.h"
#include "tests/support/studio.h"
#include "trainer/base/text/strings.h"
#include "widgets/editor/yaml_view.h"
#include "widgets/form/schedule_chart.h"

namespace tst_configure {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

QString errorAt(const Studio& studio, const char* key) {
    return studio.find<SettingsForm>().field(key)->error();
}

constexpr auto plainConfig =
    "# mine\nrecipe: text2video\nmodel:\n  path: .\ndata:\n  path: .\ntrain:\n  steps: 50  # short\n  "
    "max_skips: 3\n";

/// The Configure page, on a config in a folder of its own.
struct Editing : Studio {
    explicit Editing(const std::string& text = plainConfig) { open(scratch.write("job.yaml", text)); }

    ConfigDraft& draft() const { return *window.session()->draft(); }
    SettingsForm& form() const { return find<SettingsForm>(); }
    YamlView& yaml() const { return find<YamlView>(); }
    FieldState state(const char* key) const { return form().field(key)->state(); }
    void press(const char* key, const char* button) const {
        form().field(key)->findChild<QAbstractButton*>(button)->click();
    }

    Scratch scratch;
};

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
        studio.open(scratch.write("job.yaml", text));
        QCOMPARE(errorAt(studio, "train.steps"),
                 "Line 9: train.stepz: unknown setting; did you mean train.steps?");
        studio.find<QPlainTextEdit>("yaml").setPlainText(replaceAll(text, "stepz", "steps").c_str());
        QCOMPARE(errorAt(studio, "train.steps"), "");

        studio.set("train.steps", "5x");
        QVERIFY(errorAt(studio, "train.steps").startsWith("Line 9: expected a whole number"));
        studio.set("train.steps", "5");
        studio.set("data.path", "gone");
        QTRY_VERIFY(errorAt(studio, "data.path").endsWith("gone does not exist"));
        studio.set("data.path", ".");

        studio.click("start");
        QTRY_VERIFY_WITH_TIMEOUT(!errorAt(studio, "model.path").isEmpty(), patience);
        QVERIFY(errorAt(studio, "model.path").startsWith("Line 3: "));
        QVERIFY(errorAt(studio, "model.path").contains("Missing tensors"));
        QVERIFY(!fs::exists(scratch / "runs"));
    }

    void withNothingOpenItOffersToOpenSomething() {
        const Session session(nullptr);
        ConfigurePage page(session.draft(), session.monitor(), session.machine(), session.navigator());
        page.show();
        const QSignalSpy wanted(session.navigator(), &Navigator::openConfigRequested);
        QVERIFY(page.findChild<QPushButton*>("chooseConfig")->isVisible());
        page.findChild<QPushButton*>("chooseConfig")->click();
        QCOMPARE(wanted.size(), 1);
    }

    void aMissingPathStopsALaunchBeforeItHasBeenProbed() {
        const Editing studio;
        studio.draft().set("data.path", "later");
        QVERIFY(studio.draft().problems().empty());
        QVERIFY(!studio.window.session()->draft()->validConfig());
        fs::create_directory_symlink(studio.scratch.path(), studio.scratch / "later");
        QCOMPARE(studio.window.session()->draft()->validConfig().value().text("data.path"),
                 studio.scratch.path().string());
        studio.set("seed", "1");
        QCOMPARE(studio.draft().resolvedPath("data.path"), studio.scratch.path().string());
    }

    void theFormAndTheYamlStayInStep() {
        const Editing studio(
            replaceAll(plainConfig, "train:", QString("#\n").repeated(100).toStdString() + "train:"));
        QVERIFY(QTest::qWaitForWindowActive(studio.window.windowHandle()));
        studio.set("train.steps", "7x");
        QCOMPARE(studio.yaml().document()->findBlockByNumber(107).text(), "  steps: 7x  # short");
        QCOMPARE(studio.yaml().highlightedLine(), 108);
        QVERIFY(studio.yaml().verticalScrollBar()->value() > 50);
        QCOMPARE(studio.yaml().cursorLine(), 1);
        QVERIFY(studio.yaml().errors().contains(108));

        studio.yaml().goToLine(109);
        QTest::keyClick(&studio.yaml(), Qt::Key_Return);
        QTest::keyClicks(&studio.yaml(), "batch_size: [");
        QVERIFY(!studio.form().isEnabled());
        QTest::keyClick(&studio.yaml(), Qt::Key_Backspace);
        QTest::keyClicks(&studio.yaml(), "12");
        QCOMPARE(studio.find<QLineEdit>("train.batch_size").text(), "12");
        QCOMPARE(studio.yaml().cursorLine(), 110);
    }

    void levelsAndSearchChooseTheSettings() {
        const Editing studio(std::string(plainConfig) + "  tf33: true\n");
        QVERIFY(studio.form().isShown("optimizer.lr"));
        QVERIFY(studio.form().isShown("train.max_skips"));
        QVERIFY(studio.form().isShown("train.tf32"));
        QVERIFY(!studio.form().isShown("optimizer.beta2"));

        auto& search = *studio.find<ConfigurePage>().findChild<QLineEdit*>("search");
        for (const char* words : {"beta2", "BETA 2", "squared mean"}) {
            search.setText(words);
            QVERIFY2(studio.form().field("optimizer.beta2")->isVisible(), words);
            QVERIFY(!studio.form().field("optimizer.lr")->isVisible());
        }
        search.setText("no such thing");
        QVERIFY(studio.find<QWidget>("noSettings").isVisible());
        search.clear();

        studio.click("advancedLevel");
        QCOMPARE(studio.form().hiddenCount(), 0);
        auto& sections = studio.find<QListWidget>("sections");
        sections.setCurrentItem(sections.findItems("Checkpoint", Qt::MatchExactly).at(0));
        QVERIFY(!studio.form().field("checkpoint.every")->visibleRegion().isEmpty());
        sections.setCurrentRow(0);
        QVERIFY(!studio.form().field("model.path")->visibleRegion().isEmpty());
        QVERIFY(Editing().form().isShown("optimizer.beta2"));
        studio.click("basicLevel");
    }

    void marksShowChangesAndResetRemovesTheLine() {
        const Editing studio;
        QVERIFY(studio.state("train.steps").differsFromDefault && !studio.state("train.steps").unsaved);
        studio.set("optimizer.lr", "0.0001");
        QVERIFY(!studio.state("optimizer.lr").differsFromDefault && !studio.state("optimizer.lr").unsaved);
        studio.press("optimizer.lr", "reset");
        QCOMPARE(studio.draft().text(), plainConfig);

        studio.press("train.steps", "reset");
        QCOMPARE(studio.draft().text(), replaceAll(plainConfig, "steps: 50  # short", "# short"));
        QCOMPARE(studio.find<QLineEdit>("train.steps").text(), "1000");
        QVERIFY(!studio.state("train.steps").differsFromDefault && studio.state("train.steps").unsaved);
        studio.find<QAction>("saveConfig").trigger();
        QVERIFY(!studio.state("train.steps").unsaved);
    }

    void oneUndoStackServesTheFormAndTheYaml() {
        const Editing studio;
        studio.set("train.steps", "1234");
        const std::string typed = studio.draft().text();
        studio.set("train.tf32", "false");
        studio.yaml().goToLine(1);
        QTest::keyClicks(&studio.yaml(), " and yours");
        QCOMPARE(studio.draft().undoStack()->count(), 3);

        auto& steps = studio.find<QLineEdit>("train.steps");
        QTest::keyClick(&steps, Qt::Key_Z, Qt::ControlModifier);
        QTest::keyClick(&studio.yaml(), Qt::Key_Z, Qt::ControlModifier);
        QCOMPARE(studio.yaml().text().toStdString(), typed);
        QTest::keyClick(&steps, Qt::Key_Z, Qt::ControlModifier);
        QCOMPARE(steps.text(), "50");
        QVERIFY(!studio.window.isWindowModified());
        QTest::keyClick(&steps, Qt::Key_Z, Qt::ControlModifier | Qt::ShiftModifier);
        QCOMPARE(steps.text(), "1234");

        studio.draft().open(plainConfig, studio.scratch / "job.yaml");
        QCOMPARE(studio.draft().undoStack()->count(), 0);
    }

    void undoAfterSavingElsewhereKeepsWhatPathsMean() {
        const Editing studio;
        studio.set("seed", "3");
        fs::create_directory(studio.scratch / "sub");
        studio.draft().saveAs(studio.scratch / "sub/job.yaml");
        studio.draft().undoStack()->undo();
        QVERIFY(!studio.draft().parsed().entries.contains("seed"));
        QCOMPARE(studio.draft().resolvedPath("data.path"), studio.scratch.path().string());
    }

    void pathsArePickedAndListsKeepTheirCommas() {
        const Editing studio;
        const fs::path list = studio.scratch.write("clips/list.csv", "path\n");
        answerFileDialog(list);
        studio.press("data.path", "pickFile");
        answerFileDialog(list.parent_path());
        studio.press("model.path", "pickFolder");
        studio.set("preview.prompts", "a cat, asleep\nnote: #1");
        const Config config = studio.window.session()->draft()->validConfig().value();
        QCOMPARE(config.text("data.path"), list.string());
        QCOMPARE(config.text("model.path"), list.parent_path().string());
        QCOMPARE(config.list("preview.prompts"), (TextList{"a cat, asleep", "note: #1"}));
    }

    void aListOfPathsIsPickedDroppedCheckedAndKeepsItsTargets() {
        Editing studio;
        const char* key = "preview.images";
        const auto picture = [&](const char* name) { return studio.scratch.write(name, "").string(); };
        studio.draft().open("recipe: flow\nmodel: {path: .}\ndata: {path: .}\npreview: {images: a.png}\n",
                            studio.scratch / "job.yaml");
        QVERIFY(!studio.draft().validConfig());
        auto& form = studio.find<SettingsForm>();
        form.reveal(key);
        QVERIFY(errorAt(studio, key).contains("a.png does not exist"));

        const TextList expected{picture("a.png"), picture("b.png"), picture("c, d.png")};
        answerFileDialog(expected[1]);
        studio.press(key, "pickFile");
        const QWidget* list = form.field(key)->controls().front();
        QTRY_VERIFY(!list->visibleRegion().isEmpty());
        studio.drop(expected[2], list);
        fs::create_directory(studio.scratch / "sub");
        studio.draft().saveAs(studio.scratch / "sub/job.yaml");
        QCOMPARE(studio.draft().validConfig().value().list(key), expected);
    }

    void schedulesAreDrawnWhileOtherSettingsAreInvalid() {
        const Editing studio;
        const auto& rate = studio.find<ScheduleChart>("rateSchedule");
        studio.set("data.width", "wide");
        studio.set("optimizer.warmup_steps", "20%");
        studio.set("optimizer.schedule", "linear");
        studio.set("optimizer.lr", "0.5e");
        QCOMPARE(rate.steps(), 50);
        QCOMPARE(rate.valueAt(5), 0.25);
        QCOMPARE(rate.valueAt(41), 0.125);
        QVERIFY(
            studio.find<QLabel>("scheduleNote").text().contains("optimizer.lr is faulty, and taken as 0.5"));
        studio.set("optimizer.final_weight_decay", "0.03");
        QCOMPARE(studio.find<ScheduleChart>("decaySchedule").valueAt(26), 0.02);

        studio.set("devices", "cpu\ncpu");
        studio.set("train.steps", "3 epochs");
        QCOMPARE(rate.steps(), 1500);
        for (const char* name : {"a", "b", "c", "d"}) {
            studio.scratch.write(fmt::format("clips/{}.mp4", name), "");
            studio.scratch.write(fmt::format("clips/{}.txt", name), "a caption");
        }
        studio.set("data.path", "clips");
        QTRY_COMPARE(rate.steps(), 6);
        QVERIFY(studio.find<QLabel>("scheduleNote").text().contains("An epoch is 4 clips"));
    }

    void settingsThatAnOpenRunFixesArePointedOut() {
        Editing studio;
        QVERIFY(!studio.state("seed").fixedInOpenRun);
        studio.open(trainQuickRun(studio.scratch / "run", {"train.steps=1"}).root());
        studio.show(Page::Configure);
        QTRY_VERIFY(studio.state("seed").fixedInOpenRun);
        QVERIFY(studio.state("optimizer.epsilon").written && !studio.form().isShown("optimizer.epsilon"));
        QVERIFY(!studio.state("optimizer.lr").fixedInOpenRun);
        QCOMPARE(studio.state("model.path").warning, "");
        studio.set("seed", "5");
        QVERIFY(studio.state("seed").warning.startsWith("The open run has 0"));
        studio.set("seed", "random");
        QCOMPARE(studio.state("seed").warning, "");
    }

    void savingKeepsCommentsLineEndsAndWhatPathsMean() {
        const Scratch scratch;
        const std::string text =
            "# mine\r\nrecipe: text2video\r\nmodel:\r\n  path: m  # base\r\ntrain:\r\n  steps: 5  # "
            "short\r\n";
        Studio studio;
        studio.open(scratch.write("job.yaml", text));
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
        studio.open(inSource("configs/text2video/modelscope.yaml"));
        studio.set("seed", "7");
        QTimer::singleShot(0, [] {
            qobject_cast<QMessageBox*>(QApplication::activeModalWidget())
                ->button(QMessageBox::Cancel)
                ->click();
        });
        QVERIFY(!studio.window.close());
    }

    void editsByAnotherProgramAreFollowedOrAskedAbout() {
        Editing studio;
        const auto editOutside = [&](const char* steps) {
            studio.scratch.write("job.yaml", replaceAll(plainConfig, "50", steps));
            QEvent back(QEvent::WindowActivate);
            QApplication::sendEvent(&studio.window, &back);
        };
        const auto save = [&](bool overwrite) {
            QTimer::singleShot(0, &studio.window, [&] {
                auto& box = studio.find<QMessageBox>();
                (overwrite ? box.findChild<QAbstractButton*>("overwrite") : box.button(QMessageBox::Cancel))
                    ->click();
            });
            studio.find<QAction>("saveConfig").trigger();
            return readText(studio.scratch / "job.yaml");
        };
        QVERIFY(QTest::qWaitForWindowActive(studio.window.windowHandle()));
        editOutside("60");
        QTRY_COMPARE(studio.form().field("train.steps")->state().entry, RawValue("60"));
        QVERIFY(!studio.window.isWindowModified());

        studio.set("train.steps", "70");
        const QSignalSpy told(studio.window.session()->navigator(), &Navigator::messageRequested);
        editOutside("80");
        QTRY_VERIFY(!told.isEmpty());
        VERIFY_CONTAINS(studio.draft().text(), "steps: 70");
        VERIFY_CONTAINS(save(false), "steps: 80");
        QVERIFY(studio.window.isWindowModified());
        VERIFY_CONTAINS(save(true), "steps: 70");
    }
};

REGISTER_TEST(TestConfigure)

}  // namespace tst_configure

#include "tst_configure.moc"
