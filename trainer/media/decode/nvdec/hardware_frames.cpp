#include "trainer/media/decode/nvdec/hardware_frames.h"

extern "C" {
#include <libavutil/hwcontext.h>
}

namespace reelsmith {
namespace {

AVPixelFormat chooseDeviceFormat(AVCodecContext* codec, const AVPixelFormat* offered) {
    const AVPixelFormat format = codec->sw_pix_fmt;
    if (format != AV_PIX_FMT_YUV420P && format != AV_PIX_FMT_YUVJ420P && format != AV_PIX_FMT_YUV420P10)
        return AV_PIX_FMT_NONE;
    while (*offered != AV_PIX_FMT_NONE && *offered != AV_PIX_FMT_CUDA) ++offered;
    return *offered;
}

/// From NV12 or P010, which interleave U and V, and keep a sample in its word's high bits.
template <typename Sample, unsigned Shift>
void splitChroma(const AVFrame& from, AVFrame& to) {
    const auto row = [](const AVFrame& frame, int plane, ptrdiff_t y) {
        return reinterpret_cast<Sample*>(frame.data[plane] + y * frame.linesize[plane]);
    };
    const ptrdiff_t width = to.width;
    for (int y = 0; y < to.height; ++y) {
        const Sample* source = row(from, 0, y);
        Sample* luma = row(to, 0, y);
        for (ptrdiff_t x = 0; x < width; ++x) luma[x] = source[x] >> Shift;
    }
    for (int y = 0; y < to.height / 2; ++y) {
        const Sample* pairs = row(from, 1, y);
        Sample* u = row(to, 1, y);
        Sample* v = row(to, 2, y);
        for (ptrdiff_t x = 0; x < width / 2; ++x) {
            u[x] = pairs[2 * x] >> Shift;
            v[x] = pairs[2 * x + 1] >> Shift;
        }
    }
}

}  // namespace

void decodeOnDevice(AVCodecContext& codec, AVBufferRef& device) {
    codec.hw_device_ctx = av_buffer_ref(&device);
    codec.get_format = chooseDeviceFormat;
}

ffmpeg::Owned<AVFrame> downloadFrame(const AVCodecContext& codec, const AVFrame& frame) {
    // FFmpeg neither crops a device's frame at its left and top, nor copies the last chroma of an odd side.
    if (frame.format != AV_PIX_FMT_CUDA || frame.crop_left != 0 || frame.crop_top != 0 ||
        frame.width % 2 != 0 || frame.height % 2 != 0)
        return nullptr;
    const ffmpeg::Owned<AVFrame> copy(av_frame_alloc());
    if (av_hwframe_transfer_data(copy.get(), &frame, 0) < 0) return nullptr;
    const bool isDeep = codec.sw_pix_fmt == AV_PIX_FMT_YUV420P10;
    if (copy->format != (isDeep ? AV_PIX_FMT_P010 : AV_PIX_FMT_NV12)) return nullptr;
    ffmpeg::Owned<AVFrame> planar = ffmpeg::allocateFrame({frame.width, frame.height}, codec.sw_pix_fmt);
    if (av_frame_copy_props(planar.get(), &frame) < 0) return nullptr;
    isDeep ? splitChroma<uint16_t, 6>(*copy, *planar) : splitChroma<uint8_t, 0>(*copy, *planar);
    return planar;
}

}  // namespace reelsmith
