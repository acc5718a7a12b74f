#pragma once

namespace reelsmith {

/// Which clips a model can train on.
struct ClipRequirements {
    int sizeMultiple = 1;  ///< of width and height
    int frameStep = 1;     ///< frame counts are frameStep × n + frameOffset, such as 4n+1
    int frameOffset = 0;
    bool acceptsImages = true;
    int latentChannels = 0;  ///< of pre-encoded clips; with 0 they are skipped
    int textWidth = 0;       ///< of their text embeddings; with 0 it is not checked
    double fps = 16;         ///< the model's frame rate, which `data.fps: auto` stands for
    int minWidth = 0;        ///< smaller clips are skipped
    int minHeight = 0;
    const char* minSizeReason = "";        ///< completes "it is 64×64, and ... 128×128"
    const char* noStillsReason = nullptr;  ///< with one, no sample has one frame, or is made from a still
};

}  // namespace reelsmith
