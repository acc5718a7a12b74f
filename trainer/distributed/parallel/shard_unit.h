#pragma once

#include "trainer/distributed/parallel/local_shard.h"
#include "trainer/distributed/storage/storage_policy.h"

namespace reelsmith {

/// The parameters of one block that are gathered together, like an FSDP parameter group. Each has a shard
/// that this rank stores, and a full tensor that layers read. The full tensor has storage only between
/// finishGather() and reshard(), but keeps its identity, so what autograd has saved is valid again after the
/// next gather. With one rank the shard is the entire tensor, and a gather only uploads or converts it.
class ShardUnit {
public:
    struct Options {
        ParameterSet* network = nullptr;
        ProcessGroup shardGroup;
        Device device = at::kCPU;
        bool trains = false;
        bool offloaded = false;
        bool keepUntilUpdate = false;  ///< ZeRO-2: do not reshard after the block has run
        bool alwaysUnsharded = false;  ///< the parameters are read as they are stored
    };

    explicit ShardUnit(Options options) : options_(std::move(options)) {}

    const Options& options() const { return options_; }

    /// Must be called for each parameter before load().
    void setPolicy(const std::string& name, const StoragePolicy& policy) { policies_[name] = policy; }
    /// Stores this rank's shard of `value`, and returns the full tensor.
    Tensor load(const std::string& name, const Tensor& value);
    void unload();
    /// In fp32, if the unit trains.
    const Tensor& shard(const std::string& name) const { return params_.at(name).shard; }

    bool isUnsharded() const { return isUnsharded_ || options_.alwaysUnsharded; }
    bool isGathering() const { return static_cast<bool>(gatherWork_.wait); }

    /// Allocating these can fail, as when memory runs out; the all-gather itself cannot.
    struct GatherBuffers {
        Tensor input;   ///< bytes [n]: this rank's shards
        Tensor output;  ///< bytes [ranks,n]
    };
    /// For a shard group of several ranks.
    GatherBuffers pack() const;
    void beginGather(const GatherBuffers& buffers);
    /// For a shard group of any size.
    void beginGather();
    void finishGather();
    /// Takes part in a gather that only other ranks need.
    void joinGather(const GatherBuffers& buffers) const { allGather(buffers).wait(); }
    /// Frees the full tensors, and discards a gather that has begun.
    void reshard();

    bool hasGradients() const;
    /// Starts a reduce-scatter of the full gradients, and frees them. Waiting adds the result to the shards'
    /// gradients.
    ProcessGroup::Work reduceGradients();
    /// Ends gradient accumulation. Returns the shards' gradients as one flat tensor, if there are any.
    Tensor takeGradients() { return std::exchange(gradients_, {}); }

private:
    struct Param {
        Tensor shard;
        Tensor full;
        Tensor scales;            ///< of all its rows, if it is stored in 8 bits
        int64_t storedNumel = 0;  ///< of all shards together, without their padding
    };

    static Tensor widen(const Param& param, const Tensor& stored);
    ProcessGroup::Work allGather(const GatherBuffers& buffers) const;
    at::ScalarType commDtype(const Param& param) const;
    std::vector<Tensor> unpack(const Tensor& all) const;

    Options options_;
    std::map<std::string, StoragePolicy> policies_;
    std::map<std::string, Param> params_;
    bool isUnsharded_ = false;
    std::vector<Tensor>
        gatherOutputs_;  // GatherBuffers::output or, with one rank, a tensor for each parameter
    ProcessGroup::Work gatherWork_;
    Tensor gradients_;
};

}  // namespace reelsmith
