// What narrow storage and block swapping really hold, counted at the allocator.

#include <ATen/core/grad_mode.h>
#include <c10/core/CPUAllocator.h>

#include "tests/support/testing.h"
#include "trainer/distributed/parallel/strategy.h"
#include "trainer/distributed/storage/quantized_weight.h"
#include "trainer/nn/checkpoint.h"
#include "trainer/nn/layers.h"
#include "trainer/ops/autocast.h"
#include "trainer/weights/forward_context.h"
#include "trainer/weights/lora_files.h"

namespace tst_storage_policy {

using namespace reelsmith;
using namespace reelsmith::testing;
using enum FrozenStorage::Precision;

namespace {

constexpr int64_t depth = 8;
constexpr int64_t width = 70;

/// Counts the buffers that have the size of one block's weight, by the bytes of an element.
class Census final : public c10::Allocator {
public:
    static Census& instance() {
        static auto* census = new Census;  // never freed: tensors point to it
        return *census;
    }

    c10::DataPtr allocate(size_t bytes) override {
        void* data = real_->raw_allocate(bytes);
        if (bytes > 0 && bytes % (width * width) == 0) {
            const size_t each = sizes_[data] = bytes / (width * width);
            most[each] = std::max(most[each], ++now[each]);
        }
        return {data, data, release, at::kCPU};
    }
    c10::DeleterFnPtr raw_deleter() const override { return release; }
    void copy_data(void* to, const void* from, size_t bytes) const override {
        default_copy_data(to, from, bytes);
    }

    std::map<size_t, int64_t> now;
    std::map<size_t, int64_t> most;

private:
    Census() { c10::SetCPUAllocator(this, /*priority=*/1); }

    static void release(void* data) {
        Census& self = instance();
        if (const auto size = self.sizes_.extract(data)) --self.now[size.mapped()];
        self.real_->raw_deallocate(data);
    }

    c10::Allocator* real_ = c10::GetCPUAllocator();
    std::map<void*, size_t> sizes_;
};

struct Holdings {
    std::map<size_t, int64_t> whileLoading;  // the most
    std::map<size_t, int64_t> atRest;
    std::map<size_t, int64_t> beyondThat;  // the most, in training and sampling
    int64_t readableAtRest = 0;
    std::vector<float> results;  // each loss, and the sum of its gradients' magnitudes
};

/// Three steps and a sample of frozen blocks with adapters.
Holdings useTower(FrozenStorage storage, bool recompute, at::ScalarType precision = at::kFloat) {
    Census& census = Census::instance();
    Log log;
    DistributedContext alone(log);
    ParallelStrategy strategy(alone, {.frozen = storage, .precision = precision});
    ParameterSet parameters;
    parameters.lora = {.rank = 2, .targets = [](const std::string&) { return true; }};
    std::vector<Linear> layers;
    layers.reserve(depth);
    for (int64_t i = 0; i < depth; ++i) {
        layers.emplace_back(Weights(parameters) / i, width, width);
        (Weights(parameters) / i).markBlock();
    }
    const auto loss = [&] {
        const Autocast autocast(at::kCPU, precision);
        const ForwardContext context({.gradientCheckpointing = recompute});
        Tensor x = at::randn({3, width}, makeGenerator(Seed()));
        for (const Linear& layer : layers)
            x = checkpointBlock({x}, [&layer](const Tensors& in) { return in[0] + layer(in[0]).tanh(); });
        return x.square().mean();
    };

    census.most = census.now;
    strategy.wrap(parameters, isLoraKey);
    parameters.residency().load(at::kCPU, Seed());
    Holdings holdings{.whileLoading = std::exchange(census.most, census.now), .atRest = census.now};
    Tensors adapters;
    for (const auto& [name, tensor] : parameters.tensors()) {
        if (isLoraKey(name)) adapters.push_back(tensor.requires_grad_(true));
        if (tensor.numel() == width * width && tensor.storage().data() != nullptr) ++holdings.readableAtRest;
    }
    const ParallelStrategy::Backward backward = strategy.makeBackward(adapters);
    for (int step = 0; step < 3; ++step) {
        const Tensor value = loss();
        backward(value, /*isLast=*/true);
        float magnitude = 0;
        for (Tensor& adapter : adapters) {
            const Tensor gradient = std::exchange(adapter.mutable_grad(), {});
            magnitude += gradient.abs().sum().item<float>();
            adapter.detach().sub_(gradient, 0.1);
        }
        holdings.results.insert(holdings.results.end(), {value.item<float>(), magnitude});
    }
    strategy.runIndependently([&] {
        const at::NoGradGuard noGrad;
        for (int pass = 0; pass < 2; ++pass) holdings.results.push_back(loss().item<float>());
    });
    for (const size_t each : {1, 2, 4}) holdings.beyondThat[each] = census.most[each] - holdings.atRest[each];
    return holdings;
}

}  // namespace

class TestStoragePolicy : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void swappingKeepsTheSetNumberOfBlocksAndTheSameBits() {
        for (const bool recompute : {false, true}) {
            const Holdings plain = useTower({}, recompute);
            QCOMPARE(plain.readableAtRest, depth);
            for (const int64_t resident : {2, 3, 7, 8}) {
                const Holdings swapped = useTower({.residentBlocks = resident}, recompute);
                QCOMPARE(swapped.atRest.at(4), depth);  // on the "device" or the "host", but not on both
                QCOMPARE(swapped.readableAtRest + swapped.beyondThat.at(4), resident);
                QVERIFY(swapped.results == plain.results);
            }
        }
    }

