#pragma once

#include "trainer/weights/weight_loader.h"

namespace reelsmith {

/// Whether a network's parameters are in memory, and where. Frozen encoders are only while they are needed.
class Residency {
public:
    using LoadWrapper = std::function<void(const std::function<void()>& load)>;

    Residency(ParameterSlots& slots, WeightLoader& loader) : slots_(&slots), loader_(&loader) {}

    /// Gives each parameter its value in fp32. `seed` is for those that no file holds.
    void load(Device device, Seed seed);
    /// The same, but not before ensureLoaded().
    void loadLazily(Device device, Seed seed);
    void ensureLoaded();
    void unload();

    bool isLoaded() const { return isLoaded_; }
    Device device() const { return device_; }

    /// From the next load on, `provider` holds the parameter, and only layers may read it.
    void setProvider(const std::string& name, ParameterProvider& provider, int unit);
    /// Has `wrapper` run each load, which may come at any time and take long.
    void setLoadWrapper(LoadWrapper wrapper) { loadWrapper_ = std::move(wrapper); }

private:
    ParameterSlots* slots_;
    WeightLoader* loader_;
    Device device_ = at::kCPU;
    bool isLoaded_ = false;
    LoadWrapper loadWrapper_ = [](const auto& load) { load(); };
};

}  // namespace reelsmith
