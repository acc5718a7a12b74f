#include "trainer/media/decode/index/bitstream.h"
#include "trainer/media/decode/index/picture_headers.h"

namespace reelsmith {
namespace {

class Vp8Headers : public PictureHeaders {
public:
    std::optional<CodedPicture> read(std::string_view packet) override {
        const uint64_t tag = littleEndian(packet, 0, 3);
        const bool isKeyframe = (tag & 1U) == 0;
        const bool isShown = (tag & 0x10U) != 0;
        const uint64_t firstPartitionBytes = tag >> 5U;
        if (packet.size() < (isKeyframe ? 10 : 3) + firstPartitionBytes) return std::nullopt;
        if (isKeyframe && !size_.accepts(packet.substr(3, 7))) return std::nullopt;
        return CodedPicture{.isShown = isShown, .isKeyframe = isKeyframe};
    }

private:
    ConstantHeader size_;
};

/// The frames of a superframe, or else the packet itself. Empty if their sizes do not fit.
std::vector<std::string_view> vp9FramesOf(std::string_view packet) {
    const uint64_t marker = bigEndian(packet, packet.size() - 1, 1);
    const size_t count = (marker & 7U) + 1;
    const size_t sizeBytes = (marker >> 3U & 3U) + 1;
    const size_t indexBytes = 2 + count * sizeBytes;
    if (marker >> 5U != 6 || indexBytes > packet.size() ||
        packet[packet.size() - indexBytes] != packet.back())
        return {packet};
    const std::string_view index = packet.substr(packet.size() - indexBytes);
    packet.remove_suffix(indexBytes);
    std::vector<std::string_view> frames;
    for (size_t i = 0; i < count; ++i) {
        const uint64_t size = littleEndian(index, 1 + i * sizeBytes, sizeBytes);
        if (size == 0 || size > packet.size()) return {};
        frames.push_back(packet.substr(0, size));
        packet.remove_prefix(size);
    }
    return frames;
}

class Vp9Headers : public PictureHeaders {
public:
    std::optional<CodedPicture> read(std::string_view packet) override {
        std::optional<CodedPicture> picture;
        for (const std::string_view frame : vp9FramesOf(packet)) {
            if (picture && (picture->isShown || picture->isKeyframe)) return std::nullopt;
            picture = readFrame(BitReader(frame));
            if (!picture) return std::nullopt;
        }
        return picture;
    }

private:
    /// Follows uncompressed_header() of the specification, as far as the size.
    std::optional<CodedPicture> readFrame(BitReader header) {
        if (header.bits(2) != 2) return std::nullopt;
        const bool isSubsamplingCoded = header.flag();
        const bool isDepthCoded = header.flag();
        header.skip(isSubsamplingCoded && isDepthCoded ? 1 : 0);
        if (header.flag()) return CodedPicture();  // show_existing_frame
        const bool isKeyframe = !header.flag();
        const bool isShown = header.flag();
        const bool isResilient = header.flag();
        const CodedPicture picture{.isShown = isShown, .isKeyframe = isKeyframe};
        if (isKeyframe) {
            constexpr uint64_t syncCode = 0x498342;
            constexpr uint64_t rgb = 7;
            if (header.bits(24) != syncCode) return std::nullopt;
            header.skip(isDepthCoded ? 1 : 0);
            const bool isRgb = header.bits(3) == rgb;
            header.skip((isRgb ? 0 : 1) + (!isSubsamplingCoded ? 0 : isRgb ? 1 : 3));
        } else {
            if (!isShown && header.flag()) return std::nullopt;  // intra_only
            header.skip((isResilient ? 0 : 2) + 8 + 3 * 4);
            for (int reference = 0; reference < 3; ++reference) {
                if (header.flag()) return picture;  // it has the size of that one
            }
        }
        const uint64_t size = header.bits(32);
        if (!size_) size_ = size;
        return size == size_ ? std::optional(picture) : std::nullopt;
    }

    std::optional<uint64_t> size_;
};

}  // namespace

std::unique_ptr<PictureHeaders> vp8Headers() {
    return std::make_unique<Vp8Headers>();
}

std::unique_ptr<PictureHeaders> vp9Headers() {
    return std::make_unique<Vp9Headers>();
}

}  // namespace reelsmith
