#pragma once

// Decides the dtype, sharding and offloading of each parameter. Training and the estimate both use it.

#include "trainer/weights/parameter_set.h"

namespace reelsmith {

/// The user's settings for frozen weights.
struct FrozenStorage {
    enum class Precision : uint8_t { Fp32, Bf16, Int8, Nf4 };
    /// The running block, and the prefetched one.
    static constexpr int64_t blocksInFlight = 2;

    bool onHost = false;  ///< offload every frozen weight
    Precision precision = Precision::Fp32;
    int64_t residentBlocks = 0;  ///< of one network on the device, with those in flight; 0 is all
    int64_t residentEncoderBlocks = residentBlocks;  ///< the same for a network that comes and goes

    bool isPlain() const {
        return !onHost && precision == Precision::Fp32 && residentBlocks == 0 && residentEncoderBlocks == 0;
    }
};

/// When a run needs a network. Only a Model is in memory throughout.
enum class NetworkUse : uint8_t {
    Model,
    Encoder,  ///< whose results can be cached
    Previews
};

/// What StorageRule needs to know of a parameter.
struct ParamInfo {
    std::string name;
    Shape shape;
    std::string block;  ///< the key prefix of the parameters that it is gathered with
    bool isInMarkedBlock = false;
    bool isMatmulWeight = false;
    bool trains = false;
    AutocastPolicy autocastPolicy = AutocastPolicy::Always;
    NetworkUse use = NetworkUse::Model;

    int64_t elements() const { return c10::multiply_integers(shape); }
};

/// In the order of declaration.
std::vector<ParamInfo> paramInfos(const ParameterSet& network, const NameFilter& trains,
                                  NetworkUse use = NetworkUse::Model);

struct StoragePolicy {
    /// kChar comes with a scale per row, kept on the device. kByte is NF4, packed with its scales.
    at::ScalarType storageDtype = at::kFloat;
    at::ScalarType readDtype = at::kFloat;  ///< what layers see
    int64_t shardCount = 1;                 ///< the ranks that each hold a shard
    bool onHost = false;

    /// Whether the full tensor that layers read is materialized only while they need it.
    bool needsUnshard() const { return isTransferred() || storageDtype != readDtype; }
    bool isTransferred() const { return onHost || shardCount > 1; }

    /// Of the whole tensor, as it is sharded and transferred.
    int64_t storedBytes(const ParamInfo& tensor) const;
    // What one rank holds between uses.
    int64_t deviceBytes(const ParamInfo& tensor) const;
    int64_t hostBytes(const ParamInfo& tensor) const;
    // Extra device memory: while the block runs, and while it is prefetched.
    int64_t unshardedBytes(const ParamInfo& tensor) const;
    int64_t prefetchBytes(const ParamInfo& tensor) const;
};

struct StorageRule {
    FrozenStorage frozen;
    at::ScalarType precision = at::kFloat;  ///< of autocast
    int64_t trainedShardCount = 1;
    int64_t frozenShardCount = 1;

    /// A policy for each parameter of one network, in the same order.
    std::vector<StoragePolicy> operator()(const std::vector<ParamInfo>& tensors) const;
};

/// The marked blocks that have frozen tensors, which are those that `residentBlocks` counts.
std::vector<std::string> offloadableBlocks(const std::vector<ParamInfo>& tensors);

}  // namespace reelsmith
