// Our CUDA kernels, run from their own source, against the CPU's operators in fp32.

#include <torch/csrc/autograd/autograd.h>

#include "tests/support/emulated_gpu.h"
#include "tests/support/oracle.h"
#include "trainer/ops/autocast.h"
#include "trainer/ops/cuda/fp8.h"
#include "trainer/ops/cuda/kernels/arguments.h"
#include "trainer/ops/cuda/self_check.h"
#include "trainer/ops/ops.h"

namespace tst_cuda_kernels {

using namespace reelsmith;
using namespace reelsmith::testing;
using ops::cuda::Fusion;
using ops::cuda::Kernel;

namespace {

Tensor noise(at::IntArrayRef shape, int64_t seed = 0) {
    return at::randn(shape, makeGenerator(Seed(seed)));
}

/// Random inputs, which bf16 holds exactly, so that every precision starts from the same.
struct Inputs {
    Tensor make(at::IntArrayRef shape, at::ScalarType dtype) {
        return all.emplace_back(noise(shape, std::ssize(all)).to(at::kBFloat16).to(dtype).requires_grad_());
    }
    Tensor x(int64_t times = 1) { return make({2, 3, 5, times * width}, precision); }
    Tensor parameter(at::IntArrayRef shape) { return make(shape, at::kFloat); }
    /// The result of a layer with a bias that trains.
    Tensor biased(int64_t times = 1) {
        const Tensor input = make({2, 3, 5, 4}, precision);
        const Tensor weight = parameter({times * width, 4}) / 2;
        return ops::linear(input, weight, parameter({times * width}));
    }

