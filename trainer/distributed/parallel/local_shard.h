#pragma once

// How a tensor is shared among ranks: flattened, and cut into equal pieces of which the last are padded.

#include "trainer/distributed/comm/process_group.h"

namespace reelsmith {

/// What one rank holds of a tensor: all of it, in its own shape, or a piece. A scalar is held by all.
struct LocalShard {
    Tensor local;
    Shape shape;  ///< of the whole
};
using LocalShards = std::map<std::string, LocalShard>;

/// Large tensors are cut between the blocks of 8-bit optimizer state, so that rounding does not depend on the
/// number of ranks.
int64_t shardNumel(int64_t elements, int ranks);

/// Copies this rank's part of `whole` into `local`, and leaves its padding alone.
void fillLocalShard(const Tensor& local, const Tensor& whole, const ProcessGroup& shardGroup);

/// The whole tensor, on every holder.
Tensor gatherFullTensor(const LocalShard& portion, const ProcessGroup& shardGroup);

using FetchFullTensor = std::function<Tensor(size_t index)>;

/// Runs `work` on the first of `shardGroup`, while the others help with whichever of `shards` it fetches. So
/// no rank ever has more than one of them whole.
void gatherOnFirstRank(const std::vector<LocalShard>& shards, const ProcessGroup& shardGroup,
                       const std::function<void(const FetchFullTensor&)>& work);

}  // namespace reelsmith
