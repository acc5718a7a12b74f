#pragma once

#include "trainer/distributed/parallel/local_shard.h"
#include "trainer/distributed/storage/storage_policy.h"

namespace reelsmith {

/// The tensors of one block, which travel together. Each has a piece that this rank keeps, and a whole that
/// layers read. A whole has memory only between finishGather() and release(), but stays the same tensor, so
/// what the forward pass has saved of it is good again after the next gather. With one holder the piece is
/// the full tensor, which only has to be moved or widened.
class ShardUnit {
public:
    struct Options {
        ParameterSet* network = nullptr;
        ProcessGroup shardGroup;
        Device device = at::kCPU;
        bool trains = false;
        bool restsOnHost = false;
        bool staysForStep = false;  ///< rather than for one run of its block
        bool isPermanent = false;   ///< its tensors are read as they are stored, so it is always whole
    };

    explicit ShardUnit(Options options) : options_(std::move(options)) {}

    const Options& options() const { return options_; }

    /// Says how a tensor is to be kept, before it is loaded.
    void enrol(const std::string& name, const StoragePolicy& policy) { policies_[name] = policy; }
    /// Keeps this rank's piece of `value`, and returns the whole.
    Tensor adopt(const std::string& name, const Tensor& value);
    void drop();
    /// In fp32, if the unit trains.
    const Tensor& piece(const std::string& name) const { return members_.at(name).piece; }

    bool isWhole() const { return isWhole_ || options_.isPermanent; }
    bool isArriving() const { return static_cast<bool>(arrival_); }

    /// This rank's pieces, and room for all. Making one can fail, as when memory runs out; sending cannot.
    struct Parcel {
        Tensor own;  ///< bytes [all pieces]
        Tensor all;  ///< bytes [holders, all pieces]
    };
    /// For several holders.
    Parcel pack() const;
    void beginGather(const Parcel& parcel);
    /// For any number.
    void beginGather();
    void finishGather();
    /// Takes part in a gather that only other ranks need.
    void helpGather(const Parcel& parcel) const { send(parcel)(); }
    /// Also gives up a gather that has begun.
    void release();

    bool hasGradients() const;
    /// Sends the wholes' gradients off and frees them. Waiting adds the sum over holders to the pieces'.
    ProcessGroup::Work reduceGradients();
    /// Ends an update's accumulation. Gives all the pieces' gradients as one tensor, if there are any.
    Tensor takeGradients() { return std::exchange(gradients_, {}); }

private:
    struct Member {
        Tensor piece;
        Tensor whole;
        Tensor scales;  ///< of all its rows, if it is stored in 8 bits
    };

    ProcessGroup::Work send(const Parcel& parcel) const;
    at::ScalarType travellingType(const Member& member) const;
    std::vector<Tensor> unpack(const Tensor& all) const;

    Options options_;
    std::map<std::string, StoragePolicy> policies_;
    std::map<std::string, Member> members_;
    bool isWhole_ = false;
    std::vector<Tensor> arriving_;  // a parcel's `all`, or with one holder a tensor for each member
    ProcessGroup::Work arrival_;
    Tensor gradients_;
};

}  // namespace reelsmith
