#pragma once

// Loss masks: a picture, a video or a folder of frames that says where a clip trains.

#include "trainer/dataset/folders/loose_names.h"
#include "trainer/dataset/pose/tracks.h"

namespace reelsmith {

/// [count, height, width] bytes, from 0 where nothing trains to 255. A single frame stands for every frame.
struct MaskFrames {
    int count = 0;
    Size size;
    std::vector<uint8_t> values;
};

/// The files and folders with the clip's name, in the deepest subfolder of `masks` that has any and is called
/// as the clip's folders are. Several are ambiguous.
std::vector<std::string> findMasks(const std::string& clip, const std::string& masks, LoosePaths& paths);

/// Opens the one of `found` that is the mask of `clip`. Throws BadInput, which says why it cannot be.
Track openMask(const std::vector<std::string>& found, const std::string& clip, const MediaInfo& media,
               const Track::ProbeFunction& probe);

/// Cuts `mask` as the clip's `frames` are cut by `framing`. Throws BadInput.
MaskFrames readMask(const Track& mask, std::span<const int> frames, const Framing& framing);

}  // namespace reelsmith
