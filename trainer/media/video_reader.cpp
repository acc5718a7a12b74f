#include "trainer/media/video_reader.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "trainer/base/errors.h"
#include "trainer/media/picture_fitter.h"

namespace reelsmith {
namespace {

using ffmpeg::Owned;

/// A file's main video stream.
class Stream {
public:
    explicit Stream(const fs::path& file) {
        ffmpeg::silence();
        AVDictionary* options = nullptr;
        av_dict_set(&options, "protocol_whitelist", "file", 0);
        AVFormatContext* format = nullptr;
        int code = avformat_open_input(&format, ffmpeg::localUrl(file).c_str(), nullptr, &options);
        av_dict_free(&options);
        format_.reset(format);
        if (code >= 0) code = avformat_find_stream_info(format, nullptr);
        if (code < 0) throw BadInput("it cannot be opened as a video ({})", ffmpeg::errorText(code));

        const AVCodec* decoder = nullptr;
        const int index = av_find_best_stream(format, AVMEDIA_TYPE_VIDEO, -1, -1, &decoder, 0);
        if (index == AVERROR_DECODER_NOT_FOUND) throw BadInput("FFmpeg has no decoder for its video");
        if (index < 0) throw BadInput("it has no video stream");
        stream_ = format->streams[index];
        codec_.reset(avcodec_alloc_context3(decoder));
        avcodec_parameters_to_context(codec_.get(), stream_->codecpar);
        codec_->pkt_timebase = stream_->time_base;
        codec_->thread_count = 1;  // the callers work on several files at once
        code = avcodec_open2(codec_.get(), decoder, nullptr);
        if (code < 0) throw BadInput("its video cannot be decoded ({})", ffmpeg::errorText(code));
    }

    Orientation orientation() const { return Orientation::of(*format_, *stream_); }
    double fps() const { return av_q2d(av_guess_frame_rate(format_.get(), stream_, nullptr)); }

    /// Null at the end. A packet that the end of the file cut short is passed over.
    const AVPacket* nextPacket() {
        for (av_packet_unref(packet_.get()); av_read_frame(format_.get(), packet_.get()) >= 0;
             av_packet_unref(packet_.get())) {
            const bool whole = (packet_->flags & AV_PKT_FLAG_CORRUPT) == 0;
            if (packet_->stream_index == stream_->index && whole) return packet_.get();
        }
        return nullptr;
    }

    /// Null at the end. As in a player, a damaged packet costs only its own picture.
    const AVFrame* nextPicture() {
        while (avcodec_receive_frame(codec_.get(), picture_.get()) < 0) {
            if (drained_) return nullptr;
            const AVPacket* packet = nextPacket();
            drained_ = packet == nullptr;
            avcodec_send_packet(codec_.get(), packet);
        }
        return picture_.get();
    }

    /// To a key frame at or before `timestamp`, as far as the container knows.
    bool seek(int64_t timestamp) {
        return av_seek_frame(format_.get(), stream_->index, timestamp, AVSEEK_FLAG_BACKWARD) >= 0;
    }

private:
    Owned<AVFormatContext> format_;
    AVStream* stream_ = nullptr;
    Owned<AVCodecContext> codec_;
    Owned<AVPacket> packet_{av_packet_alloc()};
    Owned<AVFrame> picture_{av_frame_alloc()};
    bool drained_ = false;
};

/// Nothing if the stream ends early, or if a seek landed beyond the first frame wanted.
std::optional<Frames> tryRead(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                              Size size, bool seek) {
    Stream stream(file);
    if (seek && !stream.seek(info.timestamps.at(indices.front()))) return std::nullopt;
    PictureFitter fitter(stream.orientation());
    Frames frames(static_cast<int>(indices.size()), size);
    int filled = 0;
    for (int decoded = 0; filled < frames.count; ++decoded) {
        const AVFrame* picture = stream.nextPicture();
        if (picture == nullptr) return std::nullopt;
        const auto position =
            info.timestamps.empty()
                ? decoded
                : std::ranges::lower_bound(info.timestamps, picture->pts) - info.timestamps.begin();
        if (seek && decoded == 0 && position > indices.front()) return std::nullopt;
        // A frame that failed to decode is stood in for by the next one.
        while (filled < frames.count && indices[filled] <= position) fitter.fit(*picture, frames, filled++);
    }
    return frames;
}

}  // namespace

VideoInfo probeVideo(const fs::path& file) {
    VideoInfo info;
    Stream packets(file);
    while (const AVPacket* packet = packets.nextPacket()) {
        if ((packet->flags & AV_PKT_FLAG_DISCARD) == 0) info.timestamps.push_back(packet->pts);
    }
    std::ranges::sort(info.timestamps);

    Stream pictures(file);
    const AVFrame* first = pictures.nextPicture();
    if (first == nullptr || info.timestamps.empty()) throw BadInput("none of its frames can be decoded");
    info.size = pictures.orientation().displayed({first->width, first->height});
    info.fps = pictures.fps();

    info.frames = static_cast<int>(info.timestamps.size());
    const bool timed = info.timestamps.front() != AV_NOPTS_VALUE && first->pts == info.timestamps.front() &&
                       std::ranges::adjacent_find(info.timestamps) == info.timestamps.end();
    const auto readsLast = [&](bool seek) {
        return tryRead(file, info, std::array{info.frames - 1}, {8, 8}, seek).has_value();
    };
    if (!timed || (!readsLast(true) && !readsLast(false))) {
        info.timestamps.clear();
        for (info.frames = 1; pictures.nextPicture() != nullptr;) ++info.frames;
    }
    return info;
}

Frames readFrames(const fs::path& file, const VideoInfo& info, std::span<const int> indices, Size size) {
    std::optional<Frames> frames;
    if (!info.timestamps.empty() && indices.front() > 0) frames = tryRead(file, info, indices, size, true);
    if (!frames) frames = tryRead(file, info, indices, size, false);
    if (!frames) throw BadInput("it is damaged: decoding ends before frame {}", indices.back() + 1);
    return *std::move(frames);
}

Frames readAllFrames(const fs::path& file, const VideoInfo& info) {
    std::vector<int> indices(info.frames);
    std::iota(indices.begin(), indices.end(), 0);
    return readFrames(file, info, indices, info.size);
}

}  // namespace reelsmith
