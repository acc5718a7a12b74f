#include <cmath>

#include "trainer/media/decode/container/boxes.h"
#include "trainer/media/decode/container/byte_order.h"
#include "trainer/media/decode/container/track_geometry.h"

namespace reelsmith {

TrackGeometry readMp4Geometry(const LocalFile& file, int index) {
    std::optional<Mp4Box> box = findBox(file, {.end = file.size()}, "moov");
    if (box) box = findBox(file, *box, "trak", index);
    for (const char* type : {"mdia", "minf", "stbl", "stsd"}) {
        if (box) box = findBox(file, *box, type);
    }
    if (box) box = readBox(file, box->payload + 8, box->end);  // the first VisualSampleEntry
    if (!box) return {};

    constexpr int fixedFieldBytes = 78;
    const std::string fields = file.bytes(box->payload, fixedFieldBytes);
    box->payload += fixedFieldBytes;
    const auto clap = findBox(file, *box, "clap");
    if (!clap) return {};
    const auto ratio = [&](const Mp4Box& holder, int64_t place) {
        const std::string bytes = file.bytes(holder.payload + 8 * place, 8);
        const auto denominator = static_cast<double>(bigEndian(bytes, 4, 4));
        return denominator > 0 ? static_cast<int32_t>(bigEndian(bytes, 0, 4)) / denominator : 0;
    };
    const auto pixels = [](double value) { return static_cast<int>(std::lround(value)); };

    TrackGeometry geometry;
    geometry.coded = {static_cast<int>(bigEndian(fields, 24, 2)), static_cast<int>(bigEndian(fields, 26, 2))};
    geometry.cropped = {pixels(ratio(*clap, 0)), pixels(ratio(*clap, 1))};
    // The offsets are those of the aperture's centre from the frame's.
    geometry.left = pixels(std::floor((geometry.coded.width - ratio(*clap, 0)) / 2 + ratio(*clap, 2)));
    geometry.top = pixels(std::floor((geometry.coded.height - ratio(*clap, 1)) / 2 + ratio(*clap, 3)));
    if (const auto pasp = findBox(file, *box, "pasp")) geometry.sampleAspectRatio = ratio(*pasp, 0);
    return geometry;
}

}  // namespace reelsmith
