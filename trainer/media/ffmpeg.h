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
#include "trainer/media/ffmpeg_log.h"
#include "trainer/media/frames.h"

namespace reelsmith::ffmpeg {

struct Free {
    void operator()(AVCodecContext* codec) const { avcodec_free_context(&codec); }
    void operator()(AVCodecParserContext* parser) const { av_parser_close(parser); }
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

/// `names` has commas between them.
inline bool formatMatches(const AVInputFormat& format, const char* names) {
    return av_match_list(format.name, names, ',') > 0;
}

/// Empty if the frame has none of this type.
inline std::string_view sideData(const AVFrame& frame, AVFrameSideDataType type) {
    const AVFrameSideData* side = av_frame_get_side_data(&frame, type);
    if (side == nullptr) return {};
    return {reinterpret_cast<const char*>(side->data), side->size};
}

inline void setIccProfile(AVFrame& frame, std::string_view profile) {
    if (profile.empty()) return;
    const AVFrameSideData* side = av_frame_new_side_data(&frame, AV_FRAME_DATA_ICC_PROFILE, profile.size());
    if (side == nullptr) throw std::bad_alloc();
    profile.copy(reinterpret_cast<char*>(side->data), profile.size());
}

/// 1 if the frame gives none.
inline double sampleAspectRatio(const AVFrame& frame) {
    const AVRational ratio = frame.sample_aspect_ratio;
    return ratio.num > 0 && ratio.den > 0 ? av_q2d(ratio) : 1;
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
