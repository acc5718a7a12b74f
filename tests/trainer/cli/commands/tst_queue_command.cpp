#include <QScopeGuard>

#include "tests/support/processes.h"
#include "tests/support/queues.h"
#include "trainer/base/json.h"
#include "trainer/jobs/queue/enqueue.h"
#include "trainer/run/control/requests.h"
#include "trainer/run/control/status.h"
#include "trainer/run/metrics/metrics.h"

namespace tst_queue_command {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

Outcome queue(TextList arguments) {
    arguments.insert(arguments.begin(), "queue");
    return runProgram(enginePath(), arguments);
}

Config job(const QueueHome& home, TextList overrides = {}) {
    overrides.push_back("output.path=" + (home / "runs").string());
    return quickDemo(overrides);
}

RunStatus statusOf(int64_t id) {
    return readStatus(RunFolder(readQueue().at(id).folder)).value_or(RunStatus{});
}

}  // namespace

class TestQueueCommand : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anEntryIsNoRankOfWhatQueuedIt() {
        const QueueHome home;
        const fs::path config =
            home.write("job.yaml", job(home, {"train.steps=1", "parallel.timeout_seconds=2"}).toYaml());
        runProgram("env", {"RANK=0", "WORLD_SIZE=2", "MASTER_ADDR=127.0.0.1", "MASTER_PORT=" + freePort(),
                           enginePath(), "queue", "add", config});
        QTRY_VERIFY_WITH_TIMEOUT(readQueue().at(1).hasEnded(), patience);
        QCOMPARE(queueStates(), "finished");
    }

    void runsASweepAndGoesOnPastAFailure() {
        const QueueHome home;
        const fs::path config = home.write("job.yaml", job(home, {"train.steps=2"}).toYaml());
        fs::create_directory(home / "empty");
        QCOMPARE(queue({"pause"}).status, 0);
        QCOMPARE(queue({"add", config, "--sweep", "optimizer.lr=1e-4,2e-4"}).status, 0);
        QCOMPARE(queue({"add", config, "--set", "data.path=" + (home / "empty").string()}).status, 0);
        QCOMPARE(queue({"move", "3", "1"}).status, 0);
        QCOMPARE(queueStates(), "waiting waiting waiting");
        QCOMPARE(queue({"resume"}).status, 0);
        QCOMPARE(queue({}).status, 0);  // returns once the runner in the background has done

        const Json entries = Json::parse(queue({"list", "--json"}).out).at("entries");
        QCOMPARE(queueStates(), "failed finished finished");
        VERIFY_CONTAINS(entries[0].at("error").get<std::string>(), "data.path");
        QCOMPARE(entries[2].at("name").get<std::string>(), "job-lr-2e-4");
        QCOMPARE(entries[2].at("step").get<int>(), 2);
        const auto rate = [&](size_t at) {
            return readMetrics(RunFolder(entries[at].at("folder").get<std::string>())).back()["lr"];
        };
        QCOMPARE(rate(2), 2 * rate(1));

        const Outcome refused = queue({"remove", "1", "9"});
        QCOMPARE(refused.status, 2);
        VERIFY_CONTAINS(refused.err, "no entry 9");
        QCOMPARE(queue({"clear"}).status, 0);
        QCOMPARE(queueStates(), "failed");
    }

    void continuesAfterTheMachineWentDown_data() {
        QTest::addColumn<int>("signal");
        QTest::newRow("a power cut") << SIGKILL;
        QTest::newRow("a shutdown") << SIGTERM;
    }

    void continuesAfterTheMachineWentDown() {
        QFETCH(int, signal);
        const QueueHome home;
        const RunFolder run(
            enqueue({job(home, {"train.steps=100000", "checkpoint.every=2"})}, {}).at(0).folder);
        Running runner(enginePath(), {"queue"});
        QTRY_VERIFY_WITH_TIMEOUT(statusOf(1).savedStep >= 2, patience);
        const pid_t engine = runner.children().at(0);
        runner.signalGroup(signal);
        runner.wait();
        ::kill(engine, signal);
        QTRY_VERIFY_WITH_TIMEOUT(deviceHolders().empty(), patience);

        QCOMPARE(queue({"resume"}).status, 0);
        QTRY_VERIFY_WITH_TIMEOUT(statusOf(1).generation == 2 && statusOf(1).state == RunState::Training,
                                 patience);
        VERIFY_CONTAINS(readText(run.log()), "Continuing the run");
        requestAndWait(run, Request::Stop);
        QTRY_VERIFY_WITH_TIMEOUT(!QueueRunner::isRunning(), patience);
        QCOMPARE(queueStates(), "stopped");
    }

    void stopsAnEarlierRunnersEngineWhoseFolderIsGone() {
        const QueueHome home;
        const fs::path run = enqueue({job(home, {"train.steps=100000"})}, {}).at(0).folder;
        Running runner(enginePath(), {"queue"});
        QTRY_VERIFY_WITH_TIMEOUT(statusOf(1).step > 0 && readQueue().at(1).hadRun, patience);
        const pid_t engine = runner.children().at(0);
        const auto endEngine = qScopeGuard([engine] {
            if (isAlive(engine)) ::kill(engine, SIGKILL);
        });
        runner.signalGroup(SIGKILL);
        runner.wait();
        fs::rename(run, home / "renamed");  // which the engine follows, and the queue cannot

        VERIFY_CONTAINS(queue({"list"}).out, "Its folder is gone");
        QVERIFY(isAlive(engine));
        QCOMPARE(queue({"stop", "1"}).status, 0);
        QTRY_COMPARE_WITH_TIMEOUT(queueStates(), "stopped", patience);
        QVERIFY(!isAlive(engine));
    }

    void outlivesTheFolderThatItWasStartedIn() {
        const QueueHome home;
        home.write("job.yaml", job(home, {"train.steps=1"}).toYaml());
        const fs::path folder = home / "passing";
        fs::create_directory(folder);
        auto other = claimAs("other", {cpuIdentity}).claim;
        const TextList command{"XDG_CACHE_HOME=" + fs::relative(home / "cache", folder).string(),
                               enginePath(),
                               "queue",
                               "add",
                               "../job.yaml",
                               "--run-dir",
                               "../run"};
        QCOMPARE(runProgram("env", command, folder).status, 0);
        fs::remove(folder);
        other.reset();
        QTRY_VERIFY_WITH_TIMEOUT(readQueue().at(1).hasEnded(), patience);
        QVERIFY2(queueStates() == "finished", readQueue().at(1).error.c_str());
        QCOMPARE(readStatus(RunFolder(home / "run")).value().step, 1);
        QVERIFY(fs::exists(home / "cache/reelsmith"));
    }

    void waitsForAPlainTrain() {
        if (!NullGpus::exist()) QSKIP("the null GPU needs CUDA's headers");
        const QueueHome home;
        const NullGpus gpus;
        const fs::path config = home.write(
            "job.yaml", job(home, {"devices=auto", "parallel.ranks=threads", "train.steps=1"}).toYaml());
        auto other = claimAs(home / "other", {secondGpu}).claim;
        Running train(enginePath(), {"train", config, "--set", "train.steps=100000"});
        const auto isTraining = [] {
            const auto holders = deviceHolders();
            return holders.size() == 2 && !holders[1].run.empty() && readStatus(RunFolder(holders[0].run));
        };
        QTRY_VERIFY_WITH_TIMEOUT(isTraining(), patience);
        other.reset();
        QCOMPARE(deviceHolders().at(0).devices, (TextList{firstGpu, secondGpu}));

        QCOMPARE(queue({"add", config}).status, 0);
        VERIFY_CONTAINS(queue({"list"}).out, "Waits for job-");
        train.signalGroup(SIGKILL);
        VERIFY_CONTAINS(train.wait().out, "warning: this run shares a GPU with other");
        QTRY_COMPARE_WITH_TIMEOUT(queueStates(), "finished", patience);
    }

    void trainsWithoutAStateFolder() {
        const QueueHome home;
        const fs::path config = home.write("job.yaml", job(home, {"train.steps=1"}).toYaml());
        qputenv("XDG_STATE_HOME", config.c_str());
        const Outcome outcome = runProgram(enginePath(), {"train", config});
        qputenv("XDG_STATE_HOME", (home / "state").c_str());
        QVERIFY2(outcome.status == 0, outcome.err.c_str());
    }
};

REGISTER_TEST(TestQueueCommand)

}  // namespace tst_queue_command

#include "tst_queue_command.moc"
