#include <torch/csrc/autograd/autograd.h>

#include "gradients.h"
#include "trainer/ops/cpu/attention.h"
#include "trainer/ops/cpu/linear.h"
#include "trainer/ops/ops.h"

namespace tst_cpu_kernels {

using namespace reelsmith;
using namespace reelsmith::testing;

using ops::cpu::tiledAttention;

class TestCpuKernels : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void tiledAttentionMatchesTheFormula_data() {
        QTest::addColumn<Shape>("sizes");  // queries, keys, the size of a head
        QTest::addColumn<double>("spread");
        QTest::newRow("ragged tiles") << Shape{203, 531, 22} << 1.0;
        QTest::newRow("one query and key") << Shape{1, 1, 8} << 1.0;
        QTest::newRow("scores that would overflow") << Shape{100, 300, 16} << 8.0;
    }

    void tiledAttentionMatchesTheFormula() {
        QFETCH(Shape, sizes);
        QFETCH(double, spread);
        const auto results = [&](at::ScalarType type, const auto& attention) {
            std::vector<Tensor> in;
            in.reserve(3);
            for (const int64_t length : {sizes[0], sizes[1], sizes[1]})
                in.push_back(
                    (spread * at::randn({2, length, 3, sizes[2]}, makeGenerator(Seed(std::ssize(in)))))
                        .to(type)
                        .requires_grad_());
            const Tensor output = attention(in[0], in[1], in[2]);
            output.square().sum().backward();
            return std::array{output, at::cat({in[0].grad(), in[1].grad(), in[2].grad()}, 1)};
        };
        const auto expected = results(at::kDouble, [&](const Tensor& q, const Tensor& k, const Tensor& v) {
            const Tensor weights =
                at::softmax(at::einsum("nqhd,nkhd->nhqk", {q, k}) / std::sqrt(sizes[2]), -1);
            return at::einsum("nhqk,nkhd->nqhd", {weights, v});
        });
        const auto actual = results(at::kFloat, tiledAttention);
        VERIFY_WITHIN(relativeError(actual[0], expected[0]), 1e-5);
        VERIFY_WITHIN(relativeError(actual[1], expected[1]), 1e-4);
    }

    void tiledAttentionPassesOnWhatIsNotANumber() {
        const Tensor ones = at::ones({1, 300, 1, 8});
        const Tensor keys = ones.clone();
        keys[0][280][0][3] = NAN;
        QVERIFY(tiledAttention(ones, keys, ones).isnan().all().item<bool>());
    }

    void largeProductsMatchLibTorchs_data() {
        QTest::addColumn<int>("training");  // bits for the input, the weight and the bias
        QTest::addColumn<bool>("biased");
        QTest::newRow("all train") << 7 << true;
        QTest::newRow("frozen layer") << 1 << true;
        QTest::newRow("frozen input, no bias") << 2 << false;
    }

    void largeProductsMatchLibTorchs() {
        QFETCH(int, training);
        QFETCH(bool, biased);
        const auto results = [&](const auto& product) {
            std::vector<Tensor> in;
            in.reserve(3);
            for (const Shape& shape : {Shape{2, 70, 257}, Shape{300, 257}, Shape{300}})
                in.push_back(at::randn(shape, makeGenerator(Seed(std::ssize(in))))
                                 .requires_grad_((training >> in.size()) % 2 == 1));
            std::vector<Tensor> all{product(in[0], in[1], biased ? in[2] : Tensor())};
            all[0].square().sum().backward();
            for (const Tensor& each : in) {
                if (each.requires_grad()) all.push_back(each.grad());
            }
            return all;
        };
        using In = const Tensor&;
        const auto expected = results([](In x, In weight, In bias) { return at::linear(x, weight, bias); });
        const auto chosen = results(ops::linear);
        for (size_t i = 0; i < expected.size(); ++i)
            VERIFY_WITHIN(relativeError(chosen[i], expected[i]), 1e-5);
        const auto forced = results(ops::cpu::blockedLinear);
        for (size_t i = 0; i < expected.size(); ++i)
            VERIFY_WITHIN(relativeError(forced[i], expected[i]), 1e-5);
    }

