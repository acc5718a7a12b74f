#include "tests/support/testing.h"
#include "trainer/estimate/memory/heap_model.h"

namespace tst_heap_model {

using namespace reelsmith;

class TestHeapModel : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theHeapReusesHolesAndMapsWhatIsLarge() {
        HeapModel heap(/*mmapThreshold=*/100, /*trimThreshold=*/1000);
        const auto first = heap.allocate(60);
        const auto second = heap.allocate(60);
        heap.allocate(10);
        heap.free(first);
        const auto mapped = heap.allocate(110);
        QCOMPARE(heap.reservedBytes(), 240);
        heap.free(mapped);
        heap.free(second);
        heap.allocate(110);  // the two holes are now one
        QCOMPARE(heap.reservedBytes(), 130);
    }
};

REGISTER_TEST(TestHeapModel)

}  // namespace tst_heap_model

#include "tst_heap_model.moc"
