#include "trainer/media/prepared/frame_groups.h"

#include <fmt/format.h>
#include <libyuv/convert.h>
#include <libyuv/version.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "trainer/media/decode/frame_search.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/media/transform/frame_converter.h"

namespace reelsmith {
namespace {

/// In a group, before each frame's packet.
using PacketSize = int32_t;

void checkGroupCodec(int code) {
    if (code < 0) throw std::runtime_error("cannot code a prepared clip: " + ffmpeg::errorText(code));
}

/// In BT.601 with a limited range, which is what FrameConverter takes an untagged frame for.
ffmpeg::Owned<AVFrame> toYuv(const Frames& picture) {
    const auto [width, height] = picture.size;
    ffmpeg::Owned<AVFrame> frame = ffmpeg::allocateFrame(picture.size, AV_PIX_FMT_YUV420P);
    libyuv::RAWToI420(picture.rgb.data(), 3 * width, frame->data[0], frame->linesize[0], frame->data[1],
                      frame->linesize[1], frame->data[2], frame->linesize[2], width, height);
    return frame;
}

ffmpeg::Owned<AVCodecContext> openGroupEncoder(Size size) {
    ffmpeg::disableLogging();
    const AVCodec* x264 = avcodec_find_encoder_by_name("libx264");
    if (x264 == nullptr)
        throw std::runtime_error("this FFmpeg was built without libx264, which cache.clips needs");
    ffmpeg::Owned<AVCodecContext> codec(avcodec_alloc_context3(x264));
    codec->width = size.width;
    codec->height = size.height;
    codec->pix_fmt = AV_PIX_FMT_YUV420P;
    codec->time_base = {1, 25};
    codec->thread_count = 1;
    AVDictionary* options = nullptr;
    av_dict_set(&options, "preset", "superfast", 0);
    // CAVLC decodes faster than CABAC. Without B-frames, decoding can stop at the last frame that is wanted.
    av_dict_set(&options, "x264-params",
                "qp=22:cabac=0:bframes=0:weightp=0:scenecut=0:rc-lookahead=0:mbtree=0:cpu-independent=1", 0);
    const int code = avcodec_open2(codec.get(), x264, &options);
    av_dict_free(&options);
    checkGroupCodec(code);
    return codec;
}

std::string encodeGroup(std::span<const ffmpeg::Owned<AVFrame>> frames) {
    const auto codec = openGroupEncoder({frames[0]->width, frames[0]->height});
    const ffmpeg::Owned<AVPacket> packet(av_packet_alloc());
    std::string group;
    const auto send = [&](const AVFrame* frame) {
        checkGroupCodec(avcodec_send_frame(codec.get(), frame));
        int code = 0;
        while ((code = avcodec_receive_packet(codec.get(), packet.get())) >= 0) {
            const PacketSize size = packet->size;
            group.append(reinterpret_cast<const char*>(&size), sizeof size);
            group.append(reinterpret_cast<const char*>(packet->data), size);
        }
        if (code != AVERROR(EAGAIN) && code != AVERROR_EOF) checkGroupCodec(code);
    };
    for (int64_t position = 0; const auto& frame : frames) {
        frame->pts = position++;
        send(frame.get());
    }
    send(nullptr);
    return group;
}

}  // namespace

std::vector<std::string> encodeFrameGroups(const fs::path& file, const VideoInfo& info,
                                           std::span<const std::vector<int>> groups, Size size,
                                           Nvdec* nvdec) {
    std::map<int, size_t> groupOf;
    for (size_t group = 0; group < groups.size(); ++group) {
        for (const int index : groups[group]) groupOf[index] = group;
    }
    std::vector<int> indices;
    indices.reserve(groupOf.size());
    for (const auto& entry : groupOf) indices.push_back(entry.first);

    std::vector<std::string> encoded(groups.size());
    std::vector<std::vector<ffmpeg::Owned<AVFrame>>> pending(groups.size());
    FrameConverter converter({.size = size, .cover = size});
    Frames picture(1, size);
    const auto add = [&](int index, const AVFrame& frame) {
        const size_t group = groupOf.at(index);
        converter.convert(frame, placementOf(info, index), picture, 0);
        // Decoding may start again in another way, and what it gives last counts.
        pending[group].resize(std::ranges::lower_bound(groups[group], index) - groups[group].begin());
        pending[group].push_back(toYuv(picture));
        if (index == groups[group].back()) encoded[group] = encodeGroup(std::exchange(pending[group], {}));
    };
    decodeFrames(file, info, indices, add, nvdec);
    return encoded;
}

const std::string& frameGroupVersion() {
    static const std::string version = [] {
        // x264 writes its version and its options into a stream, and FFmpeg tells them in no other way.
        const std::array trial{toYuv(Frames(1, {16, 16}))};
        const std::string bytes = encodeGroup(trial);
        return fmt::format("{} {} {}", decoderVersion(), LIBYUV_VERSION,
                           XXH3_64bits(bytes.data(), bytes.size()));
    }();
    return version;
}

struct FrameGroupReader::State {
    Frames frames;
    FrameConverter converter;
    ffmpeg::Owned<AVCodecContext> codec{avcodec_alloc_context3(avcodec_find_decoder(AV_CODEC_ID_H264))};
    ffmpeg::Owned<AVPacket> packet{av_packet_alloc()};
    ffmpeg::Owned<AVFrame> frame{av_frame_alloc()};
};

FrameGroupReader::FrameGroupReader(int frameCount, const Framing& framing)
    : state_(new State{Frames(frameCount, framing.size), FrameConverter(framing)}) {
    AVCodecContext& codec = *state_->codec;
    codec.thread_count = 1;
    codec.error_concealment = 0;
    codec.flags |= AV_CODEC_FLAG_LOW_DELAY;  // each packet gives its frame at once
    checkGroupCodec(avcodec_open2(&codec, nullptr, nullptr));
}

FrameGroupReader::~FrameGroupReader() = default;

void FrameGroupReader::read(std::string_view group, std::span<const Pick> picks) {
    auto& [frames, converter, codec, packet, frame] = *state_;
    const int last = std::ranges::max(picks, {}, &Pick::position).position;
    for (int position = 0; position <= last; ++position) {
        PacketSize size = 0;
        group.copy(reinterpret_cast<char*>(&size), sizeof size);
        const std::string_view bytes = group.substr(sizeof size, size);
        group.remove_prefix(sizeof size + bytes.size());
        av_packet_unref(packet.get());
        checkGroupCodec(av_new_packet(packet.get(), static_cast<int>(bytes.size())));
        std::memcpy(packet->data, bytes.data(), bytes.size());
        checkGroupCodec(avcodec_send_packet(codec.get(), packet.get()));
        checkGroupCodec(avcodec_receive_frame(codec.get(), frame.get()));
        for (const Pick& pick : picks) {
            if (pick.position == position) converter.convert(*frame, {}, frames, pick.slot);
        }
    }
}

Frames FrameGroupReader::take() {
    return std::move(state_->frames);
}

}  // namespace reelsmith