    void convolutionsMatchLibTorchs_data() {
        QTest::addColumn<Shape>("kernel");
        QTest::addColumn<int>("stride");
        QTest::addColumn<int>("training");  // a bit each for x, weight and bias
        QTest::newRow("3 by 3") << Shape{10, 7, 3, 3} << 1 << 7;
        QTest::newRow("strided") << Shape{10, 7, 3, 3} << 2 << 7;
        QTest::newRow("1 by 1") << Shape{10, 7, 1, 1} << 1 << 7;
        QTest::newRow("to one channel") << Shape{1, 7, 3, 3} << 1 << 7;
        QTest::newRow("frozen") << Shape{10, 7, 3, 3} << 1 << 1;
        QTest::newRow("only the bias trains") << Shape{10, 7, 3, 3} << 1 << 4;
        QTest::newRow("by Winograd") << Shape{144, 80, 3, 3} << 1 << 7;
        QTest::newRow("by Winograd, frozen") << Shape{32, 32, 3, 3} << 1 << 1;
        QTest::newRow("over frames") << Shape{10, 7, 3, 1, 1} << 1 << 7;
    }

    void convolutionsMatchLibTorchs() {
        QFETCH(Shape, kernel);
        QFETCH(int, stride);
        QFETCH(int, training);
        const bool overFrames = kernel.size() == 5;
        const auto results = [&](const auto& convolve) {
            Tensors in;
            in.reserve(3);
            for (const Shape& shape : {Shape{2, 3, 26, 29, kernel[1]}, kernel, Shape{kernel[0]}})
                in.push_back(at::randn(shape, makeGenerator(Seed(std::ssize(in))))
                                 .requires_grad_((training >> in.size()) % 2 == 1));
            Tensors all{convolve(in)};
            all[0].square().sum().backward();
            for (const Tensor& each : in) {
                if (each.requires_grad()) all.push_back(each.grad());
            }
            return all;
        };

        const Tensors actual = results([&](const Tensors& in) {
            return overFrames ? ops::temporalConv(in[0], in[1], in[2])
                              : ops::conv2d(in[0], in[1], in[2], stride, kernel[2] / 2);
        });
        const Tensors expected = results([&](const Tensors& in) {
            const Tensor weight = overFrames ? in[1] : in[1].unsqueeze(2);
            const Shape padding{weight.size(2) / 2, weight.size(3) / 2, weight.size(4) / 2};
            return at::conv3d(in[0].movedim(4, 1), weight, in[2], {1, stride, stride}, padding).movedim(1, 4);
        });
        for (size_t i = 0; i < expected.size(); ++i) {
            QCOMPARE(actual[i].sizes().vec(), expected[i].sizes().vec());
            VERIFY_WITHIN(relativeError(actual[i], expected[i]), 1e-5);
        }
    }

    void fusedNormsMatchLibTorchs_data() {
        QTest::addColumn<bool>("silu");
        QTest::addColumn<double>("dropout");
        QTest::newRow("alone") << false << 0.0;
        QTest::newRow("with SiLU") << true << 0.0;
        QTest::newRow("with dropout") << true << 0.3;
    }

