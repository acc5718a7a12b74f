#include <netinet/in.h>
#include <unistd.h>

#include <QProcess>

#include <csignal>

#include "tests/support/jobs.h"

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr int patience = 120'000;

/// A script at work, in a process group of its own like a terminal's command.
class Running {
public:
    explicit Running(const fs::path& script, const QStringList& variables = {}) {
        process_.setWorkingDirectory(script.parent_path().c_str());
        process_.setProcessChannelMode(QProcess::MergedChannels);
        process_.setChildProcessModifier([] { ::setpgid(0, 0); });
        process_.start("env", variables + QStringList{script.c_str()});
        process_.waitForStarted();
    }
    Q_DISABLE_COPY_MOVE(Running)
    ~Running() {
        for (int attempt = 0; attempt < 60 && process_.state() == QProcess::Running; ++attempt) {
            process_.terminate();
            process_.waitForFinished(1000);
        }
    }

    void signalGroup(int number) const {
        if (process_.state() == QProcess::Running) ::killpg(static_cast<pid_t>(process_.processId()), number);
    }

    Outcome wait() {
        process_.waitForFinished(patience);
        const bool exited =
            process_.state() == QProcess::NotRunning && process_.exitStatus() == QProcess::NormalExit;
        return {exited ? process_.exitCode() : -1, process_.readAll().toStdString(), {}};
    }

private:
    QProcess process_;
};

std::string freePort() {
    const int socket = ::socket(AF_INET, SOCK_STREAM, 0);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (socket < 0 || ::bind(socket, generic, size) != 0 || ::getsockname(socket, generic, &size) != 0)
        throw std::runtime_error("there is no free port");
    ::close(socket);
    return std::to_string(ntohs(address.sin_port));
}

}  // namespace

class TestTorchrunJobs : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() {
        qputenv("TORCHRUN", (fs::path(REELSMITH_PYTHON).parent_path() / "torchrun").c_str());
        qputenv("OMP_NUM_THREADS", "1");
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
            Running job(writeJob(scratch, options, settings(100000, 1)));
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

    void twoNodesTrainTogether() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const fs::path script = writeJob(scratch,
                                         {"--kind", "torchrun", "--nodes", "2", "--master-addr", "127.0.0.1",
                                          "--master-port", freePort(), "--run-dir", run.root()},
                                         {"train.batch_size=1"});
        const Outcome unnumbered = Running(script, {"NODE_RANK=2"}).wait();
        QCOMPARE(unnumbered.status, 2);
        VERIFY_CONTAINS(unnumbered.out, "set NODE_RANK to this node's number, from 0 to 1");

        Running first(script, {"NODE_RANK=0"});
        Running second(script, {"NODE_RANK=1"});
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
        QCOMPARE(Running(script, {"REELSMITH=/bin/false"}).wait().status, 1);
        QCOMPARE(Running(script, {"TORCHRUN=/bin/false"}).wait().status, 1);
    }
};

REGISTER_TEST(TestTorchrunJobs)
#include "tst_torchrun_jobs.moc"
