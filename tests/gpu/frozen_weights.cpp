// Frozen weights in fewer bits, and swapped with the host, against the same network in fp32 on the device.

#include "checks.h"
#include "passes.h"
#include "trainer/nn/checkpoint.h"
#include "trainer/nn/layers.h"

namespace reelsmith::gpu {
namespace {

struct FrozenResult {
    Tensor gradients;            ///< of three steps, in a row
    int64_t residentBlocks = 0;  ///< that layers could read without a copy
};

/// Only the first layer trains, so the backward pass goes through every block. From the second step on,
/// blocks are prefetched, and nothing makes the host wait for the device.
FrozenResult train(Device device, at::ScalarType precision, FrozenStorage storage, bool recompute) {
    Log log;
    DistributedContext alone(log);
    ParallelStrategy strategy(alone, {.frozen = storage, .device = device, .precision = precision});
    ParameterSet parameters;
    constexpr int64_t depth = 6;
    constexpr int64_t width = 96;
    const Linear first(Weights(parameters) / "first", width, width, {.bias = false});
    std::vector<Linear> layers;
    layers.reserve(depth);
    for (int64_t i = 0; i < depth; ++i) {
        layers.emplace_back(Weights(parameters) / i, width, width);
        (Weights(parameters) / i).markBlock();
    }
    strategy.wrap(parameters, [](const std::string& name) { return name.starts_with("first"); });
    parameters.residency().load(device, Seed());

    FrozenResult result;
    for (const std::string& block : parameters.layout.blocks())
        result.residentBlocks += parameters.tensor(block + "weight").storage().nbytes() > 0 ? 1 : 0;
    const Tensor trained = parameters.tensor("first.weight").requires_grad_(true);
    const ParallelStrategy::Backward backward = strategy.makeBackward({trained});
    Tensors gradients;
    for (const Tensor& batch : random("batches", {3, 8, width}, device).unbind()) {
        forwardBackward({device, precision, recompute}, backward, [&](int64_t) {
            Tensor x = first(batch).to(at::kFloat);
            for (const Linear& layer : layers)
                x = checkpointBlock({x}, [&layer](const Tensors& in) { return in[0] + layer(in[0]).tanh(); });
            return x.square().sum();
        });
        gradients.push_back(std::exchange(trained.mutable_grad(), {}));
    }
    result.gradients = at::stack(gradients);
    return result;
}

}  // namespace

void checkFrozenWeights(Checks& checks) {
    using enum FrozenStorage::Precision;
    for (const at::ScalarType precision : {at::kFloat, at::kHalf, at::kBFloat16}) {
        if (!checks.supports(precision)) {
            Checks::skip("frozen weights in " + nameOf(precision), "this GPU lacks it");
            continue;
        }
        const FrozenResult plain = train(checks.device(), precision, {}, false);
        for (const auto& [name, stored] :
             {std::pair{"fp32", Fp32}, {"bf16", Bf16}, {"int8", Int8}, {"nf4", Nf4}}) {
            const std::string what = fmt::format("stored in {}, computed in {}", name, nameOf(precision));
            const FrozenResult whole = train(checks.device(), precision, {.precision = stored}, false);
            // Four bits change the weights too much to compare with the unrounded ones.
            const FrozenResult expected =
                stored == Nf4 ? train(at::kCPU, at::kFloat, {.precision = Nf4}, false) : plain;
            if (stored != Fp32) checks.compare(what, whole.gradients, expected.gradients, 2e-2);
            for (const bool recompute : {false, true}) {
                const FrozenResult swapped =
                    train(checks.device(), precision, {.precision = stored, .residentBlocks = 3}, recompute);
                checks.compare(what + (recompute ? ": swapped, recomputed" : ": swapped"), swapped.gradients,
                               whole.gradients, 0);
                if (stored == Fp32 && !recompute)
                    checks.expect(what + ": one block of three stays", swapped.residentBlocks == 1);
            }
        }
    }
}

}  // namespace reelsmith::gpu