    int64_t width;
    at::ScalarType precision;
    Tensors all;
};

using Operation = std::function<Tensors(Inputs&)>;

struct Case {
    Operation run;
    std::optional<Kernel> kernel;  ///< that must have run
};

Tensors residualNorm(Inputs& in, const Shape& modulation, bool hasGate, at::ScalarType stream) {
    const Tensor x = in.make({2, 3, 5, in.width}, stream);
    const Tensor branch = in.biased();
    const Tensor gate = hasGate ? in.parameter(modulation) : Tensor();
    const Tensor scale = in.parameter(modulation);
    const auto [sum, y] =
        ops::residualNorm({x, branch, gate}, {scale, in.parameter(modulation), hasGate, 0.1});
    return {sum, y};
}

Tensors adaptedLayers(Inputs& in, const Shape& rows, const Shape& outs, int64_t rank) {
    const Tensor x = in.make({rows[0], rows[1], in.width}, in.precision);
    std::vector<ops::LinearWeights> layers;
    for (const int64_t out : outs) {
        layers.push_back({in.parameter({out, in.width}), in.parameter({out})});
        if (layers.size() == 2) continue;
        layers.back().loraA = in.parameter({rank, in.width});
        layers.back().loraB = in.parameter({out, rank});
    }
    return ops::linears(x, layers, 0.3);
}

std::map<std::string, Case> cases() {
    const auto groupNorm = [](bool silu) {
        return [=](Inputs& in) -> Tensors {
            const Tensor x = in.x(3).unsqueeze(1);
            const Tensor weight = in.parameter({3 * in.width});
            const Tensor bias = in.parameter({3 * in.width});
            return {silu ? ops::groupNormSilu(x, weight, bias, 3, 0.1)
                         : ops::groupNorm(x, weight, bias, in.width, 0.1)};
        };
    };
    return {{"layerNorm",
             {[](Inputs& in) -> Tensors {
                  const Tensors t{in.x(), in.parameter({in.width}), in.parameter({in.width})};
                  return {ops::layerNorm(t[0], t[1], t[2], 0.1)};
              },
              Kernel::rowNormBackwardWithSums}},
            {"rmsNorm, frozen",
             {[](Inputs& in) -> Tensors { return {ops::rmsNorm(in.x(), noise({in.width}), 0.1)}; },
              Kernel::rowNormBackward}},
            {"rmsNormSilu",
             {[](Inputs& in) -> Tensors {
                  const Tensor x = in.x();
                  return {ops::rmsNormSilu(x, in.parameter({in.width}), 0.1)};
              },
              Kernel::rowNormBackwardWithSums}},
            {"qkNorm with RoPE",
             {[](Inputs& in) -> Tensors {
                  const int64_t width = 24 * (1 + in.width / 24);
                  const Tensor x = in.make({2, 3, 5, width}, in.precision);
                  return {ops::qkNorm(x, in.parameter({width}), 0.1,
                                      at::polar(at::ones({15, 1, 12}), noise({15, 1, 12})))};
              },
              Kernel::rowNormBackwardWithSums}},
            {"adaLayerNorm, by frame alone",
             {[](Inputs& in) -> Tensors {
                  const Tensor x = in.x();
                  const Tensors table = in.parameter({1, 3, 2, in.width}).split(1, 2);
                  return {ops::adaLayerNorm(x, table[0], table[1], 0.1)};
              },
              Kernel::rowNormBackwardWithSums}},
            {"residualNorm",
             {[](Inputs& in) { return residualNorm(in, {in.width}, false, in.precision); },
              Kernel::rowNormBackwardWithSums}},
            {"residualNorm, in an fp32 stream",
             {[](Inputs& in) { return residualNorm(in, {in.width}, false, at::kFloat); },
              Kernel::rowNormBackwardWithSums}},
            {"residualNorm, modulated",
             {[](Inputs& in) { return residualNorm(in, {2, 3, 1, in.width}, true, in.precision); },
              Kernel::rowNormBackwardWithSums}},
            {"gatedResidual, by sample",
             {[](Inputs& in) -> Tensors {
                  const Tensors t{in.x(), in.biased(), in.parameter({2, 1, 1, 1})};
                  return {ops::gatedResidual(t[0], t[1], t[2])};
              },
              Kernel::residualBackward}},
            {"gelu",
             {[](Inputs& in) -> Tensors { return {ops::gelu(in.biased())}; }, Kernel::activationBackward}},
            {"geluTanh",
             {[](Inputs& in) -> Tensors { return {ops::geluTanh(3 * in.x())}; }, Kernel::activationBackward}},
            {"geglu",
             {[](Inputs& in) -> Tensors { return {ops::geglu(in.biased(2))}; }, Kernel::activationBackward}},
            {"a layer whose result has two readers",
             {[](Inputs& in) -> Tensors {
                  const Tensor y = in.biased();
                  return {y.sin(), ops::gelu(y), y.cos()};
              },
              Kernel::activationBackward}},
            {"groupNorm", {groupNorm(false), Kernel::groupNormBackward}},
            {"groupNormSilu", {groupNorm(true), Kernel::groupNormBackward}},
            {"linears", {[](Inputs& in) { return adaptedLayers(in, {2, 7}, {5, 9, 8}, 3); }}},
            {"linears, of which one is unused",
             {[](Inputs& in) { return Tensors{adaptedLayers(in, {2, 7}, {5, 9, 8}, 3)[2]}; }}},
            {"linears, with the adapter in the product",
             {[](Inputs& in) { return adaptedLayers(in, {4, 32}, {4}, 8); }}},
            {"linears, widening", {[](Inputs& in) { return adaptedLayers(in, {4, 32}, {400}, 8); }}}};
}

/// The outputs, and the gradients of all inputs that have one.
Tensors differentiate(const Operation& operation, int64_t width, at::ScalarType precision) {
    Inputs in{width, precision};
    Tensors results;
    {
        const Autocast autocast(at::kCPU, precision);
        results = operation(in);
    }
    Tensor loss = at::zeros({});
    for (const Tensor& output : results)
        loss = loss + (output * noise(output.sizes(), -output.numel())).sum();
    loss.backward();
    for (const Tensor& input : in.all) {
        if (input.grad().defined() && input.grad().count_nonzero().item<int64_t>() > 0)
            results.push_back(input.grad());
    }
    return results;
}

/// On which one kernel does nothing.
class FaultyGpu final : public EmulatedGpu {
public:
    explicit FaultyGpu(Kernel faulty) : faulty_(faulty) { enabled.clear(); }

    void run(const ops::cuda::LaunchRequest& request) override {
        if (request.kernel != faulty_) EmulatedGpu::run(request);
    }

private:
    Kernel faulty_;
};

}  // namespace

class TestCudaKernels : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void matchTheCpu_data() {
        QTest::addColumn<Case>("test");
        QTest::addColumn<int>("width");
        for (const auto& [name, test] : cases()) {
            // Within a pack, ending in part of one, whole packs, and several warps with and without an odd
            // end.
            for (const int width : {3, 21, 64, 320, 1101})
                QTest::addRow("%s; %d wide", name.c_str(), width) << test << width;
        }
        QTest::newRow("the widest row") << cases().at("residualNorm, modulated") << 5120;
    }

    void matchTheCpu() {
        QFETCH(Case, test);
        QFETCH(int, width);
        const Tensors expected = differentiate(test.run, width, at::kFloat);
        for (const auto& [precision, bound] :
             {std::pair{at::kFloat, 2e-5}, {at::kHalf, 3e-3}, {at::kBFloat16, 2e-2}}) {
            const EmulatedGpu gpu;
            const Tensors actual = differentiate(test.run, width, precision);
            QVERIFY(!test.kernel || gpu.launches.contains(*test.kernel));
            QCOMPARE(actual.size(), expected.size());
            for (size_t i = 0; i < expected.size(); ++i)
                QCOMPARE_LE(relativeError(actual[i], expected[i]), bound);
        }
    }

