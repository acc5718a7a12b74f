#include "tests/support/jobs.h"
#include "tests/support/processes.h"
#include "trainer/run/control/requests.h"

namespace tst_torchrun_jobs {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestTorchrunJobs : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() {
        qputenv("TORCHRUN", (fs::path(REELSMITH_PYTHON).parent_path() / "torchrun").c_str());
        qputenv("OMP_NUM_THREADS", "1");
    }

    void tellsTheLoaderItsCores() {
        VERIFY_CONTAINS(exportJob({"--kind", "torchrun", "--cpus", "5"}).out, " REELSMITH_CPUS_PER_RANK=5\n");
    }

    void savesOnEachSignalAndContinuesToTheEnd() {
        const Scratch scratch;
        const RunFolder run(scratch / awkwardText);
        const TextList options{"--kind", "torchrun", "--cpu-ranks", "2", "--run-dir", run.root()};
        const auto settings = [](int64_t steps, int batch) {
            return TextList{fmt::format("train.steps={}", steps), fmt::format("train.batch_size={}", batch),
                            "optimizer.schedule=constant"};
        };
        int64_t saved = 0;
        for (const int number : {SIGUSR1, SIGINT}) {
            Running job(writeJob(scratch, options, settings(100000, 1)), {}, scratch.path());
            QTRY_VERIFY_WITH_TIMEOUT(statusOf(run).step > saved, patience);
            job.signalGroup(number);
            const Outcome outcome = job.wait();
            QVERIFY2(outcome.status == 75, outcome.out.c_str());
            QVERIFY2(outcome.out.find("Traceback") == std::string::npos, outcome.out.c_str());
            QVERIFY(statusOf(run).savedStep > saved);
            QVERIFY(fs::is_empty(run.requests()));
            saved = statusOf(run).savedStep;
        }
        const Outcome outcome = Running(writeJob(scratch, options, settings(saved + 3, 1))).wait();
        QVERIFY2(outcome.status == 0, outcome.out.c_str());
        QVERIFY(trainedLikeOneRank(run, settings(saved + 3, 2)));
        QVERIFY(!fs::exists(scratch / "made"));
    }

    void listensOnLoopbackOnlyAndOutlastsAClosingTerminal() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        // Holds back the script's stop request, as a long save would.
        const fs::path script = writeJob(
            scratch,
            {"--kind", "torchrun", "--cpu-ranks", "2", "--run-dir", run.root(), "--setup", "touch() { :; }"},
            {"train.steps=100000"});
        Running job(script);
        QVERIFY(trainsPast(run, 0));
        QCOMPARE(listeningAddresses(withDescendants(job.id())), std::set<std::string>{"127.0.0.1"});
        for (int hangUp = 0; hangUp < 2; ++hangUp) {
            ::kill(job.id(), SIGHUP);
            QTest::qWait(1000);
        }
        sendRequest(run, Request::Stop);
        const Outcome outcome = job.wait();
        QVERIFY2(outcome.status == 75 && outcome.out.find("Traceback") == std::string::npos,
                 outcome.out.c_str());
    }

    void twoNodesTrainTogether() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const fs::path script = writeJob(scratch,
                                         {"--kind", "torchrun", "--nodes", "2", "--master-addr", "127.0.0.1",
                                          "--master-port", freePort(), "--run-dir", run.root()},
                                         {"train.batch_size=1"});
        const Outcome unnumbered = Running("env", {"NODE_RANK=2", script}).wait();
        QCOMPARE(unnumbered.status, 2);
        VERIFY_CONTAINS(unnumbered.out, "set NODE_RANK to this node's number, from 0 to 1");

        Running first("env", {"NODE_RANK=0", script});
        Running second("env", {"NODE_RANK=1", script});
        for (const Outcome& outcome : {first.wait(), second.wait()})
            QVERIFY2(outcome.status == 0, outcome.out.c_str());
        QVERIFY(trainedLikeOneRank(run, {"train.batch_size=2"}));
    }

    void passesOnTheEnginesExitStatus() {
        const Scratch scratch;
        const fs::path script =
            writeJob(scratch, {"--kind", "torchrun", "--cpu-ranks", "2", "--run-dir", scratch / "run"},
                     {"optimizer.freeze=[nothing]"});
        const Outcome refused = Running(script).wait();
        QVERIFY2(refused.status == 2, refused.out.c_str());
        VERIFY_CONTAINS(refused.out, "matches no tensor");
        QCOMPARE(Running("env", {"REELSMITH=/bin/false", script}).wait().status, 1);
        QCOMPARE(Running("env", {"TORCHRUN=/bin/false", script}).wait().status, 1);
    }
};

REGISTER_TEST(TestTorchrunJobs)

}  // namespace tst_torchrun_jobs

#include "tst_torchrun_jobs.moc"
