#include "tests/support/jobs.h"
#include "trainer/jobs/scripts/cluster_profiles.h"
#include "trainer/jobs/scripts/job_spec.h"

namespace tst_job_options {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestJobOptions : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void cleanup() { fs::remove(profilesFile()); }

    void refusesBadValues_data() {
        QTest::addColumn<QString>("key");
        QTest::addColumn<QString>("value");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* key, const char* value, const char* message) {
            QTest::addRow("%s %s", key, value) << key << value << message;
        };
        row("kind", "pbs", "expected shell, torchrun or slurm");
        row("nodes", "0", "expected a whole number from 1");
        row("gpus", "-1", "expected a whole number from 0");
        row("cpus", "1.5", "expected a whole number");
        row("cpu-ranks", "2", "ranks train on GPUs or on CPUs");
        row("memory", "64", "expected a size");
        row("time", "12:30", "expected a time");
        row("time", "0", "expected a time");
        row("time", "1:75:00", "expected a time");
        row("time", "99999999999999999999", "expected a time");
        row("save-seconds", "1801", "must be at most half");
        row("partition", "a\tb", "cannot hold a line break");
        row("gpu-type", "a 100", "expected a name");
        row("engine", "bin/reelsmith", "expected an absolute path");
        row("map", "/here", "expected /local/folder=/cluster/folder");
        row("map", "here=/there", "expected /local/folder=/cluster/folder");
        row("map", "/here=~/there", "expected /local/folder=/cluster/folder");
        row("sbatch", "qos=long", "expected an option");
    }
    void refusesBadValues() {
        QFETCH(QString, key);
        QFETCH(QString, value);
        QFETCH(QString, message);
        JobEntries entries{{"kind", "slurm"}, {"gpus", "1"}, {"time", "1h"}};
        entries[key.toStdString()] = value.toStdString();
        VERIFY_CONTAINS(complaint([&] { parseJobSpec(entries); }), (key + ": " + message).toStdString());
    }

    void badOptionsAreBadInput() {
        for (const auto& [options, message] : std::vector<std::pair<TextList, std::string>>{
                 {{"--kind", "slurm", "--nodes", "two", "--time", "soon"}, "error: --time: expected a time"},
                 {{"--kind", "torchrun", "--master-addr", "$(reboot)"},
                  "error: --master-addr: expected a host"},
                 {{"--nodes", "2"}, "--nodes does not apply to --kind shell"},
                 {{"--profile", "absent"}, "there is no cluster profile \"absent\""}}) {
            const Outcome outcome = exportJob(options);
            QCOMPARE(outcome.status, 2);
            QCOMPARE(outcome.out, "");
            VERIFY_CONTAINS(outcome.err, message);
        }
    }

    void aProfileGivesWhatTheCommandLineDoesNot() {
        const Outcome first =
            exportJob({"--run-dir", "/r", "--kind", "slurm", "--gpus", "4", "--account", "lab", "--time",
                       "2h", "--setup", "echo 'a, b'", "--setup", "[ -d / ]", "--save-profile", "big one"});
        VERIFY_CONTAINS(first.out, "\necho 'a, b'\nneed_success $? 1\n[ -d / ]\n");
        QCOMPARE(exportJob({"--run-dir", "/r", "--profile", "big one"}).out, first.out);

        const std::string changed =
            exportJob({"--profile", "big one", "--cpu-ranks", "2", "--account", ""}).out;
        VERIFY_CONTAINS(changed, "--ntasks-per-node=2");
        VERIFY_CONTAINS(changed, "--time=0-02:00:00");
        QCOMPARE(changed.find("--account"), std::string::npos);
        VERIFY_CONTAINS(exportJob({"--profile", "big one", "--kind", "torchrun"}).out, "--nproc-per-node 4");
    }

    void aProfileWithoutAKindSaysWhatIsLeftOut() {
        changeProfiles([](ClusterProfiles& all) { all.keep("lab", {{"nodes", "2"}}); });
        VERIFY_CONTAINS(exportJob({"--profile", "lab"}).err, "nodes does not apply to --kind shell");
    }

    void aScriptThatCannotBeWrittenIsAFailure() {
        const Outcome outcome = runProgram("sh", {"-c", R"("$0" job "$1" >/dev/full)", enginePath(),
                                                  inSource("configs/demo/text2video.yaml")});
        QCOMPARE(outcome.status, 1);
        VERIFY_CONTAINS(outcome.err, "No space left");
    }

    void setFillsTheBlanksOfAPreset() {
        const Outcome outcome =
            runProgram(enginePath(), {"job", inSource("configs/text2video/modelscope.yaml"), "--set",
                                      "model.path=/m", "--set", "data.path=/d"});
        QVERIFY2(outcome.status == 0, outcome.err.c_str());
    }

    void aFileThatCannotBeReadIsReportedAndKept_data() {
        QTest::addColumn<QString>("content");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* name, const char* content, const char* message) {
            QTest::newRow(name) << QString(content).replace('\'', '"') << message;
        };
        row("cut short", "{'format': 1, 'profiles': {'a': {", "is not valid JSON");
        row("newer", "{'format': 2, 'clusters': []}", "is from a newer Reelsmith");
        row("a list of profiles", "{'format': 1, 'profiles': []}", "has the wrong type");
        row("an unknown option", "{'format': 1, 'profiles': {'a': {'gpu': 1}}}", "unknown option");
        row("an unknown kind", "{'format': 1, 'profiles': {'a': {'kind': 'SLURM'}}}", "unknown kind");
        row("a wrong type", "{'format': 1, 'profiles': {'a': {'setup': 'ls'}}}", "needs a list of texts");
    }
    void aFileThatCannotBeReadIsReportedAndKept() {
        QFETCH(QString, content);
        QFETCH(QString, message);
        fs::create_directories(profilesFile().parent_path());
        writeAtomically(profilesFile(), content.toStdString());
        const std::string said =
            complaint([] { changeProfiles([](ClusterProfiles& all) { all.keep("b", {}); }); });
        VERIFY_CONTAINS(said, message.toStdString());
        VERIFY_CONTAINS(said, profilesFile().string());
        QCOMPARE(readText(profilesFile()), content.toStdString());
    }
};

REGISTER_TEST(TestJobOptions)

}  // namespace tst_job_options

#include "tst_job_options.moc"
