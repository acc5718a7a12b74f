#include "tests/support/testing.h"
#include "trainer/estimate/memory/host_memory.h"

namespace tst_host_memory {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestHostMemory : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aContainersLimitCapsTheHostsMemory() {
        const Scratch root;
        root.write("proc/meminfo", "MemTotal: 900000000 kB\nMemFree: 1 kB\nMemAvailable: 800000000 kB\n");
        root.write("sys/fs/cgroup/memory.max", "max\n");
        QCOMPARE(HostMemory::read(root.path()).totalBytes, 921'600'000'000);
        QCOMPARE(HostMemory::read(root.path()).freeBytes.value(), 819'200'000'000);
        root.write("sys/fs/cgroup/memory.max", "100000000000\n");
        QCOMPARE(HostMemory::read(root.path()).totalBytes, 100'000'000'000);
        QVERIFY(std::abs(HostMemory::read(root.path()).freeBytes.value() - 100'000'000'000) <= 5'000'000'000);
    }

    void aJobsControlGroupLimitsTheHostsMemory() {
        const Scratch root;
        root.write("proc/meminfo", "MemTotal: 900000000 kB\n");
        root.write("proc/self/cgroup", "0::/slurm/job/step\n");
        root.write("sys/fs/cgroup/slurm/job/step/memory.max", "max\n");
        root.write("sys/fs/cgroup/slurm/job/memory.max", "8000000000\n");
        QCOMPARE(HostMemory::read(root.path()).totalBytes, 8'000'000'000);
        root.write("proc/self/cgroup", "4:memory:/job\n");
        root.write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "6000000000\n");
        QCOMPARE(HostMemory::read(root.path()).totalBytes, 6'000'000'000);
    }
};

REGISTER_TEST(TestHostMemory)

}  // namespace tst_host_memory

#include "tst_host_memory.moc"
