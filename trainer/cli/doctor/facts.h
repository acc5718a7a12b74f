#pragma once

#include "trainer/base/io/files.h"
#include "trainer/cli/doctor/driver.h"

namespace reelsmith::doctor {

/// The compute capabilities that LibTorch has kernels for.
struct Architectures {
    std::vector<int> compiled;  ///< machine code, which also runs on later minor versions
    std::vector<int> portable;  ///< PTX, which the driver translates for anything later

    /// From text that holds nvcc's `-gencode` flags.
    static Architectures parse(const std::string& flags);
};

/// A version is empty where there is no such library.
struct Libraries {
    std::string libtorch;
    int cuda = 0;                 ///< 13000 is 13.0, and 0 a CPU-only LibTorch
    Architectures architectures;  ///< LibTorch lists them only with a driver that suits it
    std::string cudnn;
    std::string nccl;
    std::string nvrtc;
    std::string ffmpeg;
    bool writesMp4 = false;
};

struct Host {
    std::string cpu;
    std::string instructions;  ///< the widest that LibTorch uses: "AVX2"
    int cores = 0;             ///< that this process may use
    int64_t memoryBytes = 0;
    int64_t sharedMemoryBytes = 0;     ///< free in /dev/shm
    std::optional<int64_t> freeBytes;  ///< what can be had without swapping
};

struct Cache {
    fs::path folder;
    std::string fault;  ///< why it cannot be written; empty if it can
    int64_t freeBytes = 0;
};

/// What `reelsmith doctor` observes. diagnose() interprets it.
struct Facts {
    int cards = 0;  ///< NVIDIA GPUs on the PCI bus, with a driver or without
    std::optional<Driver> driver;
    std::string driverVersion;                  ///< of the kernel's module; empty if that is not loaded
    std::optional<std::string> visibleDevices;  ///< CUDA_VISIBLE_DEVICES
    int usableGpus = 0;                         ///< as LibTorch counts them
    Libraries libraries;
    Host host;
    Cache cache;

    std::vector<Gpu> gpus() const { return driver ? driver->gpus : std::vector<Gpu>(); }
};

/// Writes nothing, and opens no connection.
Facts gatherFacts();

/// `devices` is laid out as /sys/bus/pci/devices.
int countCards(const fs::path& devices);

/// "13.0" for 13000
std::string cudaName(int version);
/// "8.6" for 86
std::string capabilityName(int capability);

}  // namespace reelsmith::doctor
