#include <bit>
#include <cmath>

#include "trainer/media/decode/container/byte_order.h"
#include "trainer/media/decode/container/track_geometry.h"

namespace reelsmith {
namespace {

enum class EbmlId : uint32_t {
    Segment = 0x18538067,
    Tracks = 0x1654AE6B,
    TrackEntry = 0xAE,
    Video = 0xE0,
    PixelWidth = 0xB0,
    PixelHeight = 0xBA,
    PixelCropBottom = 0x54AA,
    PixelCropTop = 0x54BB,
    PixelCropLeft = 0x54CC,
    PixelCropRight = 0x54DD,
    DisplayWidth = 0x54B0,
    DisplayHeight = 0x54BA,
    Projection = 0x7670,
    ProjectionType = 0x7671,
    ProjectionPoseYaw = 0x7673,
    ProjectionPoseRoll = 0x7675,
};

/// The payload of an EBML element. One that is missing is empty, and its value is 0.
struct EbmlElement {
    const LocalFile* file = nullptr;
    int64_t start = 0;
    int64_t end = 0;

    bool empty() const { return start >= end; }
    std::string bytes() const { return file->bytes(start, std::min<int64_t>(end - start, 8)); }
    int integer() const { return static_cast<int>(std::min<uint64_t>(bigEndian(bytes(), 0, 8), 1U << 24U)); }
    double real() const {
        const uint64_t bits = bigEndian(bytes(), 0, 8);
        return end - start == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                                : std::bit_cast<double>(bits);
    }

    /// The child at `index` among those with this ID.
    EbmlElement child(EbmlId wanted, int index = 0) const {
        for (int64_t offset = start; offset < end;) {
            const std::string header = file->bytes(offset, 12);
            const auto lengthAt = [&](size_t at) {
                return 1U + std::countl_zero(static_cast<uint8_t>(bigEndian(header, at, 1)));
            };
            const size_t idBytes = lengthAt(0);
            const size_t sizeBytes = lengthAt(idBytes);
            if (idBytes > 4 || sizeBytes > 8) break;
            const auto id = static_cast<EbmlId>(bigEndian(header, 0, idBytes));
            const uint64_t unknown = (uint64_t{1} << (7 * sizeBytes)) - 1;
            const uint64_t size = bigEndian(header, idBytes, sizeBytes) & unknown;
            const int64_t payload = std::min(end, offset + static_cast<int64_t>(idBytes + sizeBytes));
            offset = size == unknown ? end : std::min(end, payload + static_cast<int64_t>(size));
            if (id == wanted && index-- == 0) return {file, payload, offset};
        }
        return {file};
    }
};

/// A rectangular projection may be mirrored by its yaw, and then turned anticlockwise by its roll.
Orientation orientationOfProjection(const EbmlElement& projection) {
    if (projection.child(EbmlId::ProjectionType).integer() != 0) return {};
    const bool mirrored = std::abs(projection.child(EbmlId::ProjectionPoseYaw).real()) == 180;
    const double roll = projection.child(EbmlId::ProjectionPoseRoll).real();
    return {.transposed = std::abs(roll) == 90,
            .flipX = (roll == 90 || std::abs(roll) == 180) != mirrored,
            .flipY = roll == -90 || std::abs(roll) == 180};
}

/// By the specification the display size is the cropped frame's, but mkvmerge, which writes most crops,
/// leaves the whole frame's. So it counts as the cropped frame's only if it shares a side with that alone.
double sampleAspectRatioOf(const TrackGeometry& track, Size display) {
    const auto showsCrop = [&](int Size::* side) {
        return display.*side == track.cropped.*side && display.*side != track.coded.*side;
    };
    const Size shown = showsCrop(&Size::width) || showsCrop(&Size::height) ? track.cropped : track.coded;
    const double down = 1.0 * display.height * shown.width;
    return down > 0 ? 1.0 * display.width * shown.height / down : 0;
}

}  // namespace

TrackGeometry readMatroskaGeometry(const LocalFile& file, int index) {
    const EbmlElement tracks =
        EbmlElement{&file, 0, file.size()}.child(EbmlId::Segment).child(EbmlId::Tracks);
    constexpr int maxTracks = 1000;
    for (int place = 0; place < maxTracks; ++place) {
        const EbmlElement track = tracks.child(EbmlId::TrackEntry, place);
        if (track.empty()) break;
        const EbmlElement video = track.child(EbmlId::Video);
        if (video.empty() || index-- > 0) continue;

        const auto number = [&](EbmlId id) { return video.child(id).integer(); };
        TrackGeometry geometry{.coded = {number(EbmlId::PixelWidth), number(EbmlId::PixelHeight)},
                               .left = number(EbmlId::PixelCropLeft),
                               .top = number(EbmlId::PixelCropTop),
                               .orientation = orientationOfProjection(video.child(EbmlId::Projection))};
        geometry.cropped = {geometry.coded.width - geometry.left - number(EbmlId::PixelCropRight),
                            geometry.coded.height - geometry.top - number(EbmlId::PixelCropBottom)};
        geometry.sampleAspectRatio =
            sampleAspectRatioOf(geometry, {number(EbmlId::DisplayWidth), number(EbmlId::DisplayHeight)});
        return geometry;
    }
    return {};
}

}  // namespace reelsmith
