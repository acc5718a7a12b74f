#include "trainer/cli/gpu_setup.h"

#include <c10/core/AllocatorConfig.h>

#include "trainer/cli/doctor_advice.h"
#include "trainer/jobs/device_choice.h"

namespace reelsmith {
namespace {

/// Without them, memory that one phase of a run has freed is often in pieces that the next cannot use.
void useExpandableSegments() {
    const std::string chosen = c10::CachingAllocator::getAllocatorSettings();  // from PYTORCH_ALLOC_CONF
    if (chosen.find("expandable_segments") != std::string::npos) return;
    c10::CachingAllocator::setAllocatorSettings("expandable_segments:True" +
                                                (chosen.empty() ? "" : "," + chosen));
}

}  // namespace

void prepareGpus(const Config& config) {
    if (!mayUseGpus(config)) return;
    const doctor::Facts facts = doctor::gatherFacts();
    if (const auto problem = doctor::findUnusableGpu(facts, config.list("devices"))) {
        config.reject("devices",
                      fmt::format("the GPU cannot be used. {} {} Or set devices to cpu, to train without it.",
                                  problem->what, problem->fix));
    }
    if (facts.usableGpus > 0 && std::ranges::all_of(facts.gpus(), &doctor::Gpu::mapsPages))
        useExpandableSegments();
}

}  // namespace reelsmith
