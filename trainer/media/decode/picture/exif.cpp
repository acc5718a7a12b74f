#include "trainer/media/decode/picture/exif.h"

#include <libexif/exif-data.h>

#include <array>
#include <memory>

namespace reelsmith {
namespace {

constexpr int maxChunks = 100'000;
constexpr std::string_view exifSignature{"Exif\0\0", 6};

const unsigned char* unsignedBytes(std::string_view bytes) {
    return reinterpret_cast<const unsigned char*>(bytes.data());
}

/// The offset of a chunk's payload. WebP has name, length and padding; PNG has length, name and CRC.
std::optional<int64_t> findChunk(const LocalFile& file, bool png, std::string_view name) {
    int64_t offset = png ? 8 : 12;
    for (int chunk = 0; chunk < maxChunks; ++chunk) {
        const std::string header = file.bytes(offset, 8);
        if (header.size() < 8) break;
        if (header.substr(png ? 4 : 0, 4) == name) return offset + 8;
        const int64_t length = png ? exif_get_long(unsignedBytes(header), EXIF_BYTE_ORDER_MOTOROLA)
                                   : exif_get_long(unsignedBytes(header) + 4, EXIF_BYTE_ORDER_INTEL);
        offset += 8 + length + (png ? 4 : length % 2);
    }
    return std::nullopt;
}

/// An EXIF block with the first IFD of the TIFF structure at `start` right after its header. libexif reads
/// only 64 KiB, and a TIFF file usually has its IFD after the pixels. Only inline values stay valid.
std::string firstIfdBlock(const LocalFile& file, int64_t start) {
    std::string header = file.bytes(start, 8);
    if (header.size() < 8) return {};
    const ExifByteOrder order = header.starts_with("MM") ? EXIF_BYTE_ORDER_MOTOROLA : EXIF_BYTE_ORDER_INTEL;
    const int64_t ifd = start + exif_get_long(unsignedBytes(header) + 4, order);
    const std::string count = file.bytes(ifd, 2);
    if (count.size() < 2) return {};
    exif_set_long(reinterpret_cast<unsigned char*>(header.data()) + 4, order, 8);
    const int64_t entryBytes = int64_t{12} * exif_get_short(unsignedBytes(count), order);
    return std::string(exifSignature) + header + count + file.bytes(ifd + 2, entryBytes);
}

ImageTags parseTags(std::string_view block, bool isTiff) {
    const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(exif_data_new(), exif_data_unref);
    if (!exif) throw std::bad_alloc();
    exif_data_unset_option(exif.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);  // or it drops TIFF's own tags
    exif_data_load_data(exif.get(), unsignedBytes(block), static_cast<unsigned>(block.size()));
    const auto shortTag = [&](ExifTag tag) -> size_t {
        const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], tag);
        if (entry == nullptr || entry->size < 2) return 0;
        return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
    };

    static constexpr std::array<Orientation, 9> orientations{{{},
                                                              {},
                                                              {false, true, false},
                                                              {false, true, true},
                                                              {false, false, true},
                                                              {true, false, false},
                                                              {true, false, true},
                                                              {true, true, true},
                                                              {true, true, false}}};
    const size_t orientation = shortTag(EXIF_TAG_ORIENTATION);
    const size_t compression = isTiff ? shortTag(EXIF_TAG_COMPRESSION) : 0;
    return {orientations.at(orientation < orientations.size() ? orientation : 0),
            compression == 6 || compression == 7};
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
    if (file.bytes(*start, 4) == "Exif")
        *start += std::ssize(exifSignature);  // some writers keep JPEG's prefix

    return parseTags(firstIfdBlock(file, *start), isTiff);
}

Orientation exifOrientation(std::string_view block) {
    return parseTags(block, false).orientation;
}

}  // namespace reelsmith
