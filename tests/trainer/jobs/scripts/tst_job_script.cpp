#include "tests/support/jobs.h"
#include "trainer/base/text/strings.h"
#include "trainer/jobs/scripts/job_script.h"

namespace tst_job_script {

using namespace reelsmith;
using namespace reelsmith::testing;
using namespace std::string_literals;

namespace {

std::string scriptFor(const JobEntries& entries, const Config& config = quickDemo(),
                      const fs::path& run = "/runs/a", const fs::path& engine = "/bin/true") {
    return jobScript(config, RunFolder(run), engine, parseJobSpec(entries)).text;
}

/// The Slurm script with stand-ins for Slurm's commands, for the orders of events that a real one cannot be
/// brought to on demand.
class RehearsedJob {
public:
    RehearsedJob() {
        const std::string setup = "PATH=" + shellQuote((scratch_ / "bin").string()) + ":$PATH";
        scratch_.write("job.sh", scriptFor({{"kind", "slurm"}, {"setup", TextList{setup}}}, quickDemo(),
                                           scratch_ / "run"));
        fs::create_directories(scratch_ / "run/requests");
        writeProgram(scratch_, "bin/scontrol", "#!/bin/sh\necho scontrol $*\n");
    }

    /// `ranks` is what srun does. There, `warn` sends the script USR1 and waits for it to be passed on.
    Outcome start(const std::string& ranks, const std::string& state = "RUNNING") {
        writeProgram(scratch_, "bin/squeue",
                     "#!/bin/sh\ncase $* in *State) echo " + state + ";; *) echo N/A;; esac\n");
        writeProgram(scratch_, "bin/srun",
                     "#!/bin/sh\ntrap 'got=1' USR1\n"
                     "warn() { kill -USR1 $PPID; until [ $got ]; do sleep 0.05; done; }\n"
                     "save() { printf '{\\n  \"saved_step\": %s,\\n}' $1 >run/status.json; }\n" +
                         ranks);
        return runProgram(
            "env", {"SLURM_JOB_ID=7", fmt::format("SLURM_RESTART_COUNT={}", starts_++), "bash", "job.sh"},
            scratch_.path());
    }

private:
    Scratch scratch_;
    int starts_ = 0;
};

void addKinds() {
    QTest::addColumn<QString>("kind");
    for (const char* kind : {"shell", "torchrun", "slurm"}) QTest::newRow(kind) << kind;
}

}  // namespace

class TestJobScript : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aFirstNodeThatKnowsItselfAsLoopbackAsksAnother() {
        const Scratch scratch;
        const std::string setup = "PATH=" + shellQuote((scratch / "bin").string()) + ":$PATH";
        scratch.write("job.sh", scriptFor({{"kind", "slurm"}, {"nodes", "2"}, {"setup", TextList{setup}}},
                                          quickDemo(), scratch / "run"));
        writeProgram(scratch, "bin/scontrol", "#!/bin/sh\necho node1; echo node2\n");
        writeProgram(scratch, "bin/getent", "#!/bin/sh\necho 127.0.1.1 STREAM $2\n");
        writeProgram(scratch, "bin/srun",
                     "#!/bin/sh\ncase $* in *'getent ahostsv4 node1') echo 192.0.2.7 STREAM;; "
                     "*) echo ranks meet at $MASTER_ADDR;; esac\n");
        const Outcome outcome = runProgram(
            "env",
            {"SLURM_JOB_ID=7", "SLURM_JOB_NUM_NODES=2", "SLURM_JOB_NODELIST=node[1-2]", "bash", "job.sh"},
            scratch.path());
        VERIFY_CONTAINS(outcome.out, "ranks meet at 192.0.2.7\n");
    }

    void usersTextStaysText() {
        const Scratch folder;
        const fs::path engine =
            writeProgram(folder, "en gine's $x",
                         "#!/bin/sh\nprintf '%s|' \"$1\" \"$4\" \"$GREETING\"\ncat \"$2\"\nexit 75\n");
        const fs::path clips = folder.write("clips "s + awkwardText, "");
        const Config config =
            quickDemo({"preview.prompts="s + awkwardText, "preview.negative_prompt="s + awkwardText,
                       "data.path=" + clips.string()});
        const fs::path script =
            folder.write("job.sh", scriptFor({{"setup", TextList{"export GREETING=hello$UNSET", "cd /"}}},
                                             config, folder / awkwardText, engine));

        for (const char* shell : {"sh", "bash"}) {
            const Outcome outcome = runProgram(shell, {script}, folder.path());
            QCOMPARE(outcome.out, "train|" + (folder / awkwardText).string() + "|hello|" + config.toYaml());
            QCOMPARE(outcome.status, 75);
        }
        QVERIFY(!fs::exists(folder / "made"));
        QVERIFY(runProgram("sh", {script, "other place"}, folder.path())
                    .out.starts_with("train|" + (folder / "other place|").string()));
    }

