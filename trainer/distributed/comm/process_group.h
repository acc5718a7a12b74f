#pragma once

#include "trainer/distributed/comm/watchdog.h"
#include "trainer/weights/tensor.h"

namespace reelsmith {

/// A set of ranks and their collectives, as in torch.distributed: NCCL for CUDA tensors, Gloo for all else.
/// All members must make the same calls in the same order. If a connection breaks, the watchdog is told and
/// the call never returns.
class ProcessGroup {
public:
    /// A group of this rank only, whose collectives do not communicate.
    ProcessGroup() = default;
    /// Blocks until all ranks have connected. This one listens on `address`. `watchdog` must outlive all
    /// copies.
    ProcessGroup(const Store& store, int rank, int size, const std::string& address, Watchdog& watchdog);

    int rank() const { return rank_; }
    int size() const { return size_; }

    /// The subgroup of the ranks that pass the same `color`, in their present order.
    ProcessGroup split(int64_t color) const;

    /// An asynchronous collective, as with async_op=True.
    struct Work {
        std::function<void()> wait;  ///< for the result; on a GPU only the current stream waits
    };
    /// shard [n] -> full [size*n]
    Work allGather(const Tensor& full, const Tensor& shard) const;
    /// full [size*n] -> shard [n], summed over ranks. `full` is overwritten.
    Work reduceScatter(const Tensor& shard, const Tensor& full) const;
    /// Sums in place.
    Work allReduce(const Tensor& tensor) const;

    // Blocking collectives on host values.
    template <typename Number>
    Number sum(Number value) const {
        if (size_ > 1) allReduce(at::from_blob(&value, {1}, c10::CppTypeToScalarType<Number>::value)).wait();
        return value;
    }
    /// Every rank's value, by rank.
    std::vector<int64_t> allGatherObject(int64_t value) const;
    std::vector<std::string> allGatherObject(const std::string& text) const;
    /// Rank 0's value.
    int64_t broadcast(int64_t value) const { return allGatherObject(value).front(); }
    std::string broadcast(const std::string& text) const;

    /// As allGatherObject(), but only rank 0 gets the result, so the strings may be large.
    std::vector<std::string> gatherObject(std::string bytes) const;

    /// Runs `work`, which waits for other ranks outside this class, under the watchdog, like a collective.
    void guardedWait(const std::function<void()>& work) const;

    struct Native;
    Native& native() const { return *native_; }

private:
    template <typename Start>
    Work launch(Device device, const Start& start) const;

    int rank_ = 0;
    int size_ = 1;
    std::shared_ptr<Native> native_;
};

}  // namespace reelsmith
