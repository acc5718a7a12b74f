#pragma once

#include "trainer/distributed/comm/watchdog.h"
#include "trainer/weights/tensor.h"

namespace reelsmith {

/// Some ranks and their collectives: NCCL for tensors on a GPU, Gloo for all else. All members must make the
/// same calls in the same order. A broken connection goes to the watchdog, and the call never returns.
class ProcessGroup {
public:
    /// This rank alone.
    ProcessGroup() = default;
    /// Returns once all have connected, at the local `address`. `watchdog` must outlive all copies.
    ProcessGroup(const Store& store, int rank, int size, const std::string& address, Watchdog& watchdog);

    int rank() const { return rank_; }
    int size() const { return size_; }

    /// The ranks that give the same `colour`, in their present order.
    ProcessGroup split(int64_t colour) const;

    /// Calling it waits for the result; on a GPU it is the stream that waits.
    using Work = std::function<void()>;
    /// part [n] -> whole [size*n]
    Work allGather(const Tensor& whole, const Tensor& part) const;
    /// whole [size*n] -> part [n], summed over ranks. `whole` is spoilt.
    Work reduceScatter(const Tensor& part, const Tensor& whole) const;
    /// Sums in place.
    Work allReduce(const Tensor& tensor) const;

    // These wait, and give every rank the same answer.
    template <typename Number>
    Number sum(Number value) const {
        if (size_ > 1) allReduce(at::from_blob(&value, {1}, c10::CppTypeToScalarType<Number>::value))();
        return value;
    }
    /// Each rank's, in order.
    std::vector<int64_t> exchange(int64_t value) const;
    std::vector<std::string> exchange(const std::string& text) const;
    /// Rank 0's.
    int64_t broadcast(int64_t value) const { return exchange(value).front(); }
    std::string broadcast(const std::string& text) const;

    /// As exchange(), but only rank 0 gets an answer, so the texts may be large.
    std::vector<std::string> gatherObject(std::string bytes) const;

    /// Runs `work`, which waits for the other ranks by means of its own.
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
