#include <QAbstractItemView>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QProcess>
#include <QPushButton>
#include <QSlider>
#include <QTimer>

#include "app/config_draft.h"
#include "app/main_window.h"
#include "app/run_monitor.h"
#include "tests/support/testing.h"
#include "trainer/base/strings.h"
#include "widgets/log_view.h"
#include "widgets/metric_plot.h"
#include "widgets/settings_form.h"
#include "widgets/video_grid.h"

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// The real window, handled as a user would.
class Studio {
public:
    Studio() { window.show(); }

    template <typename Widget>
    Widget& find(const QString& name = {}) const {
        auto* widget = window.findChild<Widget*>(name);
        if (widget == nullptr) throw std::logic_error("no widget is called " + name.toStdString());
        return *widget;
    }

    void click(const QString& name) const {
        auto& button = find<QAbstractButton>(name);
        if (!QTest::qWaitFor([&] { return button.isEnabled() && button.isVisible(); }, patience)) {
            throw std::logic_error("cannot press " + name.toStdString());
        }
        QTest::mouseClick(&button, Qt::LeftButton);
    }

    void type(const QString& key, const QString& text) const {
        auto& editor = find<QWidget>(key);
        QTest::keyClick(&editor, Qt::Key_A, Qt::ControlModifier);
        for (const QChar letter : text) {
            letter == '\n' ? QTest::keyClick(&editor, Qt::Key_Return) : QTest::keyClicks(&editor, letter);
        }
    }

    QString state() const { return find<QLabel>("runState").text(); }
    QString errorAt(const char* key) const { return find<SettingsForm>().field(key)->error(); }
    qsizetype points(const QString& metric = "loss") const {
        return find<MetricPlot>(metric).rawLine().steps.size();
    }
    RunFolder run() const { return *find<RunMonitor>().folder(); }

    MainWindow window;
};

/// Gives `file` to the file dialog that is about to open.
void answerFileDialog(const fs::path& file) {
    QTimer::singleShot(0, [file] {
        auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget());
        auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
        dialog->findChild<QAbstractItemView*>("listView")->clearSelection();
        name->setText(file.c_str());
        static_cast<QDialog*>(dialog)->accept();
    });
}

/// Ends the engines of a test that fails halfway, which would otherwise outlive it.
struct Runs : Scratch {
    Runs() = default;
    Q_DISABLE_COPY_MOVE(Runs)
    ~Runs() {
        for (const auto& entry : fs::directory_iterator(path()))
            runProgram(enginePath(), {"control", entry.path(), "stop"});
    }
};

fs::path writeQuickConfig(const Scratch& scratch, const TextList& overrides) {
    return scratch.write("job.yaml", quickDemo(overrides).toYaml());
}

}  // namespace

class TestStudio : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void editStartWatchStopContinueAndExport() {
        const Runs runs;
        const Scratch scratch;
        const Studio studio;
        studio.click("openDemo");
        studio.type("output.path", runs.path().c_str());
        studio.type("devices", "cpu");
        studio.type("train.steps", "100000");
        studio.type("train.batch_size", "1");
        studio.type("preview.every", "50000");
        studio.type("preview.steps", "2");
        studio.type("preview.prompts", "a red circle falls\n<b>it's</b> $(text)");

        studio.click("start");
        QTRY_VERIFY_WITH_TIMEOUT(studio.points() >= 3, patience);
        const RunFolder run = studio.run();
        QCOMPARE(run.root().parent_path(), runs.path());
        for (const char* metric : {"loss", "lr", "grad_norm"}) {
            QCOMPARE(studio.find<MetricPlot>(metric).rawLine().values.at(2), readMetrics(run).at(2)[metric]);
        }

        auto& grid = studio.find<VideoGrid>();
        QTRY_COMPARE_WITH_TIMEOUT(grid.videos().size(), 2, patience);
        QCOMPARE(grid.videos()[1].caption, "<b>it's</b> $(text)");
        QCOMPARE(grid.videos()[0].frames.size(), 8);
        const QImage shown = grid.grab().toImage();
        QTRY_VERIFY_WITH_TIMEOUT(grid.grab().toImage() != shown, patience);

