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
};

/// What a recipe trains on.
class SampleSource {
public:
    SampleSource() = default;
    SampleSource(const SampleSource&) = delete;
    SampleSource& operator=(const SampleSource&) = delete;
    virtual ~SampleSource() = default;

    virtual int64_t size() const = 0;
    /// Called on several loader threads at once.
    virtual Sample load(int64_t index, Seed seed) const = 0;
};

}  // namespace reelsmith
