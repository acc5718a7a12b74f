#include "tests/support/emulated_gpu.h"
#include "tests/support/oracle.h"
#include "trainer/ops/nf4.h"
#include "trainer/ops/ops.h"

namespace tst_nf4_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestNf4Oracle : public QObject {
    Q_OBJECT

    NamedTensors theirs_;

    bool restoresTheirBits(at::ScalarType type) const {
        const Tensor weight = at::empty_like(theirs_.at("weight"), type);
        ops::dequantizeNf4(nf4::quantize(theirs_.at("weight")), weight);
        return weight.equal(theirs_.at("restored").to(type));
    }

private Q_SLOTS:
    void initTestCase() { theirs_ = fixtureTensors("nf4"); }

    void storesWhatBitsandbytesStores() {
        const Tensor blocks = nf4::quantize(theirs_.at("weight")).view({-1, nf4::blockBytes});
        QCOMPARE(blocks.numel(), nf4::packedBytes(theirs_.at("weight").numel()));
        QVERIFY(blocks.view(at::kFloat).select(1, -1).equal(theirs_.at("absmax")));
        const Tensor codes = theirs_.at("codes").flatten();
        QVERIFY(blocks.slice(1, 0, nf4::codeBytes).flatten().slice(0, 0, codes.numel()).equal(codes));
    }

    void restoresWhatBitsandbytesRestores() {
        for (const at::ScalarType type : {at::kFloat, at::kBFloat16, at::kHalf})
            QVERIFY(restoresTheirBits(type));
    }

    void theCudaKernelsSourceDoesSoInOneLaunch() {
        EmulatedGpu gpu;
        for (const at::ScalarType type : {at::kFloat, at::kBFloat16, at::kHalf})
            QVERIFY(restoresTheirBits(type));
        QCOMPARE(gpu.launches[ops::cuda::Kernel::dequantizeNf4], 3);
    }
};

REGISTER_TEST(TestNf4Oracle)

}  // namespace tst_nf4_oracle

#include "tst_nf4_oracle.moc"
