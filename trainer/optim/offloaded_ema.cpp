#include "trainer/optim/offloaded_ema.h"

#include <c10/core/StreamGuard.h>

#include "trainer/weights/transfer.h"

namespace reelsmith {
namespace {

/// In elements. Kernels load aligned tensors as vectors.
constexpr int64_t viewAlignment = 4;

}  // namespace

std::vector<Tensor> OffloadedEma::Bucket::views(const Tensor& all) const {
    std::vector<Tensor> parts(live.size());
    for (size_t i = 0; i < live.size(); ++i)
        parts[i] = all.narrow(0, starts[i], live[i].numel()).view_as(live[i]);
    return parts;
}

OffloadedEma::OffloadedEma(const NamedTensors& live)
    : stream_(sideStream(live.begin()->second.device(), SideWork::Averages)),
      updated_(stream_.device_type()) {
    for (const auto& [name, tensor] : live) {
        const int64_t room = (tensor.numel() + viewAlignment - 1) / viewAlignment * viewAlignment;
        if (buckets_.empty() || buckets_.back().elements + room > bucketElements) buckets_.emplace_back();
        Bucket& bucket = buckets_.back();
        bucket.live.push_back(tensor.detach());
        bucket.starts.push_back(std::exchange(bucket.elements, bucket.elements + room));
    }
    auto entry = live.begin();
    for (Bucket& bucket : buckets_) {
        largestBucket_ = std::max(largestBucket_, bucket.elements);
        bucket.flat = at::empty({bucket.elements}, at::dtype(at::kFloat).pinned_memory(true));
        for (const Tensor& view : bucket.views(bucket.flat)) {
            values_[entry->first] = view.copy_(entry->second.detach());
            ++entry;
        }
    }
}

void OffloadedEma::lerp(double weight) {
    waitStream(stream_, currentStream(stream_.device()));
    const c10::StreamGuard averaging(stream_);
    const Tensor staging = at::empty({largestBucket_}, at::device(stream_.device()).dtype(at::kFloat));
    for (const Bucket& bucket : buckets_) {
        const Tensor flat = staging.narrow(0, 0, bucket.elements).copy_(bucket.flat, /*non_blocking=*/true);
        at::_foreach_lerp_(bucket.views(flat), bucket.live, weight);
        bucket.flat.copy_(flat, /*non_blocking=*/true);
    }
    updated_.record(stream_);
}

void OffloadedEma::blockCurrentStream() const {
    updated_.block(currentStream(stream_.device()));
}

const NamedTensors& OffloadedEma::values() const {
    updated_.synchronize();
    return values_;
}

}  // namespace reelsmith
