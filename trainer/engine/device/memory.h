#pragma once

#include <functional>
#include <optional>

#include "trainer/config/config.h"
#include "trainer/weights/tensor.h"

namespace reelsmith {

/// What this process holds of the machine's memory now.
int64_t residentBytes();

/// The share of a GPU that tensors may take: per_process_memory_fraction of PYTORCH_ALLOC_CONF.
double memoryFraction();

/// The most that tensors have taken on a GPU since the last call. Nothing for the CPU.
std::optional<int64_t> peakDeviceBytes(Device device);

enum class Activity : uint8_t { Loading, Encoding, Training, Validating, Sampling };

/// messageOf(), and when memory has run out, which of the settings in `config` would take less.
std::string describeFailure(const std::exception& error, const Config& config, Activity activity);

/// Runs `work`. If memory runs out, it throws what describeFailure() says.
void withMemoryAdvice(Activity activity, const Config& config, const std::function<void()>& work);

}  // namespace reelsmith
