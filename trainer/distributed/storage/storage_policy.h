#pragma once

// The one rule for how and where each tensor is kept, which runs follow and estimates count by.

#include "trainer/weights/parameter_set.h"

namespace reelsmith {

/// What the user asks for the weights that do not train.
struct FrozenStorage {
    enum class Precision : uint8_t { Fp32, Bf16, Int8 };
    /// The one that runs, and the next.
    static constexpr int64_t blocksInFlight = 2;

    bool onHost = false;  ///< all of them
    Precision precision = Precision::Fp32;
    int64_t residentBlocks = 0;  ///< the most of one network on the device, with those in transit; 0 is all

    bool isPlain() const { return !onHost && precision == Precision::Fp32 && residentBlocks == 0; }
};

/// What the rule needs to know of a tensor.
struct ParamInfo {
    std::string name;
    Shape shape;
    std::string block;  ///< the prefix of those that it travels with
    bool isInMarkedBlock = false;
    bool isMatmulWeight = false;
    bool trains = false;
    AutocastPolicy autocastPolicy = AutocastPolicy::Always;

    int64_t elements() const { return c10::multiply_integers(shape); }
};

/// In the order of declaration.
std::vector<ParamInfo> paramInfos(const ParameterSet& network, const NameFilter& trains);

struct StoragePolicy {
    at::ScalarType stored = at::kFloat;  ///< kChar has a scale for each row, in `read`, on the device
    at::ScalarType read = at::kFloat;    ///< what layers get
    int64_t shardGroup = 1;              ///< the ranks that each have a piece
    bool onHost = false;

    /// Whether what layers read has memory only while they need it.
    bool needsUnshard() const { return moves() || stored != read; }
    bool moves() const { return onHost || shardGroup > 1; }

    // What one rank has between uses.
    int64_t deviceBytes(const ParamInfo& tensor) const;
    int64_t hostBytes(const ParamInfo& tensor) const;
    // What it has besides, on the device: while the block runs, and while the one before it does.
    int64_t unshardedBytes(const ParamInfo& tensor) const;
    int64_t prefetchBytes(const ParamInfo& tensor) const;
};

struct StorageRule {
    FrozenStorage frozen;
    at::ScalarType precision = at::kFloat;  ///< of autocast
    int64_t trainedShardCount = 1;
    int64_t frozenShardCount = 1;

    /// For all the tensors of one network, in their order.
    std::vector<StoragePolicy> operator()(const std::vector<ParamInfo>& tensors) const;
};

/// The marked blocks that have frozen tensors, which are those that `residentBlocks` counts.
std::vector<std::string> offloadableBlocks(const std::vector<ParamInfo>& tensors);

}  // namespace reelsmith
