#pragma once

#include "trainer/media/decode/container/demuxer.h"
#include "trainer/media/decode/container/track_geometry.h"
#include "trainer/media/decode/picture/png_chunks.h"

namespace reelsmith {

/// Completes decoded frames with what the file says of their colours and geometry, or else with what players
/// assume. Private to the media layer.
class FrameTags {
public:
    FrameTags(const Demuxer& demuxer, const std::optional<PngChunks>& png);

    void apply(AVFrame& frame);
    /// Of a frame that has been through apply(). The container overrules the codec.
    double sampleAspectRatio(const AVFrame& frame) const;
    /// Empty if neither the frame nor the container gives one.
    std::optional<Orientation> orientation(const AVFrame& frame) const;

private:
    void applyColors(AVFrame& frame);

    const Demuxer* demuxer_;
    Demuxer::Colors colors_;
    std::string profile_;
    bool hasCodePoints_ = false;  // a PNG's cICP chunk, which overrules its profile
    TrackGeometry geometry_;
    bool isCropped_ = false;
};

}  // namespace reelsmith
