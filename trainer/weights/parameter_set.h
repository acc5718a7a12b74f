#pragma once

#include "trainer/weights/autocast_policy.h"
#include "trainer/weights/lora_config.h"
#include "trainer/weights/module_layout.h"
#include "trainer/weights/residency.h"

namespace reelsmith {

/// The named_parameters() of one network, under the keys of its published checkpoint. Building a network only
/// declares names and shapes, so one of any size can be checked against a file without taking memory.
class ParameterSet {
public:
    ParameterSet() = default;
    ParameterSet(const ParameterSet&) = delete;
    ParameterSet& operator=(const ParameterSet&) = delete;
    ~ParameterSet() = default;

    Parameter declare(const std::string& name, ParameterSlot slot);
    /// Keeps the chosen parameters from training, whatever the optimizer's settings say.
    void freeze(const NameFilter& chosen);

    /// In the order of declaration, which is roughly that of use.
    const std::vector<std::string>& names() const { return names_; }
    const ParameterSlot& slot(const std::string& name) const { return slots_.at(name); }
    bool contains(const std::string& name) const { return slots_.contains(name); }
    bool isTrainable(const std::string& name) const { return slots_.at(name).isTrainable; }
    std::map<std::string, Shape> shapes() const;
    int64_t numel() const;

    /// Undefined unless the network is loaded.
    const Tensor& tensor(const std::string& name) const { return slots_.at(name).value; }
    NamedTensors tensors() const;

    /// Layers see it, and tensor(), checkpoints and exports do not.
    FrozenDelta& frozenDelta(const std::string& name) { return slots_.at(name).frozenDelta; }

    WeightLoader& loader() { return loader_; }
    const WeightLoader& loader() const { return loader_; }
    Residency& residency() { return residency_; }
    const Residency& residency() const { return residency_; }

    ModuleLayout layout;
    LoraConfig lora;  ///< for the layers that are declared after it is set
    /// Set by a network that leaves autocast, so that offloading and 16-bit storage do not round its weights.
    AutocastPolicy autocastPolicy = AutocastPolicy::Always;

private:
    ParameterSlots slots_;
    std::vector<std::string> names_;
    WeightLoader loader_{slots_};
    Residency residency_{slots_, loader_};
};

}  // namespace reelsmith
