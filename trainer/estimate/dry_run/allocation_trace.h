#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace reelsmith {

/// Operations that run at about the same speed, so that timing one of them stands for all.
struct KernelClass {
    enum class Kind : uint8_t {
        Matmul,       ///< in FLOP; the size is the matrices' shortest side
        Convolution,  ///< in FLOP; the size is the channels
        Attention,    ///< in FLOP; the size is the keys, and the depth that of a head
        MemoryBound,  ///< in bytes read and written; the size is those of one operation
        Norm,         ///< in elements, which count twice in the backward pass
        LayoutCopy,   ///< in elements copied to another layout
        Random,       ///< in numbers drawn
        Optimizer,    ///< in parameters updated
    };
    Kind kind = Kind::MemoryBound;
    int64_t size = 0;
    int64_t depth = 0;

    auto operator<=>(const KernelClass&) const = default;
};

/// How much of each.
using Workload = std::map<KernelClass, double>;

inline void addWorkload(Workload& sum, const Workload& workload, double times) {
    for (const auto& [kernel, amount] : workload) sum[kernel] += amount * times;
}

/// What memory is for, in the order of the report.
enum class MemoryCategory : uint8_t {
    Weights,
    FrozenWeights,
    Gradients,
    OptimizerState,
    Ema,
    WeightCasts,
    Activations,
    Unsharded,
    CheckpointCopy,
    Prefetch,
    Slack,
    Program,
};

/// One tensor of a dry run's networks, by index.
struct ParameterIndex {
    int network = -1;
    int tensor = -1;

    bool isKnown() const { return network >= 0; }
};

/// The tensors that one activity made and freed, and what it computed.
struct AllocationTrace {
    struct Allocation {
        int64_t bytes = 0;
        MemoryCategory category = MemoryCategory::Activations;
        /// The weight that was cast, or the first of a block that was unsharded. That has no bytes here,
        /// since they depend on its StoragePolicy.
        ParameterIndex parameter;
    };
    std::vector<Allocation> allocations;
    /// Indices of allocations. The first mention of each makes it, and the second frees it.
    std::vector<size_t> events;
    Workload workload;
};

}  // namespace reelsmith
