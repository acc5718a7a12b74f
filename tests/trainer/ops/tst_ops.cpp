#include <bit>

#include "gradients.h"
#include "trainer/estimate/fake_tensor/fake_tensor_mode.h"
#include "trainer/ops/adamw_8bit.h"
#include "trainer/ops/autocast.h"
#include "trainer/ops/ops.h"
#include "trainer/ops/reference.h"
#include "trainer/optim/adamw_8bit.h"

namespace tst_ops {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

namespace reference = ops::reference;
using In = const std::vector<Tensor>&;

struct Case {
    std::vector<Shape> shapes;  ///< odd, and large enough that fake tensors skip the work
    TensorFunction op;
    TensorFunction reference;
    bool isFused = false;
};

Tensor ropeFrequencies() {
    const Tensor angles = at::arange(67 * 7, at::kFloat).view({67, 1, 7});
    return at::polar(at::ones_like(angles), angles);
}

Tensor keyMask() {
    return (at::arange(2 * 131) % 3 > 0).view({2, 1, 1, 131});
}

Case convolution(const Shape& weight, int64_t stride, int64_t groups) {
    return {{{2, 3, 13, 11, weight[1] * groups}, weight, {weight[0]}},
            [=](In in) { return ops::conv2d(in[0], in[1], in[2], stride, 1, groups); },
            [=](In in) { return reference::conv2d(in[0], in[1], in[2], stride, 1, groups); }};
}

Case adaLayerNorm(const Shape& modulation, bool isFused) {
    return {{{2, 3, 5, 7, 21}, modulation, modulation},
            [](In in) { return ops::adaLayerNorm(in[0], in[1], in[2], 0.1); },
            [](In in) { return reference::adaLayerNorm(in[0], in[1], in[2], 0.1); },
            isFused};
}

Case attention(int64_t keys, bool masked, bool causal) {
    const auto mask = [=] { return masked ? keyMask() : Tensor(); };
    return {{{2, 67, 3, 14}, {2, keys, 3, 14}, {2, keys, 3, 14}},
            [=](In in) { return ops::attention(in[0], in[1], in[2], 14, {mask(), causal}); },
            [=](In in) { return reference::attention(in[0], in[1], in[2], mask(), causal); }};
}

std::map<std::string, Case> cases() {
    const Shape clip{2, 3, 5, 7, 21};
    return {{"linear",
             {{{3, 67, 35}, {19, 35}, {19}},
              [](In in) { return ops::linear(in[0], in[1], in[2]); },
              [](In in) { return reference::linear(in[0], in[1], in[2]); }}},
            {"conv2d", convolution({9, 7, 3, 3}, 1, 1)},
            {"conv2d, strided", convolution({9, 7, 3, 3}, 2, 1)},
            {"conv2d, by Winograd", convolution({48, 32, 3, 3}, 1, 1)},
            {"conv2d, in groups", convolution({9, 7, 3, 3}, 1, 3)},
            {"conv2d, without a bias",
             {{clip, {9, 21, 3, 3}},
              [](In in) { return ops::conv2d(in[0], in[1], {}, 1, 1); },
              [](In in) { return reference::conv2d(in[0], in[1], {}, 1, 1, 1); }}},
            {"temporalConv",
             {{clip, {9, 21, 3, 1, 1}, {9}},
              [](In in) { return ops::temporalConv(in[0], in[1], in[2]); },
              [](In in) { return reference::temporalConv(in[0], in[1], in[2]); }}},
            {"dropout",
             {{clip},
              [](In in) { return ops::dropout(in[0], 0.3, {Seed(1), Seed(2)}); },
              [](In in) {
                  return reference::dropout(
                      in[0], 0.3, {std::bit_cast<int64_t>(Seed(1)), std::bit_cast<int64_t>(Seed(2))});
              }}},
            {"groupNorm",
             {{clip, {21}, {21}},
              [](In in) { return ops::groupNorm(in[0], in[1], in[2], 3, 0.1); },
              [](In in) { return reference::groupNorm(in[0], in[1], in[2], 3, 0.1, false, 0, {}); },
              true}},
            {"groupNormSilu",
             {{clip, {21}, {21}},
              [](In in) { return ops::groupNormSilu(in[0], in[1], in[2], 3, 0.1); },
              [](In in) { return reference::groupNorm(in[0], in[1], in[2], 3, 0.1, true, 0, {}); },
              true}},
            {"layerNorm",
             {{clip, {21}, {21}},
              [](In in) { return ops::layerNorm(in[0], in[1], in[2], 0.1); },
              [](In in) { return reference::layerNorm(in[0], in[1], in[2], 0.1); }}},
            {"rmsNorm",
             {{clip, {21}},
              [](In in) { return ops::rmsNorm(in[0], in[1], 0.1); },
              [](In in) { return reference::rmsNorm(in[0], in[1], 0.1); },
              true}},
            {"adaLayerNorm, by sample", adaLayerNorm({2, 1, 1, 1, 21}, true)},
            {"adaLayerNorm, by sample and frame", adaLayerNorm({2, 3, 1, 1, 21}, true)},
            {"adaLayerNorm, by frame alone", adaLayerNorm({1, 3, 1, 1, 21}, false)},
            {"gatedResidual",
             {{clip, clip, {2, 1, 1, 1, 21}},
              [](In in) { return ops::gatedResidual(in[0], in[1], in[2]); },
              [](In in) { return reference::gatedResidual(in[0], in[1], in[2]); }}},
            {"applyRope",
             {{{2, 67, 3, 14}},
              [](In in) { return ops::applyRope(in[0], ropeFrequencies()); },
              [](In in) { return reference::applyRope(in[0], ropeFrequencies()); }}},
            {"geluTanh",
             {{clip},
              [](In in) { return ops::geluTanh(in[0]); },
              [](In in) { return reference::geluTanh(in[0]); },
              true}},
            {"geglu",
             {{{3, 67, 38}},
              [](In in) { return ops::geglu(4 * in[0]); },
              [](In in) { return reference::geglu(4 * in[0]); },
              true}},
            {"attention", attention(131, false, false)},
            {"attention, on half a tile of keys", attention(192, false, false)},
            {"attention, masked", attention(131, true, false)},
            {"attention, causal", attention(67, false, true)}};
}

void addCases(bool onlyFused = false) {
    QTest::addColumn<Case>("test");
    for (const auto& [name, test] : cases()) {
        if (test.isFused || !onlyFused) QTest::newRow(name.c_str()) << test;
    }
}

std::vector<Shape> shapesOf(const std::vector<Tensor>& tensors) {
    std::vector<Shape> shapes;
    shapes.reserve(tensors.size());
    for (const Tensor& tensor : tensors) shapes.push_back(tensor.sizes().vec());
    return shapes;
}

}  // namespace

