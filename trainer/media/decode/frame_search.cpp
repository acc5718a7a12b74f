#include "trainer/media/decode/frame_search.h"

#include <algorithm>

#include "trainer/base/errors.h"
#include "trainer/media/decode/ffmpeg_decoder.h"

namespace reelsmith {
namespace {

/// Fewer frames than this are decoded in about the time that opening the file again takes.
constexpr int minSeekGap = 16;

int keyframeBefore(const VideoInfo& info, int index) {
    return *std::prev(std::ranges::upper_bound(info.keyframes, index));
}

bool decodeFromKeyframe(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                        const FrameSink& sink) {
    std::vector<int64_t> wanted;
    for (const int index : indices) wanted.push_back(info.timestamps.at(index));
    std::optional<FfmpegDecoder> decoder;
    try {
        decoder.emplace(file, Demuxer::Probing::Header);
    } catch (const BadInput&) {
        return false;  // it may still open with full probing
    }
    const int keyframe = keyframeBefore(info, indices.front());
    if (keyframe > 0 && !decoder->seekToKeyframe(info.timestamps[keyframe])) return false;
    decoder->skipAllExcept(wanted, info.timestamps);
    for (size_t found = 0; found < wanted.size();) {
        const AVFrame* frame = decoder->next();
        if (frame == nullptr || frame->pts > wanted[found]) return false;
        if (frame->pts < wanted[found]) continue;
        if (frame->decode_error_flags != 0) return false;
        sink(indices[found++], *frame);
    }
    return true;
}

}  // namespace

bool decodeSequentially(const fs::path& file, std::span<const int> indices, const FrameSink& sink) {
    const auto decoder = Decoder::open(file);
    for (int index = 0; !indices.empty(); ++index) {
        const AVFrame* frame = decoder->next();
        if (frame == nullptr) return false;
        if (index < indices.front()) continue;
        sink(index, *frame);
        indices = indices.subspan(1);
    }
    return true;
}

bool decodeBySeeking(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                     const FrameSink& sink) {
    if (info.keyframes.empty()) return false;
    while (!indices.empty()) {
        size_t count = 1;
        while (count < indices.size() &&
               keyframeBefore(info, indices[count]) - indices[count - 1] < minSeekGap)
            ++count;
        if (!decodeFromKeyframe(file, info, indices.first(count), sink)) return false;
        indices = indices.subspan(count);
    }
    return true;
}

}  // namespace reelsmith
