#pragma once

#include <fmt/format.h>

#include <atomic>
#include <filesystem>

#include "trainer/weights/transfer.h"

namespace reelsmith::gpu {

/// The device under test, and the verdicts so far. Each is printed as it is reached, from any thread.
class Checks {
public:
    /// `capability` is a GPU's compute capability, such as 90, and 0 for the CPU. A dry run is for a GPU
    /// that computes nothing, and judges no value.
    Checks(Device device, int capability, bool isDryRun)
        : device_(device), capability_(capability), isDryRun_(isDryRun) {}

    Device device() const { return device_; }
    /// Older GPUs have neither bf16 nor flash attention.
    bool predatesAmpere() const { return device_.is_cuda() && capability_ < 80; }
    bool supports(at::ScalarType precision) const { return precision != at::kBFloat16 || !predatesAmpere(); }
    int failures() const { return failures_; }

    void expect(const std::string& what, bool holds, const std::string& detail = {}) {
        print(holds ? "ok" : "FAILED", what, detail);
        if (!holds) ++failures_;
    }

    /// For what depends on the device's results, or on the time that they take.
    void expectComputed(const std::string& what, bool holds, const std::string& detail = {}) {
        isDryRun_ ? print("unjudged", what, {}) : expect(what, holds, detail);
    }

    /// By relative L2 error. What is not finite fails, and so does an `expected` of all zeros.
    void compare(const std::string& what, const Tensor& actual, const Tensor& expected, double bound) {
        if (actual.sizes() != expected.sizes()) return expect(what, false, "the shapes differ");
        const Tensor exact = expected.detach().to(at::kCPU, at::kDouble);
        const auto error =
            ((actual.detach().to(exact.options()) - exact).norm() / exact.norm()).item<double>();
        expectComputed(what, error <= bound, fmt::format("{:.1e}, at most {:.0e}", error, bound));
    }

    static void skip(const std::string& what, const std::string& reason) { print("skipped", what, reason); }

private:
    static void print(std::string_view verdict, const std::string& what, const std::string& detail) {
        fmt::print("{:<9}{:<70} {}\n", verdict, what, detail);
        std::fflush(stdout);  // a fault on the GPU may end the process
    }

    Device device_;
    int capability_;
    bool isDryRun_;
    std::atomic<int> failures_ = 0;
};

/// Unit Gaussian noise that depends only on its name and shape.
inline Tensor random(const std::string& name, at::IntArrayRef shape, Device device) {
    return at::randn(shape, makeGenerator(Seed() / name)).to(device);
}

inline std::string nameOf(at::ScalarType precision) {
    if (precision == at::kBFloat16) return "bf16";
    return precision == at::kHalf ? "fp16" : "fp32";
}

/// Queues some tenths of a second of work on a GPU.
inline void occupy(Device device) {
    if (device.is_cpu()) return;
    const Tensor square = at::ones({8192, 8192}, device);
    for (int i = 0; i < 16; ++i) at::mm(square, square);
}

// One for each file.
void checkKernels(Checks& checks);
void checkTransfers(Checks& checks);
void checkAttention(Checks& checks);
void checkModels(Checks& checks);
void checkOptimizers(Checks& checks);
void checkFrozenWeights(Checks& checks);
void checkRanks(Checks& checks);
void checkDecoding(Checks& checks, const std::filesystem::path& folder);

}  // namespace reelsmith::gpu