class TestOps : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theCpuFormMatchesTheReference_data() { addCases(); }

    void theCpuFormMatchesTheReference() {
        QFETCH(Case, test);
        const auto actual = withGradients(test.shapes, at::kFloat, test.op);
        const auto expected = withGradients(test.shapes, at::kFloat, test.reference);
        for (size_t i = 0; i < expected.size(); ++i)
            VERIFY_WITHIN(relativeError(actual[i], expected[i]), 1e-5);
    }

    void autocastTakesTheReference_data() { addCases(); }

    void autocastTakesTheReference() {
        QFETCH(Case, test);
        const auto output = [&](const TensorFunction& function) {
            return withGradients(test.shapes, at::kFloat, [&](In in) {
                const Autocast autocast(at::kCPU, at::kBFloat16);
                return function(in);
            })[0];
        };
        const Tensor actual = output(test.op);
        const Tensor expected = output(test.reference);
        QVERIFY(actual.scalar_type() == expected.scalar_type() && actual.equal(expected));
    }

    void fakeTensorsGetTheRealShapes_data() { addCases(); }

    void fakeTensorsGetTheRealShapes() {
        QFETCH(Case, test);
        const auto expected = shapesOf(withGradients(test.shapes, at::kFloat, test.op));
        for (const at::DeviceType device : {at::kCPU, at::kCUDA}) {
            const FakeTensorMode fake(device);
            QCOMPARE(shapesOf(withGradients(test.shapes, at::kFloat, test.op)), expected);
        }
    }

    void theFusedKernelsRunOnTheMetaDevice_data() { addCases(/*onlyFused=*/true); }

    void theFusedKernelsRunOnTheMetaDevice() {
        QFETCH(Case, test);
        std::vector<Tensor> in;
        in.reserve(test.shapes.size());
        for (const Shape& shape : test.shapes) in.push_back(at::empty(shape, at::kMeta).requires_grad_());
        std::vector all{test.op(in)};
        all[0].backward(at::empty_like(all[0]));
        for (const Tensor& each : in) all.push_back(each.grad());
        QCOMPARE(shapesOf(all), shapesOf(withGradients(test.shapes, at::kFloat, test.reference)));
    }

    void rematerializationPaysOnlyWithFusedKernels() {
        const auto pays = [] { return ops::rematerializationPays(at::ones({3})); };
        QVERIFY(pays());
        QVERIFY(!ops::rematerializationPays(at::ones({3}, at::kBFloat16)));
        for (const at::DeviceType device : {at::kCPU, at::kCUDA}) {
            const FakeTensorMode fake(device);
            QCOMPARE(pays(), device == at::kCPU);
        }
        const Autocast autocast(at::kCPU, at::kBFloat16);
        QVERIFY(!pays());
    }

    void attendsOverFramesAtMorePixelsThanOneKernelTakes() {
        const Tensor qkv = at::randn({3, 1, 3, 40000, 4}, makeGenerator(Seed()));  // each [B,F,pixels,C]
        const Tensor weights = at::softmax(at::einsum("bfpc,bgpc->bpfg", {qkv[0], qkv[1]}) / 2, -1);
        const Tensor expected = at::einsum("bpfg,bgpc->bfpc", {weights, qkv[2]});
        VERIFY_WITHIN(relativeError(ops::attention(qkv[0], qkv[1], qkv[2], 4), expected), 1e-5);
    }

    void aMaskIsSplitWithTheAttention_data() {
        QTest::addColumn<Shape>("query");
        QTest::addColumn<Shape>("mask");
        QTest::newRow("by sample") << Shape{40000, 3, 1, 4} << Shape{40000, 1, 1, 3};
        QTest::newRow("by head") << Shape{1, 3, 40000, 4} << Shape{1, 40000, 1, 3};
        QTest::newRow("one for all") << Shape{40000, 3, 1, 4} << Shape{1, 1, 3, 3};
    }

    void aMaskIsSplitWithTheAttention() {
        QFETCH(Shape, query);
        QFETCH(Shape, mask);
        const Tensor x = at::randn(query, makeGenerator(Seed(1)));
        const Tensor bias = at::randn(mask, makeGenerator(Seed(2)));
        VERIFY_WITHIN(relativeError(ops::attention(x, x, x, 4, {.mask = bias}),
                                    reference::attention(x, x, x, bias, false)),
                      1e-6);
    }

    // Rounding may put a moment that lies half way between two codes on the other side.
    void adamW8bitMatchesTheReference() {
        const auto afterThreeSteps = [](const auto& function) {
            const Tensor param = at::randn({71, 67}, makeGenerator(Seed()));
            NamedTensors all = adamw8bit::emptyState(param);
            for (int64_t step = 1; step <= 3; ++step) {
                function(param, at::randn({71, 67}, makeGenerator(Seed(step))), adamw8bit::moments(all), step,
                         0.1, 0.9, 0.99, 1e-8, 0.1);
            }
            all["param"] = param;
            return all;
        };
        const NamedTensors actual = afterThreeSteps(ops::adamW8bit);
        const NamedTensors expected = afterThreeSteps(reference::adamW8bit);
        for (const char* name : {"param", "absmax1", "absmax2"})
            VERIFY_WITHIN(relativeError(actual.at(name), expected.at(name)), 1e-4);
        for (const char* name : {"state1", "state2"})
            QVERIFY((actual.at(name) != expected.at(name)).sum().item<int64_t>() < 10);
    }
};

REGISTER_TEST(TestOps)

}  // namespace tst_ops

#include "tst_ops.moc"
