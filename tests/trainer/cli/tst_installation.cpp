#include "tests/support/runs.h"
#include "trainer/base/installation.h"
#include "trainer/base/text/strings.h"

namespace tst_installation {

using namespace reelsmith;
using namespace reelsmith::testing;

constexpr const char* loader = "/lib64/ld-linux-x86-64.so.2";

class TestInstallation : public QObject {
    Q_OBJECT

    Scratch scratch_;
    const fs::path prefix_ = scratch_ / "moved here";

    /// Runs the installed engine as the archive does. LibTorch, at 3 GB, is only linked into the prefix.
    Outcome launch(const TextList& arguments) const {
        return runProgram(prefix_ / "bin/reelsmith", arguments, scratch_.path());
    }

    std::string completions(const TextList& words) const {
        const char* script = R"(source "$0"; COMP_WORDS=(reelsmith "$@"); COMP_CWORD=$#; _reelsmith
                                echo -n "${COMPREPLY[*]}")";
        const fs::path file = prefix_ / "share/bash-completion/completions/reelsmith";
        return runProgram("/bin/bash", joined({"-c", script, file}, words)).out;
    }

private Q_SLOTS:
    void initTestCase() {
        if (!fs::exists(loader)) QSKIP("the archive is for x86-64");
        const fs::path build = programPath().parent_path().parent_path();
        const Outcome outcome = runProgram(
            REELSMITH_CMAKE, {"--install", build, "--prefix", scratch_ / "first", "--component", "engine"});
        QVERIFY2(outcome.status == 0, outcome.err.c_str());
        fs::rename(scratch_ / "first", prefix_);

        for (const char* folder : {"libexec", "lib/reelsmith/glibc"})
            fs::create_directories(prefix_ / folder);
        fs::rename(prefix_ / "bin/reelsmith", prefix_ / "libexec/reelsmith");
        fs::copy(inSource("packaging/launcher"), prefix_ / "bin/reelsmith");
        const fs::path libTorch = REELSMITH_LIBTORCH;
        fs::create_directory_symlink(libTorch, prefix_ / "lib/reelsmith/torch");
        fs::create_directory_symlink(libTorch.parent_path() / "nvidia", prefix_ / "lib/reelsmith/nvidia");
        scratch_.write("moved here/lib/reelsmith/glibc/version", "glibc 2.33\n");
    }

    void noProgramTakesLibrariesFromTheWorkingFolder() {
        const Scratch folder;
        folder.write("libz.so.1", "not a library");
        folder.write("libfmt.so.9", "not a library");
        for (const fs::path& program :
             {enginePath(), prefix_ / "bin/reelsmith", enginePath().replace_filename("reelsmith-studio")}) {
            if (!fs::exists(program)) continue;
            const Outcome outcome =
                runProgram("env", {"QT_QPA_PLATFORM=offscreen", program, "--version"}, folder.path());
            QVERIFY2(outcome.status == 0, outcome.err.c_str());
        }
    }

    void helpNamesTheInstalledPresets() {
        VERIFY_CONTAINS(launch({"--help"}).out, (prefix_ / "share/reelsmith/configs").string());
    }

    void anInstalledDemoTrainsOnRanksThatItStartsItself() {
        TextList arguments = demoArguments(
            "train", "run", {"train.steps=2", "devices=[cpu, cpu]", "parallel.ranks=processes"});
        arguments[1] = prefix_ / "share/reelsmith/configs/demo/text2video.yaml";
        const Outcome outcome = launch(arguments);
        QVERIFY2(outcome.status == 0, outcome.err.c_str());
        const RunFolder run(scratch_ / "run");
        QCOMPARE(column(run, "loss").size(), 2);
        VERIFY_CONTAINS(readText(run.config()), (prefix_ / "share/reelsmith/resources/models").string());
    }

    void jobScriptsNameTheLauncherEvenBehindALink() {
        fs::create_symlink(prefix_ / "bin/reelsmith", scratch_ / "link");
        const Outcome outcome = runProgram(scratch_ / "link", demoArguments("job", scratch_ / "job"));
        VERIFY_CONTAINS(outcome.out, (prefix_ / "bin/reelsmith").string());
    }

    void anOldCLibraryGivesWayToOurs() {
        const fs::path ours = scratch_.write("moved here/lib/reelsmith/glibc/ld-linux-x86-64.so.2",
                                             "#!/bin/sh\necho -n ours\n");
        fs::permissions(ours, fs::perms::owner_all);
        VERIFY_CONTAINS(launch({"--version"}).out, "Reelsmith");
        scratch_.write("moved here/lib/reelsmith/glibc/version", "glibc 2.100\n");
        const Outcome outcome = launch({"--version"});
        scratch_.write("moved here/lib/reelsmith/glibc/version", "glibc 2.33\n");
        QCOMPARE(outcome.out, "ours");
    }

    void theManPageHasNestedCommandsAndTheirOptions() {
        const std::string page = readText(prefix_ / "share/man/man1/reelsmith.1");
        VERIFY_CONTAINS(page, ".SS \"reelsmith queue move ID PLACE\"");
        VERIFY_CONTAINS(page, R"(\fB\&\-\-precision\fR \fI\&fp32|bf16|fp16\fR)");
    }

    void bashCompletes_data() {
        QTest::addColumn<QString>("typed");
        QTest::addColumn<QString>("offered");
        QTest::newRow("a command") << "sc" << "scan";
        QTest::newRow("a nested command") << "queue re" << "retry remove resume";
        QTest::newRow("an option") << "train a.yaml --r" << "--run-dir";
        QTest::newRow("a choice") << "export run --precision f" << "fp32 fp16";
        QTest::newRow("a request") << "control run s" << "save sample stop";
        QTest::newRow("a folder before the request") << "control s" << "";
        QTest::newRow("a path, which is left to Bash") << "train --run-dir r" << "";
    }

    void bashCompletes() {
        QFETCH(QString, typed);
        QTEST(QString::fromStdString(completions(split(typed.toStdString(), ' '))), "offered");
    }
};

REGISTER_TEST(TestInstallation)

}  // namespace tst_installation

#include "tst_installation.moc"
