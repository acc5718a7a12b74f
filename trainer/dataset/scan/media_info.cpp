#include "trainer/dataset/scan/media_info.h"

#include <xxhash.h>
#include <zlib.h>

#include <bit>
#include <utility>

#include "trainer/base/errors.h"
#include "trainer/base/io/local_file.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/media/decode/video_reader.h"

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

uint64_t fingerprintFiles(std::span<const fs::path> files) {
    constexpr int64_t chunk = 1 << 20;
    uint64_t hash = 0;
    for (const fs::path& path : files) {
        const LocalFile file(path);
        for (int64_t offset = 0; offset < file.size(); offset += chunk) {
            const std::string bytes = file.bytes(offset, chunk);
            hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash);
        }
    }
    return hash;
}

ProbeResult probeFile(const fs::path& file) {
    const uint64_t fingerprint = fingerprintFiles({&file, 1});
    try {
        if (fileKindOf(file.string()) == FileKind::Encoded) {
            ProbeResult probe = probeEncoded(file);
            probe.media.fingerprint = fingerprint;
            return probe;
        }
        const VideoInfo info = probeVideo(file);
        return {{.fingerprint = fingerprint,
                 .fps = info.fps,
                 .size = info.size,
                 .frames = info.frames,
                 .mediaType = MediaType::Video,
                 .damaged = info.damaged},
                pack(info)};
    } catch (const BadInput& error) {
        return {.details = error.what()};
    }
}

ProbeResult probeFrames(std::span<const fs::path> pictures) {
    MediaInfo media{.fingerprint = fingerprintFiles(pictures), .mediaType = MediaType::FrameFolder};
    for (const fs::path& picture : pictures) {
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
