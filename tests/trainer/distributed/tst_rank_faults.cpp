// Ranks that die, hang or lose their network, and long waits that must not be taken for that.

#include "tests/support/ranks.h"
#include "tests/support/small_disk.h"

namespace tst_rank_faults {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr int timeoutSeconds = 4;

TextList endless(const TextList& more = {}) {
    return joined({"train.steps=100000", "data.frames=1", "data.width=32", "data.height=32", "cache.mode=off",
                   "optimizer.schedule=constant", "checkpoint.every=4", "checkpoint.keep=2",
                   fmt::format("parallel.timeout_seconds={}", timeoutSeconds)},
                  more);
}

/// For ranks that are started one by one, and may be slow to come.
TextList byHand(const TextList& more = {}) {
    return endless(joined({"parallel.timeout_seconds=10"}, more));
}

bool hasSaved(const RunFolder& run) {
    return QTest::qWaitFor([&] { return statusOf(run).savedStep > 0; }, patience);
}

/// Whether one rank can take `run` on from its last checkpoint, to the losses of an unbroken run.
bool continues(const RunFolder& run) {
    const TextList settings =
        endless({"train.batch_size=4", fmt::format("train.steps={}", statusOf(run).savedStep + 6)});
    finishedRun(run.root(), settings);
    return readText(run.log()).find("Continuing the run") != std::string::npos &&
           trainedLikeOneRank(run, settings);
}

/// Two networks with a cable between them, whose ends are 10.77.0.1 and 10.77.0.2.
class TwoHosts {
public:
    TwoHosts() {
        isThere_ = ip({"netns", "add", name(0)}) && ip({"netns", "add", name(1)}) &&
                   ip({"-n", name(0), "link", "add", "cable", "type", "veth", "peer", "name", "cable",
                       "netns", name(1)});
        for (const int host : {0, 1}) {
            isThere_ = isThere_ &&
                       ip({"-n", name(host), "address", "add", fmt::format("10.77.0.{}/24", host + 1), "dev",
                           "cable"}) &&
                       ip({"-n", name(host), "link", "set", "lo", "up"}) &&
                       ip({"-n", name(host), "link", "set", "cable", "up"});
        }
    }
    Q_DISABLE_COPY_MOVE(TwoHosts)
    ~TwoHosts() {
        for (const int host : {0, 1}) ip({"netns", "delete", name(host)});
    }

    bool areThere() const { return isThere_; }
    /// Gives the first host an address on a second network.
    bool addAddress() const { return ip({"-n", name(0), "address", "add", "10.78.0.1/24", "dev", "cable"}); }
    /// What listens on a host.
    std::set<std::string> listeners(int host) const {
        std::set<std::string> addresses;
        std::istringstream sockets(runProgram("ss", {"-N", name(host), "--no-header", "-lnt"}).out);
        for (std::string word; sockets >> word >> word >> word >> word; sockets.ignore(1000, '\n'))
            addresses.insert(word.substr(0, word.rfind(':')));
        return addresses;
    }
    bool cut() const { return ip({"-n", name(1), "link", "set", "cable", "down"}); }

    /// The arguments for `ip` that run `env` on a host, which has a name of its own.
    TextList on(int host, const TextList& command) const {
        return joined({"netns", "exec", name(host), "unshare", "--uts", "sh", "-c",
                       fmt::format(R"(hostname host{} && exec env "$@")", host), "sh"},
                      command);
    }

private:
    static bool ip(const TextList& arguments) { return runProgram("ip", arguments).status == 0; }
    std::string name(int host) const { return fmt::format("reelsmith-{}-{}", owner_, host); }

    pid_t owner_ = ::getpid();
    bool isThere_ = false;
};

}  // namespace