    void aRowThatIsTooWideTakesTheReference() {
        const Tensor x = noise({2, 5128});
        const Tensor expected = ops::rmsNorm(x, x[0], 0.1);
        const EmulatedGpu gpu;
        VERIFY_WITHIN(relativeError(ops::rmsNorm(x, x[0], 0.1), expected), 1e-6);
        QVERIFY(gpu.launches.empty());
    }

    void aGroupNormSumsManyChunksFarFromZero() {
        const Tensor x = noise({2, 70, 67, 24}) + 1000;
        const Tensor ones = at::ones({24});
        const Tensor expected =
            at::group_norm(x.to(at::kDouble).permute({0, 3, 1, 2}).contiguous(), 2).permute({0, 2, 3, 1});
        const EmulatedGpu gpu;
        VERIFY_WITHIN(relativeError(ops::groupNorm(x, ones, 0 * ones, 2, 1e-5), expected), 2e-4);
    }

    void anInputThatOthersHoldIsNotOverwritten() {
        const EmulatedGpu gpu;
        const Tensor x = noise({5, 16}).requires_grad_();
        ops::gelu(x).sum().backward();
        QVERIFY(x.equal(noise({5, 16})));

        const Tensor loss = ops::gelu(x * 2).sum();
        const Tensor first = torch::autograd::grad({loss}, {x}, {}, /*retain_graph=*/true)[0];
        QVERIFY(torch::autograd::grad({loss}, {x})[0].equal(first));
    }

    void dropoutDependsOnlyOnASamplesSeed() {
        const EmulatedGpu gpu;
        const auto kept = [](const std::vector<Seed>& seeds) {
            const Tensor x = at::zeros({std::ssize(seeds), 3, 20, 20, 21});
            return ops::groupNormSilu(x, at::ones({21}), at::full({21}, 20.0), 3, 1e-5, 0.3, seeds) / 20;
        };
        const Tensor both = kept({Seed(1), Seed(2)});
        QVERIFY(both[1].equal(kept({Seed(2)})[0]));
        QVERIFY(std::abs(both.mean().item<double>() - 1) < 0.01);
        const Tensor mask = (both != 0).to(at::kFloat);
        QVERIFY(std::abs(mask.mean().item<double>() - 0.7) < 0.01);
        // Neighbours along any dimension are independent.
        for (int64_t dim = 0; dim < mask.dim(); ++dim) {
            for (const int64_t shift : {1, 4, 8}) {
                if (shift % mask.size(dim) != 0)
                    QVERIFY(std::abs((mask * mask.roll(shift, dim)).mean().item<double>() - 0.49) < 0.015);
            }
        }
    }

    void thePatchLossMatchesTheReference_data() {
        QTest::addColumn<int>("pixels");
        for (const int pixels : {8, 392, 512}) QTest::addRow("%d pixels", pixels) << pixels;
    }

    void thePatchLossMatchesTheReference() {
        QFETCH(int, pixels);
        const Tensor patches = (noise({3, 9, 3, pixels}) * 60 + 128).clamp(0, 255).to(at::kByte);
        patches[1][4] = 77;  // a flat one
        const auto run = [&] {
            const Tensor prediction = noise({3, 3, pixels, 3}, 1).requires_grad_();
            const Tensor tokens = at::tensor({8L, 0L, 3L, 4L, 5L, 1L, 2L, 8L, 7L}).view({3, 3});
            const auto [loss, zeroLoss] = ops::patchLoss(prediction.transpose(2, 3), patches, tokens,
                                                         at::tensor({1e-4F, 5.0F, 9.0F}).view({3, 1}));
            (3 * loss).backward();
            return Tensors{loss, zeroLoss, prediction.grad()};
        };
        const Tensors expected = run();
        EmulatedGpu gpu;
        const Tensors actual = run();
        QCOMPARE(gpu.launches[Kernel::patchLoss], 2);
        for (size_t i = 0; i < expected.size(); ++i)
            VERIFY_WITHIN(relativeError(actual[i], expected[i]), 1e-5);
    }

