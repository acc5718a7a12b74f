#include "tests/support/jobs.h"
#include "tests/support/slurm_cluster.h"
#include "trainer/run/checkpoint/checkpoints.h"
#include "trainer/run/control/requests.h"

namespace tst_slurm_jobs {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

fs::path writeSlurmJob(const Scratch& scratch, const RunFolder& run, const std::string& steps) {
    return writeJob(scratch, {"--kind", "slurm", "--cpu-ranks", "2", "--time", "1h", "--run-dir", run.root()},
                    {steps, "train.batch_size=1"});
}

}  // namespace

#define VERIFY_JOB(job, condition) QVERIFY2(condition, (job).output().c_str())
#define VERIFY_ENDING(job, expected)                                                \
    do {                                                                            \
        const std::string ending_ = (job).ending();                                 \
        QVERIFY2(ending_ == (expected), (ending_ + "\n" + (job).output()).c_str()); \
    } while (false)

class TestSlurmJobs : public QObject {
    Q_OBJECT

    std::optional<SlurmCluster> cluster_;

private Q_SLOTS:
    void initTestCase() {
        if (const std::string obstacle = SlurmCluster::obstacle(); !obstacle.empty()) QSKIP(obstacle.c_str());
        cluster_.emplace();
    }

    void cleanupTestCase() { cluster_.reset(); }

    void savesBeforeTheTimeLimitRequeuesAndFinishes() {
        const Scratch scratch;
        const RunFolder run(scratch / awkwardText);
        const SlurmJob job(writeSlurmJob(scratch, run, "train.steps=40"));
        VERIFY_JOB(job, trainsPast(run, 0));
        requestAndWait(run, Request::Pause);  // so that it cannot finish before Slurm next looks at the clock
        const int64_t pausedAt = statusOf(run).step;

        SlurmCluster::run("scontrol", {"update", "JobId=" + job.id(), "TimeLimit=5"});
        VERIFY_JOB(job, SlurmCluster::waitUntil([&] { return job.field("RestartCnt") == "1"; }));
        SlurmCluster::run("scontrol", {"update", "JobId=" + job.id(), "TimeLimit=60"});
        VERIFY_ENDING(job, "COMPLETED 0 1");

        QCOMPARE(run.checkpointSteps().size(), 2);
        QVERIFY(run.checkpointSteps().front() >= pausedAt);
        VERIFY_CONTAINS(readText(run.log()), fmt::format("from step {}", run.checkpointSteps().front()));
        VERIFY_CONTAINS(job.output(), "requeueing");  // the second start has not written over the first
        QVERIFY(trainedLikeOneRank(run, {"train.steps=40", "train.batch_size=2"}));
        QVERIFY(!fs::exists(scratch / "made"));
    }

    // The partition cancels what it pre-empts, so only the script can have requeued the job.
    void continuesAfterPreemptionButNotAfterAStopRequest() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const SlurmJob job(writeSlurmJob(scratch, run, "train.steps=100000"));
        VERIFY_JOB(job, trainsPast(run, 0));
        const SlurmJob urgent(scratch.write("urgent.sh", "#!/bin/sh\n#SBATCH -p urgent -n 2\n"));
        VERIFY_ENDING(urgent, "COMPLETED 0 0");
        const int64_t saved = statusOf(run).savedStep;
        VERIFY_JOB(job, saved > 0);

