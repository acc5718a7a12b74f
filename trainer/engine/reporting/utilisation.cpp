#include "trainer/engine/reporting/utilisation.h"

#include "trainer/base/stopwatch.h"
#include "trainer/ops/ops.h"

namespace reelsmith {
namespace {

double timedTeraflops(const Compute& compute) {
    // On the CPU always in fp32, since 16 bits can be a hundred times slower there.
    const bool onHost = compute.device.is_cpu();
    const int64_t side = onHost ? 512 : 4096;
    const Tensor matrix = at::rand({side, side}, makeGenerator(Seed(), compute.device),
                                   at::device(compute.device).dtype(onHost ? at::kFloat : compute.precision));
    const int64_t products = onHost ? 1 : 8;
    double fastest = INFINITY;
    for (int attempt = 0; attempt < 8; ++attempt) {
        const Stopwatch watch;
        Tensor product;
        for (int64_t i = 0; i < products; ++i) product = ops::linear(matrix, matrix);
        product[0][0].item();  // waits for the device
        fastest = std::min(fastest, watch.seconds());
    }
    return 2e-12 * static_cast<double>(products * side * side * side) / fastest;
}

}  // namespace

std::optional<double> publishedTeraflops(std::string_view gpu) {
    constexpr std::array<std::pair<std::string_view, double>, 7> known{{{"A100", 312},
                                                                        {"A800", 312},
                                                                        {"H100 80GB HBM3", 989.5},
                                                                        {"H800", 989.5},
                                                                        {"H200", 989.5},
                                                                        {"H20", 148},
                                                                        {"H20-3e", 148}}};
    constexpr std::string_view maker = "NVIDIA ";
    if (gpu.starts_with(maker)) gpu.remove_prefix(maker.size());
    if (gpu.find("MIG") != std::string_view::npos) return std::nullopt;
    for (const auto& [name, teraflops] : known) {
        // Hopper's PCIe and NVL cards are slower than its modules, and Ampere's are not.
        if (gpu == name || (name.starts_with('A') && gpu.starts_with(name))) return teraflops;
    }
    return std::nullopt;
}

std::optional<PeakFlops> PeakFlops::known(const Config& config, const Compute& compute) {
    constexpr auto key = "train.peak_tflops";
    if (config.has(key) && std::holds_alternative<double>(config.value(key)))
        return PeakFlops{config.real(key), key};
    if (const auto published = publishedTeraflops(compute.hardware);
        published && compute.precision != at::kFloat)
        return PeakFlops{*published, "the maker's figure"};
    return std::nullopt;
}

PeakFlops PeakFlops::measure(const Compute& compute) {
    return {timedTeraflops(compute), "timed on a matrix product"};
}

}  // namespace reelsmith
