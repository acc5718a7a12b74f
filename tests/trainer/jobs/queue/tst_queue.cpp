#include <fcntl.h>

#include <future>

#include "tests/support/queues.h"
#include "trainer/jobs/queue/enqueue.h"
#include "trainer/jobs/queue/report.h"
#include "trainer/run/control/requests.h"

namespace tst_queue {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// Claims nothing itself, as if it were for ever starting. It ends when its folder has a file `end`, or is
/// gone.
constexpr const char* standIn =
    "#!/bin/sh\n"
    "echo \"$CUDA_VISIBLE_DEVICES\" > \"$4/visible\"\n"
    "while [ -d \"$4\" ] && [ ! -e \"$4/end\" ]; do sleep 0.02; done\n"
    "cat \"$4/end\"; rm \"$4/end\"\n";

/// The real scheduler, with stand-in engines on GPUs called A, B and C.
class Bench {
public:
    Bench() {
        fs::permissions(home.write("engine", standIn), fs::perms::owner_all);
        restartRunner();
    }
    Q_DISABLE_COPY_MOVE(Bench)
    ~Bench() {
        for (const DeviceHolder& holder : deviceHolders()) home.write(holder.run / "end", "");
        std::ignore = QTest::qWaitFor([] { return deviceHolders().empty(); });
    }

    void restartRunner() { runner_.emplace(home / "engine", log_); }
    bool tick() { return runner_.value().tick(); }

    std::string states() {
        tick();
        return queueStates();
    }

    void add(const std::string& devices, const TextList& gpus = {"A", "B", "C"}) const {
        enqueue({quickDemo({"devices=" + devices, "output.path=" + home.path().string()})}, gpus);
    }

    static RunFolder folder(int64_t id) { return RunFolder(readQueue().at(id).folder); }

    /// Writes the status that an engine would.
    static void report(int64_t id, RunState state, const std::string& error = {}) {
        fs::create_directories(folder(id).requests());
        const File lock(folder(id).lock(), O_RDWR | O_CREAT);
        writeAtomically(folder(id).config(), readQueue().at(id).config);
        const StatusPublisher written(
            folder(id), {.state = state, .generation = readQueue().at(id).generation + 1, .error = error});
    }

    static void end(int64_t id, const std::string& lastWords = {}) {
        const fs::path run = folder(id).root();
        writeAtomically(run / "end", lastWords);
        QTRY_VERIFY_WITH_TIMEOUT(std::ranges::count(deviceHolders(), run, &DeviceHolder::run) == 0, patience);
    }

    static void finish(int64_t id) {
        report(id, RunState::Finished);
        end(id);
    }

    QueueHome home;

private:
    Log log_;
    std::optional<QueueRunner> runner_;
};

TextList namesOf(const std::vector<Config>& configs) {
    TextList names(configs.size());
    std::ranges::transform(configs, names.begin(), &Config::name);
    return names;
}

}  // namespace

