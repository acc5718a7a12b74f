#include "trainer/media/decode/frame_tags.h"

#include <algorithm>
#include <cstring>

namespace reelsmith {
namespace {

std::string_view streamSideData(const AVStream& stream, AVPacketSideDataType type) {
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 15, 100)
    const AVPacketSideData* side =
        av_packet_side_data_get(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data, type);
    if (side == nullptr) return {};
    return {reinterpret_cast<const char*>(side->data), side->size};
#else
    size_t size = 0;
    const uint8_t* data = av_stream_get_side_data(&stream, type, &size);
    return {reinterpret_cast<const char*>(data), size};
#endif
}

TrackGeometry geometryOf(const Demuxer& demuxer) {
    const AVFormatContext& format = demuxer.format();
    const int index = demuxer.stream().index;
    if (ffmpeg::formatMatches(*format.iformat, "mov")) return readMp4Geometry(demuxer.file(), index);
    if (!ffmpeg::formatMatches(*format.iformat, "matroska")) return {};
    const auto videosBefore = std::count_if(
        format.streams, format.streams + index,
        [](const AVStream* stream) { return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO; });
    return readMatroskaGeometry(demuxer.file(), static_cast<int>(videosBefore));
}

/// Where mpv draws the line between BT.601 and BT.709.
bool isHighDefinition(const AVFrame& frame) {
    return frame.width >= 1280 || frame.height > 576;
}

}  // namespace

FrameTags::FrameTags(const Demuxer& demuxer, const std::optional<PngChunks>& png)
    : demuxer_(&demuxer),
      colors_(demuxer.containerColors()),
      profile_(png ? png->profile : streamSideData(demuxer.stream(), AV_PKT_DATA_ICC_PROFILE)),
      hasCodePoints_(png && png->codePoints),
      geometry_(geometryOf(demuxer)) {
    if (!hasCodePoints_) return;
    const auto [primaries, transfer] = *png->codePoints;
    if (primaries < AVCOL_PRI_NB) colors_.primaries = static_cast<AVColorPrimaries>(primaries);
    if (transfer < AVCOL_TRC_NB) colors_.transfer = static_cast<AVColorTransferCharacteristic>(transfer);
}

void FrameTags::apply(AVFrame& frame) {
    applyColors(frame);
    isCropped_ = geometry_.crops({frame.width, frame.height});
    if (!isCropped_) return;
    frame.crop_left = geometry_.left;
    frame.crop_top = geometry_.top;
    frame.crop_right = frame.width - geometry_.left - geometry_.cropped.width;
    frame.crop_bottom = frame.height - geometry_.top - geometry_.cropped.height;
    av_frame_apply_cropping(&frame, AV_FRAME_CROP_UNALIGNED);
}

void FrameTags::applyColors(AVFrame& frame) {
    // VP8 has no field for the matrix, and its decoder always says BT.601.
    const bool isVp8 = demuxer_->stream().codecpar->codec_id == AV_CODEC_ID_VP8;
    if (frame.colorspace == AVCOL_SPC_UNSPECIFIED || (isVp8 && colors_.matrix != AVCOL_SPC_UNSPECIFIED))
        frame.colorspace = colors_.matrix;
    if (frame.color_primaries == AVCOL_PRI_UNSPECIFIED) frame.color_primaries = colors_.primaries;
    if (frame.color_trc == AVCOL_TRC_UNSPECIFIED) frame.color_trc = colors_.transfer;
    if (frame.colorspace == AVCOL_SPC_UNSPECIFIED && !demuxer_->isStill() && isHighDefinition(frame))
        frame.colorspace = AVCOL_SPC_BT709;

    const std::string_view own = ffmpeg::sideData(frame, AV_FRAME_DATA_ICC_PROFILE);
    if (hasCodePoints_) {
        av_frame_remove_side_data(&frame, AV_FRAME_DATA_ICC_PROFILE);
    } else if (own.empty()) {
        ffmpeg::setIccProfile(frame, profile_);
    } else if (demuxer_->stream().codecpar->codec_id == AV_CODEC_ID_APNG) {
        profile_ = own;  // it comes with the first frame only
    }
}

double FrameTags::sampleAspectRatio(const AVFrame& frame) const {
    // FFmpeg works the stream's ratio out from the display size, and takes that for the whole frame's.
    if (isCropped_ && geometry_.sampleAspectRatio > 0) return geometry_.sampleAspectRatio;
    const AVRational ofStream = demuxer_->stream().sample_aspect_ratio;
    const bool streamHasOne = !isCropped_ && ofStream.num > 0 && ofStream.den > 0;
    return streamHasOne ? av_q2d(ofStream) : ffmpeg::sampleAspectRatio(frame);
}

std::optional<Orientation> FrameTags::orientation(const AVFrame& frame) const {
    std::string_view matrix = ffmpeg::sideData(frame, AV_FRAME_DATA_DISPLAYMATRIX);
    if (matrix.empty()) matrix = streamSideData(demuxer_->stream(), AV_PKT_DATA_DISPLAYMATRIX);
    // A stored (x, y) is shown at (m[0] x + m[3] y, m[1] x + m[4] y).
    std::array<int32_t, 9> m{};
    if (matrix.size() < sizeof m)
        return geometry_.orientation == Orientation() ? std::nullopt : std::optional(geometry_.orientation);
    std::memcpy(m.data(), matrix.data(), sizeof m);
    const bool transposed = std::abs(int64_t{m[1]}) > std::abs(int64_t{m[0]});
    return Orientation{transposed, (transposed ? m[1] : m[0]) < 0, (transposed ? m[3] : m[4]) < 0};
}

}  // namespace reelsmith
