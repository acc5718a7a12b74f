#pragma once

#include <c10/core/Event.h>

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// An EMA of GPU tensors, stored in pinned host memory. It is updated on the GPU, a bucket at a time, on a
/// side stream, so that it overlaps the next step.
class OffloadedEma {
public:
    /// A power of two, as LibTorch rounds pinned memory up to one. A larger tensor has a bucket to itself.
    static constexpr int64_t bucketElements = int64_t{1} << 24U;

    /// Starts as a copy of `live`, which are fp32, contiguous and on one GPU.
    explicit OffloadedEma(const NamedTensors& live);
    OffloadedEma(const OffloadedEma&) = delete;
    OffloadedEma& operator=(const OffloadedEma&) = delete;
    ~OffloadedEma() = default;

    /// average += weight * (live - average), after the work that is already queued.
    void lerp(double weight);
    /// Work that is queued afterwards starts once lerp() has read the tensors.
    void blockCurrentStream() const;
    /// On the host. Waits for lerp().
    const NamedTensors& values() const;

private:
    struct Bucket {
        std::vector<Tensor> live;
        std::vector<int64_t> starts;  ///< in `flat`
        int64_t elements = 0;
        Tensor flat;

        /// The part of `all`, which is laid out as `flat`, for each tensor.
        std::vector<Tensor> views(const Tensor& all) const;
    };

    c10::Stream stream_;
    c10::Event updated_;
    std::vector<Bucket> buckets_;
    int64_t largestBucket_ = 0;
    NamedTensors values_;
};

}  // namespace reelsmith
