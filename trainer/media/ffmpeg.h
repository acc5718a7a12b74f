#pragma once

// Owning pointers and helpers for FFmpeg's C API. Private to the media and gif layers.

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/display.h>
#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include <array>
#include <memory>
#include <string>

#include "trainer/base/io/files.h"
#include "trainer/media/frames.h"

namespace reelsmith::ffmpeg {

struct Free {
    void operator()(AVCodecContext* codec) const { avcodec_free_context(&codec); }
    void operator()(AVFrame* frame) const { av_frame_free(&frame); }
    void operator()(AVPacket* packet) const { av_packet_free(&packet); }
    void operator()(AVIOContext* io) const {
        av_freep(static_cast<void*>(&io->buffer));
        avio_context_free(&io);
    }
    void operator()(SwsContext* scaler) const { sws_freeContext(scaler); }
    void operator()(AVFormatContext* format) const {
        if (format->iformat != nullptr) return avformat_close_input(&format);
        avio_closep(&format->pb);
        avformat_free_context(format);
    }
};

template <typename T>
using Owned = std::unique_ptr<T, Free>;

inline std::string errorText(int code) {
    std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
    av_strerror(code, text.data(), text.size());
    return text.data();
}

/// With an explicit protocol, no file name can be mistaken for a URL.
inline std::string localUrl(const fs::path& file) {
    return "file:" + fs::absolute(file).string();
}

/// FFmpeg's log would break up the progress bar, and its errors also come as return codes.
inline void disableLogging() {
    [[maybe_unused]] static const bool once = (av_log_set_level(AV_LOG_QUIET), true);
}

/// A frame with FFmpeg's row padding, since its SIMD code reads and writes past the last pixel.
inline Owned<AVFrame> allocateFrame(Size size, AVPixelFormat format) {
    Owned<AVFrame> frame(av_frame_alloc());
    frame->width = size.width;
    frame->height = size.height;
    frame->format = format;
    if (av_frame_get_buffer(frame.get(), 64) < 0) throw std::bad_alloc();
    return frame;
}

/// Copies one frame of a clip into an RGB24 frame of the same size.
inline void copyRgb(const Frames& frames, int index, AVFrame& frame) {
    const int rowBytes = 3 * frames.size.width;
    av_image_copy_plane(frame.data[0], frame.linesize[0], frames.pixel(index, 0, 0), rowBytes, rowBytes,
                        frames.size.height);
}

// FFmpeg 6.1 turned these fields into flags.
#ifdef AV_FRAME_FLAG_KEY
inline bool isKeyframe(const AVFrame& frame) {
    return (frame.flags & AV_FRAME_FLAG_KEY) != 0;
}
inline bool isInterlaced(const AVFrame& frame) {
    return (frame.flags & AV_FRAME_FLAG_INTERLACED) != 0;
}
#else
inline bool isKeyframe(const AVFrame& frame) {
    return frame.key_frame != 0;
}
inline bool isInterlaced(const AVFrame& frame) {
    return frame.interlaced_frame != 0;
}
#endif

}  // namespace reelsmith::ffmpeg
