#include "trainer/media/decode/frame_search.h"

#include <algorithm>

#include "trainer/base/errors.h"
#include "trainer/media/decode/ffmpeg_decoder.h"

namespace reelsmith {
namespace {

/// Fewer frames than this are decoded in about the time that opening the file again takes.
constexpr int gapWorthSeeking = 16;

int entryFor(const VideoInfo& info, int index) {
    return *std::prev(std::ranges::upper_bound(info.keyframes, index));
}

bool decodeStretch(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                   const PictureSink& sink) {
    std::vector<int64_t> wanted;
    for (const int index : indices) wanted.push_back(info.timestamps.at(index));
    std::optional<StreamDecoder> decoder;
    try {
        decoder.emplace(file, Container::Study::Header);
    } catch (const BadInput&) {
        return false;  // a closer study may yet open it
    }
    const int entry = entryFor(info, indices.front());
    if (entry > 0 && !decoder->seekToKey(info.timestamps[entry])) return false;
    decoder->needOnly(wanted, info.timestamps);
    for (size_t found = 0; found < wanted.size();) {
        const AVFrame* picture = decoder->next();
        if (picture == nullptr || picture->pts > wanted[found]) return false;
        if (picture->pts < wanted[found]) continue;
        if (picture->decode_error_flags != 0) return false;
        sink(indices[found++], *picture);
    }
    return true;
}

}  // namespace

bool findByCounting(const fs::path& file, std::span<const int> indices, const PictureSink& sink) {
    const auto decoder = Decoder::open(file);
    for (int index = 0; !indices.empty(); ++index) {
        const AVFrame* picture = decoder->next();
        if (picture == nullptr) return false;
        if (index < indices.front()) continue;
        sink(index, *picture);
        indices = indices.subspan(1);
    }
    return true;
}

bool findBySeeking(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                   const PictureSink& sink) {
    if (info.keyframes.empty()) return false;
    while (!indices.empty()) {
        size_t count = 1;
        while (count < indices.size() &&
               entryFor(info, indices[count]) - indices[count - 1] < gapWorthSeeking)
            ++count;
        if (!decodeStretch(file, info, indices.first(count), sink)) return false;
        indices = indices.subspan(count);
    }
    return true;
}

}  // namespace reelsmith
