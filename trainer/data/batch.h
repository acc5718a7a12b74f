#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith {

struct Sample {
    NamedTensors tensors;
    std::string caption;
    std::string source;  ///< names it in messages
};

/// Samples with their tensors stacked along a new first dimension.
struct Batch {
    NamedTensors tensors;
    std::vector<std::string> captions;
    std::vector<std::string> sources;
    std::vector<Seed> seeds;  ///< for every random draw that concerns a sample
    bool trains = true;       ///< false in validation, where a recipe leaves out dropout and loss weighting
};

/// What a recipe trains on.
class SampleSource {
public:
    SampleSource() = default;
    SampleSource(const SampleSource&) = delete;
    SampleSource& operator=(const SampleSource&) = delete;
    virtual ~SampleSource() = default;

    virtual int64_t size() const = 0;
    /// For messages, and to tell whether two sources share a sample.
    virtual std::string name(int64_t index) const = 0;
    /// Called on several loader threads at once.
    virtual Sample load(int64_t index, Seed seed) const = 0;
};

/// Some of a source's samples.
struct Subset {
    const SampleSource* source = nullptr;
    std::vector<int64_t> members;  ///< ascending
};

}  // namespace reelsmith
