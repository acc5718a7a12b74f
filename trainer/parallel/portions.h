#pragma once

// How a tensor is shared among ranks: flattened, and cut into equal pieces of which the last are padded.

#include "trainer/parallel/group.h"

namespace reelsmith {

/// What one rank holds of a tensor: all of it, in its own shape, or a piece. A scalar is held by all.
struct Portion {
    Tensor held;
    Shape shape;  ///< of the whole
};
using Portions = std::map<std::string, Portion>;

/// Large tensors are cut between the blocks of 8-bit optimizer state, so that rounding does not depend on the
/// number of ranks.
int64_t pieceSize(int64_t elements, int ranks);

/// Copies this rank's part of `whole` into `held`, and leaves its padding alone.
void fillPortion(const Tensor& held, const Tensor& whole, const Group& holders);

/// The whole tensor, on every holder.
Tensor joinPortions(const Portion& portion, const Group& holders);

using FetchWhole = std::function<Tensor(size_t index)>;

/// Runs `work` on the first of `holders`, while the others help with whichever of `portions` it fetches. So
/// no rank ever has more than one of them whole.
void offerToFirst(const std::vector<Portion>& portions, const Group& holders,
                  const std::function<void(const FetchWhole&)>& work);

}  // namespace reelsmith
