#include "trainer/media/decode/index/packet_index.h"

#include <algorithm>

#include "trainer/media/decode/damage/packet_check.h"
#include "trainer/media/decode/index/picture_headers.h"

namespace reelsmith {
namespace {

struct TimedPicture {
    CodedPicture picture;
    int64_t pts = 0;
    bool isCutOut = false;  ///< by an edit list
};

bool isSuspect(const Demuxer& demuxer, const AVPacket& packet) {
    const AVCodecParameters& codec = *demuxer.stream().codecpar;
    const auto has = [&](AVPacketSideDataType type) {
        return av_packet_get_side_data(&packet, type, nullptr) != nullptr;
    };
    // WebM's alpha is a second stream, with keyframes of its own.
    if (has(AV_PKT_DATA_NEW_EXTRADATA) || has(AV_PKT_DATA_MATROSKA_BLOCKADDITIONAL)) return true;
    // libdav1d may show what an edit list hides.
    if (codec.codec_id == AV_CODEC_ID_AV1 && (packet.flags & AV_PKT_FLAG_DISCARD) != 0) return true;
    return demuxer.damagedPacket() || packet.pts == AV_NOPTS_VALUE ||
           checkPacket(codec, packet) != PacketState::Plausible;
}

/// A decoder that holds back `delay` frames drops one that comes later than that. Timestamps that start
/// again, as in joined files, fail here too.
bool fitsDelay(std::span<const TimedPicture> pictures, int delay) {
    std::vector<int64_t> held;
    int64_t shown = AV_NOPTS_VALUE;  // the least of all
    for (const TimedPicture& picture : pictures) {
        if (picture.pts <= shown) return false;
        held.insert(std::ranges::upper_bound(held, picture.pts), picture.pts);
        if (std::ssize(held) <= delay) continue;
        shown = held.front();
        held.erase(held.begin());
    }
    return true;
}

/// Takes the pictures in decoding order, and fills in `index` if their times can be trusted.
bool putInOrder(std::vector<TimedPicture> pictures, int delay, PacketIndex& index) {
    if (!fitsDelay(pictures, delay)) return false;
    std::ranges::sort(pictures, {}, &TimedPicture::pts);
    // A muxer that knew nothing of B-frames gives times in decoding order.
    const auto disagree = [](const TimedPicture& a, const TimedPicture& b) {
        return a.pts == b.pts || a.picture.order > b.picture.order;
    };
    if (std::ranges::adjacent_find(pictures, disagree) != pictures.end()) return false;
    bool isPastEnd = false;
    for (const auto& [picture, pts, isCutOut] : pictures) {
        if (isCutOut) {
            isPastEnd = !index.timestamps.empty();
            continue;
        }
        // What is shown before the first keyframe may refer to pictures that are not there.
        if (isPastEnd || pts < index.firstPacket->pts) return false;
        if (index.timestamps.empty() || picture.isKeyframe)
            index.keyframes.push_back(static_cast<int>(index.timestamps.size()));
        index.timestamps.push_back(pts);
    }
    return index.timestamps.size() > 1;
}

}  // namespace

std::optional<PacketIndex> indexPackets(Demuxer& demuxer, const ProbeProgress& progress) {
    const AVCodecParameters& codec = *demuxer.stream().codecpar;
    // Raw and program streams have no times, or not for every frame.
    if (!ffmpeg::formatMatches(*demuxer.format().iformat, "mov,matroska,mpegts,flv,avi,mxf"))
        return std::nullopt;
    const auto headers = PictureHeaders::of(codec);
    if (!headers) return std::nullopt;

    PacketIndex index;
    std::vector<TimedPicture> pictures;
    while (const AVPacket* packet = demuxer.next()) {
        if (isSuspect(demuxer, *packet)) return std::nullopt;
        const auto picture =
            headers->read({reinterpret_cast<const char*>(packet->data), static_cast<size_t>(packet->size)});
        if (!picture) return std::nullopt;
        if (!index.firstPacket) {
            if (!picture->isKeyframe || !picture->isShown) return std::nullopt;
            index.firstPacket.reset(av_packet_clone(packet));
            if (!index.firstPacket) throw std::bad_alloc();
        }
        if (picture->isShown)
            pictures.push_back({*picture, packet->pts, (packet->flags & AV_PKT_FLAG_DISCARD) != 0});
        if (progress) progress(demuxer.fractionRead());
    }
    if (demuxer.damagedPacket() || demuxer.mayEndWithinPacket() ||
        !putInOrder(std::move(pictures), codec.video_delay, index))
        return std::nullopt;
    return index;
}

}  // namespace reelsmith
