#pragma once

#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <QProcess>
#include <QStandardPaths>

#include <csignal>

#include "tests/support/testing.h"
#include "trainer/base/text/strings.h"

namespace reelsmith::testing {

/// A real Slurm of one node with two CPUs, and the partitions `normal` and `urgent`, which pre-empts the
/// other.
///
/// It moves this thread into a network that has only loopback, so its ports are free, nothing else can
/// reach it, and it cannot reach a Slurm that the machine has. The daemons get process ids of their own,
/// which ends them and all their jobs together with this process.
class SlurmCluster {
public:
    /// Why there can be none here, or nothing.
    static std::string obstacle() {
        if (::geteuid() != 0) return "starting a Slurm needs root";
        for (const char* name : {"munged", "slurmctld", "slurmd", "sbatch", "ip"}) {
            if (QStandardPaths::findExecutable(name).isEmpty())
                return fmt::format("{} is not installed", name);
        }
        if (runProgram("unshare", {"--net", "--uts", "--pid", "--fork", "--mount-proc", "true"}).status != 0)
            return "this machine does not let root make namespaces";
        return {};
    }

    SlurmCluster() {
        const std::string_view host = "localhost";
        if (::unshare(CLONE_NEWNET | CLONE_NEWUTS) != 0 || ::sethostname(host.data(), host.size()) != 0)
            throw std::system_error(errno, std::generic_category(), "cannot make a network for Slurm");
        run("ip", {"link", "set", "lo", "up"});
        run("ip",
            {"address", "add", "127.0.0.2/8", "dev", "lo"});  // with only 127.0.0.1, Slurm resolves no name

        fs::permissions(folder_.write("munge.key", uniqueName() + uniqueName()), fs::perms::owner_read);
        qputenv("SLURM_CONF", folder_.write("slurm.conf", configuration()).c_str());
        daemons_.setWorkingDirectory(folder_.path().c_str());
        daemons_.setProcessChannelMode(QProcess::MergedChannels);
        daemons_.setStandardOutputFile((folder_ / "daemons.log").c_str());
        daemons_.setChildProcessModifier([] { ::prctl(PR_SET_PDEATHSIG, SIGKILL); });
        const QString commands =
            "munged --foreground --force --socket=$PWD/munge --key-file=$PWD/munge.key "
            "--pid-file=$PWD/munge.pid --seed-file=$PWD/munge.seed &"
            "until [ -S munge ]; do sleep 0.1; done; mkdir state spool;"
            "slurmctld -D & slurmd -D -N localhost & wait";
        daemons_.start("unshare", {"--pid", "--kill-child", "--mount-proc", "bash", "-c", commands});
        const auto isUp = [] {
            return runProgram("sinfo", {"-h", "-p", "normal", "-o", "%T"}).out == "idle\n";
        };
        if (!waitUntil(isUp))
            throw std::runtime_error("Slurm did not start: " + readText(folder_ / "daemons.log"));
    }

    Q_DISABLE_COPY_MOVE(SlurmCluster)
    ~SlurmCluster() {
        daemons_.kill();
        daemons_.waitForFinished();
    }

    static std::string run(const fs::path& program, const TextList& arguments, const fs::path& folder = {}) {
        const Outcome outcome = runProgram(program, arguments, folder);
        if (outcome.status != 0) throw std::runtime_error(program.string() + " failed: " + outcome.err);
        return trimmed(outcome.out);
    }

    /// Asks seldom enough to leave the cores to the job.
    static bool waitUntil(const std::function<bool()>& condition) {
        for (const QDeadlineTimer deadline(std::chrono::minutes(2)); !condition(); QTest::qWait(200)) {
            if (deadline.hasExpired()) return false;
        }
        return true;
    }

private:
    // A requeued job waits out cred_expire, or in later versions requeue_delay: two minutes by default.
    std::string configuration() const {
        return fmt::format(R"(ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
SlurmUser=root
AuthInfo=socket={0}/munge,cred_expire=8
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0,requeue_delay=8
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=4096
PartitionName=normal Nodes=localhost Default=YES PriorityTier=1 GraceTime=120
PartitionName=urgent Nodes=localhost PriorityTier=2 PreemptMode=OFF
)",
                           folder_.path().string());
    }

    Scratch folder_;
    QProcess daemons_;
};

/// A job that is submitted from its script's folder, and cancelled if the test leaves it behind.
class SlurmJob {
public:
    explicit SlurmJob(const fs::path& script)
        : id_(SlurmCluster::run("sbatch", {"--parsable", script}, script.parent_path())),
          output_(script.parent_path() / ("slurm-" + id_ + ".out")) {}
    Q_DISABLE_COPY_MOVE(SlurmJob)
    ~SlurmJob() { runProgram("scancel", {id_}); }

    const std::string& id() const { return id_; }
    std::string output() const { return fs::exists(output_) ? readText(output_) : ""; }

    /// `name` is one of squeue's --Format.
    std::string field(const std::string& name) const {
        return SlurmCluster::run("squeue", {"-h", "--states=all", "--jobs", id_, "--Format", name + ":400"});
    }

    /// Waits for the end, and gives the state, the exit status and the count of requeues: "FAILED 75 0".
    std::string ending() const {
        SlurmCluster::waitUntil([&] {
            const std::string state = field("State");
            return state != "PENDING" && state != "RUNNING" && state != "COMPLETING";
        });
        return fmt::format("{} {} {}", field("State"), std::stoi(field("exit_code")) / 256,
                           field("RestartCnt"));
    }

private:
    std::string id_;
    fs::path output_;
};

}  // namespace reelsmith::testing
