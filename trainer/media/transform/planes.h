#pragma once

#include "trainer/media/ffmpeg.h"

namespace reelsmith {

/// A view of a frame as three aligned planes, YUV or RGB, which is the form that zimg reads.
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
        bool topField = false;  ///< only the even rows of a frame twice as high

        bool operator==(const Format&) const = default;
    };

    Format format;
    std::array<const uint8_t*, 3> data{};
    std::array<int, 3> stride{};
};

/// Views any decoded frame as Planes, without a copy if it is planar and aligned. Alpha is composited on
/// white. Deinterlaces by taking the top field, which needs no neighboring frames. Private to the media
/// layer.
class PlaneSplitter {
public:
    /// The view is valid while `frame` is, and until the next call. Throws BadInput.
    Planes split(const AVFrame& frame);

private:
    const AVFrame& align(const AVFrame& frame);
    Planes unpack(const AVFrame& frame, Planes::Format format, const std::array<int, 4>& strides);

    ffmpeg::Owned<AVFrame> aligned_;
    ffmpeg::Owned<SwsContext> converter_;
    ffmpeg::Owned<AVFrame> packed_;
    ffmpeg::Owned<AVFrame> planar_;
};

}  // namespace reelsmith
