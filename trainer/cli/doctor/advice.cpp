#include "trainer/cli/doctor/advice.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "trainer/base/text/strings.h"
#include "trainer/jobs/host/device_choice.h"

namespace reelsmith::doctor {
namespace {

using enum Finding::Kind;
using Findings = std::vector<Finding>;

// CUresult values.
constexpr int stubLibrary = 34;
constexpr int noDevice = 100;
constexpr int systemNotReady = 802;
constexpr int driverMismatch = 803;

constexpr int64_t gigabyte = 1'000'000'000;
constexpr auto seeInstallPage = "(see \"Another LibTorch\" in docs/install.md)";

/// A driver runs every CUDA of its own major version.
std::string driverFor(int cuda) {
    if (cuda / 1000 == 12) return "an NVIDIA driver of the 525 series or later";
    if (cuda / 1000 == 13) return "an NVIDIA driver of the 580 series or later";
    return "an NVIDIA driver for CUDA " + cudaName(cuda);
}

std::string remedyFor(int driverError) {
    switch (driverError) {
        case stubLibrary: return "Take the CUDA toolkit's stubs folder out of LD_LIBRARY_PATH.";
        case systemNotReady: return "Start nvidia-fabricmanager, in the same version as the driver.";
        case driverMismatch:
            return "Restart the machine: the driver's library and kernel module differ, as after an update.";
        default:
            return "See what nvidia-smi says, and that you may read and write /dev/nvidia*. In a container "
                   "or a Slurm job, ask for the GPUs with --gpus.";
    }
}

/// The first reason why LibTorch can use no GPU at all. Later ones would only be its consequences.
std::optional<Finding> findBlocker(const Facts& facts) {
    const int cuda = facts.libraries.cuda;
    if (facts.cards == 0 && facts.gpus().empty())
        return Finding{Note, "no-gpu", "There is no NVIDIA GPU, so training runs on the CPU."};
    if (cuda == 0) {
        return Finding{Problem, "cpu-only-libtorch", "There is an NVIDIA GPU, but this LibTorch has no CUDA.",
                       "Run ./run build without LIBTORCH set, or with it set to a LibTorch for CUDA."};
    }
    if (!facts.driver) {
        return Finding{
            Problem, "no-driver", "There is an NVIDIA GPU, but no driver: libcuda.so.1 does not load.",
            fmt::format("Install {} and restart. Start a container with --gpus all.", driverFor(cuda))};
    }
    const Driver& driver = *facts.driver;
    if (driver.cuda > 0 && driver.cuda / 1000 < cuda / 1000) {
        return Finding{Problem, "driver-too-old",
                       fmt::format("The driver runs CUDA up to {}, and this LibTorch is built for {}.",
                                   cudaName(driver.cuda), cudaName(cuda)),
                       fmt::format("Install {}, or build with a LibTorch for CUDA {}{}.", driverFor(cuda),
                                   driver.cuda / 1000,
                                   driver.cuda / 1000 == 12 ? ", as ./run does on this machine" : "")};
    }
    if (driver.gpus.empty() && facts.visibleDevices && (driver.error == 0 || driver.error == noDevice)) {
        return Finding{
            Problem, "all-gpus-hidden",
            fmt::format("CUDA_VISIBLE_DEVICES is \"{}\", which hides every GPU.", *facts.visibleDevices),
            "Unset it, or list GPUs in it, counting from 0."};
    }
    if (driver.gpus.empty()) {
        return Finding{
            Problem, "driver-fails",
            fmt::format("The driver offers no GPU: {} (error {}).", driver.errorText, driver.error),
            remedyFor(driver.error)};
    }
    if (facts.usableGpus == 0) {
        return Finding{Problem, "libtorch-sees-no-gpu",
                       "The driver offers a GPU, but LibTorch cannot start CUDA.",
                       "Take other CUDA libraries out of LD_LIBRARY_PATH, or update the driver."};
    }
    return std::nullopt;
}

bool hasKernels(const Architectures& built, int capability) {
    const auto runs = [&](int code) { return code / 10 == capability / 10 && code <= capability; };
    const auto translates = [&](int code) { return code <= capability; };
    return std::ranges::any_of(built.compiled, runs) || std::ranges::any_of(built.portable, translates);
}

void checkGpu(const Gpu& gpu, size_t index, const Libraries& libraries, Findings& findings) {
    const std::string name = fmt::format("cuda:{} ({})", index, gpu.name);
    const auto lacksKernels = [&](std::string_view reason, std::string_view wanted) {
        findings.push_back({Problem, "no-kernels",
                            fmt::format("{} has compute capability {}, and {}.", name,
                                        capabilityName(gpu.capability), reason),
                            fmt::format("Build with a LibTorch for {} {}.", wanted, seeInstallPage)});
    };
    const Architectures& built = libraries.architectures;
    if (libraries.cuda >= 13000 && gpu.capability < 75) {  // known even when LibTorch lists no architectures
        lacksKernels("CUDA 13 has dropped everything below 7.5", "CUDA 12.6");
        if (gpu.capability >= 70)
            findings.back().fix = "Build with a LibTorch for CUDA 12, as ./run does on this machine.";
    } else if (!built.compiled.empty() && !hasKernels(built, gpu.capability)) {
        std::vector<std::string> known(built.compiled.size());
        std::ranges::transform(built.compiled, known.begin(), capabilityName);
        lacksKernels(fmt::format("this LibTorch has kernels for {}", fmt::join(known, ", ")),
                     gpu.capability < std::ranges::max(built.compiled) ? "an older CUDA" : "a newer CUDA");
    } else if (gpu.capability < 80) {
        findings.push_back(
            {Note, "no-bf16", name + " has neither bf16 nor flash attention, so it trains in fp16."});
    }
}

void checkGpus(const Facts& facts, Findings& findings) {
    if (const auto blocker = findBlocker(facts)) findings.push_back(*blocker);
    // Also after a blocker, so that nobody updates a driver for a GPU that this LibTorch does not support.
    const std::vector<Gpu> gpus = facts.gpus();
    for (size_t i = 0; i < gpus.size(); ++i) checkGpu(gpus[i], i, facts.libraries, findings);

    if (facts.visibleDevices && !gpus.empty() && std::ssize(gpus) < facts.cards) {
        findings.push_back({Note, "some-gpus-hidden",
                            fmt::format("CUDA_VISIBLE_DEVICES is \"{}\", which leaves {} of {} GPUs.",
                                        *facts.visibleDevices, gpus.size(), facts.cards),
                            "Unless a scheduler has set it, unset it to use them all."});
    }
    if (facts.usableGpus < 2) return;
    if (facts.libraries.nccl.empty()) {
        findings.push_back({Note, "no-nccl",
                            "No NCCL library is loaded, and training on several GPUs needs NCCL.",
                            "Unless this LibTorch has NCCL built in, run ./run build without LIBTORCH set."});
    }
    if (facts.host.sharedMemoryBytes < gigabyte) {
        findings.push_back(
            {Problem, "small-shm",
             fmt::format("/dev/shm has {} free, and NCCL may need more to connect several GPUs.",
                         formatBytes(facts.host.sharedMemoryBytes)),
             "Give it at least 1 GB. Start a container with --shm-size=2g."});
    }
}

void checkCache(const Cache& cache, Findings& findings) {
    if (!cache.fault.empty()) {
        findings.push_back({Problem, "cache-unwritable",
                            fmt::format("The cache cannot be written: {}.", cache.fault),
                            "Set XDG_CACHE_HOME to a folder of your own."});
    } else if (cache.freeBytes < 5 * gigabyte) {
        findings.push_back({Note, "cache-nearly-full",
                            fmt::format("The cache's disk has only {} free.", formatBytes(cache.freeBytes)),
                            "Make room, or set cache.path to a folder on another disk."});
    }
}

}  // namespace

std::vector<Finding> diagnose(const Facts& facts) {
    Findings findings;
    checkGpus(facts, findings);
    if (!facts.libraries.writesMp4) {
        findings.push_back({Problem, "no-encoder",
                            "This FFmpeg has no libx264, so previews cannot be written.",
                            "Install FFmpeg's libraries with libx264, as Debian and Ubuntu build them."});
    }
    checkCache(facts.cache, findings);
    return findings;
}

std::optional<Finding> findUnusableGpu(const Facts& facts, const TextList& devices) {
    if (auto blocker = findBlocker(facts)) {
        const bool isIntended = blocker->id == "all-gpus-hidden" && isAuto(devices) &&
                                (facts.visibleDevices->empty() || facts.visibleDevices == "-1");
        return blocker->kind == Note || isIntended ? std::nullopt : blocker;
    }
    Findings findings;
    const std::vector<Gpu> gpus = facts.gpus();
    for (size_t i = 0; i < gpus.size(); ++i) {
        if (includesGpu(devices, i)) checkGpu(gpus[i], i, facts.libraries, findings);
    }
    const auto problem = std::ranges::find(findings, Problem, &Finding::kind);
    return problem == findings.end() ? std::nullopt : std::optional(*problem);
}

bool hasProblem(const std::vector<Finding>& findings) {
    return std::ranges::count(findings, Problem, &Finding::kind) > 0;
}

}  // namespace reelsmith::doctor
