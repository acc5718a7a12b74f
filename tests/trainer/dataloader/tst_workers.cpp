#include "tests/support/mae.h"
#include "trainer/dataloader/workers.h"

namespace tst_workers {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestWorkers : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsTheLowestQuotaAboveTheProcess() {
        const Scratch root;
        root.write("sys/fs/cgroup/cpu.max", "max 100000\n");
        QVERIFY(!Cores::read(root.path()).quota);
        root.write("proc/self/cgroup", "0::/pod/box\n");
        root.write("sys/fs/cgroup/pod/box/cpu.max", "1600000 100000\n");
        root.write("sys/fs/cgroup/pod/cpu.max", "550000 100000\n");
        QCOMPARE(Cores::read(root.path()).quota.value(), 6);

        root.write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/job\n");
        for (const std::string group : {"", "job/", "other/"})
            root.write("sys/fs/cgroup/cpu/" + group + "cpu.cfs_period_us", "50000\n");
        root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
        root.write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "150000\n");
        root.write("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "50000\n");
        QCOMPARE(Cores::read(root.path()).quota.value(), 3);
    }

    void ranksShareTheCores() {
        std::map<std::string, std::string> variables;
        const Environment environment = [&](const char* name) {
            return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
        };
        QCOMPARE(coresOfRank(8, {128}, environment), 16);
        QCOMPARE(coresOfRank(8, {128, 32}, environment), 4);
        QCOMPARE(coresOfRank(8, {2}, environment), 1);

        variables = {{"SLURM_CPUS_PER_TASK", "12"}};  // a batch script, which starts the ranks itself
        QCOMPARE(coresOfRank(4, {12}, environment), 3);
        variables["SLURM_STEP_NUM_TASKS"] = "4";  // srun, with and without binding
        QCOMPARE(coresOfRank(4, {12}, environment), 12);
        QCOMPARE(coresOfRank(4, {128}, environment), 12);
        variables["RANK"] = "0";  // torchrun on each node
        QCOMPARE(coresOfRank(4, {12}, environment), 3);
        variables["REELSMITH_CPUS_PER_RANK"] = "5";  // from `job --kind torchrun --cpus 5`
        QCOMPARE(coresOfRank(4, {128}, environment), 5);
    }

    void autoFollowsTheCoresAsFarAsMemoryAllows() {
        QCOMPARE(workerCount(maeConfig({}), 16), 15);
        QCOMPARE(workerCount(maeConfig({}), 1), 2);
        QCOMPARE(workerCount(maeConfig({}), 256), 64);
        QCOMPARE(workerCount(maeConfig({"data.workers=3"}), 16), 3);
        const Config large = maeConfig({"data.width=832", "data.height=480", "data.frames=80"});  // 96 MB
        QCOMPARE(workerCount(large.with("train.batch_size", int64_t{1}), 16), 4);
        QCOMPARE(workerCount(large.with("train.batch_size", int64_t{8}), 16), 8);
        QCOMPARE(workerCount(maeConfig({}), 32, 100'000'000), 10);
        QCOMPARE(workerCount(maeConfig({}), 32, 900'000'000), 2);
        QCOMPARE(workerCount(maeConfig({"data.workers=24"}), 32, 100'000'000), 24);
    }
};

REGISTER_TEST(TestWorkers)

}  // namespace tst_workers

#include "tst_workers.moc"
