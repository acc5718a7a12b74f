#pragma once

#include "tests/support/runs.h"
#include "trainer/estimate/estimate.h"

namespace reelsmith::testing {

inline constexpr int64_t plenty = int64_t{1} << 50U;

struct EstimateLimits {
    int64_t memory = plenty;
    int64_t disk = plenty;
    int64_t host = plenty;
    bool onGpu = false;  ///< None is needed: a dry run is on the CPU, and this one is not timed.
    at::ScalarType gpuPrecision = at::kBFloat16;
    Job::RecipeFactory make = makeRecipe;
};

inline CheckReport reportOn(const Config& config, const EstimateLimits& limits = {}) {
    const Scratch scratch;
    CheckReport report;
    Log log([&](Log::Level level, const std::string& message) {
        if (level == Log::Level::Warning) report.warnings.push_back(message);
    });
    const auto ranks = static_cast<int>(listDevices(config).size());
    Job job(config, limits.make, log, {.size = ranks, .localSize = ranks});
    DeviceCapacity capacity{.bytes = limits.memory};
    if (limits.onGpu) {
        job.compute.device = Device(at::kCUDA, 0);
        job.compute.precision = limits.gpuPrecision;
        capacity.occupant = "a test";
    }
    addEstimate(report, {job, limits.make, RunFolder(scratch / "run"), 0, capacity, limits.disk, limits.host},
                log);
    if (!report.estimate && limits.onGpu) throw std::runtime_error(report.warnings.back());
    return report;
}

inline int64_t part(const Estimate& estimate, const std::string& name) {
    const auto found = std::ranges::find(estimate.memory, name, &Estimate::Part::name);
    return found == estimate.memory.end() ? 0 : found->bytes;
}

inline std::string allOf(const TextList& lines) {
    std::string text;
    for (const std::string& line : lines) text += line + "\n";
    return text;
}

}  // namespace reelsmith::testing
