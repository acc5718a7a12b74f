#pragma once

#include "trainer/base/io/local_file.h"
#include "trainer/media/ffmpeg.h"

namespace reelsmith {

/// The packets of a file's main video stream. FFmpeg is handed the bytes, with no name and no protocol, so
/// it can open nothing else. Private to this folder.
class Demuxer {
public:
    /// How FFmpeg learns of the stream: by decoding its start, or from the header where that says enough.
    enum class Probing : uint8_t { Packets, Header };

    /// Throws BadInput.
    Demuxer(const fs::path& file, Probing probing);
    Demuxer(const Demuxer&) = delete;
    Demuxer& operator=(const Demuxer&) = delete;
    ~Demuxer() = default;

    const LocalFile& file() const { return file_; }
    /// What the container says, which studying the stream may replace by the codec's "unspecified".
    AVColorSpace containerColorSpace() const;
    AVFormatContext& format() const { return *format_; }
    AVStream& stream() const { return *stream_; }
    /// One picture, whatever follows it: phones append depth maps and short videos to their photos.
    bool isStill() const;
    bool hadErrors() const { return damaged_; }

    /// Null at the end. A packet that the end of the file cut short is passed over.
    const AVPacket* next();
    /// Makes the key frame shown at `timestamp` the next packet, or returns false.
    bool seekToKeyframe(int64_t timestamp);

private:
    static int readBytes(void* self, uint8_t* buffer, int size);
    static int64_t seekBytes(void* self, int64_t offset, int whence);
    void openFormat();
    void chooseStream();

    LocalFile file_;
    int64_t position_ = 0;
    ffmpeg::Owned<AVIOContext> io_;
    ffmpeg::Owned<AVFormatContext> format_;
    AVStream* stream_ = nullptr;
    std::vector<AVColorSpace> containerColorSpaces_;  // by stream
    ffmpeg::Owned<AVPacket> packet_{av_packet_alloc()};
    bool packetIsNext_ = false;
    bool damaged_ = false;
};

}  // namespace reelsmith
