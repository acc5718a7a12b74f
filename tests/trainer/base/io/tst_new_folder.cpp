#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "tests/support/testing.h"
#include "trainer/base/io/new_folder.h"

namespace tst_new_folder {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

using Names = std::set<std::string>;

void writeModel(const fs::path& folder) {
    fs::create_directory(folder / "unet");
    writeAtomically(folder / "unet/weights", "1");
    writeAtomically(folder / "index", "2");
}

}  // namespace

class TestNewFolder : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aWriterThatIsKilledLeavesNothing_data() {
        QTest::addColumn<int>("number");
        QTest::addColumn<QString>("name");
        QTest::newRow("Ctrl+C, into a new folder") << SIGINT << "new";
        QTest::newRow("SIGKILL, into a new folder") << SIGKILL << "new";
        QTest::newRow("SIGKILL, into an empty one") << SIGKILL << ".";
    }
    void aWriterThatIsKilledLeavesNothing() {
        QFETCH(int, number);
        QFETCH(QString, name);
        const Scratch scratch;
        const pid_t writer = ::fork();
        if (writer == 0) {
            std::signal(SIGINT, SIG_DFL);
            if (::setpgid(0, 0) != 0) ::_exit(1);
            publishNewFolder(scratch / name.toStdString(), [&](const fs::path& partial) {
                writeModel(partial);
                ::killpg(::getpid(), number);
                ::pause();
            });
            ::_exit(1);
        }
        int status = 0;
        ::waitpid(writer, &status, 0);
        QVERIFY(WIFSIGNALED(status));
        QTRY_VERIFY(fs::is_empty(scratch.path()));
    }

    void theNextWriteRemovesAbandonedStaging() {
        for (const char* name : {"new", "."}) {
            const Scratch scratch;
            const Scratch afterCut;
            publishNewFolder(scratch / name, [&](const fs::path& partial) {
                writeModel(partial);
                fs::copy(scratch.path(), afterCut.path(), fs::copy_options::recursive);
            });
            QCOMPARE(namesIn(afterCut.path()).size(), 1);
            publishNewFolder(afterCut / name, writeModel);
            QCOMPARE(namesIn(afterCut.path()), namesIn(scratch.path()));
        }
    }

    void keepsTheStagingOfARunningWriter() {
        const Scratch scratch;
        publishNewFolder(scratch / "slow", [&](const fs::path& partial) {
            writeModel(partial);
            publishNewFolder(scratch / "quick", writeModel);
        });
        QCOMPARE(namesIn(scratch.path()), (Names{"quick", "slow"}));
        QCOMPARE(readText(scratch / "slow/unet/weights"), "1");

        fs::create_directory(scratch / "wanted");
        publishNewFolder(scratch / "wanted", [&](const fs::path&) {
            VERIFY_CONTAINS(complaint([&] { expectEmptyFolder(scratch / "wanted"); }), "is in use");
        });
    }

    void keepsAFileCreatedConcurrently() {
        const Scratch scratch;
        const auto fill = [&](const fs::path& partial) {
            writeModel(partial);
            scratch.write("index", "mine");
        };
        VERIFY_CONTAINS(complaint([&] { publishNewFolder(scratch.path(), fill); }), "is in use");
        QCOMPARE(namesIn(scratch.path()), Names{"index"});
        QCOMPARE(readText(scratch / "index"), "mine");
    }
};

REGISTER_TEST(TestNewFolder)

}  // namespace tst_new_folder

#include "tst_new_folder.moc"
