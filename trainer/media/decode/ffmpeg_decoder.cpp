#include "trainer/media/decode/ffmpeg_decoder.h"

#include <algorithm>
#include <bit>

#include "trainer/base/errors.h"
#include "trainer/media/decode/damage/packet_check.h"
#include "trainer/media/decode/nvdec/hardware_frames.h"
#include "trainer/media/decode/picture/exif.h"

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

/// The flags with which a decoder fails on damage. The MPEG and H.264 decoders flag the frame instead, and
/// with these would fail on harmless flaws.
int errorRecognition(AVCodecID codec) {
    switch (codec) {
        case AV_CODEC_ID_APNG: return AV_EF_EXPLODE | AV_EF_CRCCHECK;
        case AV_CODEC_ID_HEVC:
        case AV_CODEC_ID_MJPEG: return AV_EF_EXPLODE;
        default: return 0;
    }
}

/// Whether a decoder reports some damage only in the log, where it writes no harmless errors.
bool logsDamage(AVCodecID codec) {
    return codec == AV_CODEC_ID_FFV1 || codec == AV_CODEC_ID_GIF || codec == AV_CODEC_ID_TIFF;
}

/// Whether nothing refers to the frames that are flagged as non-reference, and each has a packet of its own,
/// which interlaced fields may not.
bool canSkipFrames(const AVCodecParameters& codec) {
    if (codec.field_order > AV_FIELD_PROGRESSIVE) return false;
    if (codec.codec_id != AV_CODEC_ID_HEVC) return codec.codec_id == AV_CODEC_ID_H264;
    // In HEVC a higher temporal layer may still refer to one. An hvcC record counts the layers.
    const std::span record(codec.extradata, codec.extradata_size);
    return record.size() > 21 && record[0] == 1 && ((record[21] >> 3U) & 7U) == 1;
}

std::optional<PngChunks> pngChunksOf(const Demuxer& demuxer) {
    if (!ffmpeg::formatMatches(*demuxer.format().iformat, "png_pipe,apng")) return std::nullopt;
    PngChunks chunks = readPngChunks(demuxer.file());
    if (!chunks.firstImageIsWhole || (demuxer.isStill() && !chunks.hasEnd))
        throw BadInput("it is a PNG file that is damaged or cut short");
    return chunks;
}

// A packet's number travels through the decoder to its frame. FFmpeg 6 changed the field for that.
#ifdef AV_CODEC_FLAG_COPY_OPAQUE
void numberPacket(AVCodecContext& codec, AVPacket& packet, int64_t number) {
    codec.flags |= AV_CODEC_FLAG_COPY_OPAQUE;
    packet.opaque = std::bit_cast<void*>(number);
}
int64_t packetNumber(const AVFrame& frame) {
    return std::bit_cast<int64_t>(frame.opaque);
}
#else
void numberPacket(AVCodecContext& codec, AVPacket& /*packet*/, int64_t number) {
    codec.reordered_opaque = number;
}
int64_t packetNumber(const AVFrame& frame) {
    return frame.reordered_opaque;
}
#endif

}  // namespace

FfmpegDecoder::FfmpegDecoder(const fs::path& file, Demuxer::Probing probing, AVBufferRef* device)
    : demuxer_(file, probing),
      png_(pngChunksOf(demuxer_)),
      tags_(demuxer_, png_),
      whole_(ffmpeg::formatMatches(*demuxer_.format().iformat, "mpegts,mpeg,mpegvideo,h264,hevc,m4v")) {
    const AVStream& stream = demuxer_.stream();
    const AVCodec* codec = chooseCodec(stream);
    if (codec == nullptr)
        throw BadInput("FFmpeg has no decoder for its video ({})",
                       avcodec_get_name(stream.codecpar->codec_id));
    codec_.reset(avcodec_alloc_context3(codec));
    avcodec_parameters_to_context(codec_.get(), stream.codecpar);
    codec_->pkt_timebase = stream.time_base;
    codec_->thread_count = 1;  // the callers work on several files at once
    codec_->err_recognition = errorRecognition(codec->id);
    if (device != nullptr) decodeOnDevice(*codec_, *device);
    const int code = avcodec_open2(codec_.get(), codec, nullptr);
    if (code < 0)
        throw BadInput("its video cannot be decoded: it is damaged or cut short, or of a rare kind ({})",
                       ffmpeg::errorText(code));
}

Decoder::Header FfmpegDecoder::header(const AVFrame& first) const {
    AVStream& stream = demuxer_.stream();
    const AVRational rate = av_guess_frame_rate(&demuxer_.format(), &stream, nullptr);
    const bool compositesFrames = codec_->codec_id == AV_CODEC_ID_GIF || codec_->codec_id == AV_CODEC_ID_APNG;
    const ImageTags tags = demuxer_.isStill() ? readImageTags(demuxer_.file()) : ImageTags();
    if (tags.isJpegInTiff)
        throw BadInput("it is a TIFF with JPEG compression, which FFmpeg misreads; save it as PNG");
    return {.orientation = tags_.orientation(first).value_or(tags.orientation),
            .sampleAspectRatio = tags_.sampleAspectRatio(first),
            .timeBase = av_q2d(stream.time_base),
            .fps = rate.den > 0 && !demuxer_.isStill() ? av_q2d(rate) : 0,
            .canSeek = !compositesFrames && !demuxer_.isStill()};
}

