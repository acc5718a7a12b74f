#include "tests/support/testing.h"
#include "trainer/models/sana/transformer.h"

namespace tst_sana_storage {

using namespace reelsmith;

class TestSanaStorage : public QObject {
    Q_OBJECT

private Q_SLOTS:
    // Only a matmul weight is rounded or quantised while it is frozen.
    void theDepthwiseKernelStaysInFp32() {
        ParameterSet parameters;
        const GLUMBTempConv feedForward(Weights(parameters), /*width=*/4, /*innerWidth=*/8);
        QVERIFY(!parameters.slot("conv_depth.weight").isMatmulWeight);
        QVERIFY(parameters.slot("conv_point.weight").isMatmulWeight);
    }
};

REGISTER_TEST(TestSanaStorage)

}  // namespace tst_sana_storage

#include "tst_sana_storage.moc"
