#pragma once

#include "trainer/media/ffmpeg.h"

namespace reelsmith {

/// How a stream's stored pictures become what a player shows. Private to this folder.
struct Orientation {
    bool transposed = false;
    bool flipX = false;  ///< of the stored picture's axes
    bool flipY = false;
    double pixelAspect = 1;

    static Orientation of(AVFormatContext& format, AVStream& stream);
    Size displayed(Size stored) const;
};

/// Turns decoded pictures into upright RGB that covers a given size, cropped in the centre.
class PictureFitter {
public:
    explicit PictureFitter(const Orientation& orientation) : orientation_(orientation) {}

    void fit(const AVFrame& picture, Frames& frames, int index);

private:
    void scale(const AVFrame& picture, Size cover);

    Orientation orientation_;
    std::array<int, 7> prepared_{};  // what scaler_ was made for
    ffmpeg::Owned<SwsContext> scaler_;
    ffmpeg::Owned<AVFrame> scaled_;
};

}  // namespace reelsmith