    void fusedNormsMatchLibTorchs() {
        QFETCH(bool, silu);
        QFETCH(double, dropout);

        const std::vector<Shape> shapes{{4, 150, 21}, {21}, {21}};
        const auto fused = withGradients(shapes, at::kFloat, [&](const Tensors& in) {
            const Tensor clips = in[0].view({2, 2, 10, 15, 21});
            return (silu ? ops::groupNormSilu(clips, in[1], in[2], 3, 1e-5, dropout, {Seed(1), Seed(2)})
                         : ops::groupNorm(clips, in[1], in[2], 3, 1e-5))
                .view_as(in[0]);
        });
        const Tensor kept = fused[0] != 0;
        const auto expected = withGradients(shapes, at::kDouble, [&](const Tensors& in) {
            const Tensor y =
                at::group_norm(in[0].transpose(1, 2).contiguous(), 3, in[1], in[2]).transpose(1, 2);
            return (silu ? at::silu(y) : y) * kept / (1 - dropout);
        });
        for (size_t i = 0; i < expected.size(); ++i)
            VERIFY_WITHIN(relativeError(fused[i], expected[i]), 1e-5);
        QVERIFY(std::abs(kept.to(at::kFloat).mean().item<double>() - (1 - dropout)) < 0.02);
    }

    void fusedDropoutDependsOnlyOnItsSampleAndHasNoPattern() {
        const auto kept = [](const std::vector<Seed>& seeds) {
            const Tensor clips = at::zeros({std::ssize(seeds), 2, 1, 1000, 64});
            return ops::groupNormSilu(clips, at::ones({64}), at::ones({64}), 1, 1e-5, 0.5, seeds)
                       .flatten(0, 2) != 0;
        };
        const Tensor both = kept({Seed(1), Seed(2)});
        QVERIFY(both.slice(0, 2).equal(kept({Seed(2)})));
        for (const auto& [dim, shift] : {std::pair{0, 1}, {0, 2}, {1, 1}, {1, 64}, {2, 1}})
            QVERIFY(std::abs((both == both.roll(shift, dim)).to(at::kFloat).mean().item<double>() - 0.5) <
                    0.01);
    }

    void fusedRowNormsAndGeluMatchLibTorchs() {
        const std::vector<Shape> shapes{{2, 3, 50, 21}, {2, 1, 1, 21}, {2, 1, 1, 21}, {21}};
        const auto fused = withGradients(shapes, at::kFloat, [](const Tensors& in) {
            const Tensor modulated = ops::adaLayerNorm(in[0], in[2], in[1] - 1, 0.1);
            return ops::geluTanh(3 * ops::rmsNorm(modulated, in[3], 0.2));
        });
        const auto expected = withGradients(shapes, at::kDouble, [](const Tensors& in) {
            const Tensor modulated = at::layer_norm(in[0], {21}, {}, {}, 0.1) * in[1] + in[2];
            return at::gelu(3 * at::rms_norm(modulated, {21}, in[3], 0.2), "tanh");
        });
        for (size_t i = 0; i < expected.size(); ++i)
            VERIFY_WITHIN(relativeError(fused[i], expected[i]), 1e-5);
    }

    void fusedGegluMatchesLibTorchs() {
        const auto fused =
            withGradients({{3, 50, 38}}, at::kFloat, [](const Tensors& in) { return ops::geglu(4 * in[0]); });
        const auto expected = withGradients({{3, 50, 38}}, at::kDouble, [](const Tensors& in) {
            const auto halves = (4 * in[0]).chunk(2, -1);
            return halves[0] * at::gelu(halves[1]);
        });
        for (size_t i = 0; i < expected.size(); ++i)
            VERIFY_WITHIN(relativeError(fused[i], expected[i]), 1e-6);
    }

    void fusedGegluGivesUpItsInputOnlyInTheLastBackwardPass() {
        const Tensor leaf = at::linspace(-3, 3, 240).view({6, 40}).requires_grad_();
        const Tensor x = 4 * leaf;
        const Tensor sum = ops::geglu(x).sum();
        const Tensor first = torch::autograd::grad({sum}, {x}, {}, /*retain_graph=*/true)[0];
        QVERIFY(x.equal(4 * leaf));
        const Tensor last = torch::autograd::grad({sum}, {x})[0];
        QVERIFY(last.equal(first));
        QVERIFY(last.is_alias_of(x));
    }
};

REGISTER_TEST(TestCpuKernels)

}  // namespace tst_cpu_kernels

#include "tst_cpu_kernels.moc"
