#pragma once

// A sharded tensor is flattened and split into equal shards, of which the last are padded.

#include "trainer/distributed/comm/process_group.h"

namespace reelsmith {

/// One rank's part of a tensor: a flat shard or, if it is not sharded, the tensor itself. Scalars are
/// replicated.
struct LocalShard {
    Tensor local;
    Shape shape;  ///< of the full tensor
};
using LocalShards = std::map<std::string, LocalShard>;

/// Shards of large tensors align with the blocks of 8-bit optimizer state, so that rounding does not depend
/// on the number of ranks.
int64_t shardNumel(int64_t elements, int ranks);

/// Copies this rank's part of `full` into `local`, and leaves the padding alone.
void fillLocalShard(const Tensor& local, const Tensor& full, const ProcessGroup& shardGroup);

/// All-gathers the shards. A collective.
Tensor gatherFullTensor(const LocalShard& shard, const ProcessGroup& shardGroup);

using FetchFullTensor = std::function<Tensor(size_t index)>;

/// Runs `work` on rank 0 of `shardGroup`, while the other ranks join the gather of each tensor that it
/// fetches. Only one full tensor exists at a time.
void gatherOnFirstRank(const std::vector<LocalShard>& shards, const ProcessGroup& shardGroup,
                       const std::function<void(const FetchFullTensor&)>& work);

}  // namespace reelsmith
