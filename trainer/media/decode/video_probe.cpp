#include "trainer/media/decode/video_probe.h"

#include <xxhash.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "trainer/base/errors.h"
#include "trainer/media/decode/ffmpeg_decoder.h"
#include "trainer/media/decode/frame_search.h"
#include "trainer/media/decode/index/packet_index.h"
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

/// Those that seeking is tried on: the first, the middle and the last.
std::set<int> trialKeyframes(const VideoInfo& info) {
    return {info.keyframes.front(), info.keyframes[info.keyframes.size() / 2], info.keyframes.back()};
}

/// Tests with the code that will read the file.
bool isSeekingExact(const fs::path& file, const VideoInfo& info, const std::vector<uint64_t>& checksums) {
    bool same = true;
    for (const int keyframe : trialKeyframes(info)) {
        std::vector indices{keyframe, keyframe + 1, keyframe + 4, keyframe + 7};
        std::erase_if(indices, [&](int index) { return index >= info.frames; });
        const auto compare = [&](int index, const AVFrame& frame) {
            same = same && checksum(frame) == checksums[index];
        };
        if (!decodeBySeeking(file, info, indices, compare)) return false;
    }
    return same;
}

/// Tests only the container. The packets' headers have shown that decoding can start at the keyframes.
bool findsKeyframes(const fs::path& file, const VideoInfo& info) {
    if (info.keyframes.size() == 1) return true;
    try {
        Demuxer demuxer(file, Demuxer::Probing::Header);
        return std::ranges::all_of(trialKeyframes(info), [&](int keyframe) {
            return keyframe == 0 ||
                   (demuxer.seekToKeyframe(info.timestamps[keyframe]) && demuxer.next() != nullptr);
        });
    } catch (const BadInput&) {
        return false;
    }
}

/// All that the first frame tells.
VideoInfo startOfVideo(const AVFrame& first, const Decoder::Header& header) {
    const double aspect = header.sampleAspectRatio.value_or(ffmpeg::sampleAspectRatio(first));
    VideoInfo info{.size = displayedSize(first, aspect, header.orientation),
                   .orientation = header.orientation,
                   .timeBase = header.timeBase};
    Frames trial(1, {16, 16});  // so that an unsupported pixel format fails here
    FrameConverter(Framing::centerCrop(info.size, trial.size)).convert(first, {info.orientation}, trial, 0);
    return info;
}

}  // namespace

std::optional<VideoInfo> indexVideo(const fs::path& file, const ProbeProgress& progress) {
    const auto opened = Decoder::open(file);
    auto* decoder = dynamic_cast<FfmpegDecoder*>(opened.get());
    auto index = decoder != nullptr ? indexPackets(decoder->demuxer(), progress) : std::nullopt;
    const AVFrame* first = index ? decoder->decodeAlone(*index->firstPacket) : nullptr;
    if (first == nullptr) return std::nullopt;
    expectFrameSize(first->width, first->height);
    const Decoder::Header header = decoder->header(*first);
    if (header.timeBase <= 0) return std::nullopt;

    VideoInfo info = startOfVideo(*first, header);
    info.isIndexed = true;
    info.frames = static_cast<int>(index->timestamps.size());
    info.timestamps = std::move(index->timestamps);
    info.keyframes = std::move(index->keyframes);
    info.fps = averageFps(info, header.fps);
    return findsKeyframes(file, info) ? std::optional(std::move(info)) : std::nullopt;
}

VideoInfo probeVideo(const fs::path& file, const ProbeProgress& progress) {
    const auto decoder = Decoder::open(file);
    const AVFrame* frame = decoder->next();
    if (frame == nullptr) throwNoWholeFrame();
    const Decoder::Header header = decoder->header(*frame);
    const double codecAspect = ffmpeg::sampleAspectRatio(*frame);
    const double firstAspect = header.sampleAspectRatio.value_or(codecAspect);
    VideoInfo info = startOfVideo(*frame, header);

    std::vector<uint64_t> checksums;
    for (; frame != nullptr; frame = decoder->next(), ++info.frames) {
        if (progress) progress(decoder->fractionRead());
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
