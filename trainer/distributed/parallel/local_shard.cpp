#include "trainer/distributed/parallel/local_shard.h"

#include <ATen/core/grad_mode.h>

namespace reelsmith {

int64_t shardNumel(int64_t elements, int ranks) {
    const int64_t grain = elements >= 4096 ? 256 : 8;
    return (elements + grain * ranks - 1) / (grain * ranks) * grain;
}

void fillLocalShard(const Tensor& held, const Tensor& whole, const ProcessGroup& shardGroup) {
    const at::NoGradGuard noGrad;
    if (held.dim() == 0) {
        held.copy_(whole);
        return;
    }
    const int64_t first = shardGroup.rank() * held.numel();
    const Tensor part = whole.flatten().slice(0, first, first + held.numel());
    held.view(-1).narrow(0, 0, part.numel()).copy_(part);
}

Tensor gatherFullTensor(const LocalShard& portion, const ProcessGroup& shardGroup) {
    Tensor held = portion.local.detach();
    if (held.dim() == 0) return held;
    const Tensor whole = at::empty({shardGroup.size() * held.numel()}, held.options());
    shardGroup.allGather(whole, held.flatten())();
    return whole.narrow(0, 0, c10::multiply_integers(portion.shape)).view(portion.shape);
}

void gatherOnFirstRank(const std::vector<LocalShard>& shards, const ProcessGroup& shardGroup,
                       const std::function<void(const FetchFullTensor&)>& work) {
    constexpr int64_t noMore = -1;
    if (shardGroup.rank() != 0) {
        for (int64_t index = shardGroup.broadcast(noMore); index != noMore;
             index = shardGroup.broadcast(noMore))
            gatherFullTensor(shards.at(index), shardGroup);
        return;
    }
    try {
        work([&](size_t index) {
            Tensor whole =
                gatherFullTensor(shards.at(shardGroup.broadcast(static_cast<int64_t>(index))), shardGroup);
            shardGroup.guardedWait([&] { whole = whole.cpu(); });  // with NCCL, this is where the host waits
            return whole;
        });
    } catch (...) {
        shardGroup.broadcast(noMore);
        throw;
    }
    shardGroup.broadcast(noMore);
}

}  // namespace reelsmith
