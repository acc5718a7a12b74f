#pragma once

#include "trainer/base/io/local_file.h"
#include "trainer/media/decode/damage/container_check.h"
#include "trainer/media/ffmpeg.h"

namespace reelsmith {

/// Reads the packets of a file's main video stream. FFmpeg gets a custom AVIOContext and no URL or protocol,
/// so it can open nothing else. Private to the media layer.
class Demuxer {
public:
    /// Where the stream's parameters come from: avformat_find_stream_info, or only the header if the format
    /// has them there.
    enum class Probing : uint8_t { Packets, Header };

    struct Colors {
        AVColorSpace matrix = AVCOL_SPC_UNSPECIFIED;
        AVColorPrimaries primaries = AVCOL_PRI_UNSPECIFIED;
        AVColorTransferCharacteristic transfer = AVCOL_TRC_UNSPECIFIED;
    };

    /// Throws BadInput.
    Demuxer(const fs::path& file, Probing probing);
    Demuxer(const Demuxer&) = delete;
    Demuxer& operator=(const Demuxer&) = delete;
    ~Demuxer() = default;

    const LocalFile& file() const { return file_; }
    /// Those in the container's header, which probing may overwrite with the codec's "unspecified".
    Colors containerColors() const;
    AVFormatContext& format() const { return *format_; }
    AVStream& stream() const { return *stream_; }
    /// Whether this is a still image. Data after it is ignored: phones append depth maps and short videos to
    /// photos.
    bool isStill() const;
    /// The first packet that the latest next() has found damaged or missing, counted from 0 among those that
    /// it gives. Looked for only with Probing::Packets.
    std::optional<int64_t> damagedPacket() const { return check_ ? check_->damagedPacket() : std::nullopt; }

    /// At the end: whether the last packet may be cut short, which only decoding would show.
    bool mayEndWithinPacket() const { return check_ && check_->mayEndWithinPacket(); }
    /// From 0 to 1.
    double fractionRead() const;

    /// Null at the end.
    AVPacket* next();
    /// Makes the keyframe with this pts the next packet, or returns false.
    bool seekToKeyframe(int64_t timestamp);

private:
    static int readBytes(void* self, uint8_t* buffer, int size);
    static int64_t seekBytes(void* self, int64_t offset, int whence);
    void openFormat();
    void chooseStream();
    ffmpeg::ErrorWatch watchErrors();

    LocalFile file_;
    int64_t position_ = 0;
    ffmpeg::Owned<AVIOContext> io_;
    ffmpeg::Owned<AVFormatContext> format_;
    AVStream* stream_ = nullptr;
    std::vector<Colors> containerColors_;  // by stream
    ffmpeg::Owned<AVPacket> packet_{av_packet_alloc()};
    bool packetIsNext_ = false;
    std::optional<int64_t> errorOffset_;  // where the demuxer first logged an error
    std::optional<ContainerCheck> check_;
};

}  // namespace reelsmith
