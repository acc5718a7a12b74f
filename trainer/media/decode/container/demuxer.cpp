#include "trainer/media/decode/container/demuxer.h"

#include <tuple>
#include <utility>

#include "trainer/base/errors.h"
#include "trainer/media/decode/decoder.h"

namespace reelsmith {
namespace {

constexpr int bufferBytes = 1 << 16;

using ffmpeg::formatMatches;

[[noreturn]] void cannotOpen(int code) {
    throw BadInput(
        "it cannot be opened as a video or picture: it is damaged or cut short, or of another kind ({})",
        ffmpeg::errorText(code));
}

}  // namespace

Demuxer::Demuxer(const fs::path& file, Probing probing) : file_(file) {
    ffmpeg::disableLogging();
    if (file_.size() == 0) throw BadInput("it is empty");
    openFormat();
    for (const AVStream* stream : std::span(format_->streams, format_->nb_streams)) {
        expectFrameSize(stream->codecpar->width, stream->codecpar->height);
        const AVCodecParameters& codec = *stream->codecpar;
        containerColors_.push_back({codec.color_space, codec.color_primaries, codec.color_trc});
    }
    if (probing == Probing::Packets || !formatMatches(*format_->iformat, "mov,matroska")) {
        const auto watch = watchErrors();
        if (const int code = avformat_find_stream_info(format_.get(), nullptr); code < 0) cannotOpen(code);
    }
    chooseStream();
    if (probing == Probing::Packets) check_.emplace(file_, *format_, *stream_);
}

// These demuxers log damage, and then go on or report a proper end.
ffmpeg::ErrorWatch Demuxer::watchErrors() {
    return {format_.get(), [this] {
                if (!errorOffset_ && formatMatches(*format_->iformat, "matroska,asf,flv,ogg"))
                    errorOffset_ = avio_tell(io_.get());
            }};
}

void Demuxer::openFormat() {
    io_.reset(avio_alloc_context(static_cast<uint8_t*>(av_malloc(bufferBytes)), bufferBytes, 0, this,
                                 readBytes, nullptr, seekBytes));
    const AVInputFormat* kind = nullptr;
    int code = av_probe_input_buffer2(io_.get(), &kind, "", nullptr, 0, 0);
    if (code < 0) cannotOpen(code);
    if (formatMatches(*kind, "concat,dash,hls,imf,sdp"))
        throw BadInput("it is a playlist that points to other files or addresses, not a video");

    AVFormatContext* format = avformat_alloc_context();
    format->pb = io_.get();
    AVDictionary* options = nullptr;
    av_dict_set(&options, "protocol_whitelist", "none", 0);
    code = avformat_open_input(&format, "", kind, &options);
    av_dict_free(&options);
    format_.reset(format);
    if (code < 0 && formatMatches(*kind, "mov"))
        throw BadInput("it is damaged or cut short: its index is missing or cannot be read");
    if (code < 0) cannotOpen(code);
}

// Takes the default stream, or else the largest; a single picture beside a video is its cover.
// av_find_best_stream's choice depends on probing.
void Demuxer::chooseStream() {
    const auto rank = [](const AVStream* s) {
        return std::tuple(s->nb_frames != 1, (s->disposition & AV_DISPOSITION_DEFAULT) != 0,
                          int64_t{s->codecpar->width} * s->codecpar->height);
    };
    for (AVStream* stream : std::span(format_->streams, format_->nb_streams)) {
        stream->discard = AVDISCARD_ALL;
        const bool isVideo = stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
                             (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0;
        if (isVideo && (stream_ == nullptr || rank(stream) > rank(stream_))) stream_ = stream;
    }
    if (stream_ == nullptr) throw BadInput("it has no video stream");
    stream_->discard = AVDISCARD_DEFAULT;
    expectFrameSize(stream_->codecpar->width, stream_->codecpar->height);
}

Demuxer::Colors Demuxer::containerColors() const {
    return stream_->index < std::ssize(containerColors_) ? containerColors_[stream_->index] : Colors();
}

bool Demuxer::isStill() const {
    return std::string_view(format_->iformat->name).ends_with("_pipe") ||
           formatMatches(*format_->iformat, "mjpeg");
}

double Demuxer::fractionRead() const {
    return std::min(1.0, static_cast<double>(position_) / static_cast<double>(file_.size()));
}

AVPacket* Demuxer::next() {
    if (std::exchange(packetIsNext_, false)) return packet_.get();
    const auto watch = watchErrors();
    int code = 0;
    do {
        av_packet_unref(packet_.get());
        code = av_read_frame(format_.get(), packet_.get());
        // An empty packet stands for a repeated frame, and would tell the decoder to drain.
    } while (code >= 0 && (packet_->stream_index != stream_->index || packet_->size == 0));
    if (check_) {
        if (errorOffset_) check_->addError(*errorOffset_);
        code < 0 ? check_->addEnd(code) : check_->addPacket(*packet_);
    }
    return code < 0 ? nullptr : packet_.get();
}

bool Demuxer::seekToKeyframe(int64_t timestamp) {
    // Containers without an index seek by dts, and so land just after the packet.
    for (const int seconds : {0, 1}) {
        const int64_t target = timestamp - av_rescale_q(seconds, {1, 1}, stream_->time_base);
        if (av_seek_frame(format_.get(), stream_->index, target, AVSEEK_FLAG_BACKWARD) < 0) continue;
        for (const AVPacket* packet = next(); packet != nullptr && packet->dts <= timestamp;
             packet = next()) {
            packetIsNext_ = packet->pts == timestamp && (packet->flags & AV_PKT_FLAG_KEY) != 0;
            if (packetIsNext_) return true;
        }
    }
    return false;
}

int Demuxer::readBytes(void* self, uint8_t* buffer, int size) {
    auto& demuxer = *static_cast<Demuxer*>(self);
    const int64_t count =
        demuxer.file_.readAt(demuxer.position_, {reinterpret_cast<char*>(buffer), static_cast<size_t>(size)});
    if (count <= 0) return count == 0 ? AVERROR_EOF : AVERROR(errno);
    demuxer.position_ += count;
    return static_cast<int>(count);
}

int64_t Demuxer::seekBytes(void* self, int64_t offset, int whence) {
    auto& demuxer = *static_cast<Demuxer*>(self);
    if (whence == AVSEEK_SIZE) return demuxer.file_.size();
    if (whence != SEEK_SET || offset < 0) return AVERROR(EINVAL);
    return demuxer.position_ = offset;
}

}  // namespace reelsmith
