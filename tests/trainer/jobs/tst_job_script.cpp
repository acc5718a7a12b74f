#include "tests/support/testing.h"
#include "trainer/jobs/job_script.h"

using namespace reelsmith;
using namespace reelsmith::testing;

class TestJobScript : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void usersTextStaysText() {
        const Scratch folder;
        const std::string awkward =
            "it's \"$(touch made)\" `touch made` $HOME \\ ; \nREELSMITH_CONFIG\ntouch made";
        const fs::path engine =
            folder.write("en gine's $x", "#!/bin/sh\nprintf '%s|' \"$@\"\ncat\nexit 75\n");
        fs::permissions(engine, fs::perms::owner_all);
        const Config config = quickDemo({"preview.prompts=" + awkward, "preview.negative_prompt=" + awkward});
        const fs::path script =
            folder.write("job.sh", shellScript(config, RunFolder(folder / awkward), engine));

        const Outcome outcome = runProgram("sh", {script}, folder.path());
        QCOMPARE(outcome.out, "train|-|--run-dir|" + (folder / awkward).string() + "|" + config.toYaml());
        QCOMPARE(outcome.status, 75);
        QVERIFY(!fs::exists(folder / "made"));
        QVERIFY(runProgram("sh", {script, "other place"}).out.starts_with("train|-|--run-dir|other place|"));
    }

    void passesShellcheck() {
        const Scratch folder;
        const Outcome outcome = runProgram(
            "shellcheck", {folder.write("job.sh", shellScript(quickDemo(), RunFolder("a b"), "/bin/e"))});
        QVERIFY2(outcome.status == 0, outcome.out.c_str());
    }
};

REGISTER_TEST(TestJobScript)
#include "tst_job_script.moc"