    void adamWMatchesLibTorchs() {
        const auto run = [] {
            ops::AdamWTensors all;
            for (int64_t i = 0; i < kernels::maxAdamWTensors + 3; ++i) {
                const Shape shape = i == 1   ? Shape{131, 7, 3, 3}
                                    : i == 2 ? Shape{5, 2, 3, 1}
                                             : Shape{i == 3 ? 20001 : i};
                const int64_t count = c10::multiply_integers(shape);
                all.params.push_back(
                    noise({count + 1}, i).slice(0, i % 2, count + i % 2).view(shape));  // some misaligned
                all.expAvgs.push_back(at::zeros(shape));
                all.expAvgSqs.push_back(at::zeros(shape));
                all.steps.push_back(at::full({}, i % 3, at::kFloat));
                const auto format =
                    shape.size() == 4 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
                all.copies.push_back(
                    i % 5 == 4 ? Tensor() : at::empty(shape, i % 2 == 0 ? at::kHalf : at::kBFloat16, format));
            }
            // The first has no elements, like the shard of a tiny tensor.
            std::swap(all.params[0], all.params[5]);
            for (Tensors* list : {&all.expAvgs, &all.expAvgSqs, &all.copies})
                std::swap((*list)[0], (*list)[5]);
            for (int64_t step = 0; step < 3; ++step) {
                all.grads.clear();
                for (const Tensor& param : all.params) all.grads.push_back(noise(param.sizes(), 100 + step));
                ops::adamW(all, at::full({}, 0.1 + static_cast<double>(step), at::kFloat), 0.1, 0.9, 0.999,
                           1e-2, 0.2);
            }
            return all;
        };
        const ops::AdamWTensors expected = run();
        EmulatedGpu gpu;
        const ops::AdamWTensors actual = run();
        QCOMPARE(gpu.launches[Kernel::updateAdamW], 3 * 2);
        for (size_t i = 0; i < expected.params.size(); ++i) {
            for (const auto list : {&ops::AdamWTensors::params, &ops::AdamWTensors::expAvgs,
                                    &ops::AdamWTensors::expAvgSqs, &ops::AdamWTensors::steps})
                QVERIFY(at::allclose((actual.*list)[i], (expected.*list)[i], 1e-5, 1e-6));
            if (const Tensor& copy = actual.copies[i]; copy.defined())
                QVERIFY(copy.equal(actual.params[i].to(copy.scalar_type())));
        }
    }

    void fp8CastsGiveLibTorchsCodes() {
        const EmulatedGpu gpu;
        const Tensor matrix = (noise({272, 144}) * 1e-3).to(at::kBFloat16);
        for (const auto& [format, largest] :
             {std::pair{at::kFloat8_e4m3fn, 448.0F}, {at::kFloat8_e5m2, 57344.0F}}) {
            for (const Tensor& x : {matrix, matrix.t(), matrix.slice(0, 0, 7)}) {
                const auto cast = ops::cuda::Fp8Matrix::of(x, format);
                const float factor = largest / x.abs().max().item<float>();
                QCOMPARE(cast.scale.item<float>(), 1 / factor);
                QVERIFY(
                    cast.codes.to(at::kFloat).equal((x.to(at::kFloat) * factor).to(format).to(at::kFloat)));
            }
        }
        QCOMPARE(ops::cuda::Fp8Matrix::of(at::zeros({16, 16}, at::kHalf), at::kFloat8_e5m2)
                     .codes.to(at::kFloat)
                     .norm()
                     .item<float>(),
                 0.0F);
    }

    void theSelfCheckEnablesSoundKernels() {
        EmulatedGpu gpu;
        gpu.enabled.clear();
        TextList warnings;
        Log log([&](Log::Level, const std::string& message) { warnings.push_back(message); });
        ops::cuda::enableFusedKernels(at::kCPU, log);
        QCOMPARE(warnings, TextList());
        QCOMPARE(gpu.enabled, ops::cuda::fusionsFor(90));
#define REELSMITH_KERNEL(name, Arguments) QVERIFY(gpu.launches.contains(Kernel::name));
#include "trainer/ops/cuda/kernels/kernels.def"
#undef REELSMITH_KERNEL
    }

    void theReferenceServesForAFaultyKernel() {
        const Operation operation = cases().at("groupNormSilu").run;
        const Tensors expected = differentiate(operation, 8, at::kFloat);
        FaultyGpu gpu(Kernel::groupNormBackward);
        TextList warnings;
        Log log([&](Log::Level, const std::string& message) { warnings.push_back(message); });
        ops::cuda::enableFusedKernels(at::kCPU, log);
        QCOMPARE(warnings.size(), 1);
        QVERIFY2(warnings[0].starts_with("the fused GroupNorm is not used"), warnings[0].c_str());
        QVERIFY(!gpu.enabled.contains(Fusion::GroupNorm) && gpu.enabled.contains(Fusion::AdamW));
        const Tensors actual = differentiate(operation, 8, at::kFloat);
        for (size_t i = 0; i < expected.size(); ++i)
            VERIFY_WITHIN(relativeError(actual.at(i), expected[i]), 1e-5);
    }
};

REGISTER_TEST(TestCudaKernels)

}  // namespace tst_cuda_kernels

#include "tst_cuda_kernels.moc"
