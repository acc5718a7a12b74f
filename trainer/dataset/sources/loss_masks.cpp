#include "trainer/dataset/sources/loss_masks.h"

#include <fmt/ranges.h>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/file_kind.h"

namespace reelsmith {
namespace {

/// Sides are often rounded when a mask is made at another size.
constexpr double maxMaskStretch = 1.02;
/// Compression leaves black and white off by a few levels.
constexpr int maskNoise = 6;
/// A window of more than this is scaled while it is decoded, which blurs its edges by a pixel.
constexpr int64_t maxUnscaledMaskBytes = int64_t{64} << 20U;

/// Of loosely matching names, those that match best: a.mp4.png, and then a.png before A.png.
std::vector<std::string> closestMaskNames(std::vector<std::string> names, std::string_view clip) {
    for (const std::string_view wanted : {clip, withoutExtension(clip)}) {
        const auto differs = [&](const std::string& name) { return withoutExtension(name) != wanted; };
        if (!std::ranges::all_of(names, differs)) std::erase_if(names, differs);
    }
    return names;
}

void expectMaskShape(const Track& mask, const MediaInfo& clip) {
    for (const TrackFile& file : mask.files) {
        const MediaInfo& media = file.probe.media;
        if (media.mediaType == MediaType::Poses) throw BadInput("its mask {} is no picture", file.path);
        const double stretch =
            1.0 * media.size.width * clip.size.height / media.size.height / clip.size.width;
        if (std::max(stretch, 1 / stretch) <= maxMaskStretch) continue;
        throw BadInput("it is {}×{}, and its mask {} has another shape, {}×{}", clip.size.width,
                       clip.size.height, file.path, media.size.width, media.size.height);
    }
    if (mask.frames() == 1 && !mask.mediaAt(0).damaged) return;
    if (clip.mediaType == MediaType::Encoded)
        throw BadInput("it is pre-encoded, so its mask {} must be one picture", mask.place());
    if (mask.frames() == clip.frames || (clip.damaged && mask.frames() > clip.frames)) return;
    throw BadInput("it has {}, and its mask {} has {}; a mask has as many, or is one picture",
                   pluralize(clip.frames, "frame"), mask.place(), mask.frames());
}

/// For each of `count` pixels from `offset` in a side scaled to `cover`, the pixels of `side` that it covers.
std::vector<std::pair<int, int>> footprints(int count, int offset, int cover, int side) {
    std::vector<std::pair<int, int>> ranges(count);
    for (int i = 0; i < count; ++i)
        ranges[i] = {(offset + i) * int64_t{side} / cover,
                     ((offset + i + 1) * int64_t{side} - 1) / cover + 1};
    return ranges;
}

int maskLevel(const uint8_t* rgb) {
    const int level = std::max({rgb[0], rgb[1], rgb[2]});
    if (level <= maskNoise) return 0;
    return level >= 255 - maskNoise ? 255 : level;
}

/// Scales by area, since any wider filter would carry some white into what is black.
MaskFrames scaledByArea(const Frames& frames, const Framing& framing) {
    auto columns = footprints(framing.size.width, framing.left, framing.cover.width, frames.size.width);
    const auto rows = footprints(framing.size.height, framing.top, framing.cover.height, frames.size.height);
    if (framing.mirrored) std::ranges::reverse(columns);
    MaskFrames mask{frames.count, framing.size};
    mask.values.reserve(frames.count * rows.size() * columns.size());
    std::vector<int64_t> sums(frames.size.width + 1);  // of the rows' pixels to the left of each column
    for (int frame = 0; frame < frames.count; ++frame) {
        for (const auto& [top, bottom] : rows) {
            for (int x = 0; x < frames.size.width; ++x) {
                sums[x + 1] = sums[x];
                for (int y = top; y < bottom; ++y) sums[x + 1] += maskLevel(frames.pixel(frame, x, y));
            }
            for (const auto& [left, right] : columns) {
                const int area = (right - left) * (bottom - top);
                mask.values.push_back(static_cast<uint8_t>((sums[right] - sums[left] + area / 2) / area));
            }
        }
    }
    return mask;
}

}  // namespace

std::vector<std::string> findMasks(const std::string& clip, const std::string& masks, LoosePaths& paths) {
    const std::string plain = fs::path(clip).lexically_normal();  // ".." would lead out of `masks`
    const std::string_view name = fileNameOf(plain);
    for (std::string_view below = parentPathOf(plain);;
         below.remove_prefix(std::min(below.find('/', 1), below.size()))) {
        const std::string folder = masks + std::string(below);
        std::vector<std::string> found = closestMaskNames(paths.like(folder, name), name);
        for (std::string& path : found) path.insert(0, folder + '/');
        if (!found.empty() || below.empty()) return found;
    }
}

Track openMask(const std::vector<std::string>& found, const std::string& clip, const MediaInfo& media,
               const Track::ProbeFunction& probe) {
    const auto isClip = [&](const std::string& path) {
        std::error_code unreadable;
        return fs::equivalent(path, clip, unreadable);
    };
    if (std::ranges::any_of(found, isClip))
        throw BadInput("it would be its own mask; masks need a folder of their own");
    if (found.size() > 1) throw BadInput("its mask could be {}; keep one", fmt::join(found, " or "));
    Track mask;
    try {
        mask = Track::open(found.at(0), probe);
    } catch (const BadInput& error) {
        throw BadInput("its mask is unusable: {}", error.what());
    }
    expectMaskShape(mask, media);
    return mask;
}

MaskFrames readMask(const Track& mask, std::span<const int> frames, const Framing& framing) {
    static constexpr std::array onlyFrame{0};
    if (mask.frames() == 1) frames = onlyFrame;
    const Size size = mask.mediaAt(0).size;
    if (frames.size() == 1 || std::ssize(frames) * 3 * size.width * size.height <= maxUnscaledMaskBytes)
        return scaledByArea(mask.read(frames, {size, size}), framing);
    Framing withoutRinging = framing;
    withoutRinging.bilinear = true;
    return scaledByArea(mask.read(frames, withoutRinging), {framing.size, framing.size});
}

}  // namespace reelsmith
