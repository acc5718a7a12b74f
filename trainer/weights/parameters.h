#pragma once

#include <optional>

#include "trainer/weights/safetensors.h"

namespace reelsmith {

/// How a tensor starts when it is not read from a file.
struct Init {
    double mean = 0;
    double deviation = 0;

    static Init zeros() { return {}; }
    static Init ones() { return {.mean = 1}; }
    /// The spread that PyTorch gives a layer with this many inputs per output.
    static Init forInputs(int64_t count);
};

/// A layer's handle on one tensor of a ParameterSet, which must outlive it.
class Parameter {
public:
    /// An absent tensor, which ATen takes for "no bias".
    Parameter() = default;
    explicit Parameter(const Tensor* tensor) : tensor_(tensor) {}

    const Tensor& operator*() const;

private:
    const Tensor* tensor_ = nullptr;
};

/// Notes the tensors that layers read on this thread while it lives, as far as they train.
class ParameterWatch {
public:
    ParameterWatch();
    ParameterWatch(const ParameterWatch&) = delete;
    ParameterWatch& operator=(const ParameterWatch&) = delete;
    ~ParameterWatch();

    /// Each once, in the order of first use.
    const std::vector<Tensor>& seen() const { return seen_; }

private:
    friend Parameter;
    std::vector<Tensor> seen_;
    ParameterWatch* outer_;
};

/// The tensors of one network, under the names of its published checkpoint. Building a network only
/// declares names and shapes, so one of any size can be checked against a file without taking memory.
class ParameterSet {
public:
    ParameterSet() = default;
    ParameterSet(const ParameterSet&) = delete;
    ParameterSet& operator=(const ParameterSet&) = delete;
    ~ParameterSet() = default;

    Parameter declare(const std::string& name, Shape shape, Init init);

    /// Throws BadInput, listing the missing, misshapen and unused tensors, unless `file` is an exact fit.
    void check(const TensorFile& file) const;

    /// Checks `file` and makes it what load() reads.
    void bind(TensorFile file);
    bool isBound() const { return source_.has_value(); }

    /// Makes load() take from `file` whichever tensors it has. Throws BadInput if one does not fit.
    void overlay(TensorFile file);

    /// Gives each tensor its fp32 value: from the bound file or, without one, from `seed` and its name.
    void load(Device device, Seed seed);

    // For networks that are in memory only while something needs them.
    void loadLater(Device device, Seed seed);
    void ensureLoaded();
    void unload();
    bool isLoaded() const { return loaded_; }
    /// What load() gives one tensor, on the CPU and in the stored type.
    Tensor initialValue(const std::string& name) const;

    /// Says that the tensors under `prefixes` come next on the way from input to output.
    void addLayer(const std::vector<std::string>& prefixes);
    /// How many layers follow the one that holds `name`. What is in none comes before them all.
    int64_t layersAfter(const std::string& name) const;

    std::map<std::string, Shape> shapes() const;
    int64_t elementCount() const;
    /// Only after load().
    NamedTensors tensors() const;
    /// Likewise, converted. Throws BadInput if a value is then not finite.
    NamedTensors tensorsAs(at::ScalarType type) const;

private:
    struct Slot {
        Shape shape;
        Init init;
        Tensor value;
    };
    std::map<std::string, Slot> slots_;
    std::optional<TensorFile> source_;
    std::optional<TensorFile> overlay_;
    Device device_ = at::kCPU;
    Seed seed_;
    bool loaded_ = false;
    std::vector<std::vector<std::string>> layers_;
};

/// A place in a ParameterSet. `w / "down_blocks" / 0` spells the key prefix "down_blocks.0".
class Weights {
public:
    explicit Weights(ParameterSet& set, std::string prefix = {}) : set_(&set), prefix_(std::move(prefix)) {}

    Weights operator/(const std::string& name) const { return Weights(*set_, prefix_ + name + "."); }
    Weights operator/(int64_t index) const { return *this / std::to_string(index); }

    Parameter take(const std::string& name, Shape shape, Init init) const {
        return set_->declare(prefix_ + name, std::move(shape), init);
    }

    /// Marks this place, with `others`, as the network's next layer, for layer-wise learning rates.
    Weights asNextLayer(std::initializer_list<Weights> others = {}) const;

    const std::string& prefix() const { return prefix_; }

private:
    ParameterSet* set_;
    std::string prefix_;
};

}  // namespace reelsmith
