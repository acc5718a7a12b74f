#include "tests/support/testing.h"
#include "trainer/estimate/memory/caching_allocator_model.h"

namespace tst_caching_allocator {

using namespace reelsmith;

constexpr int64_t mib = int64_t{1} << 20U;

class TestCachingAllocator : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void smallAndLargeRequestsHavePagesOfTheirOwn() {
        CachingAllocatorModel allocator(0);
        allocator.allocate(1);
        allocator.allocate(mib);
        QCOMPARE(allocator.reservedBytes(), 2 * mib);
        allocator.allocate(mib);  // the first took 512 bytes
        QCOMPARE(allocator.reservedBytes(), 4 * mib);
        allocator.allocate(mib + 1);
        QCOMPARE(allocator.reservedBytes(), 24 * mib);
    }

    void aHoleThatIsTooSmallIsGivenUpOnlyOnAFullGpu_data() {
        QTest::addColumn<int>("capacity");
        QTest::addColumn<int>("held");
        QTest::newRow("unknown") << 0 << 260;
        QTest::newRow("just enough") << 260 << 260;
        QTest::newRow("too little for the hole") << 259 << 180;  // but for the page that it shares
        QTest::newRow("too little for the tensors") << 100 << 180;
    }

    void aHoleThatIsTooSmallIsGivenUpOnlyOnAFullGpu() {
        QFETCH(int, capacity);
        CachingAllocatorModel allocator(capacity * mib);
        const HeapModel::Block hole = allocator.allocate(90 * mib);
        allocator.allocate(10 * mib);
        allocator.free(hole);
        allocator.allocate(150 * mib);
        QTEST(static_cast<int>(allocator.reservedBytes() / mib), "held");
    }
};

REGISTER_TEST(TestCachingAllocator)

}  // namespace tst_caching_allocator

#include "tst_caching_allocator.moc"
