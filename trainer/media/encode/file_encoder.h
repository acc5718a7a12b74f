#pragma once

#include <vector>

#include "trainer/media/ffmpeg.h"

namespace reelsmith {

/// Encodes and muxes frames into a file with one video stream. Private to the media and gif layers.
class FileEncoder {
public:
    using Options = std::vector<std::pair<const char*, std::string>>;

    /// `name` is FFmpeg's name for the encoder. Configure codec() before open().
    FileEncoder(fs::path file, const char* name, Size size);

    AVCodecContext& codec() { return *codec_; }
    void open(const Options& codecOptions, const char* format, const Options& formatOptions);
    void add(const AVFrame& frame) { encode(&frame); }
    void finish();

    /// Throws, naming the file, if `code` is one of FFmpeg's errors.
    void check(int code) const;

private:
    /// Null flushes the encoder.
    void encode(const AVFrame* frame);

    fs::path file_;
    ffmpeg::Owned<AVCodecContext> codec_;
    ffmpeg::Owned<AVFormatContext> format_;
};

}  // namespace reelsmith
