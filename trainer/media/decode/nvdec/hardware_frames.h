#pragma once

#include "trainer/media/ffmpeg.h"

namespace reelsmith {

// Private to the media layer.

/// Makes `codec` decode on `device`, or fail: never in software. For 4:2:0 of 8 or 10 bits. Call before it is
/// opened.
void decodeOnDevice(AVCodecContext& codec, AVBufferRef& device);

/// A copy on the host of a frame from such a decoder, in the format that software gives. Null on failure.
ffmpeg::Owned<AVFrame> downloadFrame(const AVCodecContext& codec, const AVFrame& frame);

}  // namespace reelsmith