bool FfmpegDecoder::seekToKeyframe(int64_t timestamp) {
    // A damaged keyframe must not pass for the broken start of a broadcast.
    whole_ = WholeFrames(/*mayStartAnywhere=*/false);
    return demuxer_.seekToKeyframe(timestamp);
}

void FfmpegDecoder::beStrict() {
    // Until it has seen some frames, this one blames bits that are left over on an encoder's bug.
    if (codec_->codec_id == AV_CODEC_ID_MPEG4) codec_->err_recognition |= AV_EF_BUFFER;
}

void FfmpegDecoder::skipAllExcept(std::span<const int64_t> wanted, std::span<const int64_t> all) {
    wanted_ = wanted;
    all_ = all;
}

const AVFrame* FfmpegDecoder::next() {
    const ffmpeg::ErrorWatch watch(codec_.get(), [this] {
        if (logsDamage(codec_->codec_id)) whole_.addDecodingError();
    });
    while (!deviceFailed_) {
        const int code = avcodec_receive_frame(codec_.get(), frame_.get());
        if (code >= 0) {
            // The H.264 decoder itself holds frames back until they are recovered, which needs no keyframe.
            const bool isPredicted =
                frame_->pict_type > AV_PICTURE_TYPE_I && codec_->codec_id != AV_CODEC_ID_H264;
            if (!whole_.addFrame(*frame_, packetNumber(*frame_), isPredicted)) continue;
            if (codec_->hw_device_ctx != nullptr && !download()) continue;
            tags_.apply(*frame_);
            return frame_.get();
        }
        if (code != AVERROR(EAGAIN) && code != AVERROR_EOF) addError(code);
        if (drained_) return nullptr;
        sendPacket();
    }
    return nullptr;
}

/// Replaces the frame with a copy on the host. False for one that is not wanted, or on failure.
bool FfmpegDecoder::download() {
    if (!wanted_.empty() && !std::ranges::binary_search(wanted_, frame_->pts)) return false;
    ffmpeg::Owned<AVFrame> copy = downloadFrame(*codec_, *frame_);
    deviceFailed_ = !copy;
    if (copy) frame_ = std::move(copy);
    return !deviceFailed_;
}

const AVFrame* FfmpegDecoder::decodeAlone(const AVPacket& keyframe) {
    const ffmpeg::Owned<AVPacket> packet(av_packet_clone(&keyframe));
    if (!packet) throw std::bad_alloc();
    packet->flags &= ~AV_PKT_FLAG_DISCARD;  // an edit list may hide it
    numberPacket(*codec_, *packet, whole_.addPacket(*packet));
    if (avcodec_send_packet(codec_.get(), packet.get()) < 0) return nullptr;
    endInput();
    const AVFrame* frame = next();
    return whole_.isDamaged() ? nullptr : frame;
}

void FfmpegDecoder::addError(int code) {
    deviceFailed_ = codec_->hw_device_ctx != nullptr;
    if (code == AVERROR_PATCHWELCOME && demuxer_.isStill())
        throw BadInput("it is damaged or cut short, or of a kind that FFmpeg cannot decode");
    whole_.addDecodingError();
}

AVPacket* FfmpegDecoder::nextPacket() {
    if (inputDone_ || whole_.isDamaged()) return nullptr;
    AVPacket* packet = demuxer_.next();
    if (const auto damaged = demuxer_.damagedPacket()) whole_.addContainerError(*damaged);
    if (packet == nullptr && png_ && !png_->hasEnd) whole_.addContainerError(whole_.packets());
    return whole_.isDamaged() ? nullptr : packet;
}

void FfmpegDecoder::sendPacket() {
    AVPacket* packet = nextPacket();
    drained_ = packet == nullptr;
    // Drained soon after the keyframe of an open GOP, the H.264 decoder would drop the frames that it holds.
    if (inputDone_ && codec_->codec_id == AV_CODEC_ID_H264) codec_->flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
    inputDone_ = demuxer_.isStill();
    if (drained_) {
        whole_.addEndOfPackets();
        if (const int code = avcodec_send_packet(codec_.get(), nullptr); code < 0) addError(code);
        return;
    }
    if (!wanted_.empty() && canSkipFrames(*demuxer_.stream().codecpar)) {
        const bool wanted = std::ranges::binary_search(wanted_, packet->pts);
        const bool skippable = !wanted && std::ranges::binary_search(all_, packet->pts);
        codec_->skip_frame = skippable ? AVDISCARD_NONREF : AVDISCARD_DEFAULT;
        // Draining flushes the last frames, for which the decoder would otherwise read ahead.
        inputDone_ = wanted && ++wantedSent_ == wanted_.size();
    }
    numberPacket(*codec_, *packet, whole_.addPacket(*packet));
    const PacketState state = checkPacket(*demuxer_.stream().codecpar, *packet);
    if (state == PacketState::Zeroed) return whole_.addDecodingError();
    const int code = avcodec_send_packet(codec_.get(), packet);
    if (code < 0 && state != PacketState::NoPicture) addError(code);
}

}  // namespace reelsmith
