#pragma once

#include "trainer/media/decode/container/demuxer.h"
#include "trainer/media/decode/damage/whole_frames.h"
#include "trainer/media/decode/decoder.h"
#include "trainer/media/decode/frame_tags.h"

namespace reelsmith {

/// Decodes with libavcodec. It starts at the first keyframe, and stops soon after the first damage. Private
/// to the media layer.
class FfmpegDecoder : public Decoder {
public:
    /// With a hardware `device`, it decodes there, and ends at the first error.
    FfmpegDecoder(const fs::path& file, Demuxer::Probing probing, AVBufferRef* device = nullptr);

    const AVFrame* next() override;
    Header header(const AVFrame& first) const override;
    std::optional<int> framesBeforeDamage() const override { return whole_.countBeforeDamage(); }
    void endInput() override { inputDone_ = true; }
    double fractionRead() const override { return demuxer_.fractionRead(); }

    // For a caller that reads the packets itself, in place of next().
    Demuxer& demuxer() { return demuxer_; }
    /// Can be called once. Null unless the frame is whole.
    const AVFrame* decodeAlone(const AVPacket& keyframe);

    /// Call before the first next().
    bool seekToKeyframe(int64_t timestamp);
    /// Also takes for damage what a decoder forgives just after a seek, but not in mid-stream.
    void beStrict();

    /// Lets the decoder skip frames that are not `wanted`. Both are ascending timestamps, and must outlive
    /// the decoder.
    void skipAllExcept(std::span<const int64_t> wanted, std::span<const int64_t> all);

private:
    bool download();
    AVPacket* nextPacket();
    void sendPacket();
    void addError(int code);

    Demuxer demuxer_;
    std::optional<PngChunks> png_;
    FrameTags tags_;
    WholeFrames whole_;
    ffmpeg::Owned<AVCodecContext> codec_;
    ffmpeg::Owned<AVFrame> frame_{av_frame_alloc()};
    std::span<const int64_t> wanted_;
    std::span<const int64_t> all_;
    size_t wantedSent_ = 0;
    bool inputDone_ = false;
    bool drained_ = false;
    bool deviceFailed_ = false;
};

}  // namespace reelsmith
