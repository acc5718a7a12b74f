// Folders that a release wrote must open and continue in every later one. Add to tests/stored when a
// format changes, and never write one there again.

#include "tests/support/runs.h"

namespace tst_stored_runs {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestStoredRuns : public QObject {
    Q_OBJECT

    static RunFolder copyOf(const QString& name, const Scratch& scratch) {
        fs::copy(inSource("tests/stored") / name.toStdString(), scratch.path(), fs::copy_options::recursive);
        return RunFolder(scratch / "stopped");
    }

private Q_SLOTS:
    void initTestCase_data() {
        QTest::addColumn<QString>("name");
        QTest::newRow("format 1") << "format-1";
    }

    void continuesAsItWouldHaveThen() {
        QFETCH_GLOBAL(QString, name);
        const Scratch scratch;
        const RunFolder run = copyOf(name, scratch);
        const RunFolder unbroken(scratch / "unbroken");
        const std::vector<double> before = column(run, "loss");
        QVERIFY(!before.empty() && before.size() < column(unbroken, "loss").size());

        const Outcome outcome = engine({"train", run.config(), "--run-dir", run.root()});
        QVERIFY2(outcome.status == 0, outcome.err.c_str());
        QVERIFY(std::ranges::mismatch(before, column(run, "loss")).in1 == before.end());
        for (const char* figure : {"loss", "grad_norm", "lr", "val_loss"}) {
            QCOMPARE(column(run, figure).size(), column(unbroken, figure).size());
            QVERIFY2(largestRelativeGap(column(run, figure), column(unbroken, figure)) < 1e-3, figure);
        }
    }

    void exportsAndSamples() {
        QFETCH_GLOBAL(QString, name);
        const Scratch scratch;
        const RunFolder run = copyOf(name, scratch);
        for (const char* command : {"export", "sample"}) {
            const Outcome outcome = engine({command, run.root(), "--out", scratch / command});
            QVERIFY2(outcome.status == 0, outcome.err.c_str());
            QVERIFY(!fs::is_empty(scratch / command));
        }
    }
};

REGISTER_TEST(TestStoredRuns)

}  // namespace tst_stored_runs

#include "tst_stored_runs.moc"
