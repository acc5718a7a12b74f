#include "tests/support/oracle.h"
#include "trainer/nn/attention.h"

using namespace reelsmith;
using namespace reelsmith::testing;

class TestLayers : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void attendsOverFramesAtMorePixelsThanOneKernelTakes() {
        const Tensor qkv = at::randn({3, 1, 3, 40000, 4}, makeGenerator(Seed()));  // each [B,F,pixels,C]
        const Tensor weights = at::softmax(at::einsum("bfpc,bgpc->bpfg", {qkv[0], qkv[1]}) / 2, -1);
        const Tensor expected = at::einsum("bpfg,bgpc->bfpc", {weights, qkv[2]});
        VERIFY_WITHIN(relativeError(attend(qkv[0], qkv[1], qkv[2], 4), expected), 1e-5);
    }

    void dropoutKeepsTheMeanAndDiffersByLayerAndSample() {
        ParameterSet none;
        const Pass pass{.dropout = 0.25, .seeds = {Seed(1), Seed(2)}};
        const Tensor ones = at::ones({2, 100000});
        const Tensor dropped = Dropout(Weights(none) / "a")(ones, pass);
        QVERIFY(std::abs((dropped == 0).to(at::kFloat).mean().item<double>() - 0.25) < 0.01);
        QVERIFY(std::abs(dropped.mean().item<double>() - 1) < 0.01);
        QVERIFY(!dropped[0].equal(dropped[1]));
        QVERIFY(!dropped.equal(Dropout(Weights(none) / "b")(ones, pass)));
    }
};

REGISTER_TEST(TestLayers)
#include "tst_layers.moc"
