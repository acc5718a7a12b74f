#pragma once

#include <zimg.h>

#include "trainer/media/decode/video_info.h"
#include "trainer/media/transform/framing.h"
#include "trainer/media/transform/planes.h"

namespace reelsmith {

/// How a decoded frame lies in the upright image that a Framing refers to.
struct Placement {
    Orientation orientation;
    /// The frame's displayed aspect ratio over the image's. If not 1, its middle is cropped to the image's
    /// shape.
    double relativeAspect = 1;

    bool operator==(const Placement&) const = default;
};

Placement placementOf(const VideoInfo& info, int index);

/// Converts decoded frames to upright sRGB. It crops and resizes first, so that only the output pixels are
/// color-converted. Private to the media layer.
class FrameConverter {
public:
    explicit FrameConverter(const Framing& framing) : framing_(framing) {}

    void convert(const AVFrame& frame, const Placement& placement, Frames& frames, int index);

private:
    void prepare();
    void store(Frames& frames, int index) const;

    Framing framing_;
    PlaneSplitter splitter_;
    Planes::Format format_;  // with placement_, what graph_ was made for
    Placement placement_;
    std::shared_ptr<zimg_filter_graph> graph_;
    std::vector<std::byte> scratch_;
    ffmpeg::Owned<AVFrame> scaled_;  // planes of R, G and B as stored: bytes, or linear light for HDR
};

}  // namespace reelsmith
