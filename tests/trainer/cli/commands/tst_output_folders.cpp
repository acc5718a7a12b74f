// The folders that `export` and `branch` are told to write.

#include "tests/support/ranks.h"
#include "tests/support/small_disk.h"

namespace tst_output_folders {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestOutputFolders : public QObject {
    Q_OBJECT

    Scratch run_;

    static void addCommands() {
        QTest::addColumn<QString>("command");
        QTest::addColumn<QString>("option");
        QTest::addColumn<QString>("file");
        QTest::newRow("export") << "export" << "--out" << "model_index.json";
        QTest::newRow("branch") << "branch" << "--run-dir" << "status.json";
    }

    /// Runs the row's command from a shell that stands in `folder`, and then looks there for the row's file.
    Outcome writeFromWithin(const fs::path& folder) const {
        QFETCH(QString, command);
        QFETCH(QString, option);
        QFETCH(QString, file);
        return runProgram("sh",
                          {"-c", R"("$@" . && ls -A && test -f "$0")", file.toStdString(), enginePath(),
                           command.toStdString(), run_.path(), option.toStdString()},
                          folder);
    }

private Q_SLOTS:
    void initTestCase() { finishedRun(run_.path(), {"train.steps=1"}); }

    void anEmptyFolderStaysTheSameFolder_data() { addCommands(); }
    void anEmptyFolderStaysTheSameFolder() {
        const Scratch scratch;
        fs::permissions(scratch.path(), fs::perms::owner_all);
        const Outcome outcome = writeFromWithin(scratch.path());
        VERIFY_EXIT(outcome, 0);
        QCOMPARE(fs::status(scratch.path()).permissions(), fs::perms::owner_all);
        QCOMPARE(outcome.out.find("\n."), std::string::npos);
    }

    void aDiskOfItsOwnIsFilled_data() { addCommands(); }
    void aDiskOfItsOwnIsFilled() {
        const SmallDisk disk;
        if (!disk.isMounted()) QSKIP("needs root, to mount a small file system");
        const fs::path mountPoint = disk.run().root().parent_path();
        fs::create_directory(mountPoint / "lost+found");
        const Outcome outcome = writeFromWithin(mountPoint);
        VERIFY_EXIT(outcome, 0);
    }

    // The limit on a file's size ends it with a signal, in the midst of the weights.
    void anInterruptedExportLeavesNothing() {
        const Scratch scratch;
        const Outcome outcome = runProgram("prlimit", {"--core=0", "--fsize=100000", enginePath(), "export",
                                                       run_.path(), "--out", scratch / "model"});
        VERIFY_EXIT(outcome, -1);
        QTRY_VERIFY(fs::is_empty(scratch.path()));
    }
};

REGISTER_TEST(TestOutputFolders)

}  // namespace tst_output_folders

#include "tst_output_folders.moc"
