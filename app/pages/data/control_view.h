#pragma once

// A clip with its controls, as the pose recipe gets them.

#include "trainer/dataset/clip_dataset.h"
#include "trainer/dataset/sampling/random_resized_crop.h"

namespace reelsmith {

/// For an album, the view is one of its pictures.
ClipView viewWithControls(const ClipDataset& clips, int clip, const RandomResizedCrop& crop, Seed seed);

/// The clip and its controls, tiled two to a row. Throws BadInput.
Frames readWithControls(const ClipTracks& tracks, const ClipView& view, bool drawsFaces);

/// "skeleton, body; trains without hands"
std::string describeControls(const ClipTracks& tracks);

}  // namespace reelsmith
