#include "trainer/media/decode/picture/png_chunks.h"

#include <zlib.h>

#include <cmath>

#include "trainer/media/decode/container/byte_order.h"
#include "trainer/media/transform/icc.h"

namespace reelsmith {
namespace {

constexpr double pngUnit = 100'000;

/// Frames taken from a video have the gamma and primaries of its standard, which players show as sRGB.
std::string profileFromChunks(std::string_view gama, std::string_view chrm) {
    const auto inverse = static_cast<double>(bigEndian(gama, 0, 4));
    std::optional<double> gamma;
    if (inverse > 0 && pngUnit / inverse < 1.9) gamma = pngUnit / inverse;

    Chromaticities xy = srgbChromaticities;
    bool isNearSrgb = true;
    for (size_t i = 0; i < xy.size() && chrm.size() == 4 * xy.size(); ++i) {
        xy.at(i) = static_cast<double>(bigEndian(chrm, 4 * i, 4)) / pngUnit;
        isNearSrgb = isNearSrgb && std::abs(xy.at(i) - srgbChromaticities.at(i)) < 0.015;
    }
    if (isNearSrgb && !gamma) return {};
    return makeRgbProfile(isNearSrgb ? srgbChromaticities : xy, gamma);
}

}  // namespace

PngChunks readPngChunks(const LocalFile& file) {
    PngChunks chunks;
    std::string gama;
    std::string chrm;
    bool isOverruled = false;
    bool inImage = false;
    for (int64_t offset = 8; !chunks.hasEnd;) {
        const std::string header = file.bytes(offset, 8);
        if (header.size() < 8 || header[4] == '\0') break;
        const auto length = static_cast<int64_t>(bigEndian(header, 0, 4));
        const std::string type = header.substr(4);
        chunks.firstImageIsWhole = chunks.firstImageIsWhole || (inImage && type != "IDAT");
        inImage = type == "IDAT";
        if (offset + 12 + length > file.size()) break;

        // As in libpng, only the checksums of critical chunks count.
        if (type == "IHDR" || type == "PLTE" || type == "IDAT") {
            const std::string bytes = file.bytes(offset + 4, length + 8);
            if (std::ssize(bytes) < length + 8 || crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()),
                                                          length + 4) != bigEndian(bytes, length + 4, 4))
                return {};
        }
        const auto payload = [&] { return file.bytes(offset + 8, std::min<int64_t>(length, 32)); };
        if (type == "gAMA") gama = payload();
        if (type == "cHRM") chrm = payload();
        if (type == "cICP" && length == 4) {
            const std::string codes = payload();
            chunks.codePoints = {static_cast<int>(bigEndian(codes, 0, 1)),
                                 static_cast<int>(bigEndian(codes, 1, 1))};
        }
        isOverruled = isOverruled || type == "sRGB" || type == "iCCP" || type == "cICP";
        chunks.hasEnd = type == "IEND";
        offset += 12 + length;
    }
    if (!isOverruled) chunks.profile = profileFromChunks(gama, chrm);
    return chunks;
}

}  // namespace reelsmith
