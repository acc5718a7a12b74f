// Compares what runs on a GPU with the CPU. It needs neither Qt, FFmpeg nor any file, so that it can be
// taken to a machine that has only LibTorch. Usage: gpu-checks [DEVICE]

#include <fmt/format.h>

#include <iostream>

#include "trainer/models/unet3d.h"
#include "trainer/nn/autocast.h"
#include "trainer/nn/recompute.h"
#include "trainer/optim/adamw.h"

using namespace reelsmith;

namespace {

constexpr int skipped = 77;

Tensor random(const std::string& name, at::IntArrayRef shape, Device device) {
    return at::randn(shape, makeGenerator(Seed() / name)).to(device);
}

/// How far twelve updates move some weights, whose count ends in a part of a block.
Tensor adamMoves(Device device, bool eightBit) {
    const Tensor start = random("start", {20 * 256 + 77}, device);
    const Tensor weights = start.clone();
    AdamW optimizer({{"weights", weights}}, {.eightBit = eightBit});
    for (int step = 0; step < 12; ++step) {
        weights.mutable_grad() = random(std::to_string(step), start.sizes(), device);
        optimizer.clipGradients(10);
        optimizer.step(1e-2, 0.1);
    }
    return weights.detach() - start;
}

/// Every gradient of a small UNet, in a row.
Tensor unetGradients(Device device, at::ScalarType precision, bool recompute) {
    ParameterSet parameters;
    const UNet3d unet(Weights(parameters), {.widths = {16, 32},
                                            .downAttention = {true, false},
                                            .upAttention = {false, true},
                                            .stagesPerLevel = 1,
                                            .headSize = 8,
                                            .textWidth = 16,
                                            .norm = {.groups = 4}});
    parameters.load(device, Seed());
    for (const auto& [name, tensor] :
         parameters.tensors())  // layers that start at zero would hide their branch
        tensor.add_(random(name, tensor.sizes(), device), 0.05).requires_grad_(true);

    const Tensor output = [&] {
        const Autocast autocast(device.type(), precision);
        const Recomputing recomputing(recompute);
        return unet(random("latents", {2, 3, 4, 4, 4}, device), at::tensor({3, 947}).to(device),
                    random("text", {2, 5, 16}, device));
    }();
    (output * random("direction", output.sizes(), device)).sum().backward();
    std::vector<Tensor> gradients;
    for (const auto& entry : parameters.tensors()) gradients.push_back(entry.second.grad().flatten());
    return at::cat(gradients);
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 2 && !at::hasCUDA()) {
        std::cout << "Skipped: LibTorch sees no GPU.\n";
        return skipped;
    }
    const Device device(argc < 2 ? "cuda:0" : argv[1]);
    at::globalContext().setAllowTF32CuDNN(false);

    bool passed = true;
    const auto compare = [&](const std::string& what, const Tensor& actual, const Tensor& expected,
                             double bound) {
        const auto error = ((actual.cpu() - expected).norm() / expected.norm()).item<double>();
        fmt::print("{:<46}{:.1e}  {}\n", what, error, error <= bound ? "ok" : "FAILED");
        passed = passed && error <= bound;
    };
    compare("AdamW", adamMoves(device, false), adamMoves(at::kCPU, false), 1e-4);
    compare("8-bit AdamW", adamMoves(device, true), adamMoves(at::kCPU, true), 1e-3);
    const Tensor exact = unetGradients(at::kCPU, at::kFloat, false);
    for (const auto& [precision, bound] :
         {std::pair{at::kFloat, 1e-4}, {at::kHalf, 2e-2}, {at::kBFloat16, 1e-1}}) {
        for (const bool recompute : {false, true}) {
            compare(fmt::format("UNet gradients, {}{}", c10::toString(precision),
                                recompute ? ", checkpointed" : ""),
                    unetGradients(device, precision, recompute), exact, bound);
        }
    }
    return passed ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
}
