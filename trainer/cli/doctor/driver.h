#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace reelsmith::doctor {

struct Gpu {
    std::string name;
    int64_t memoryBytes = 0;
    int capability = 0;    ///< 86 is 8.6
    std::string identity;  ///< its UUID, in the form that CUDA_VISIBLE_DEVICES takes
    std::optional<int64_t> freeBytes;
    bool hasVirtualMemoryApi = false;  ///< as expandable segments need; some virtual GPUs cannot
};

struct Driver {
    int cuda = 0;   ///< the newest CUDA that it runs; 12040 is 12.4
    int error = 0;  ///< the CUresult with which it refused to start
    std::string errorText;
    std::vector<Gpu> gpus;  ///< those that this process may see, in the order of cuda:N
};

/// Asks NVIDIA's driver itself, which answers even where LibTorch has no CUDA or finds the driver too old.
/// Nothing if there is none.
std::optional<Driver> queryDriver(const std::string& library = "libcuda.so.1");

/// The identities of cuda:0, cuda:1 and so on.
std::vector<std::string> gpuUuids();

/// Fills in `freeBytes` from NVML, which needs no CUDA context and so takes no GPU memory.
void queryFreeMemory(std::vector<Gpu>& gpus, const std::string& library = "libnvidia-ml.so.1");

}  // namespace reelsmith::doctor
