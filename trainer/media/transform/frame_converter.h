#pragma once

#include <zimg.h>

#include "trainer/media/decode/video_info.h"
#include "trainer/media/transform/framing.h"
#include "trainer/media/transform/planes.h"

namespace reelsmith {

/// Converts decoded frames to upright SDR RGB. It crops and resizes first, so that only the output pixels are
/// color-converted. Private to the media layer.
class FrameConverter {
public:
    explicit FrameConverter(const Framing& framing) : framing_(framing) {}

    void convert(const AVFrame& frame, const Orientation& orientation, Frames& frames, int index);

private:
    void prepare();
    void store(Frames& frames, int index) const;

    Framing framing_;
    PlaneSplitter splitter_;
    Planes::Format format_;  // with orientation_, what graph_ was made for
    Orientation orientation_;
    std::shared_ptr<zimg_filter_graph> graph_;
    std::vector<std::byte> scratch_;
    ffmpeg::Owned<AVFrame> scaled_;  // planes of R, G and B as stored: bytes, or linear light for HDR
};

}  // namespace reelsmith
