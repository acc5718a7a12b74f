#pragma once

#include "trainer/media/decode/decoder.h"
#include "trainer/media/decode/demuxer.h"

namespace reelsmith {

/// Decodes with FFmpeg. As in a player, a damaged packet costs only its own picture. Private to this folder.
class StreamDecoder : public Decoder {
public:
    StreamDecoder(const fs::path& file, Container::Study study);

    const AVFrame* next() override;
    Header header(const AVFrame& first) const override;
    bool metDamage() const override { return damaged_ || container_.metDamage(); }

    /// Before the first picture only.
    bool seekToKey(int64_t timestamp) { return container_.seekToKey(timestamp); }

    /// Allows pictures that are not `wanted` to be left out. Both are ascending timestamps, and must last.
    void needOnly(std::span<const int64_t> wanted, std::span<const int64_t> all);

private:
    void feed();

    Container container_;
    ffmpeg::Owned<AVCodecContext> codec_;
    ffmpeg::Owned<AVFrame> picture_{av_frame_alloc()};
    std::span<const int64_t> wanted_;
    std::span<const int64_t> all_;
    size_t wantedSent_ = 0;
    bool fedEnough_ = false;
    bool drained_ = false;
    bool damaged_ = false;
};

}  // namespace reelsmith
