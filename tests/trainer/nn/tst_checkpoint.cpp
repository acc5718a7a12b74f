#include <torch/csrc/autograd/function.h>

#include "tests/support/oracle.h"
#include "trainer/nn/checkpoint.h"
#include "trainer/nn/resnet.h"
#include "trainer/nn/transformers.h"
#include "trainer/ops/autocast.h"
#include "trainer/weights/forward_context.h"

namespace tst_checkpoint {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

struct Case {
    at::ScalarType precision = at::kFloat;
    bool inputsTrain = true;
    std::string trained;  // a part of the names
};

/// Every gradient of a small network that has dropout and uses one block twice.
NamedTensors gradientsOf(const Case& trial, bool recompute) {
    ParameterSet parameters;
    const Weights w(parameters);
    const ResnetBlock2D residual(w / "residual", 8, 8, {.groups = 2}, 6);
    const TemporalConvLayer temporal(w / "temporal", 8, 2);
    const Transformer2DModel transformer(w / "transformer", 8, 2, {8, 4, 6});
    parameters.residency().load(at::kCPU, Seed());
    const auto random = [](const std::string& name, at::IntArrayRef shape) {
        return at::randn(shape, makeGenerator(Seed() / name));
    };
    NamedTensors tensors = parameters.tensors();
    for (const auto& [name, tensor] : tensors)  // layers that start at zero would hide their branch
        tensor.add_(random(name, tensor.sizes()), 0.2)
            .requires_grad_(name.find(trial.trained) != std::string::npos);
    for (const auto& [name, shape] :
         std::map<std::string, Shape>{{"clip", {2, 3, 4, 4, 8}}, {"time", {2, 6}}, {"text", {2, 5, 6}}})
        tensors[name] = random(name, shape).requires_grad_(trial.inputsTrain);

    const Tensor output = [&] {
        const Autocast autocast(at::kCPU, trial.precision);
        const ForwardContext context({.gradientCheckpointing = recompute});
        const DropoutArgs pass{.dropout = 0.3, .seeds = {Seed(1), Seed(2)}};  // gone before the backward pass
        const Tensor x = temporal(residual(tensors["clip"], tensors["time"], pass), pass);
        return residual(transformer(x, tensors["text"]), tensors["time"], pass);
    }();
    (output * random("direction", output.sizes())).sum().backward();

    NamedTensors gradients;
    for (const auto& [name, tensor] : tensors) {
        if (tensor.grad().defined()) gradients[name] = tensor.grad();
    }
    return gradients;
}

}  // namespace

class TestRecompute : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void gradientsEqualThePlainOnes_data() {
        QTest::addColumn<Case>("trial");
        QTest::newRow("everything trains") << Case{};
        QTest::newRow("bf16") << Case{.precision = at::kBFloat16};
        QTest::newRow("fp16") << Case{.precision = at::kHalf};
        QTest::newRow("frozen inputs") << Case{.inputsTrain = false};
        QTest::newRow("one layer behind frozen blocks")
            << Case{.inputsTrain = false, .trained = "attn2.to_k"};
        QTest::newRow("only biases") << Case{.inputsTrain = false, .trained = "bias"};
        QTest::newRow("no biases") << Case{.inputsTrain = false, .trained = "weight"};
        QTest::newRow("only the inputs") << Case{.trained = "nothing"};
    }

    void gradientsEqualThePlainOnes() {
        QFETCH(Case, trial);
        const NamedTensors expected = gradientsOf(trial, false);
        const NamedTensors actual = gradientsOf(trial, true);
        QVERIFY(!expected.empty() && actual.size() == expected.size());
        double worst = 0;
        for (const auto& [name, gradient] : expected)
            worst = std::max(worst, relativeError(actual.at(name), gradient));
        VERIFY_WITHIN(worst, trial.inputsTrain ? 0 : 1e-5);  // a norm of frozen inputs rounds differently
    }

    void savesOnlyItsInputsAndDeliversEachGradientOnce() {
        ParameterSet parameters;
        const Linear linear(Weights(parameters), 4, 4);
        parameters.residency().load(at::kCPU, Seed());
        const Tensor weight = parameters.tensors().at("weight").requires_grad_(true);
        int calls = 0;
        std::optional<c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>> inner;
        const auto block = [&](const Tensors& in) {
            ++calls;
            const Tensor activation = linear(in[0]);
            inner.emplace(activation.getIntrusivePtr());
            return activation.square();
        };
        int deliveries = 0;
        const auto accumulator = torch::autograd::impl::grad_accumulator(weight);
        struct Count : torch::autograd::FunctionPostHook {
            int* count = nullptr;
            Tensors operator()(const Tensors& outputs, const Tensors& /*inputs*/) override {
                ++*count;
                return outputs;
            }
        };
        auto hook = std::make_unique<Count>();  // as LibTorch's Reducer hooks it
        hook->count = &deliveries;
        accumulator->add_post_hook(std::move(hook));

        const ForwardContext context({.gradientCheckpointing = true});
        const Tensor output = checkpointBlock({checkpointBlock({at::ones({1, 4})}, block)}, block);
        QVERIFY(calls == 2 && inner->expired());
        output.sum().backward();
        QVERIFY(calls == 4 && deliveries == 1);
    }

    void anActivationIsFreedAndRematerializedOnce() {
        const Tensor x = at::tensor({1.0F, 2.0F}).requires_grad_(true);
        const Tensor weight = at::tensor({5.0F, 7.0F}).requires_grad_(true);
        int calls = 0;
        c10::Storage kept;
        const auto make = [&] { return ++calls, x * 3; };
        const Tensor loss =
            rematerialize(make, [&](const Tensor& y) { return kept = y.storage(), y * weight; }).sum();
        QVERIFY(calls == 1 && kept.data() == nullptr);
        loss.backward({}, /*retain_graph=*/true);
        loss.backward();
        QCOMPARE(calls, 2);
        QVERIFY(weight.grad().equal(at::tensor({6.0F, 12.0F})) && x.grad().equal(at::tensor({30.0F, 42.0F})));
    }

    void anActivationThatNothingSavesIsNotRematerialized() {
        const Tensor x = at::ones({2}).requires_grad_(true);
        int calls = 0;
        rematerialize([&] { return ++calls, x * 3; }, [](const Tensor& y) { return y + 1; }).sum().backward();
        QCOMPARE(calls, 1);
    }
};

REGISTER_TEST(TestRecompute)

}  // namespace tst_checkpoint

#include "tst_checkpoint.moc"
