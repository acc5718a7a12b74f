#include "trainer/media/decode/exif.h"

#include <algorithm>
#include <array>

namespace reelsmith {
namespace {

constexpr int compressionTag = 259;
constexpr int orientationTag = 274;
constexpr int mostChunks = 100'000;

int64_t number(std::string bytes, bool bigEndian) {
    if (!bigEndian) std::ranges::reverse(bytes);
    int64_t value = 0;
    for (const unsigned char byte : bytes) value = 256 * value + byte;
    return value;
}

/// Where the chunk's content starts. WebP has name, length and padding; PNG has length, name and checksum.
std::optional<int64_t> findChunk(const LocalFile& file, bool png, std::string_view name) {
    int64_t offset = png ? 8 : 12;
    for (int chunk = 0; chunk < mostChunks && offset + 8 <= file.size(); ++chunk) {
        const std::string head = file.bytes(offset, 8);
        if (head.size() < 8) break;
        if (head.substr(png ? 4 : 0, 4) == name) return offset + 8;
        const int64_t length = number(head.substr(png ? 0 : 4, 4), png);
        offset += 8 + length + (png ? 4 : length % 2);
    }
    return std::nullopt;
}

/// From the first directory of the TIFF structure at `start`, or 0.
int64_t shortTag(const LocalFile& file, int64_t start, int tag) {
    const bool bigEndian = file.bytes(start, 2) == "MM";
    const auto read = [&](int64_t offset, int64_t count) {
        return offset < file.size() ? number(file.bytes(offset, count), bigEndian) : 0;
    };
    if (read(start + 2, 2) != 42) return 0;
    const int64_t directory = start + read(start + 4, 4);
    for (int64_t i = 0, count = read(directory, 2); i < count; ++i) {
        const int64_t entry = directory + 2 + 12 * i;
        if (read(entry, 2) == tag) return read(entry + 8, 2);
    }
    return 0;
}

}  // namespace

ImageTags readImageTags(const LocalFile& file) {
    const std::string magic = file.bytes(0, 12);
    const bool isTiff = magic.starts_with("II*") || magic.starts_with("MM");
    std::optional<int64_t> start;
    if (isTiff) start = 0;
    if (magic.starts_with("\x89PNG")) start = findChunk(file, true, "eXIf");
    if (magic.ends_with("WEBP")) start = findChunk(file, false, "EXIF");
    if (!start) return {};
    if (file.bytes(*start, 4) == "Exif") *start += 6;  // JPEG's lead-in, which some writers keep

    static constexpr std::array<Orientation, 9> orientations{{{},
                                                              {},
                                                              {false, true, false},
                                                              {false, true, true},
                                                              {false, false, true},
                                                              {true, false, false},
                                                              {true, false, true},
                                                              {true, true, true},
                                                              {true, true, false}}};
    const int64_t orientation = shortTag(file, *start, orientationTag);
    const int64_t compression = isTiff ? shortTag(file, 0, compressionTag) : 0;
    return {orientations.at(orientation < std::ssize(orientations) ? orientation : 0),
            compression == 6 || compression == 7};
}

}  // namespace reelsmith
