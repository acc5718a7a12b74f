#include "tests/support/testing.h"
#include "trainer/estimate/fake_tensor/fake_tensor_mode.h"

namespace tst_fake_tensor_mode {

using namespace reelsmith;

namespace {

/// The shapes and strides of some layers' results and gradients.
std::vector<Shape> layoutsOfLayers() {
    const auto leaf = [](at::IntArrayRef shape) { return at::ones(shape).requires_grad_(true); };
    const Tensor images = leaf({2, 21, 18, 16});
    const Tensor filters = leaf({32, 16, 3, 3});
    std::vector<Tensor> results{at::conv2d(images.permute({0, 3, 1, 2}), filters, {}, 2, 1)};
    results.push_back(at::group_norm(results.back(), 4, leaf({32}), leaf({32})));
    results.push_back(at::conv_transpose2d(results.back(), filters, {}, 2, 1, 1));
    results.push_back(at::layer_norm(results.back(), {18}));
    results.push_back(at::conv3d(at::silu(results.back()).unsqueeze(0), leaf({8, 2, 1, 3, 3})));
    results.push_back(at::cumsum(at::where(results.back() > 0, results.back(), 0), 2).flatten(0, 1));
    results.push_back(at::scaled_dot_product_attention(results.back(), results.back(), results.back()));
    results.back().sum().backward();
    results.insert(results.end(), {images.grad(), filters.grad()});
    std::vector<Shape> layouts{results[0].strides().vec(), results[1].strides().vec()};
    for (const Tensor& result : results) layouts.push_back(result.sizes().vec());
    return layouts;
}

}  // namespace

class TestFakeTensorMode : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void givesTheShapesOfRealKernels() {
        std::vector<Shape> fakeLayouts;
        {
            const FakeTensorMode fake;
            fakeLayouts = layoutsOfLayers();
        }
        QCOMPARE(fakeLayouts, layoutsOfLayers());
    }

    void aTerabyteIsTracedAndNotComputed() {
        constexpr int64_t side = 500'000;
        AllocationTrace trace;
        {
            const FakeTensorMode fake;
            const Tensor x = at::ones({side, side});
            trace = traceAllocations([&] { at::mm(x, x); });
        }
        QCOMPARE(trace.allocations.size(), 1U);
        QCOMPARE(trace.allocations[0].bytes, 4 * side * side);
        QCOMPARE(trace.events, (std::vector<size_t>{0, 0}));
        QCOMPARE(trace.workload.at({KernelClass::Kind::Matmul, 512}), 2 * std::pow(side, 3));
        QCOMPARE(at::ones({10'000}).sum().item<float>(), 10'000.F);  // and afterwards all is real again
    }
};

REGISTER_TEST(TestFakeTensorMode)

}  // namespace tst_fake_tensor_mode

#include "tst_fake_tensor_mode.moc"
