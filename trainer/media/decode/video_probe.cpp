#include <xxhash.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "trainer/base/errors.h"
#include "trainer/media/decode/frame_search.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/media/transform/frame_converter.h"

namespace reelsmith {
namespace {

/// Of the first plane, which is enough to tell one decoding from another.
uint64_t checksum(const AVFrame& picture) {
    const int rowBytes = av_image_get_linesize(static_cast<AVPixelFormat>(picture.format), picture.width, 0);
    uint64_t sum = 0;
    for (ptrdiff_t y = 0; y < picture.height; ++y)
        sum = XXH3_64bits_withSeed(picture.data[0] + y * picture.linesize[0], rowBytes, sum);
    return sum;
}

Size displayedSize(const AVFrame& picture, const Decoder::Header& header) {
    const int64_t width = std::max<int64_t>(1, std::llround(picture.width * header.pixelAspect));
    expectFrameSize(width, picture.height);
    const Size size{static_cast<int>(width), picture.height};
    return header.orientation.transposed ? Size{size.height, size.width} : size;
}

bool ascend(const std::vector<int64_t>& timestamps) {
    return timestamps.front() != AV_NOPTS_VALUE &&
           std::ranges::adjacent_find(timestamps, std::greater_equal()) == timestamps.end();
}

/// The rate that the file states, which is free of rounding, if the timestamps bear it out.
double meanRate(const VideoInfo& info, double stated) {
    if (info.frames == 1) return 0;
    const double seconds =
        static_cast<double>(info.timestamps.back() - info.timestamps.front()) * info.timeBase;
    const double measured = (info.frames - 1) / seconds;
    return std::abs(stated / measured - 1) < 0.005 ? stated : measured;
}

/// Tries the first, middle and last entry points, with the code that will read the file.
bool seekingGivesTheSame(const fs::path& file, const VideoInfo& info,
                         const std::vector<uint64_t>& checksums) {
    const std::vector<int>& entries = info.keyframes;
    bool same = true;
    for (const int entry : std::set{entries.front(), entries[entries.size() / 2], entries.back()}) {
        std::vector indices{entry, entry + 1, entry + 4, entry + 7};
        std::erase_if(indices, [&](int index) { return index >= info.frames; });
        const auto compare = [&](int index, const AVFrame& picture) {
            same = same && checksum(picture) == checksums[index];
        };
        if (!findBySeeking(file, info, indices, compare)) return false;
    }
    return same;
}

}  // namespace

VideoInfo probeVideo(const fs::path& file) {
    const auto decoder = Decoder::open(file);
    const AVFrame* picture = decoder->next();
    if (picture == nullptr) throw BadInput("none of its frames can be decoded");
    const Decoder::Header header = decoder->header(*picture);
    VideoInfo info{.size = displayedSize(*picture, header),
                   .orientation = header.orientation,
                   .timeBase = header.timeBase};

    Frames trial(1, {16, 16});  // so that a kind of picture that cannot be converted is found now
    PictureFitter(Framing::centerCrop(info.size, trial.size)).fit(*picture, info.orientation, trial, 0);

    std::vector<uint64_t> checksums;
    for (; picture != nullptr; picture = decoder->next(), ++info.frames) {
        expectFrameSize(picture->width, picture->height);
        info.timestamps.push_back(picture->pts == AV_NOPTS_VALUE ? picture->best_effort_timestamp
                                                                 : picture->pts);
        if (!header.canSeek) continue;
        checksums.push_back(checksum(*picture));
        if (info.frames == 0 || (ffmpeg::isKey(*picture) && picture->pict_type == AV_PICTURE_TYPE_I))
            info.keyframes.push_back(info.frames);
    }
    info.damaged = decoder->metDamage();

    const bool timed = info.timeBase > 0 && ascend(info.timestamps);
    if (!timed) {
        std::iota(info.timestamps.begin(), info.timestamps.end(), 0);
        info.timeBase = header.fps > 0 ? 1 / header.fps : 0.1;  // browsers give an untimed frame 0.1 s
    }
    info.fps = meanRate(info, header.fps);
    // How damage is concealed depends on all that was decoded before it.
    if (!header.canSeek || !timed || info.damaged || !seekingGivesTheSame(file, info, checksums))
        info.keyframes.clear();
    return info;
}

}  // namespace reelsmith
