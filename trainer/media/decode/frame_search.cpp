#include "trainer/media/decode/frame_search.h"

#include <algorithm>

#include "trainer/base/errors.h"
#include "trainer/media/decode/ffmpeg_decoder.h"
#include "trainer/media/decode/hidden_damage.h"
#include "trainer/media/decode/nvdec/nvdec.h"

namespace reelsmith {
namespace {

/// Fewer frames than this are decoded in about the time that opening the file again takes.
constexpr int minSeekGap = 16;

int keyframeBefore(const VideoInfo& info, int index) {
    return *std::prev(std::ranges::upper_bound(info.keyframes, index));
}

/// A frame may refer to one that is shown after it, whose damage is known only once it has come out.
std::optional<int> damageSoFar(Decoder& decoder) {
    decoder.endInput();
    while (decoder.next() != nullptr) {
    }
    return decoder.framesBeforeDamage();
}

[[noreturn]] void throwHiddenDamage(int frame) {
    throw HiddenDamage(fmt::format("it is damaged near frame {}, which only decoding shows; with data.scan "
                                   "set to deep, it is used as "
                                   "far as it is whole",
                                   frame + 1),
                       frame);
}

bool decodeFromKeyframe(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                        const FrameSink& sink, AVBufferRef* device) {
    std::vector<int64_t> wanted;
    for (const int index : indices) wanted.push_back(info.timestamps.at(index));
    std::optional<FfmpegDecoder> decoder;
    try {
        decoder.emplace(file, Demuxer::Probing::Header, device);
    } catch (const BadInput&) {
        return false;  // it may still open with full probing
    }
    const int keyframe = keyframeBefore(info, indices.front());
    if (keyframe > 0 && !decoder->seekToKeyframe(info.timestamps[keyframe])) return false;
    if (info.isIndexed) decoder->beStrict();
    decoder->skipAllExcept(wanted, info.timestamps);
    for (size_t found = 0; found < wanted.size();) {
        const AVFrame* frame = decoder->next();
        if (frame == nullptr || frame->pts > wanted[found]) return false;
        if (frame->pts < wanted[found]) continue;
        if (frame->decode_error_flags != 0) return false;
        sink(indices[found++], *frame);
    }
    return !info.isIndexed || !damageSoFar(*decoder);
}

}  // namespace

bool decodeSequentially(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                        const FrameSink& sink) {
    const auto decoder = Decoder::open(file);
    int index = 0;
    for (; !indices.empty(); ++index) {
        const AVFrame* frame = decoder->next();
        if (info.isIndexed && (frame == nullptr || frame->pts != info.timestamps.at(index)))
            throwHiddenDamage(std::min(index, decoder->framesBeforeDamage().value_or(index)));
        if (frame == nullptr) return false;
        if (index < indices.front()) continue;
        sink(index, *frame);
        indices = indices.subspan(1);
    }
    if (!info.isIndexed) return true;
    if (const auto whole = damageSoFar(*decoder); whole && *whole < index) throwHiddenDamage(*whole);
    return true;
}

bool decodeBySeeking(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                     const FrameSink& sink, AVBufferRef* device) {
    if (info.keyframes.empty()) return false;
    while (!indices.empty()) {
        size_t count = 1;
        while (count < indices.size() &&
               keyframeBefore(info, indices[count]) - indices[count - 1] < minSeekGap)
            ++count;
        if (!decodeFromKeyframe(file, info, indices.first(count), sink, device)) return false;
        indices = indices.subspan(count);
    }
    return true;
}

void decodeFrames(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                  const FrameSink& sink, Nvdec* nvdec) {
    if (nvdec != nullptr && nvdec->decode(file, info, indices, sink)) return;
    if (!decodeBySeeking(file, info, indices, sink) && !decodeSequentially(file, info, indices, sink))
        throw BadInput("it is damaged or cut short: decoding ends before frame {}", indices.back() + 1);
}

}  // namespace reelsmith
