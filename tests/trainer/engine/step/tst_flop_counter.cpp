#include "tests/support/testing.h"
#include "trainer/engine/step/flop_counter.h"
#include "trainer/nn/checkpoint.h"
#include "trainer/nn/layers.h"
#include "trainer/ops/autocast.h"
#include "trainer/ops/ops.h"
#include "trainer/weights/forward_context.h"

namespace tst_flop_counter {

using namespace reelsmith;

namespace {

Tensor ones(at::IntArrayRef shape, bool requiresGrad = false) {
    return at::ones(shape).requires_grad_(requiresGrad);
}

double flopsOf(const std::function<Tensor()>& forward) {
    return countFlops([&] {
        if (const Tensor output = forward(); output.requires_grad()) output.sum().backward();
    });
}

}  // namespace

class TestFlopCounter : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aLayerCountsByTheGradientsThatItNeeds_data() {
        QTest::addColumn<bool>("inputGrad");
        QTest::addColumn<bool>("weightGrad");
        QTest::addColumn<int>("passes");
        QTest::newRow("frozen") << false << false << 1;
        QTest::newRow("frozen, after a layer that trains") << true << false << 2;
        QTest::newRow("trained") << true << true << 3;
        QTest::newRow("trained, and the first") << false << true << 3;
    }

    void aLayerCountsByTheGradientsThatItNeeds() {
        QFETCH(bool, inputGrad);
        QFETCH(bool, weightGrad);
        QFETCH(int, passes);
        const Tensor x = ones({2, 100, 32}, inputGrad);
        const Tensor weight = ones({48, 32}, weightGrad);
        const double expected = 2.0 * 200 * 32 * 48 * passes;
        QCOMPARE(flopsOf([&] { return ops::linear(x, weight); }), expected);
        QCOMPARE(flopsOf([&] { return at::linear(x, weight, ones({48})); }), expected);
        QCOMPARE(flopsOf([&] {
                     const Autocast autocast(at::kCPU, at::kBFloat16);
                     return ops::linear(x, weight);
                 }),
                 expected);
    }

    void convolutionsCountEachOutputByItsFilter() {
        const Tensor images = ones({2, 8, 6, 16});
        QCOMPARE(flopsOf([&] { return ops::conv2d(images, ones({32, 16, 3, 3}, true), ones({32}), 1, 1); }),
                 6.0 * (2 * 8 * 6 * 32) * (16 * 9));
        QCOMPARE(flopsOf([&] { return ops::conv2d(images, ones({16, 1, 3, 3}), ones({16}), 2, 1, 16); }),
                 2.0 * (2 * 4 * 3 * 16) * 9);
        QCOMPARE(flopsOf([&] {
                     return ops::temporalConv(images.unsqueeze(0), ones({16, 16, 3, 1, 1}), ones({16}));
                 }),
                 2.0 * (2 * 8 * 6 * 16) * (16 * 3));
        QCOMPARE(flopsOf([&] { return at::conv3d(ones({1, 4, 3, 5, 5}), ones({8, 4, 3, 3, 3})); }),
                 2.0 * (8 * 3 * 3) * (4 * 27));
    }

    void attentionIsTwoProducts() {
        const Tensor query = ones({2, 10, 32}, true);
        const Tensor keys = ones({2, 7, 32});
        const double expected = 6.0 * 2 * (2 * 10 * 7 * 32);
        QCOMPARE(flopsOf([&] { return ops::attention(query, keys, keys, 8); }), expected);
        QCOMPARE(flopsOf([&] { return at::scaled_dot_product_attention(query, keys, keys); }), expected);
        const Tensor own = ones({2, 7, 32}, true);
        QCOMPARE(flopsOf([&] { return query.bmm(own.mT()).softmax(-1).bmm(own); }), expected);
    }

    void recomputationDoesNotCount() {
        ParameterSet parameters;
        const Linear frozen(Weights(parameters) / "frozen", 16, 16);
        const Linear trained(Weights(parameters) / "trained", 16, 16);
        parameters.residency().load(at::kCPU, Seed());
        parameters.tensor("trained.weight").requires_grad_(true);
        for (const bool checkpointing : {false, true}) {
            const double flops = flopsOf([&] {
                const ForwardContext context({.gradientCheckpointing = checkpointing});
                return checkpointBlock({ones({5, 16})},
                                       [&](const Tensors& in) { return frozen(trained(frozen(in[0]))); });
            });
            QCOMPARE(flops, 2.0 * 5 * 16 * 16 * (1 + 3 + 2));
        }
    }

    void anOperatorThatThrowsDoesNotSpoilTheNextCount() {
        QVERIFY_THROWS_EXCEPTION(c10::Error, flopsOf([] { return ones({2, 3}).mm(ones({4, 5})); }));
        QCOMPARE(flopsOf([] { return ones({2, 3}).mm(ones({3, 5})); }), 60.0);
    }

    void aShapeIsCountedOnceForEachDraw() {
        FlopCounter counter;
        int calls = 0;
        const auto measure = [&](const Update& update, int64_t batchSize, int64_t depth) {
            return counter.measure(update, {.tensors = {{"x", ones({batchSize})}}}, [&] {
                ++calls;
                ones({1, depth}).mm(ones({depth, 1}));
            });
        };
        QCOMPARE(measure({.name = "a"}, 1, 10), 20.0);
        QCOMPARE(measure({.name = "a"}, 1, 11), 20.0);
        QCOMPARE(measure({.name = "a"}, 2, 12), 24.0);
        QCOMPARE(measure({.name = "b"}, 1, 13), 26.0);
        const auto drawing = [](int64_t draw) {
            return Update{.name = "b", .costDraws = [draw](const Batch&) { return std::vector{draw}; }};
        };
        QCOMPARE(measure(drawing(1), 1, 14), 28.0);
        QCOMPARE(measure(drawing(2), 1, 15), 30.0);
        QCOMPARE(measure(drawing(1), 1, 16), 28.0);
        QCOMPARE(calls, 7);
    }
};

REGISTER_TEST(TestFlopCounter)

}  // namespace tst_flop_counter

#include "tst_flop_counter.moc"
