#include "trainer/dataset/scan/media_info.h"

#include <xxhash.h>
#include <zlib.h>

#include <bit>
#include <cmath>
#include <utility>

#include "trainer/base/errors.h"
#include "trainer/base/io/local_file.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/scan/encoded_clip.h"

namespace reelsmith {
namespace {

// A VideoInfo is packed as these numbers, deflated: the time base, the orientation's three flags, then for
// each frame twice the time since the one before, plus 1 for a keyframe. A steady rate takes some 50 bytes.
// Each change of size adds its frame, width and height.
constexpr size_t leadingNumbers = 4;

std::string pack(const VideoInfo& info) {
    const auto [transposed, flipX, flipY] = info.orientation;
    std::vector<uint64_t> numbers{std::bit_cast<uint64_t>(info.timeBase), transposed, flipX, flipY};
    uint64_t previous = 0;
    for (const uint64_t time : info.timestamps) numbers.push_back(2 * (time - std::exchange(previous, time)));
    for (const int frame : info.keyframes) numbers[leadingNumbers + frame] |= 1U;
    for (const auto& [frame, size] : info.sizeChanges) {
        for (const int number : {frame, size.width, size.height}) numbers.push_back(number);
    }
    const std::span bytes = std::as_bytes(std::span(numbers));
    uLongf length = compressBound(bytes.size());
    std::string packed(length, '\0');
    if (compress(reinterpret_cast<Bytef*>(packed.data()), &length,
                 reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != Z_OK)
        throw std::bad_alloc();
    return packed.substr(0, length);
}

/// Whether the frames that are decoded only to reach a random one are many, and large in all.
bool seeksSlowly(const VideoInfo& info) {
    constexpr double manyFrames = 100;
    constexpr double manyPixels = 1e8;
    double squares = 0;
    int start = 0;
    for (const int keyframe : info.keyframes)
        squares += std::pow(keyframe - std::exchange(start, keyframe), 2);
    const double meanLead = (squares + std::pow(info.frames - start, 2)) / (2.0 * info.frames);
    return meanLead >= manyFrames && meanLead * info.size.width * info.size.height >= manyPixels;
}

ProbeResult resultOf(const VideoInfo& info, uint64_t fingerprint) {
    return {{.fingerprint = fingerprint,
             .fps = info.fps,
             .size = info.size,
             .frames = info.frames,
             .mediaType = MediaType::Video,
             .damaged = info.damaged,
             .isIndexed = info.isIndexed,
             .seeksSlowly = seeksSlowly(info)},
            pack(info)};
}

// Where the passes over a file end in its progress. Decoding, if it is needed, takes the rest.
constexpr double hashedFraction = 0.1;
constexpr double indexedFraction = 0.2;

ProbeProgress stageOf(const ProbeProgress& progress, double from, double to) {
    return [&progress, from, to](double fraction) {
        if (progress) progress(std::lerp(from, to, fraction));
    };
}

}  // namespace

VideoInfo unpackVideoInfo(const MediaInfo& media, std::string_view details) {
    std::vector<int64_t> numbers(leadingNumbers + size_t{4} * media.frames);  // the most that there can be
    uLongf length = std::span(numbers).size_bytes();
    if (uncompress(reinterpret_cast<Bytef*>(numbers.data()), &length,
                   reinterpret_cast<const Bytef*>(details.data()), details.size()) != Z_OK)
        throw std::runtime_error("cannot unpack a clip's timestamps");
    VideoInfo info{.size = media.size,
                   .frames = media.frames,
                   .fps = media.fps,
                   .damaged = media.damaged,
                   .isIndexed = media.isIndexed,
                   .orientation = {numbers[1] != 0, numbers[2] != 0, numbers[3] != 0},
                   .timeBase = std::bit_cast<double>(numbers[0])};
    int64_t time = 0;
    for (int frame = 0; frame < info.frames; ++frame) {
        const int64_t number = numbers[leadingNumbers + frame];
        const bool isEntry = number % 2 != 0;
        info.timestamps.push_back(time += (number - (isEntry ? 1 : 0)) / 2);
        if (isEntry) info.keyframes.push_back(frame);
    }
    const auto intAt = [&](size_t i) { return static_cast<int>(numbers[i]); };
    for (size_t i = leadingNumbers + media.frames; i + 3 <= length / sizeof(int64_t); i += 3)
        info.sizeChanges.push_back({intAt(i), {intAt(i + 1), intAt(i + 2)}});
    return info;
}

uint64_t fingerprintFiles(std::span<const fs::path> files, const ProbeProgress& progress) {
    constexpr int64_t chunk = 1 << 20;
    uint64_t hash = 0;
    for (size_t i = 0; i < files.size(); ++i) {
        const LocalFile file(files[i]);
        for (int64_t offset = 0; offset < file.size(); offset += chunk) {
            const std::string bytes = file.bytes(offset, chunk);
            hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash);
            const double part = static_cast<double>(offset) / static_cast<double>(file.size());
            if (progress) progress((static_cast<double>(i) + part) / static_cast<double>(files.size()));
        }
    }
    return hash;
}

ProbeResult probeFile(const fs::path& file, const ProbeProgress& progress) {
    const uint64_t fingerprint = fingerprintFiles({&file, 1}, stageOf(progress, 0, hashedFraction));
    const FileKind kind = fileKindOf(file.string());
    try {
        if (kind == FileKind::Encoded) {
            ProbeResult probe = probeEncoded(file);
            probe.media.fingerprint = fingerprint;
            return probe;
        }
        if (kind != FileKind::Picture) {  // opening one may decode it
            if (const auto info = indexVideo(file, stageOf(progress, hashedFraction, indexedFraction)))
                return resultOf(*info, fingerprint);
        }
    } catch (const BadInput& error) {
        return {.details = error.what()};
    }
    return probeByDecoding(file, fingerprint, progress);
}

ProbeResult probeByDecoding(const fs::path& file, uint64_t fingerprint, const ProbeProgress& progress) {
    try {
        return resultOf(probeVideo(file, stageOf(progress, indexedFraction, 1)), fingerprint);
    } catch (const BadInput& error) {
        return {.details = error.what()};
    }
}

ProbeResult probeFrames(std::span<const fs::path> pictures, const ProbeProgress& progress) {
    MediaInfo media{.fingerprint = fingerprintFiles(pictures, stageOf(progress, 0, hashedFraction)),
                    .mediaType = MediaType::FrameFolder};
    for (const fs::path& picture : pictures) {
        if (progress)
            progress(std::lerp(hashedFraction, 1.0, media.frames / static_cast<double>(pictures.size())));
        try {
            const VideoInfo info = probeVideo(picture);
            if (info.frames > 1 || (media.frames++ > 0 && info.size != media.size))
                return {{.mediaType = MediaType::MixedSizeImages}};
            media.size = info.size;
            media.damaged = media.damaged || info.damaged;
        } catch (const BadInput& error) {
            return {.details = fmt::format("its frame {} is unusable: {}", picture.filename().string(),
                                           error.what())};
        }
    }
    return {media};
}

}  // namespace reelsmith
