#pragma once

// Which controls a pose model trained with. Its weights do not show that, so its run records it.

#include <span>

#include "trainer/dataset/clip_dataset.h"

namespace reelsmith {

/// Those that clips may lack, by their places in controlNames.
inline constexpr std::array<size_t, 2> optionalControls{1, 2};

/// The setting that says how many of the clips had it: always, sometimes, never, or auto if that is not
/// known.
std::string controlUsageKey(size_t control);

/// `config` with those settings as `members` of `clips` have it.
Config withControlUsage(Config config, const ClipDataset& clips, std::span<const int64_t> members);

/// Whether a model that trained as `use` says has ever met that control so.
bool matchesControlUsage(std::string_view use, bool isPresent);

/// Likewise for all the controls of a clip.
bool matchesControlUsage(const Config& config, const ClipTracks& tracks);

}  // namespace reelsmith
