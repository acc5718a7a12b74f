#include "tests/support/testing.h"
#include "trainer/distributed/launch_info.h"

namespace tst_launch_info {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

using Variables = std::map<std::string, std::string>;

/// Of two variables with one name, that in `changes` counts.
std::optional<LaunchInfo> launchIn(const Variables& variables, Variables changes = {}) {
    changes.insert(variables.begin(), variables.end());
    return detectLaunch([&](const char* name) {
        return changes.contains(name) ? std::optional(changes.at(name)) : std::nullopt;
    });
}

}  // namespace

class TestLaunch : public QObject {
    Q_OBJECT

    const Variables torchrun_{
        {"RANK", "5"},       {"WORLD_SIZE", "8"},       {"LOCAL_RANK", "1"},     {"LOCAL_WORLD_SIZE", "4"},
        {"GROUP_RANK", "1"}, {"MASTER_ADDR", "node-a"}, {"MASTER_PORT", "29500"}};

    const Variables srun_{{"SLURM_STEP_NUM_TASKS", "4"},  {"SLURM_PROCID", "3"},
                          {"SLURM_LOCALID", "1"},         {"SLURM_NODEID", "1"},
                          {"SLURM_STEP_NUM_NODES", "2"},  {"SLURM_STEP_NODELIST", "gpu[03-04]"},
                          {"SLURM_JOB_ID", "4000000000"}, {"SLURM_STEP_ID", "0"}};

private Q_SLOTS:
    void readsTorchrunsVariables() {
        const LaunchInfo launch = launchIn(torchrun_).value();
        QCOMPARE(std::tuple(launch.rank, launch.size, launch.localRank.value()), std::tuple(5, 8, 1));
        QCOMPARE(fmt::format("{}:{}", launch.host, launch.port), "node-a:29500");
        QVERIFY(!launch.isSingleNode && !launch.useAgentStore);
        QVERIFY(launchIn(torchrun_, {{"TORCHELASTIC_USE_AGENT_STORE", "True"}}).value().useAgentStore);
        QVERIFY(launchIn(torchrun_, {{"LOCAL_WORLD_SIZE", "8"}}).value().isSingleNode);
    }

    void readsSrunsVariables() {
        const LaunchInfo launch = launchIn(srun_).value();
        QCOMPARE(std::tuple(launch.rank, launch.size, launch.localRank.value()), std::tuple(3, 4, 1));
        QVERIFY(launch.port != launchIn(srun_, {{"SLURM_STEP_ID", "1"}}).value().port);
        const LaunchInfo told = launchIn(srun_, {{"MASTER_ADDR", "ib0"}, {"MASTER_PORT", "1234"}}).value();
        QCOMPARE(fmt::format("{}:{}", told.host, told.port), "ib0:1234");
        for (const auto& [list, first] :
             Variables{{"gpu[03-04]", "gpu03"}, {"a-1,b", "a-1"}, {"r[2,5]n[007-9]-ib,login", "r2n007-ib"}})
            QCOMPARE(launchIn(srun_, {{"SLURM_STEP_NODELIST", list}}).value().host, first);
    }

    void torchrunInsideSrunPrevails() { QCOMPARE(launchIn(srun_, torchrun_).value().size, 8); }

    void aBatchScriptIsNoGroup() {
        QVERIFY(!launchIn({{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "8"}}));
        QVERIFY(!launchIn(srun_, {{"SLURM_STEP_NUM_TASKS", "1"}}));
    }

    void norIsOneThatHasInheritedAStep() {
        const Variables first{{"SLURM_PROCID", "0"}, {"SLURM_NODEID", "0"}, {"SLURM_GTIDS", "0"}};
        const auto isGroup = [&](Variables changes) {
            changes.insert(first.begin(), first.end());
            return launchIn(srun_, changes).has_value();
        };
        QVERIFY(!isGroup({{"SLURM_STEP_TASKS_PER_NODE", "2(x2)"}}));
        QVERIFY(isGroup({{"SLURM_STEP_TASKS_PER_NODE", "2(x2)"}, {"SLURM_GTIDS", "0,1"}}));
        QVERIFY(isGroup({{"SLURM_STEP_TASKS_PER_NODE", "1(x4)"}}));
        QVERIFY(isGroup({{"SLURM_STEP_TASKS_PER_NODE", "1,3"}}));
    }

    void nonsenseIsNamed() {
        VERIFY_CONTAINS(complaint([&] { launchIn(torchrun_, {{"RANK", "8"}}); }), "a number from 0 to 7");
        VERIFY_CONTAINS(complaint([&] { launchIn(torchrun_, {{"MASTER_PORT", "80x"}}); }), "MASTER_PORT is");
        VERIFY_CONTAINS(complaint([] { launchIn({{"RANK", "0"}, {"WORLD_SIZE", "2"}}); }),
                        "MASTER_ADDR is not set");
    }

    void sharesCoverEverythingOnce() {
        for (const int count : {0, 3, 4, 9}) {
            int64_t covered = 0;
            for (int rank = 0; rank < 4; ++rank) {
                const auto [first, end] = WorldInfo{.rank = rank, .size = 4}.share(count);
                QCOMPARE(first, std::exchange(covered, end));
                QVERIFY(end - first == count / 4 || end - first == count / 4 + 1);
            }
            QCOMPARE(covered, count);
        }
    }
};

REGISTER_TEST(TestLaunch)

}  // namespace tst_launch_info

#include "tst_launch_info.moc"
