#include "trainer/engine/device/memory.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <fstream>

#include "trainer/engine/setup/memory_plan.h"

#ifdef REELSMITH_CUDA
#include <c10/cuda/CUDAAllocatorConfig.h>
#include <c10/cuda/CUDACachingAllocator.h>
#endif

namespace reelsmith {
namespace {

constexpr std::string_view outOfMemory = "out of memory while ";
constexpr std::array activityNames{"loading", "encoding", "training", "validating", "sampling"};

/// False for an error that has been described already.
bool isOutOfMemory(const std::exception& error) {
    const std::string_view message = error.what();
    const auto says = [&](std::string_view words) { return message.find(words) != std::string_view::npos; };
    if (says(outOfMemory)) return false;
    return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
           dynamic_cast<const std::bad_alloc*>(&error) != nullptr || says("can't allocate memory") ||
           says("CUDA error: out of memory") || says("_ALLOC_FAILED");
}

/// Settings that do not change the result come first. Offloading helps only when a GPU is full.
TextList memoryAdvice(const Config& config, Activity activity, bool onGpu) {
    const MemoryPlan plan = MemoryPlan::from(config, onGpu ? at::kCUDA : at::kCPU);
    TextList advice;
    const auto lower = [&](std::string_view key, std::string_view then = "") {
        const Setting* setting = config.schema().find(key);
        const auto* value = setting == nullptr ? nullptr : std::get_if<int64_t>(&config.value(key));
        if (value == nullptr || static_cast<double>(*value) <= setting->min) return;
        advice.push_back(fmt::format("lower {} from {}{}", key, *value, then));
    };
    if (activity == Activity::Sampling) {
        lower("preview.batch_size");
        if (config.has("preview.tile") && config.integer("preview.tile") == 0)
            advice.emplace_back("set preview.tile to 256");
    } else if (activity == Activity::Training || activity == Activity::Validating) {
        lower("train.batch_size", " and raise train.accumulate to match");
        if (activity == Activity::Training &&
            config.value("train.activation_checkpointing") == Value(false)) {
            advice.emplace_back("turn on train.activation_checkpointing");
        } else if (activity == Activity::Training &&
                   (plan.checkpointing != MemoryPlan::Checkpointing::Full || plan.checkpointedBlocks > 0)) {
            advice.emplace_back("set train.activation_checkpointing to true, for all blocks");
        }
    }
    if (activity == Activity::Encoding && config.text("cache.mode") != "ahead")
        advice.emplace_back("set cache.mode to ahead");
    if (activity == Activity::Encoding && onGpu && plan.residentEncoderBlocks != plan.residentBlocks &&
        plan.residentEncoderBlocks != 2)
        advice.emplace_back("set train.resident_encoder_blocks to 2");
    if (const int64_t blocks = plan.residentBlocks; onGpu && !config.flag("parallel.offload_frozen")) {
        if (blocks == 0) advice.emplace_back("set train.resident_blocks, to as few as 2");
        if (blocks > 2) lower("train.resident_blocks");
        if (blocks == 2) advice.emplace_back("turn on parallel.offload_frozen");
    }
    if (const std::string& stored = config.text("train.frozen_precision"); stored != "nf4") {
        advice.push_back(fmt::format("set train.frozen_precision to {}{}nf4",
                                     stored == "fp32" ? "bf16 or " : "", stored == "int8" ? "" : "int8 or "));
    }
    const bool holdsOptimizer = activity != Activity::Sampling && activity != Activity::Encoding;
    if (holdsOptimizer) {
        if (config.text("optimizer.kind") == "adamw")
            advice.emplace_back("set optimizer.kind to adamw8bit (in a new run, once this one has begun)");
        if (config.real("ema.decay") > 0) advice.emplace_back("set ema.decay to 0");
    }
    if (activity != Activity::Loading) {
        for (const char* key : {"data.frames", "data.width", "data.height"}) lower(key);
    }
    if (holdsOptimizer)
        advice.emplace_back("list more in optimizer.freeze (in a new run, once this one has begun)");
    return advice;
}

}  // namespace

int64_t residentBytes() {
    int64_t mapped = 0;
    int64_t resident = 0;
    std::ifstream("/proc/self/statm") >> mapped >> resident;
    return resident * ::sysconf(_SC_PAGESIZE);
}

double memoryFraction() {
#ifdef REELSMITH_CUDA
    return c10::cuda::CUDACachingAllocator::CUDAAllocatorConfig::per_process_memory_fraction();
#else
    return 1;
#endif
}

std::optional<int64_t> peakDeviceBytes([[maybe_unused]] Device device) {
#ifdef REELSMITH_CUDA
    if (device.is_cuda()) {
        const int64_t peak =
            c10::cuda::CUDACachingAllocator::getDeviceStats(device.index()).allocated_bytes.front().peak;
        c10::cuda::CUDACachingAllocator::resetPeakStats(device.index());
        return peak;
    }
#endif
    return std::nullopt;
}

std::string describeFailure(const std::exception& error, const Config& config, Activity activity) {
    if (!isOutOfMemory(error)) return messageOf(error);
    const std::string message = messageOf(error);
    const bool onGpu =
        message.find("CUDA") != std::string::npos || message.find("_ALLOC_FAILED") != std::string::npos;
    return fmt::format("{}{}. To need less: {}. ({})", outOfMemory,
                       activityNames.at(static_cast<size_t>(activity)),
                       fmt::join(memoryAdvice(config, activity, onGpu), "; "), message);
}

void withMemoryAdvice(Activity activity, const Config& config, const std::function<void()>& work) try {
    work();
} catch (const std::exception& error) {
    if (!isOutOfMemory(error)) throw;
    throw std::runtime_error(describeFailure(error, config, activity));
}

}  // namespace reelsmith
