#include "trainer/cli/devices/gpu_setup.h"

#include <c10/core/AllocatorConfig.h>
#include <fmt/ranges.h>

#include "trainer/cli/doctor/advice.h"
#include "trainer/jobs/host/device_choice.h"

namespace reelsmith {
namespace {

/// Without them, the memory that one phase of a run frees is often too fragmented for the next.
void useExpandableSegments() {
    const std::string chosen = c10::CachingAllocator::getAllocatorSettings();  // from PYTORCH_ALLOC_CONF
    if (chosen.find("expandable_segments") != std::string::npos) return;
    c10::CachingAllocator::setAllocatorSettings("expandable_segments:True" +
                                                (chosen.empty() ? "" : "," + chosen));
}

/// The GPUs that can be used, or else the CPU.
std::string otherDevices(const doctor::Facts& facts) {
    TextList names;
    for (int i = 0; i < facts.usableGpus; ++i) {
        if (const std::string name = fmt::format("cuda:{}", i); !doctor::findUnusableGpu(facts, {name}))
            names.push_back(name);
    }
    return names.empty() ? "cpu" : fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

void prepareGpus(const Config& config) {
    if (!mayUseGpus(config)) return;
    const doctor::Facts facts = doctor::gatherFacts();
    if (const auto problem = doctor::findUnusableGpu(facts, config.list("devices"))) {
        config.reject("devices",
                      fmt::format("the GPU cannot be used. {} {} Or set devices to {}, to train without it.",
                                  problem->what, problem->fix, otherDevices(facts)));
    }
    const bool isWsl = fs::exists("/dev/dxg");  // whose drivers claim to map pages, and can fail to
    if (facts.usableGpus > 0 && !isWsl &&
        std::ranges::all_of(facts.gpus(), &doctor::Gpu::hasVirtualMemoryApi))
        useExpandableSegments();
}

}  // namespace reelsmith