class TestRankFaults : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aLostRankIsNamedAndNothingIsLeft_data() {
        QTest::addColumn<int>("rank");
        QTest::addColumn<int>("number");
        QTest::addColumn<QString>("strategy");
        QTest::addColumn<QString>("message");
        QTest::newRow("killed") << 1 << SIGKILL << "ddp" << "rank 1 was ended by signal 9";
        QTest::newRow("the first killed") << 0 << SIGKILL << "full" << "rank 0 was ended by signal 9";
        QTest::newRow("frozen") << 1 << SIGSTOP << "full" << "rank 1 gave no sign of life";
        QTest::newRow("the first frozen") << 0 << SIGSTOP << "zero2" << "rank 0 gave no sign of life";
    }

    void aLostRankIsNamedAndNothingIsLeft() {
        QFETCH(int, rank);
        QFETCH(int, number);
        QFETCH(QString, strategy);
        QFETCH(QString, message);
        const Scratch scratch;
        const RunFolder run(scratch.path());
        Running job(enginePath(), demoArguments("train", run.root(),
                                                endless(onRanks(2, strategy.toStdString(), "processes"))));
        QVERIFY(hasSaved(run));
        const std::vector<pid_t> ranks = job.children();
        QCOMPARE(ranks.size(), 2);
        ::kill(ranks.at(rank), number);

        const Outcome outcome = job.wait();
        VERIFY_EXIT(outcome, 1);
        VERIFY_CONTAINS(outcome.out, message.toStdString());
        QVERIFY(std::ranges::none_of(ranks, isAlive));
        if (rank != 0) VERIFY_CONTAINS(statusOf(run).error, message.toStdString());
        QVERIFY(continues(run));
    }

    void ranksDieWithTheirSupervisor() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        Running job(enginePath(),
                    demoArguments("train", run.root(), endless(onRanks(2, "ddp", "processes"))));
        QVERIFY(trainsPast(run, 0));
        const std::vector<pid_t> ranks = job.children();
        QCOMPARE(std::ranges::count_if(ranks, isAlive), 2);
        ::kill(job.id(), SIGKILL);
        QTRY_VERIFY_WITH_TIMEOUT(std::ranges::none_of(ranks, isAlive), patience);
    }

    void withoutASupervisorTheSurvivorNamesTheOther_data() {
        QTest::addColumn<int>("victim");
        QTest::newRow("rank 0") << 0;
        QTest::newRow("rank 1") << 1;
    }

    void withoutASupervisorTheSurvivorNamesTheOther() {
        QFETCH(int, victim);
        const Scratch scratch;
        const RunFolder run(scratch.path());
        const std::string port = freePort();
        const Running lost("env", asRank(victim, "127.0.0.1", port, run.root(), byHand()));
        Running survivor("env", asRank(1 - victim, "127.0.0.1", port, run.root(), byHand()));
        QVERIFY(trainsPast(run, 0));
        QCOMPARE(listeningAddresses({lost.id(), survivor.id()}), std::set<std::string>{"127.0.0.1"});
        lost.signalGroup(SIGKILL);
        const Outcome outcome = survivor.wait();
        VERIFY_EXIT(outcome, 1);
        VERIFY_CONTAINS(outcome.out.substr(outcome.out.rfind("error")), fmt::format("rank {}", victim));
    }

    void aRankThatNeverComesIsNamed() {
        const Scratch scratch;
        const Outcome outcome =
            runProgram("env", asRank(0, "127.0.0.1", freePort(), scratch / "run", endless()));
        VERIFY_EXIT(outcome, 1);
        VERIFY_CONTAINS(outcome.err, "rank 1 of 2 did not join");
        VERIFY_CONTAINS(outcome.err, "Waiting for rank 1 to join, for up to 4 s, as WORLD_SIZE is 2");
    }

    void aRankSaysWhereItLooksForTheOthers() {
        const Scratch scratch;
        const std::string port = freePort();
        const Outcome outcome = runProgram("env", asRank(1, "127.0.0.1", port, scratch / "run", endless()));
        VERIFY_EXIT(outcome, 1);
        VERIFY_CONTAINS(outcome.err, "Rank 1 is waiting for rank 0 to answer at 127.0.0.1:" + port);
    }

    void aRankWaitsForANameThatDoesNotResolveYet() {
        const Scratch scratch;  // with an empty label, the name is never sent to a server
        const Outcome outcome = runProgram("env", asRank(1, "not..yet", "29500", scratch / "run", endless()));
        VERIFY_EXIT(outcome, 1);
        VERIFY_CONTAINS(outcome.err, "Rank 1 is waiting for rank 0");
    }

    void ranksWithOtherSettingsAreRefused() {
        const Scratch scratch;
        const std::string port = freePort();
        Running first("env", asRank(0, "127.0.0.1", port, scratch / "run", byHand()));
        Running second("env", asRank(1, "127.0.0.1", port, scratch / "run", byHand({"optimizer.lr=0.1"})));
        const Outcome outcome = first.wait();
        VERIFY_EXIT(outcome, 2);
        VERIFY_CONTAINS(outcome.out, "rank 0 and rank 1 differ in their settings");
        QCOMPARE(second.wait().status, 2);
    }

    void requestsReachAllRanksAndAPauseIsNoFault_data() {
        QTest::addColumn<QString>("kind");
        QTest::newRow("threads") << "threads";
        QTest::newRow("processes") << "processes";
    }

    void requestsReachAllRanksAndAPauseIsNoFault() {
        QFETCH(QString, kind);
        const Scratch scratch;
        const RunFolder run(scratch.path());
        Running job(
            enginePath(),
            demoArguments("train", run.root(),
                          endless(joined(onRanks(2, "full", kind.toStdString()), {"checkpoint.every=0"}))));
        QVERIFY(trainsPast(run, 0));
        std::vector<pid_t> processes = job.children();
        processes.push_back(job.id());
        QCOMPARE(listeningAddresses(processes), std::set<std::string>{"127.0.0.1"});

        requestAndWait(run, Request::Pause);
        const int64_t step = statusOf(run).step;
        QTest::qWait(1500 * timeoutSeconds);
        requestAndWait(run, Request::Save);
        requestAndWait(run, Request::Sample);
        QCOMPARE(run.checkpointSteps(), Steps{step});
        QVERIFY(fs::exists(run.sample(step) / "index.json"));
        requestAndWait(run, Request::Continue);
        QVERIFY(trainsPast(run, step));

        ::kill(processes[processes.size() / 2], SIGTERM);  // to rank 1 alone, where it is a process
        const Outcome outcome = job.wait();
        VERIFY_EXIT(outcome, 75);
        QCOMPARE(statusOf(run).savedStep, std::ssize(readMetrics(run)));
        QVERIFY(continues(run));
    }

    void aRankThatCannotGiveItsPiecesEndsTheRunWithASave() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const std::string port = freePort();
        // The ranks have one setting for the model, but it leads each to a copy of its own.
        const auto start = [&](int rank) {
            const fs::path home = scratch / std::to_string(rank);
            fs::create_directories(home);
            fs::copy(inSource("resources/models/shapes"), home / "model", fs::copy_options::recursive);
            const TextList settings =
                byHand({"model.path=" + (scratch / "0/model").string(), "cache.mode=ahead",
                        "checkpoint.every=0", "parallel.strategy=full", "preview.prompts=[one]"});
            return Running("unshare",
                           joined({"--mount", "sh", "-c", R"(mount --bind "$0" ../0 && exec env "$@")", home},
                                  asRank(rank, "127.0.0.1", port, run.root(), settings)),
                           home);
        };
        if (runProgram("unshare", {"--mount", "true"}).status != 0) QSKIP("needs root, to mount a folder");
        Running first = start(0);
        Running second = start(1);
        QVERIFY(trainsPast(run, 0));
        fs::resize_file(scratch / "1/model/vae/diffusion_pytorch_model.safetensors", 100);
        sendRequest(run, Request::Sample);
        for (const Outcome& outcome : {first.wait(), second.wait()}) VERIFY_EXIT(outcome, 1);
        VERIFY_CONTAINS(statusOf(run).error, "diffusion_pytorch_model.safetensors");
        QCOMPARE(run.checkpointSteps(), Steps{std::ssize(readMetrics(run))});
    }

    void aLongCacheBuildIsNoFault() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const TextList settings{"cache.mode=ahead", "cache.path=" + (scratch / "cache").string(),
                                "data.frames=8",    "data.width=256",
                                "data.height=256",  "train.steps=1000"};
        Running job(enginePath(),
                    demoArguments("train", run.root(), endless(joined(onRanks(2, "full"), settings))));
        QTRY_COMPARE_WITH_TIMEOUT(statusOf(run).state, RunState::Encoding, patience);
        QTest::qWait(1500 * timeoutSeconds);
        QVERIFY(statusOf(run).isActive());
        job.signalGroup(SIGTERM);
        const Outcome outcome = job.wait();
        VERIFY_EXIT(outcome, 75);
    }

    void waitingForDiskSpaceIsNoFault() {
        const SmallDisk disk;
        if (!disk.isMounted()) QSKIP("needs root, to mount a small file system");
        const RunFolder run = disk.run();
        Running job(enginePath(), demoArguments("train", run.root(),
                                                endless(joined(onRanks(2, "full"), {"checkpoint.every=0"}))));
        QVERIFY(trainsPast(run, 0));
        disk.fill(1'000'000);
        sendRequest(run, Request::Stop);
        QTRY_COMPARE_WITH_TIMEOUT(statusOf(run).state, RunState::Waiting, patience);
        QTest::qWait(1500 * timeoutSeconds);
        disk.free();
        const Outcome outcome = job.wait();
        VERIFY_EXIT(outcome, 75);
        verifyCheckpoint(run.checkpoint(std::ssize(readMetrics(run))), CheckpointScope::Everything);
    }

    void twoHostsTrainTogetherUntilTheLinkIsCut() {
        const TwoHosts hosts;
        if (!hosts.areThere()) QSKIP("needs root, to make network namespaces");
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const auto start = [&](int rank) {
            const TextList settings = byHand({"parallel.strategy=full"});
            return Running("ip", hosts.on(rank, asRank(rank, "10.77.0.1", "29500", run.root(), settings)));
        };
        Running first = start(0);
        Running second = start(1);
        QVERIFY(hasSaved(run));
        QVERIFY(hosts.cut());

        const std::array outcomes{first.wait(), second.wait()};
        for (const Outcome& outcome : outcomes) VERIFY_EXIT(outcome, 1);
        VERIFY_CONTAINS(outcomes[0].out, "rank 1 on host1");
        VERIFY_CONTAINS(outcomes[1].out, "rank 0 on host0");
        QCOMPARE(statusOf(run).state, RunState::Failed);
        QVERIFY(continues(run));
    }

    void twoHostsListenOnlyWhereTheyMeet_data() {
        QTest::addColumn<bool>("byTorchrun");
        QTest::newRow("by hand") << false;
        QTest::newRow("by the torchrun script") << true;
    }

    void twoHostsListenOnlyWhereTheyMeet() {
        QFETCH(bool, byTorchrun);
        const TwoHosts hosts;
        if (!hosts.areThere()) QSKIP("needs root, to make network namespaces");
        QVERIFY(hosts.addAddress());
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const TextList settings = byHand({"parallel.timeout_seconds=60"});
        const fs::path script = writeJob(
            scratch,
            {"--kind", "torchrun", "--nodes", "2", "--master-addr", "10.77.0.1", "--run-dir", run.root()},
            settings);
        const fs::path torchrun = fs::path(REELSMITH_PYTHON).parent_path() / "torchrun";
        const auto start = [&](int rank) {
            const TextList scripted{"OMP_NUM_THREADS=1", "TORCHRUN=" + torchrun.string(),
                                    fmt::format("NODE_RANK={}", rank), script};
            return Running(
                "ip", hosts.on(rank, byTorchrun ? scripted
                                                : asRank(rank, "10.77.0.1", "29500", run.root(), settings)));
        };
        const Running first = start(0);
        const Running second = start(1);
        QVERIFY(trainsPast(run, 0));
        QCOMPARE(hosts.listeners(0), std::set<std::string>{"10.77.0.1"});
        QCOMPARE(hosts.listeners(1), std::set<std::string>{"10.77.0.2"});
    }

    // Debian's /etc/hosts has 127.0.1.1 for a machine's own name.
    void aNameThatMeansLoopbackToItsOwnHostStillServes() {
        const TwoHosts hosts;
        if (!hosts.areThere()) QSKIP("needs root, to make network namespaces");
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const auto start = [&](int rank) {
            const fs::path names =
                scratch.write(std::to_string(rank), rank == 0 ? "127.0.1.1 host0\n" : "10.77.0.1 host0\n");
            // `ip netns exec` has given the command mounts of its own.
            return Running(
                "ip",
                hosts.on(rank, joined({"sh", "-c", R"(mount --bind "$0" /etc/hosts && exec env "$@")", names},
                                      asRank(rank, "host0", "29500", run.root(), byHand()))));
        };
        {
            const Running first = start(0);
            const Running second = start(1);
            QVERIFY(trainsPast(run, 0));
            QCOMPARE(hosts.listeners(0), std::set<std::string>{"10.77.0.1"});
        }
        QVERIFY(hosts.addAddress());
        const Outcome outcome = start(0).wait();
        VERIFY_EXIT(outcome, 2);
        VERIFY_CONTAINS(outcome.out, "here host0 means 127.0.1.1");
        VERIFY_CONTAINS(outcome.out, "10.77.0.1, 10.78.0.1");
    }

    void hostsWithCachesOfTheirOwnFillThemAndFinish() {
        const TwoHosts hosts;
        if (!hosts.areThere()) QSKIP("needs root, to make network namespaces");
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const std::string clips = copyClips(scratch, "clips", "a ball");
        const auto start = [&](int rank) {
            const TextList command =
                asRank(rank, "10.77.0.1", "29500", run.root(), {clips, "parallel.strategy=hybrid"});
            return Running(
                "ip", hosts.on(rank, joined({"XDG_CACHE_HOME=" + (scratch / std::to_string(rank)).string()},
                                            command)));
        };
        Running first = start(0);
        Running second = start(1);
        for (const Outcome& outcome : {first.wait(), second.wait()}) VERIFY_EXIT(outcome, 0);
        VERIFY_CONTAINS(readText(run.log()), "for machines with a cache of their own");
        QVERIFY(trainedLikeOneRank(run, {clips, "train.batch_size=4"}));
    }
};

REGISTER_TEST(TestRankFaults)

}  // namespace tst_rank_faults

#include "tst_rank_faults.moc"