    void passesShellcheck_data() { addKinds(); }
    void passesShellcheck() {
        QFETCH(QString, kind);
        const Scratch folder;
        const JobEntries plain{{"kind", kind.toStdString()}};
        JobEntries full = plain;
        full.insert({{"nodes", "3"},
                     {"gpus", "4"},
                     {"cpus", "6"},
                     {"time", "2d"},
                     {"memory", "64G"},
                     {"account", "it's $(mine)"},
                     {"master-addr", "node-0"},
                     {"engine", "/"s + awkwardText},
                     {"setup", TextList{"module load cuda", "source ~/venv/bin/activate"}}});
        const Config awkward = quickDemo({"preview.prompts="s + awkwardText, "data.path=/"s + awkwardText});
        const Outcome outcome =
            runProgram("shellcheck", {folder.write("plain.sh", scriptFor(plain)),
                                      folder.write("full.sh", scriptFor(full, awkward, awkwardText))});
        QVERIFY2(outcome.status == 0, outcome.out.c_str());
    }

    void refusesEarly_data() { addKinds(); }
    void refusesEarly() {
        QFETCH(QString, kind);
        const Scratch folder;
        const auto refusal = [&](JobEntries entries, const TextList& overrides) {
            entries["kind"] = kind.toStdString();
            const Outcome outcome = runProgram(
                "bash", {folder.write("job.sh", scriptFor(entries, quickDemo(overrides), folder / "run"))});
            return outcome.status == 2 && !fs::exists(folder / "run") ? outcome.err : "no refusal";
        };
        VERIFY_CONTAINS(refusal({}, {"data.path=/absent/clips"}),
                        "data.path: /absent/clips does not exist on ");
        VERIFY_CONTAINS(refusal({}, {"data.root=/absent/root"}), "data.root: /absent/root does not exist");
        VERIFY_CONTAINS(refusal({{"map", TextList{inSource("").string() + "=/absent"}}}, {}),
                        "model.path: /absent/resources/models/shapes does not exist");
        VERIFY_CONTAINS(refusal({{"engine", "/absent/reelsmith"}}, {}),
                        "there is no program /absent/reelsmith");
        VERIFY_CONTAINS(refusal({{"engine", "absent-reelsmith"}}, {}),
                        "there is no program absent-reelsmith");
        VERIFY_CONTAINS(refusal({{"setup", TextList{"true", "false && true"}}}, {}), "set-up line 2 failed");
    }

    void setUpLinesMaySourceFilesAndSpanLines() {
        const Scratch folder;
        folder.write("site.sh", "false\nexport A=1\n");
        const TextList lines{". ./site.sh", "# a comment", "if false; then", "B=0", "else", "export \\",
                             "B=2",         "fi"};
        const fs::path engine = writeProgram(folder, "engine", "#!/bin/sh\necho $A$B\n");
        folder.write("job.sh", scriptFor({{"setup", lines}}, quickDemo(), folder / "run", engine));
        QCOMPARE(runProgram("bash", {"job.sh"}, folder.path()).out, "12\n");
    }

    void onALoginNodeTheSlurmScriptOnlyChecks() {
        const Scratch folder;
        const auto verdict = [&](const fs::path& run, const char* engine) {
            return runProgram(
                       "bash",
                       {folder.write("job.sh", scriptFor({{"kind", "slurm"}}, quickDemo(), run, engine))})
                .err;
        };
        VERIFY_CONTAINS(verdict(folder / "runs/a", "/bin/true"), "now submit this script");
        QVERIFY(!fs::exists(folder / "runs"));
        VERIFY_CONTAINS(verdict(folder / "runs/a", "/bin/false"), "does not start");
        VERIFY_CONTAINS(verdict(folder.write("file", "") / "a", "/bin/true"), "cannot make the run folder");
    }

    void mapsPaths_data() {
        QTest::addColumn<QString>("local");
        QTest::addColumn<QString>("remote");
        QTest::newRow("the folder itself") << "/work-a" << "/far";
        QTest::newRow("inside it") << "/work-a/x/y" << "/far/x/y";
        QTest::newRow("the longest prefix, though given first") << "/work-a/data/x" << "/fast/x";
        QTest::newRow("not part of a name") << "/work-a/database" << "/far/database";
        QTest::newRow("no rule") << "/work-ab" << "none";
        QTest::newRow("not twice") << "/work-b/x" << "/work-a/x";
        QTest::newRow("names with an equals sign") << "/lr=1/x" << "/lr=2/x";
    }
    void mapsPaths() {
        QFETCH(QString, local);
        PathMap map;
        for (const char* rule : {"/work-a/data/=/fast/", "/work-a = /far", "/work-b=/work-a", "/lr=1=/lr=2"})
            map.add(rule);
        QTEST(QString(map.find(local.toStdString()).value_or("none").c_str()), "remote");
    }