        VERIFY_JOB(job, trainsPast(run, saved, 2));
        QCOMPARE(runProgram(enginePath(), {"control", run.root(), "stop"}).status, 0);
        VERIFY_ENDING(job, "FAILED 75 1");
        QVERIFY(statusOf(run).savedStep > saved);
    }

    void savesWhenSlurmRequeuesItAndIsNotRequeuedAfterScancel() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const SlurmJob job(writeSlurmJob(scratch, run, "train.steps=100000"));
        VERIFY_JOB(job, trainsPast(run, 0));
        SlurmCluster::run("scontrol", {"requeue", job.id()});  // as pre-emption without a grace time does
        VERIFY_JOB(job, SlurmCluster::waitUntil([&] { return job.field("State") == "PENDING"; }));
        const int64_t saved = statusOf(run).savedStep;
        VERIFY_JOB(job, saved > 0);

        VERIFY_JOB(job, trainsPast(run, saved, 2));
        SlurmCluster::run("scancel", {job.id()});
        VERIFY_JOB(job, job.ending().starts_with("CANCELLED"));
        QCOMPARE(job.field("RestartCnt"), "1");
        VERIFY_JOB(job, statusOf(run).state == RunState::Stopped && statusOf(run).savedStep > saved);
    }

    void onlyWhatEveryTaskRunsIsAGroup_data() {
        QTest::addColumn<QString>("command");
        QTest::addColumn<QString>("typed");
        QTest::addColumn<int>("ranks");
        const char* shell = "srun -n 2 --pty bash --norc";
        QTest::newRow("typed into a shell") << shell << "./train.sh" << 1;
        QTest::newRow("submitted from that shell") << shell << "sbatch ./train.sh" << 1;
        QTest::newRow("a step started from that shell") << shell << "srun --overlap -n 2 ./train.sh" << 2;
        QTest::newRow("a step with a terminal") << "srun -n 2 --pty ./train.sh" << "" << 2;
    }

    void onlyWhatEveryTaskRunsIsAGroup() {
        QFETCH(QString, command);
        QFETCH(QString, typed);
        QFETCH(int, ranks);
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        scratch.write("a.yaml", quickDemo({"train.steps=1", "parallel.timeout_seconds=20"}).toYaml());
        writeProgram(scratch, "train.sh",
                     fmt::format("#!/bin/sh\n'{}' train a.yaml --run-dir run >>output 2>&1\n: >ended\n",
                                 enginePath().string()));
        QProcess terminal;
        terminal.setWorkingDirectory(scratch.path().c_str());
        terminal.start("script", {"--quiet", "--command", command, "/dev/null"});
        terminal.write(typed.toUtf8() + "; exit\n");
        QVERIFY(terminal.waitForFinished(patience));
        QVERIFY(SlurmCluster::waitUntil([&] { return fs::exists(scratch / "ended"); }));
        QVERIFY2(statusOf(run).state == RunState::Finished, readText(scratch / "output").c_str());
        QCOMPARE(readManifest(run.checkpoint(1)).samples, 2 * ranks);
    }

    void aSaveThatOverrunsTheLimitDoesNotEndTheJob() {
        const Scratch scratch;
        const fs::path slow =
            writeProgram(scratch, "engine", "#!/bin/sh\ntrap '' USR1\necho saving\nexec sleep 600\n");
        const SlurmJob job(writeJob(
            scratch, {"--kind", "slurm", "--time", "1h", "--engine", slow, "--run-dir", scratch / "run"}));
        VERIFY_JOB(job,
                   SlurmCluster::waitUntil([&] { return job.output().find("saving") != std::string::npos; }));
        SlurmCluster::run("scontrol", {"update", "JobId=" + job.id(), "EndTime=now+2"});
        SlurmCluster::waitUntil(
            [&] { return job.field("RestartCnt") == "1" || job.field("State") == "TIMEOUT"; });
        VERIFY_JOB(job, job.field("RestartCnt") == "1");
    }

    void aRequeuedJobDoesNotStartAfreshWithoutItsFolder() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const SlurmJob job(writeSlurmJob(scratch, run, "train.steps=100000"));
        VERIFY_JOB(job, trainsPast(run, 0));
        SlurmCluster::run("scontrol", {"requeue", job.id()});
        VERIFY_JOB(job, SlurmCluster::waitUntil([&] { return job.field("State") == "PENDING"; }));
        fs::rename(run.root(), scratch / "elsewhere");
        SlurmCluster::waitUntil([&] { return fs::exists(run.root()) || job.field("State") == "FAILED"; });
        VERIFY_JOB(job, !fs::exists(run.root()));
        VERIFY_ENDING(job, "FAILED 2 1");
        VERIFY_CONTAINS(job.output(), "is gone, or not on localhost");
    }

    void badInputEndsTheJobAndItsNamesStayText() {
        const Scratch scratch;
        const std::string name = "it's \"$(touch made)\" #1 %j \\ --time=1\n#SBATCH --nodes=9\\";
        const fs::path config =
            scratch.write(name + ".yaml", quickDemo({"optimizer.freeze=[nothing]"}).toYaml());
        const Outcome script =
            runProgram(enginePath(), {"job", config, "--kind", "slurm", "--cpu-ranks", "2", "--run-dir",
                                      scratch / "run", "--time", "1d2h3m", "--memory", "1gb", "--partition",
                                      "urgent", "--account", "a $(b) \"c\"", "--sbatch=--comment=extra"});
        const SlurmJob job(scratch.write("job.sh", script.out));
        VERIFY_ENDING(job, "FAILED 2 0");
        VERIFY_CONTAINS(job.output(), "matches no tensor");
        QCOMPARE(job.field("Name"), replaceAll(name, "\n", " "));
        QCOMPARE(job.field("Account"), "a $(b) \"c\"");
        QCOMPARE(job.field("TimeLimit"), "1-02:03:00");
        QCOMPARE(job.field("MinMemory"), "1G");
        QCOMPARE(job.field("Partition"), "urgent");
        QCOMPARE(job.field("Comment"), "extra");
        QVERIFY(!fs::exists(scratch / "made"));
    }
};

REGISTER_TEST(TestSlurmJobs)

}  // namespace tst_slurm_jobs

#include "tst_slurm_jobs.moc"
