#pragma once

#include "trainer/media/ffmpeg.h"

namespace reelsmith {

/// A view of a picture as three aligned planes, YUV or RGB, which is the form that zimg reads.
struct Planes {
    struct Format {
        Size size;
        bool rgb = false;
        int depth = 8;
        int chromaShiftX = 0;  ///< log2 of the subsampling
        int chromaShiftY = 0;
        bool fullRange = true;
        AVColorSpace matrix = AVCOL_SPC_RGB;
        AVColorTransferCharacteristic transfer = AVCOL_TRC_UNSPECIFIED;
        AVColorPrimaries primaries = AVCOL_PRI_UNSPECIFIED;
        bool topField = false;  ///< the even rows alone, of a picture twice as high

        bool operator==(const Format&) const = default;
    };

    Format format;
    std::array<const uint8_t*, 3> data{};
    std::array<int, 3> stride{};
};

/// Views any decoded picture as Planes, without a copy if it is planar YUV. What is transparent is laid on
/// white. Of an interlaced picture it takes one field, which unlike a temporal filter needs no neighbours.
/// Private to this folder.
class PlaneSplitter {
public:
    /// The view lasts as long as `frame`, and until the next call. Throws BadInput.
    Planes split(const AVFrame& frame);

private:
    Planes unpack(const AVFrame& frame, Planes::Format format, const std::array<int, 4>& strides);

    ffmpeg::Owned<SwsContext> converter_;
    ffmpeg::Owned<AVFrame> packed_;
    ffmpeg::Owned<AVFrame> planar_;
};

}  // namespace reelsmith
