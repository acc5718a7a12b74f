#include "trainer/cli/devices/available_memory.h"

#include <c10/core/AllocatorConfig.h>

#include "trainer/estimate/memory/host_memory.h"
#include "trainer/estimate/memory/peak.h"
#include "trainer/jobs/host/device_choice.h"

namespace reelsmith {
namespace {

/// The fallback without NVML. It creates a CUDA context, for which the GPU may be too full.
int64_t queryLibTorch(Device device) try { return availableBytes(device); } catch (const c10::Error&) {
    return 0;
}

}  // namespace

DeviceCapacity findAvailableMemory(const std::vector<Device>& devices, const std::vector<doctor::Gpu>& gpus,
                                   const TextList& claimed, const std::vector<DeviceHolder>& holders) {
    DeviceCapacity capacity;
    if (const auto occupant = findHolder(holders, claimed)) capacity.occupant = occupant->name();
    if (devices.front().is_cpu()) {
        capacity.bytes = capacity.occupant.empty() ? availableBytes(at::kCPU) : HostMemory::read().totalBytes;
        return capacity;
    }
    const auto bytesOn = [&](Device device) {
        const doctor::Gpu& gpu = gpus.at(static_cast<size_t>(device.index()));
        if (findHolder(holders, {gpu.identity})) return allowedBytes(gpu.memoryBytes);
        return gpu.freeBytes ? std::min(*gpu.freeBytes, allowedBytes(gpu.memoryBytes))
                             : queryLibTorch(device);
    };
    const Device fullest = std::ranges::min(devices, {}, bytesOn);
    capacity.bytes = bytesOn(fullest);
    if (devices.size() > 1) capacity.device = fullest.str();
    return capacity;
}

DeviceCapacity findAvailableMemory(const Config& config, Log& log) {
    std::vector<doctor::Gpu> gpus;
    if (mayUseGpus(config)) gpus = doctor::queryDriver().value_or(doctor::Driver()).gpus;
    doctor::queryFreeMemory(gpus);
    TextList identities(gpus.size());
    std::ranges::transform(gpus, identities.begin(), &doctor::Gpu::identity);
    std::vector<DeviceHolder> holders;
    try {
        holders = deviceHolders();
    } catch (const std::exception& error) {
        if (!gpus.empty())
            log.warn(fmt::format("it is not known whether a run has the GPUs: {}", error.what()));
    }
    DeviceCapacity capacity =
        findAvailableMemory(listDevices(config), gpus, devicesToClaim(config, identities), holders);
    capacity.expandsSegments = c10::CachingAllocator::AcceleratorAllocatorConfig::use_expandable_segments();
    return capacity;
}

}  // namespace reelsmith
