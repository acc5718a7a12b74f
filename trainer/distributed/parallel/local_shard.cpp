#include "trainer/distributed/parallel/local_shard.h"

#include <ATen/core/grad_mode.h>

namespace reelsmith {

int64_t shardNumel(int64_t elements, int ranks) {
    const int64_t alignment = elements >= 4096 ? 256 : 8;
    return (elements + alignment * ranks - 1) / (alignment * ranks) * alignment;
}

void fillLocalShard(const Tensor& local, const Tensor& full, const ProcessGroup& shardGroup) {
    const at::NoGradGuard noGrad;
    if (local.dim() == 0) {
        local.copy_(full);
        return;
    }
    const int64_t first = shardGroup.rank() * local.numel();
    const Tensor part = full.flatten().slice(0, first, first + local.numel());
    local.view(-1).narrow(0, 0, part.numel()).copy_(part);
}

Tensor gatherFullTensor(const LocalShard& shard, const ProcessGroup& shardGroup) {
    Tensor local = shard.local.detach();
    if (local.dim() == 0) return local;
    const Tensor full = at::empty({shardGroup.size() * local.numel()}, local.options());
    shardGroup.allGather(full, local.flatten()).wait();
    return full.narrow(0, 0, c10::multiply_integers(shard.shape)).view(shard.shape);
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
            Tensor full =
                gatherFullTensor(shards.at(shardGroup.broadcast(static_cast<int64_t>(index))), shardGroup);
            shardGroup.guardedWait([&] { full = full.cpu(); });  // with NCCL, this is where the host waits
            return full;
        });
    } catch (...) {
        shardGroup.broadcast(noMore);
        throw;
    }
    shardGroup.broadcast(noMore);
}

}  // namespace reelsmith
