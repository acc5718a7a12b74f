#pragma once

// Which controls a pose model trained with. Its weights do not show that, so its run records it.

#include <span>

#include "trainer/dataset/clip_dataset.h"

namespace reelsmith {

/// The controls that clips may lack, as indices into controlNames.
inline constexpr std::array<size_t, 2> optionalControls{1, 2};

/// The setting that records how often the training clips had the control: always, sometimes, never, or auto
/// if that is not known.
std::string controlUsageKey(size_t control);

/// `config` with those settings filled in from the `members` of `clips`.
Config withControlUsage(Config config, const ClipDataset& clips, std::span<const int64_t> members);

/// Whether a model trained with that `usage` has seen the control present, or absent.
bool matchesControlUsage(std::string_view usage, bool isPresent);

/// Likewise for all the controls of a clip.
bool matchesControlUsage(const Config& config, const ClipTracks& tracks);

}  // namespace reelsmith
