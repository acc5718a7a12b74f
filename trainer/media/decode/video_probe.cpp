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

/// Hashes only the first plane, which is enough to tell two decodings apart.
uint64_t checksum(const AVFrame& frame) {
    const int rowBytes = av_image_get_linesize(static_cast<AVPixelFormat>(frame.format), frame.width, 0);
    uint64_t sum = 0;
    for (ptrdiff_t y = 0; y < frame.height; ++y)
        sum = XXH3_64bits_withSeed(frame.data[0] + y * frame.linesize[0], rowBytes, sum);
    return sum;
}

Size displayedSize(const AVFrame& frame, double sampleAspectRatio, const Orientation& orientation) {
    const int64_t width = std::max<int64_t>(1, std::llround(frame.width * sampleAspectRatio));
    expectFrameSize(width, frame.height);
    const Size size{static_cast<int>(width), frame.height};
    return orientation.transposed ? Size{size.height, size.width} : size;
}

void keepFirstFrames(VideoInfo& info, int count) {
    info.frames = count;
    info.timestamps.resize(count);
    std::erase_if(info.sizeChanges, [&](const SizeChange& change) { return change.frame >= count; });
}

bool isStrictlyIncreasing(const std::vector<int64_t>& timestamps) {
    return timestamps.front() != AV_NOPTS_VALUE &&
           std::ranges::adjacent_find(timestamps, std::greater_equal()) == timestamps.end();
}

/// The nominal frame rate, which has no rounding error, if the timestamps agree with it; else the measured
/// one.
double averageFps(const VideoInfo& info, double nominal) {
    if (info.frames == 1) return 0;
    const double seconds =
        static_cast<double>(info.timestamps.back() - info.timestamps.front()) * info.timeBase;
    const double measured = (info.frames - 1) / seconds;
    return std::abs(nominal / measured - 1) < 0.005 ? nominal : measured;
}

/// Tests the first, middle and last keyframes, with the code that will read the file.
bool isSeekingExact(const fs::path& file, const VideoInfo& info, const std::vector<uint64_t>& checksums) {
    const std::vector<int>& keyframes = info.keyframes;
    bool same = true;
    for (const int keyframe :
         std::set{keyframes.front(), keyframes[keyframes.size() / 2], keyframes.back()}) {
        std::vector indices{keyframe, keyframe + 1, keyframe + 4, keyframe + 7};
        std::erase_if(indices, [&](int index) { return index >= info.frames; });
        const auto compare = [&](int index, const AVFrame& frame) {
            same = same && checksum(frame) == checksums[index];
        };
        if (!decodeBySeeking(file, info, indices, compare)) return false;
    }
    return same;
}

}  // namespace

VideoInfo probeVideo(const fs::path& file) {
    const auto decoder = Decoder::open(file);
    const AVFrame* frame = decoder->next();
    if (frame == nullptr) throwNoWholeFrame();
    const Decoder::Header header = decoder->header(*frame);
    const double codecAspect = ffmpeg::sampleAspectRatio(*frame);
    const double firstAspect = header.sampleAspectRatio.value_or(codecAspect);
    VideoInfo info{.size = displayedSize(*frame, firstAspect, header.orientation),
                   .orientation = header.orientation,
                   .timeBase = header.timeBase};

    Frames trial(1, {16, 16});  // so that an unsupported pixel format fails here
    FrameConverter(Framing::centerCrop(info.size, trial.size)).convert(*frame, {info.orientation}, trial, 0);

    std::vector<uint64_t> checksums;
    for (; frame != nullptr; frame = decoder->next(), ++info.frames) {
        expectFrameSize(frame->width, frame->height);
        // A container's aspect ratio is for the start, so it holds only while the codec's stays the same.
        const double aspect = ffmpeg::sampleAspectRatio(*frame);
        const Size size =
            displayedSize(*frame, aspect == codecAspect ? firstAspect : aspect, info.orientation);
        if (size != (info.sizeChanges.empty() ? info.size : info.sizeChanges.back().size))
            info.sizeChanges.push_back({info.frames, size});
        info.timestamps.push_back(frame->pts == AV_NOPTS_VALUE ? frame->best_effort_timestamp : frame->pts);
        if (!header.canSeek) continue;
        checksums.push_back(checksum(*frame));
        if (info.frames == 0 || (ffmpeg::isKeyframe(*frame) && frame->pict_type == AV_PICTURE_TYPE_I))
            info.keyframes.push_back(info.frames);
    }
    if (const auto whole = decoder->framesBeforeDamage()) {
        if (*whole == 0) throwNoWholeFrame();
        info.damaged = true;
        keepFirstFrames(info, *whole);
    }

    const bool timed = info.timeBase > 0 && isStrictlyIncreasing(info.timestamps);
    if (!timed) {
        std::iota(info.timestamps.begin(), info.timestamps.end(), 0);
        info.timeBase = header.fps > 0 ? 1 / header.fps : 0.1;  // browsers give an untimed frame 0.1 s
    }
    info.fps = averageFps(info, header.fps);
    if (!header.canSeek || !timed || info.damaged || !isSeekingExact(file, info, checksums))
        info.keyframes.clear();
    return info;
}

}  // namespace reelsmith