    void narrowWeightsAreWidenedOneBlockAtATime() {
        for (const auto& [precision, each] :
             {std::pair<FrozenStorage::Precision, size_t>{Bf16, 2}, {Int8, 1}}) {
            for (const bool recompute : {false, true}) {
                const Holdings narrow = useTower({.precision = precision}, recompute);
                QCOMPARE(narrow.atRest.at(each), depth);
                QCOMPARE(narrow.atRest.at(4), 0);
                QVERIFY(narrow.whileLoading.at(4) <= 3);
                QCOMPARE(narrow.beyondThat.at(each), 0);
                QCOMPARE(narrow.beyondThat.at(4), 1);

                const Holdings swapped = useTower({.precision = precision, .residentBlocks = 4}, recompute);
                QCOMPARE(swapped.beyondThat.at(each), 2);  // they travel as they are stored
                QCOMPARE(swapped.beyondThat.at(4), 1);
                QVERIFY(swapped.results == narrow.results);
            }
        }
    }

    void bf16UnderBf16AutocastCostsNothing() {
        const Holdings wide = useTower({}, false, at::kBFloat16);
        const Holdings narrow = useTower({.precision = Bf16}, false, at::kBFloat16);
        QCOMPARE(narrow.readableAtRest, depth);
        QCOMPARE(narrow.atRest.at(2), depth);
        QCOMPARE(narrow.atRest.at(4), 0);
        QCOMPARE(narrow.beyondThat.at(2), 0);
        QVERIFY(wide.beyondThat.at(2) >= depth - 1);  // the casts that autograd keeps
        QVERIFY(narrow.results == wide.results);
        QVERIFY(useTower({.residentBlocks = 3}, false, at::kBFloat16).results == wide.results);
    }

    void onlyFrozenOperandsOfMarkedBlocksAreNarrowed() {
        const std::vector<ParamInfo> tensors{{"a.weight", {4, 4}, "a.", true, true},
                                             {"a.bias", {4}, "a.", true, false},
                                             {"a.lora", {4, 4}, "a.", true, true, /*trains=*/true},
                                             {"head.weight", {4, 4}, "head.", false, true}};
        std::vector<at::ScalarType> types;
        for (const StoragePolicy& policy : StorageRule{{.precision = Int8}, at::kBFloat16}(tensors))
            types.push_back(policy.storageDtype);
        QVERIFY((types == std::vector{at::kChar, at::kFloat, at::kFloat, at::kFloat}));
    }

    void eightBitsAreWithinHalfAStepOfEachRow() {
        // Rows of very different sizes, more than are quantised at once, and one of zeros.
        const Tensor weight =
            at::randn({300, 50, 3, 3}, makeGenerator(Seed())) * at::logspace(-2, 2, 300).view({-1, 1, 1, 1});
        weight[7].zero_();
        for (const at::ScalarType type : {at::kFloat, at::kBFloat16, at::kHalf}) {
            const QuantizedWeight quantized = QuantizedWeight::of(weight, type);
            const Tensor steps = quantized.scales.to(at::kFloat);
            QVERIFY(steps.allclose(weight.flatten(1).abs().amax(1, true) / 127, 4e-3, 0));
            const Tensor error = (quantized.codes.flatten(1) * steps - weight.flatten(1)).abs();
            QVERIFY((error <= 0.501 * steps).all().item<bool>());
            QVERIFY(quantized.dequantize().scalar_type() == type &&
                    quantized.dequantize().sizes() == weight.sizes());
        }
    }
};

REGISTER_TEST(TestStoragePolicy)

}  // namespace tst_storage_policy

#include "tst_storage_policy.moc"
