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
        allocator.take(1);
        allocator.take(mib);
        QCOMPARE(allocator.heldBytes(), 2 * mib);
        allocator.take(mib);  // the first took 512 bytes
        QCOMPARE(allocator.heldBytes(), 4 * mib);
        allocator.take(mib + 1);
        QCOMPARE(allocator.heldBytes(), 24 * mib);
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
        const HeapModel::Place hole = allocator.take(90 * mib);
        allocator.take(10 * mib);
        allocator.give(hole);
        allocator.take(150 * mib);
        QTEST(static_cast<int>(allocator.heldBytes() / mib), "held");
    }
};

REGISTER_TEST(TestCachingAllocator)

}  // namespace tst_caching_allocator

#include "tst_caching_allocator.moc"
