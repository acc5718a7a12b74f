#include "trainer/dataset/footage.h"

#include <xxhash.h>
#include <zlib.h>

#include <bit>
#include <utility>

#include "trainer/base/errors.h"
#include "trainer/dataset/encoded_clip.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/media/local_file.h"
#include "trainer/media/video_reader.h"

namespace reelsmith {
namespace {

// A VideoInfo is packed as these numbers, deflated: the tick, the orientation's three flags, then for each
// frame twice the time since the one before, plus 1 for an entry point. A steady rate takes some 50 bytes.
constexpr size_t leadingNumbers = 4;

std::string pack(const VideoInfo& info) {
    const auto [transposed, flipX, flipY] = info.orientation;
    std::vector<uint64_t> numbers{std::bit_cast<uint64_t>(info.tick), transposed, flipX, flipY};
    uint64_t previous = 0;
    for (const uint64_t time : info.timestamps) numbers.push_back(2 * (time - std::exchange(previous, time)));
    for (const int frame : info.entryPoints) numbers[leadingNumbers + frame] |= 1U;
    const std::span bytes = std::as_bytes(std::span(numbers));
    uLongf length = compressBound(bytes.size());
    std::string packed(length, '\0');
    if (compress(reinterpret_cast<Bytef*>(packed.data()), &length,
                 reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != Z_OK)
        throw std::bad_alloc();
    return packed.substr(0, length);
}

}  // namespace

VideoInfo unpackVideoInfo(const Footage& footage, std::string_view details) {
    std::vector<int64_t> numbers(leadingNumbers + footage.frames);
    uLongf length = std::span(numbers).size_bytes();
    if (uncompress(reinterpret_cast<Bytef*>(numbers.data()), &length,
                   reinterpret_cast<const Bytef*>(details.data()), details.size()) != Z_OK)
        throw std::runtime_error("cannot unpack a clip's timestamps");
    VideoInfo info{.size = footage.size,
                   .frames = footage.frames,
                   .fps = footage.fps,
                   .damaged = footage.damaged,
                   .orientation = {numbers[1] != 0, numbers[2] != 0, numbers[3] != 0},
                   .tick = std::bit_cast<double>(numbers[0])};
    int64_t time = 0;
    for (int frame = 0; frame < info.frames; ++frame) {
        const int64_t number = numbers[leadingNumbers + frame];
        const bool isEntry = number % 2 != 0;
        info.timestamps.push_back(time += (number - (isEntry ? 1 : 0)) / 2);
        if (isEntry) info.entryPoints.push_back(frame);
    }
    return info;
}

uint64_t fingerprintOf(std::span<const fs::path> files) {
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

Probe probeFile(const fs::path& file) {
    const uint64_t fingerprint = fingerprintOf({&file, 1});
    try {
        if (kindOf(file.string()) == FileKind::Encoded) {
            Probe probe = probeEncoded(file);
            probe.footage.fingerprint = fingerprint;
            return probe;
        }
        const VideoInfo info = probeVideo(file);
        return {{.fingerprint = fingerprint,
                 .fps = info.fps,
                 .size = info.size,
                 .frames = info.frames,
                 .medium = Medium::Video,
                 .damaged = info.damaged},
                pack(info)};
    } catch (const BadInput& error) {
        return {.details = error.what()};
    }
}

Probe probeFrames(std::span<const fs::path> pictures) {
    Footage footage{.fingerprint = fingerprintOf(pictures), .medium = Medium::FrameFolder};
    for (const fs::path& picture : pictures) {
        try {
            const VideoInfo info = probeVideo(picture);
            if (info.frames > 1 || (footage.frames++ > 0 && info.size != footage.size))
                return {{.medium = Medium::UnlikePictures}};
            footage.size = info.size;
            footage.damaged = footage.damaged || info.damaged;
        } catch (const BadInput& error) {
            return {.details = fmt::format("its frame {} is unusable: {}", picture.filename().string(),
                                           error.what())};
        }
    }
    return {footage};
}

}  // namespace reelsmith
