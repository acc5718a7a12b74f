#include <QApplication>
#include <QClipboard>
#include <QComboBox>
#include <QInputDialog>
#include <QLabel>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QTabBar>

#include "app/pages/job_script/job_script_dialog.h"
#include "tests/support/jobs.h"
#include "trainer/jobs/scripts/cluster_profiles.h"

namespace tst_job_script_dialog {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

class Export {
public:
    Export() { dialog_.show(); }

    template <typename Widget = QWidget>
    Widget& find(const QString& name = {}) const {
        auto* widget = dialog_.findChild<Widget*>(name);
        if (widget == nullptr) throw std::logic_error("no widget is called " + name.toStdString());
        return *widget;
    }

    void choose(JobKind kind) const {
        auto& tabs = find<QTabBar>("job.kind");
        QTest::mouseClick(&tabs, Qt::LeftButton, {}, tabs.tabRect(static_cast<int>(kind)).center());
    }

    void type(const QString& name, const QString& text) const {
        QTest::keyClick(&find(name), Qt::Key_A, Qt::ControlModifier);
        QTest::keyClicks(&find(name), text);
    }

    void click(const QString& name) const { QTest::mouseClick(&find(name), Qt::LeftButton); }
    std::string script() const { return find<QPlainTextEdit>("script").toPlainText().toStdString(); }
    std::string label(const QString& name) const { return find<QLabel>(name).text().toStdString(); }

    void saveProfile(const QString& name) const {
        click("saveProfile");
        find<QInputDialog>().setTextValue(name);
        find<QInputDialog>().accept();
    }

private:
    JobScriptDialog dialog_{quickDemo()};
};

}  // namespace

class TestJobScriptDialog : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void cleanup() { fs::remove(profilesFile()); }

    void showsAFieldForEachOptionOfTheKind() {
        const Export dialog;
        for (const JobKind kind : {JobKind::Slurm, JobKind::Torchrun, JobKind::Shell}) {
            dialog.choose(kind);
            for (const JobOption& option : jobOptions())
                QCOMPARE(dialog.find(("job." + option.key).c_str()).isVisible(), option.appliesTo(kind));
        }
    }

    void thePreviewFollowsTheFieldsAndAnErrorBlocksSaving() {
        const Export dialog;
        dialog.choose(JobKind::Slurm);
        dialog.type("job.time", "soon");
        VERIFY_CONTAINS(dialog.label("error.time"), "expected a time");
        QVERIFY(!dialog.find("saveScript").isEnabled() && !dialog.find("copyScript").isEnabled());

        dialog.type("job.time", "90m");
        dialog.type("runFolder", "/here/run");
        dialog.type("job.map", "/here = /there");
        QVERIFY(!dialog.find("error.time").isVisible());
        VERIFY_CONTAINS(dialog.script(), "#SBATCH --time=0-01:30:00");
        VERIFY_CONTAINS(dialog.script(), "run_folder='/there/run'");
        VERIFY_CONTAINS(dialog.label("scriptNotes"), "no mapping covers model.path");
        dialog.click("copyScript");
        QCOMPARE(QApplication::clipboard()->text().toStdString(), dialog.script());
    }

    void aProfileServesTheNextDialogAndTheCommandLine() {
        {
            const Export first;
            first.choose(JobKind::Slurm);
            first.type("job.gpus", "8");
            first.type("job.setup", "module load cuda");
            changeProfiles([](ClusterProfiles& all) { all.keep("added meanwhile", {{"kind", "torchrun"}}); });
            first.saveProfile("lab");
        }
        const Export next;
        next.type("runFolder", "/run-a");
        VERIFY_CONTAINS(next.script(), "--gres=gpu:8");
        QCOMPARE(next.script(), exportJob({"--profile", "lab", "--run-dir", "/run-a"}).out);

        QTest::keyClick(&next.find<QComboBox>("profile"), Qt::Key_Up);
        VERIFY_CONTAINS(next.script(), "--nproc-per-node 1");
        next.click("deleteProfile");
        next.find<QMessageBox>().button(QMessageBox::Yes)->click();
        QCOMPARE(readProfiles().byName.size(), 1);
        QVERIFY(readProfiles().byName.contains("lab"));
    }

    void aNewerFileOfProfilesIsReportedAndKept() {
        const std::string newer = "{\"format\": 2}";
        fs::create_directories(profilesFile().parent_path());
        writeAtomically(profilesFile(), newer);
        const Export dialog;
        VERIFY_CONTAINS(dialog.label("profilesFault"), "from a newer Reelsmith");
        QVERIFY(!dialog.find("saveProfile").isEnabled());
        dialog.click("copyScript");
        QCOMPARE(QApplication::clipboard()->text().toStdString(), dialog.script());
        QCOMPARE(readText(profilesFile()), newer);
    }
};

REGISTER_TEST(TestJobScriptDialog)

}  // namespace tst_job_script_dialog

#include "tst_job_script_dialog.moc"