    void mapsTheConfigTheRunFolderAndTheEngineThroughALink() {
        const Scratch folder;
        fs::create_directory(folder / "real");
        fs::create_directory_symlink("real", folder / "link");
        const std::string link = folder / "link";
        const Config config = quickDemo({"data.path=" + link + "/clips", "cache.path=" + link + "/cache"});
        const JobScript script = jobScript(config, RunFolder(link + "/run"), folder / "real/reelsmith",
                                           parseJobSpec({{"map", TextList{link + "=/far"}}}));
        for (const char* part :
             {"path: \"/far/clips\"", "path: \"/far/cache\"", "='/far/run'", "='/far/reelsmith'"})
            VERIFY_CONTAINS(script.text, part);
        QCOMPARE(script.text.find(folder.path()), std::string::npos);
        QCOMPARE(script.warnings,
                 TextList{"no mapping covers model.path, so it stays " + config.text("model.path")});
    }

    void placesRanks_data() {
        QTest::addColumn<QString>("devices");
        QTest::addColumn<QString>("options");
        QTest::addColumn<QStringList>("parts");
        const auto row = [](const char* name, const char* devices, const char* options,
                            const QStringList& parts) { QTest::newRow(name) << devices << options << parts; };
        row("a shell keeps the list", "[cuda:1, cuda:3]", "kind=shell", {"devices: [cuda:1, cuda:3]"});
        row("a shell with GPUs", "cpu", "gpus=2", {"devices: [cuda:0, cuda:1]"});
        row("a shell with CPU ranks", "auto", "cpu-ranks=2", {"devices: [cpu, cpu]"});
        row("torchrun counts the list", "[cuda:1, cuda:3]", "kind=torchrun",
            {"devices: [cuda:0, cuda:1]", "--nproc-per-node 2"});
        row("Slurm counts CPU ranks", "[cpu, cpu]", "kind=slurm",
            {"devices: [cpu, cpu]", "per-node=2\n#SBATCH --cpus-per-task=1\n#SBATCH --signal"});
        row("no GPUs", "auto", "kind=slurm gpus=0", {"devices: [cpu]", "--ntasks-per-node=1"});
        row("a GPU's loader gets a core", "auto", "kind=slurm",
            {"devices: [auto]", "--gres=gpu:1", "--cpus-per-task=2"});
        row("a cluster", "cpu", "kind=slurm nodes=3 gpus=8 gpu-type=h100 cpus=12",
            {"cuda:6, cuda:7]", "--nodes=3", "--ntasks-per-node=8", "--gres=gpu:h100:8",
             "--cpus-per-task=12"});
        row("a short limit leaves time to train", "cpu", "kind=slurm time=4",
            {"--time=0-00:04:00", "USR1@60\n"});
        row("seconds round up", "cpu", "kind=slurm time=36:00:01 save-seconds=900",
            {"--time=1-12:01:00", "USR1@900\n"});
        row("days and hours", "cpu", "kind=slurm time=2-12", {"--time=2-12:00:00", "USR1@300\n"});
    }
    void placesRanks() {
        QFETCH(QString, devices);
        QFETCH(QString, options);
        QFETCH(QStringList, parts);
        JobEntries entries;
        for (const auto& option : split(options.toStdString(), ' '))
            entries[split(option, '=')[0]] = split(option, '=')[1];
        const std::string script = scriptFor(entries, quickDemo({"devices=" + devices.toStdString()}));
        for (const QString& part : parts) VERIFY_CONTAINS(script, part.toStdString());
    }

    void slurmScriptRequeues_data() {
        QTest::addColumn<QString>("ranks");
        QTest::addColumn<QString>("state");
        QTest::addColumn<int>("status");
        QTest::addColumn<bool>("requeues");
        const auto row = [](const char* name, const char* ranks, int status, bool requeues,
                            const char* state = "RUNNING") {
            QTest::newRow(name) << ranks << state << status << requeues;
        };
        row("after the warning", "warn; save 5; exit 75", 75, true);
        row("when the warning kills ranks that are starting", "warn; exit 138", 75, true);
        row("though squeue has nothing to say", "warn; save 5; exit 75", 75, true, "");
        row("not if the run finishes all the same", "warn; exit 0", 0, false);
        row("not if the save fails", "warn; exit 1", 1, false);
        row("not after a crash", "exit 139", 1, false);
        row("not if it is cancelled while saving", "warn; save 5; exit 75", 75, false, "COMPLETING");
        row("not if a user is stopping it too",
            "touch run/requests/1.stop; warn; rm run/requests/1.stop; exit 75", 75, false);
    }
    void slurmScriptRequeues() {
        QFETCH(QString, ranks);
        QFETCH(QString, state);
        const Outcome outcome = RehearsedJob().start(ranks.toStdString(), state.toStdString());
        QTEST(outcome.status, "status");
        QTEST(outcome.out == "scontrol requeue 7\n", "requeues");
    }

    void slurmScriptGivesUpAfterThreeStartsInARowWithoutProgress() {
        RehearsedJob job;
        for (const int saved : {0, 0, 9, 9, 9})
            QCOMPARE(job.start(fmt::format("warn; save {}; exit 75", saved)).out, "scontrol requeue 7\n");
        const Outcome last = job.start("warn; exit 75");
        QCOMPARE(last.out, "");
        QCOMPARE(last.status, 1);
        VERIFY_CONTAINS(last.err, "saved no new step");
    }
};

REGISTER_TEST(TestJobScript)

}  // namespace tst_job_script

#include "tst_job_script.moc"