class TestQueue : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void givesEachGpuToOneRunInOrder() {
        Bench bench;
        for (const char* devices : {"cuda:0", "[cuda:0, cuda:1]", "cuda:1", "cuda:2", "auto"})
            bench.add(devices);
        // The third would fit, but would keep the second waiting.
        QCOMPARE(bench.states(), "running waiting waiting running waiting");
        QCOMPARE(reportQueue().rows[1].note, "Waits for " + Bench::folder(1).root().filename().string());
        Bench::finish(1);
        QTRY_COMPARE(bench.states(), "finished running waiting running waiting");
        Bench::finish(2);
        QTRY_COMPARE(bench.states(), "finished finished running running waiting");
        Bench::finish(3);
        QTRY_COMPARE(bench.states(), "finished finished finished running waiting");
        Bench::finish(4);
        QTRY_COMPARE(bench.states(), "finished finished finished finished running");
        QVERIFY(!claimAs("other", {"B"}).claim);
        Bench::finish(5);
        QTRY_VERIFY(!bench.tick());
        QVERIFY(!QueueRunner::isRunning());
    }

    void knowsAGpuByAnyNumber() {
        Bench bench;
        bench.add("cuda:1");
        bench.add("cuda:0", {"B"});
        bench.add("cuda:0", {"C", "A"});
        QCOMPARE(bench.states(), "running waiting running");
        Bench::finish(3);
        QCOMPARE(readText(Bench::folder(3).root() / "visible"), "C,A\n");
    }

    void waitsForRunsOutsideTheQueue() {
        Bench bench;
        auto first = claimAs("first", {"A"}).claim;
        auto second = DeviceClaim::take({{"A"}, "second"}, DeviceClaim::IfBusy::Share);
        QCOMPARE(second.occupant.value().run, "first");
        bench.add("cuda:0");
        QCOMPARE(bench.states(), "waiting");
        first.reset();
        QCOMPARE(bench.states(), "waiting");
        second.claim.reset();
        QCOMPARE(bench.states(), "running");
    }

    void runsOneCpuEntryAtATime() {
        Bench bench;
        bench.add("[cpu, cpu]");
        bench.add("auto", {});
        bench.add("cuda:0");
        QCOMPARE(bench.states(), "running waiting running");
    }

    void onlyOneOfManyGetsAGpu() {
        const QueueHome home;
        std::array<std::future<DeviceClaim::Attempt>, 16> tries;
        for (auto& one : tries)
            one = std::async(std::launch::async, [] { return claimAs("run", {"A", "B"}); });
        for (const auto& one : tries) one.wait();
        QCOMPARE(deviceHolders().size(), 1U);
    }

    void losesNoneOfManyWritersEntries() {
        const QueueHome home;
        const Config config = quickDemo();
        std::array<std::future<void>, 16> writers;
        for (auto& one : writers) one = std::async(std::launch::async, [&] { enqueue({config}, {}); });
        for (auto& one : writers) one.get();
        QCOMPARE(readQueue().entries.size(), 16U);
        QCOMPARE(readQueue().lastId, 16);
    }

    void followsTheEnginesOfAnEarlierRunner() {
        Bench bench;
        bench.add("cuda:0");
        bench.add("cuda:0");
        QCOMPARE(bench.states(), "running waiting");
        bench.restartRunner();
        QCOMPARE(bench.states(), "running waiting");
        Bench::finish(1);
        QCOMPARE(bench.states(), "finished running");
    }

    void judgesHowAnEngineEnded_data() {
        QTest::addColumn<RunState>("state");
        QTest::addColumn<QByteArray>("lastWords");
        QTest::addColumn<bool>("runnerSurvived");
        QTest::addColumn<QByteArray>("states");
        QTest::addColumn<QByteArray>("cause");
        const QByteArray none;
        const QByteArray signalled =
            QByteArray(stoppedBySignalMessage.data(), stoppedBySignalMessage.size()) + "\n";
        const auto row = [](const char* name, RunState state, const QByteArray& words, bool runnerSurvived,
                            const QByteArray& states, const QByteArray& cause) {
            QTest::newRow(name) << state << words << runnerSurvived << states << cause;
        };
        row("a stop", RunState::Stopped, none, true, "stopped running", none);
        row("a stop with no runner", RunState::Stopped, none, false, "stopped running", none);
        row("a kill", RunState::Stopped, signalled, true, "stopped running", none);
        row("a shutdown", RunState::Stopped, signalled, false, "running waiting", none);
        row("a power cut", RunState::Training, none, false, "running waiting", none);
        row("a crash", RunState::Training, "Segmentation fault\n", true, "failed running",
            "Segmentation fault");
        row("a failure", RunState::Failed, none, false, "failed running", "out of memory");
        row("a refusal", RunState::Starting, "error: no\nerror: clips\n", false, "failed running",
            "no\nclips");
    }

    void judgesHowAnEngineEnded() {
        QFETCH(RunState, state);
        QFETCH(QByteArray, lastWords);
        QFETCH(bool, runnerSurvived);
        QFETCH(QByteArray, states);
        QFETCH(QByteArray, cause);
        Bench bench;
        bench.add("cuda:0");
        bench.add("cuda:0");
        bench.tick();
        if (state != RunState::Starting) Bench::report(1, state, "out of memory");
        Bench::end(1, lastWords.toStdString());
        if (!runnerSurvived) bench.restartRunner();
        QTRY_COMPARE(bench.states(), states.toStdString());
        QCOMPARE(readQueue().at(1).error, cause.toStdString());
        QCOMPARE(deviceHolders().size(), 1U);
    }

    void givesUpOnARunThatIsAlwaysInterrupted() {
        Bench bench;
        bench.add("cuda:0");
        for (int start = 0; start < 3; ++start) {
            QCOMPARE(bench.states(), "running");
            Bench::end(1);
            bench.restartRunner();
        }
        QCOMPARE(bench.states(), "failed");
        QCOMPARE(readQueue().at(1).error, "It was interrupted 3 times in a row before it could save.");
    }

    void neverStartsAfreshARunWhoseFolderIsGone_data() {
        QTest::addColumn<QString>("history");
        for (const char* history : {"interrupted", "retried", "continuing"})
            QTest::newRow(history) << history;
    }

    void neverStartsAfreshARunWhoseFolderIsGone() {
        QFETCH(QString, history);
        Bench bench;
        bench.add("cpu");
        bench.tick();
        const RunFolder run = Bench::folder(1);
        Bench::report(1, history == "interrupted" ? RunState::Training : RunState::Stopped);
        Bench::end(1);
        if (history != "interrupted") QTRY_COMPARE(bench.states(), "stopped");
        if (history == "retried") editQueue([](Queue& queue) { queue.retry(1); });
        if (history == "continuing") enqueue({quickDemo()}, {}, run);
        fs::rename(run.root(), bench.home / "elsewhere");
        bench.restartRunner();
        bench.add("cpu");
        QCOMPARE(bench.states(), "failed running");
        QVERIFY(reportQueue().rows[0].note.starts_with("Its folder is gone"));
        QVERIFY(!fs::exists(run.root()));

        fs::rename(bench.home / "elsewhere", run.root());
        editQueue([](Queue& queue) { queue.retry(queue.entries[0].id); });
        Bench::finish(readQueue().lastId);
        QTRY_COMPARE(bench.states(), "running finished");
    }

    void stopsAnEngineThatIsStartingOrTraining() {
        Bench bench;
        for (const char* devices : {"cuda:0", "cuda:1", "cuda:1"}) bench.add(devices);
        bench.tick();
        Bench::report(2, RunState::Training);
        editQueue([](Queue& queue) {
            for (const int64_t id : {1, 2, 3}) queue.stop(id);
        });
        QTRY_COMPARE(bench.states(), "stopped running stopped");
        QCOMPARE(pendingRequests(Bench::folder(2)).size(), 1U);
    }

    void goesOnPastAnEntryThatCannotBeStarted() {
        Bench bench;
        enqueue({quickDemo()}, {}, RunFolder(bench.home / "taken"));
        bench.home.write("taken", "a file by now");
        bench.add("cpu");
        QTRY_COMPARE(bench.states(), "failed running");
        QVERIFY(readQueue().at(1).error.ends_with("is a file, not a run folder"));
    }

    void startsNothingWhilePaused() {
        Bench bench;
        bench.add("cuda:0");
        bench.add("cuda:0");
        bench.tick();
        editQueue([](Queue& queue) { queue.paused = true; });
        Bench::finish(1);
        QTRY_VERIFY(!bench.tick());
        QCOMPARE(queueStates(), "finished waiting");
    }

    void leavesAFileThatItCannotRead() {
        const QueueHome home;
        // NOLINTNEXTLINE(modernize-raw-string-literal): moc misreads quotes in raw strings
        for (const std::string text : {"{\"format\": 2}", "{\"format\": 1, \"entr"}) {
            const fs::path file = home.write(hostStateFolder() / "queue.json", text);
            VERIFY_CONTAINS(complaint([] { enqueue({quickDemo()}, {}); }), file.string());
            QCOMPARE(readText(file), text);
        }
    }

    void sweepsNameTheirRunsAfterTheValues() {
        const auto rates = expandSweep(quickDemo(), {"optimizer.lr", "1e-4, 0.003,"});
        QCOMPARE(namesOf(rates), (TextList{"text2video-lr-1e-4", "text2video-lr-0.003"}));
        QCOMPARE(rates[1].real("optimizer.lr"), 0.003);

        // NOLINTNEXTLINE(modernize-raw-string-literal): moc misreads quotes in raw strings
        const auto prompts = expandSweep(quickDemo(), {"preview.prompts", "\"../a, b\", [c, \"d, e\"]"});
        QCOMPARE(namesOf(prompts), (TextList{"text2video-prompts-.._a_b", "text2video-prompts-c_d_e"}));
        QCOMPARE(prompts[1].list("preview.prompts"), (TextList{"c", "d, e"}));

        const auto spread =
            spreadOverGpus(expandSweep(quickDemo({"devices=auto"}), {"seed", "1,2,3"}), {"A", "B"});
        QCOMPARE(spread[1].list("devices"), TextList{"cuda:1"});
        QCOMPARE(spread[2].list("devices"), TextList{"cuda:0"});
    }

    void aSweepWithOneBadValueQueuesNothing() {
        const QueueHome home;
        const auto refusal = [](const Sweep& sweep) {
            return complaint([&] { enqueue(expandSweep(quickDemo(), sweep), {"A"}); });
        };
        VERIFY_CONTAINS(refusal({"optimizer.lr", "1e-4, fast"}), "optimizer.lr: expected");
        VERIFY_CONTAINS(refusal({"optimizer.lr", "1e-4, 0.0001"}), "0.0001 is given twice");
        VERIFY_CONTAINS(refusal({"optimizer.lrr", "1"}), "did you mean optimizer.lr?");
        VERIFY_CONTAINS(refusal({"optimizer.lr", " "}), "give the values");
        VERIFY_CONTAINS(refusal({"data.path", "., gone", home.path()}), "gone does not exist");
        VERIFY_CONTAINS(refusal({"devices", "cuda:0, cuda:1"}), "there is no cuda:1");
        QCOMPARE(queueStates(), "");
    }
};

REGISTER_TEST(TestQueue)

}  // namespace tst_queue

#include "tst_queue.moc"
