#include "trainer/media/decode/ffmpeg_decoder.h"

#include <algorithm>
#include <cstring>

#include "trainer/base/errors.h"
#include "trainer/media/decode/exif.h"

namespace reelsmith {
namespace {

const AVCodec* chooseCodec(const AVStream& stream) {
    const AVCodecID id = stream.codecpar->codec_id;
    // FFmpeg's own decoders ignore the alpha that WebM keeps beside VP8 and VP9.
    if (av_dict_get(stream.metadata, "alpha_mode", nullptr, 0) != nullptr &&
        (id == AV_CODEC_ID_VP8 || id == AV_CODEC_ID_VP9)) {
        const char* name = id == AV_CODEC_ID_VP8 ? "libvpx" : "libvpx-vp9";
        if (const AVCodec* codec = avcodec_find_decoder_by_name(name)) return codec;
    }
    return avcodec_find_decoder(id);
}

/// A JPEG's EXIF orientation is side data of the frame; a video's rotation is side data of the stream.
const uint8_t* displayMatrix(const AVStream& stream, const AVFrame& frame) {
    if (const AVFrameSideData* own = av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX))
        return own->data;
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 15, 100)
    const AVPacketSideData* side = av_packet_side_data_get(
        stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    return side == nullptr ? nullptr : side->data;
#else
    return av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
}

Orientation orientationOf(const uint8_t* matrix) {
    if (matrix == nullptr) return {};
    // A stored (x, y) is shown at (m[0] x + m[3] y, m[1] x + m[4] y).
    std::array<int32_t, 9> m{};
    std::memcpy(m.data(), matrix, sizeof m);
    const bool transposed = std::abs(int64_t{m[1]}) > std::abs(int64_t{m[0]});
    return {transposed, (transposed ? m[1] : m[0]) < 0, (transposed ? m[3] : m[4]) < 0};
}

}  // namespace

FfmpegDecoder::FfmpegDecoder(const fs::path& file, Demuxer::Probing probing) : demuxer_(file, probing) {
    const AVStream& stream = demuxer_.stream();
    const AVCodec* codec = chooseCodec(stream);
    if (codec == nullptr)
        throw BadInput("FFmpeg has no decoder for its video ({})",
                       avcodec_get_name(stream.codecpar->codec_id));
    codec_.reset(avcodec_alloc_context3(codec));
    avcodec_parameters_to_context(codec_.get(), stream.codecpar);
    codec_->pkt_timebase = stream.time_base;
    codec_->thread_count = 1;  // the callers work on several files at once
    // Header-only probing is used only for files that decoded without errors, and error concealment costs
    // time.
    if (probing == Demuxer::Probing::Header) codec_->error_concealment = 0;
    const int code = avcodec_open2(codec_.get(), codec, nullptr);
    if (code < 0) throw BadInput("its video cannot be decoded ({})", ffmpeg::errorText(code));
}

Decoder::Header FfmpegDecoder::header(const AVFrame& first) const {
    AVStream& stream = demuxer_.stream();
    const AVRational aspect = av_guess_sample_aspect_ratio(&demuxer_.format(), &stream, frame_.get());
    const AVRational rate = av_guess_frame_rate(&demuxer_.format(), &stream, nullptr);
    const bool compositesFrames = codec_->codec_id == AV_CODEC_ID_GIF || codec_->codec_id == AV_CODEC_ID_APNG;
    const uint8_t* matrix = displayMatrix(stream, first);
    const ImageTags tags = demuxer_.isStill() ? readImageTags(demuxer_.file()) : ImageTags();
    if (tags.isJpegInTiff)
        throw BadInput("it is a TIFF with JPEG compression, which FFmpeg misreads; save it as PNG");
    return {.orientation = matrix != nullptr ? orientationOf(matrix) : tags.orientation,
            .sampleAspectRatio = aspect.num > 0 && aspect.den > 0 ? av_q2d(aspect) : 1,
            .timeBase = av_q2d(stream.time_base),
            .fps = rate.den > 0 && !demuxer_.isStill() ? av_q2d(rate) : 0,
            .canSeek = !compositesFrames && !demuxer_.isStill()};
}

void FfmpegDecoder::skipAllExcept(std::span<const int64_t> wanted, std::span<const int64_t> all) {
    // Only H.264 flags non-reference frames reliably: in HEVC a higher temporal layer may still refer to one.
    // Interlaced fields may come in separate packets.
    const AVFieldOrder fields = demuxer_.stream().codecpar->field_order;
    if (codec_->codec_id != AV_CODEC_ID_H264 || fields > AV_FIELD_PROGRESSIVE) return;
    wanted_ = wanted;
    all_ = all;
}

const AVFrame* FfmpegDecoder::next() {
    for (int code = 0; (code = avcodec_receive_frame(codec_.get(), frame_.get())) < 0; sendPacket()) {
        damaged_ = damaged_ || (code != AVERROR(EAGAIN) && code != AVERROR_EOF);
        if (drained_) return nullptr;
    }
    damaged_ = damaged_ || frame_->decode_error_flags != 0 || (frame_->flags & AV_FRAME_FLAG_CORRUPT) != 0;
    if (frame_->colorspace == AVCOL_SPC_UNSPECIFIED) frame_->colorspace = demuxer_.containerColorSpace();
    return frame_.get();
}

void FfmpegDecoder::sendPacket() {
    const AVPacket* packet = inputDone_ ? nullptr : demuxer_.next();
    drained_ = packet == nullptr;
    inputDone_ = demuxer_.isStill();
    if (packet != nullptr && !wanted_.empty()) {
        const bool wanted = std::ranges::binary_search(wanted_, packet->pts);
        const bool skippable = !wanted && std::ranges::binary_search(all_, packet->pts);
        codec_->skip_frame = skippable ? AVDISCARD_NONREF : AVDISCARD_DEFAULT;
        // Draining flushes the last frames, for which the decoder would otherwise read ahead.
        inputDone_ = wanted && ++wantedSent_ == wanted_.size();
    }
    if (avcodec_send_packet(codec_.get(), packet) < 0) damaged_ = true;
}

}  // namespace reelsmith