        studio.click("pause");
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Paused", patience);
        const int64_t pausedAt = readStatus(run).value().step;
        studio.click("saveNow");
        studio.click("sampleNow");
        QTRY_COMPARE_WITH_TIMEOUT(studio.find<QLabel>("shownStep").text(), QString("step %L1").arg(pausedAt),
                                  patience);
        QVERIFY(fs::exists(run.checkpoint(pausedAt)));
        QTest::keyClick(&studio.find<QSlider>("previewStep"), Qt::Key_Home);
        QTRY_COMPARE_WITH_TIMEOUT(studio.find<QLabel>("shownStep").text(), "step 0", patience);
        studio.click("continue");
        QTRY_VERIFY_WITH_TIMEOUT(studio.points() > pausedAt, patience);

        studio.click("stop");
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Stopped", patience);
        const int64_t total = run.checkpointSteps().back() + 3;
        studio.type("train.steps", QString::number(total));
        studio.click("continue");
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Finished", patience);
        QCOMPARE(studio.points(), total);
        QCOMPARE(studio.find<LogView>().text().count("Continuing the run"), 1);

        studio.type("train.steps", "3");
        studio.click("export");
        answerFileDialog(scratch / "job.sh");
        studio.click("saveScript");
        const Outcome script = runProgram(scratch / "job.sh", {scratch / "exported"});
        QVERIFY2(script.status == 0, script.err.c_str());
        QCOMPARE(readMetrics(RunFolder(scratch / "exported")).at(2)["loss"], readMetrics(run).at(2)["loss"]);
    }

    void aRunOutlivesItsWindowAndOneThatDiesIsShownAsFailed() {
        const Runs runs;
        const Scratch scratch;
        const fs::path config =
            writeQuickConfig(scratch, {"train.steps=100000", "output.path=" + runs.path().string()});
        const RunFolder run = [&] {
            Studio first;
            first.window.open(config);
            first.click("start");
            std::ignore = QTest::qWaitFor([&] { return first.points() > 0; }, patience);
            return first.run();
        }();

        Studio studio;
        studio.window.open(run.root());
        const qsizetype seen = studio.points();
        QTRY_VERIFY_WITH_TIMEOUT(studio.points() > seen, patience);
        studio.click("stop");
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Stopped", patience);

        QProcess elsewhere;
        elsewhere.start(enginePath().c_str(), {"train", config.c_str(), "--run-dir", run.root().c_str()});
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Training", patience);
        elsewhere.kill();
        QVERIFY(elsewhere.waitForFinished());
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Failed", patience);
        studio.click("continue");
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Training", patience);
    }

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
        QCOMPARE(studio.errorAt("train.steps"),
                 "Line 9: train.stepz: unknown setting; did you mean train.steps?");
        studio.find<QPlainTextEdit>("yaml").setPlainText(replaceAll(text, "stepz", "steps").c_str());
        QCOMPARE(studio.errorAt("train.steps"), "");

        studio.type("train.steps", "5x");
        QVERIFY(studio.errorAt("train.steps").startsWith("Line 9: expected a whole number"));
        studio.type("train.steps", "5");
        studio.type("data.path", "gone");
        QVERIFY(studio.errorAt("data.path").endsWith("gone does not exist"));
        studio.type("data.path", ".");

        studio.click("start");
        QTRY_VERIFY_WITH_TIMEOUT(!studio.errorAt("model.path").isEmpty(), patience);
        QVERIFY(studio.errorAt("model.path").startsWith("Line 3: "));
        QVERIFY(studio.errorAt("model.path").contains("Missing tensors"));
        QVERIFY(!fs::exists(scratch / "runs"));
    }

    void savingKeepsCommentsLineEndsAndWhatPathsMean() {
        const Scratch scratch;
        const std::string text =
            "# mine\r\nrecipe: text2video\r\nmodel:\r\n  path: m  # base\r\ntrain:\r\n  steps: 5  # "
            "short\r\n";
        Studio studio;
        studio.window.open(scratch.write("job.yaml", text));
        studio.type("train.steps", "70");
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
        studio.click("newConfig");
        studio.type("seed", "7");
        QTimer::singleShot(0, [] {
            qobject_cast<QMessageBox*>(QApplication::activeModalWidget())
                ->button(QMessageBox::Cancel)
                ->click();
        });
        QVERIFY(!studio.window.close());
    }

    void aFolderThatIsNoRunGivesAMessage() {
        const Scratch scratch;
        Studio studio;
        studio.window.open(scratch.path());
        QVERIFY(studio.find<QMessageBox>().text().contains("is not a run folder"));
    }
};

REGISTER_TEST(TestStudio)
#include "tst_studio.moc"
