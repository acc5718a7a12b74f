#pragma once

#include "trainer/media/decode/decoder.h"
#include "trainer/media/decode/demuxer.h"

namespace reelsmith {

/// Decodes with libavcodec. As in a player, a corrupt packet loses only its own frame. Private to the media
/// layer.
class FfmpegDecoder : public Decoder {
public:
    FfmpegDecoder(const fs::path& file, Demuxer::Probing probing);

    const AVFrame* next() override;
    Header header(const AVFrame& first) const override;
    bool hadErrors() const override { return damaged_ || demuxer_.hadErrors(); }

    /// Call before the first next().
    bool seekToKeyframe(int64_t timestamp) { return demuxer_.seekToKeyframe(timestamp); }

    /// Lets the decoder skip frames that are not `wanted`. Both are ascending timestamps, and must outlive
    /// the decoder.
    void skipAllExcept(std::span<const int64_t> wanted, std::span<const int64_t> all);

private:
    void sendPacket();

    Demuxer demuxer_;
    ffmpeg::Owned<AVCodecContext> codec_;
    ffmpeg::Owned<AVFrame> frame_{av_frame_alloc()};
    std::span<const int64_t> wanted_;
    std::span<const int64_t> all_;
    size_t wantedSent_ = 0;
    bool inputDone_ = false;
    bool drained_ = false;
    bool damaged_ = false;
};

}  // namespace reelsmith
