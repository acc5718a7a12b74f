#include "tests/support/oracle.h"
#include "trainer/nn/layers.h"

namespace tst_layers {

using namespace reelsmith;

class TestLayers : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void dropoutKeepsTheMeanAndDiffersByLayerAndSample() {
        ParameterSet none;
        const DropoutArgs pass{.dropout = 0.25, .seeds = {Seed(1), Seed(2)}};
        const Tensor ones = at::ones({2, 100000});
        const Tensor dropped = Dropout(Weights(none) / "a")(ones, pass);
        QVERIFY(std::abs((dropped == 0).to(at::kFloat).mean().item<double>() - 0.25) < 0.01);
        QVERIFY(std::abs(dropped.mean().item<double>() - 1) < 0.01);
        QVERIFY(!dropped[0].equal(dropped[1]));
        QVERIFY(!dropped.equal(Dropout(Weights(none) / "b")(ones, pass)));
    }

    void aDeferredNormIsFreedAndGivesTheSameGradient() {
        ParameterSet parameters;
        const Deferred<LayerNorm> norm(Weights(parameters) / "norm", 5);
        const Linear linear(Weights(parameters) / "linear", 5, 3);
        parameters.residency().load(at::kCPU, Seed());
        const Tensor weight = parameters.tensors().at("linear.weight").requires_grad_();
        const Tensor x = at::randn({4, 5}, makeGenerator(Seed())).requires_grad_();
        c10::Storage saved;
        const DeferredTensor doubled = norm(x).then([&](const Tensor& y) {
            Tensor result = 2 * y;
            saved = result.storage();
            return result;
        });

        const Tensor output = linear(doubled);
        QVERIFY(saved.data() == nullptr);
        output.square().sum().backward();
        const Tensor actual = std::exchange(weight.mutable_grad(), Tensor());
        linear(doubled.value()).square().sum().backward();
        QVERIFY(actual.equal(weight.grad()));
    }
};

REGISTER_TEST(TestLayers)

}  // namespace tst_layers

#include "tst_layers.moc"
