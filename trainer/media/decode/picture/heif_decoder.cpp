#include "trainer/media/decode/picture/heif_decoder.h"

#include <libheif/heif.h>

#include <algorithm>

#include "trainer/base/errors.h"
#include "trainer/media/decode/container/boxes.h"
#include "trainer/media/decode/damage/packet_check.h"
#include "trainer/media/decode/picture/heif_references.h"
#include "trainer/media/decode/picture/still_decoder.h"

namespace reelsmith {
namespace {

struct HeifFree {
    void operator()(heif_context* context) const { heif_context_free(context); }
    void operator()(heif_image_handle* handle) const { heif_image_handle_release(handle); }
    void operator()(heif_image* image) const { heif_image_release(image); }
    void operator()(heif_decoding_options* options) const { heif_decoding_options_free(options); }
    void operator()(heif_color_profile_nclx* nclx) const { heif_nclx_color_profile_free(nclx); }
};

template <typename T>
using HeifOwned = std::unique_ptr<T, HeifFree>;

/// Loads the decoders, where they are plugins.
void initHeif() {
    [[maybe_unused]] static const heif_error once = heif_init(nullptr);
}

void checkHeif(const heif_error& error) {
    if (error.code == heif_error_Ok) return;
    if (error.code == heif_error_Unsupported_feature || error.code == heif_error_Plugin_loading_error)
        throw BadInput("libheif cannot decode it ({})", error.message);
    throw BadInput("it is a HEIF or AVIF file that is damaged or cut short ({})", error.message);
}

/// The file as libheif reads it. Its decoders take zeros for data, so coded images are checked on the way.
struct HeifSource {
    std::string bytes;
    int64_t position = 0;
    heif_compression_format watched = heif_compression_undefined;
    bool isZeroed = false;

    static HeifSource& of(void* self) { return *static_cast<HeifSource*>(self); }

    static int read(void* data, size_t size, void* self) {
        HeifSource& source = of(self);
        if (source.position < 0 || source.position > std::ssize(source.bytes)) return 1;
        const std::string_view part = std::string_view(source.bytes).substr(source.position, size);
        if (part.size() < size) return 1;
        std::ranges::copy(part, static_cast<char*>(data));
        source.position += std::ssize(part);
        // AV1 data may hold a few zeros, but ends with a set bit.
        if (source.watched == heif_compression_HEVC) source.isZeroed = source.isZeroed || hasZeroRun(part);
        if (source.watched == heif_compression_AV1)
            source.isZeroed =
                source.isZeroed || part.ends_with(std::string(8, '\0')) || hasHole(part, sectorBytes);
        return 0;
    }
};

constexpr heif_reader heifReader{.reader_api_version = 1,
                                 .get_position = [](void* self) { return HeifSource::of(self).position; },
                                 .read = HeifSource::read,
                                 .seek =
                                     [](int64_t offset, void* self) {
                                         HeifSource::of(self).position = offset;
                                         return 0;
                                     },
                                 .wait_for_file_size =
                                     [](int64_t size, void* self) {
                                         return size <= std::ssize(HeifSource::of(self).bytes)
                                                    ? heif_reader_grow_status_size_reached
                                                    : heif_reader_grow_status_size_beyond_eof;
                                     }};

/// Phones append a video or other data, which libheif would read as boxes of the image.
int64_t endOfImage(const LocalFile& file) {
    int64_t end = 0;
    while (const auto box = readBox(file, end, file.size())) {
        if (box->end > file.size() && (box->type == "meta" || box->type == "mdat")) return file.size();
        if (box->end > file.size() || (box->type == "ftyp" && end > 0)) break;
        end = box->end;
    }
    return end;
}

AVPixelFormat planarRgbFormat(int depth, bool hasAlpha) {
    switch (depth) {
        case 8: return hasAlpha ? AV_PIX_FMT_GBRAP : AV_PIX_FMT_GBRP;
        case 10: return hasAlpha ? AV_PIX_FMT_GBRAP10 : AV_PIX_FMT_GBRP10;
        case 12: return hasAlpha ? AV_PIX_FMT_GBRAP12 : AV_PIX_FMT_GBRP12;
        case 16: return hasAlpha ? AV_PIX_FMT_GBRAP16 : AV_PIX_FMT_GBRP16;
        default: throw BadInput("its pixels, of {} bits, cannot be converted", depth);
    }
}

/// Lays premultiplied colour on white, and leaves the frame opaque.
template <typename Sample>
void addWhite(AVFrame& frame, int depth) {
    const int opaque = (1 << depth) - 1;
    for (ptrdiff_t y = 0; y < frame.height; ++y) {
        const auto row = [&](int plane) {
            return reinterpret_cast<Sample*>(frame.data[plane] + y * frame.linesize[plane]);
        };
        for (int plane = 0; plane < 3; ++plane) {
            std::transform(row(plane), row(plane) + frame.width, row(3), row(plane),
                           [&](int colour, int alpha) {
                               return static_cast<Sample>(std::min(opaque, colour + opaque - alpha));
                           });
        }
    }
    frame.format = planarRgbFormat(depth, false);
}

ffmpeg::Owned<AVFrame> copyPlanes(const heif_image& image, bool isPremultiplied) {
    const Size size{heif_image_get_width(&image, heif_channel_G),
                    heif_image_get_height(&image, heif_channel_G)};
    const int depth = heif_image_get_bits_per_pixel_range(&image, heif_channel_G);
    const bool hasAlpha = heif_image_has_channel(&image, heif_channel_Alpha) != 0;
    auto frame = ffmpeg::allocateFrame(size, planarRgbFormat(depth, hasAlpha));
    constexpr std::array channels{heif_channel_G, heif_channel_B, heif_channel_R, heif_channel_Alpha};
    for (int plane = 0; plane < (hasAlpha ? 4 : 3); ++plane) {
        const heif_channel channel = channels.at(plane);
        if (Size{heif_image_get_width(&image, channel), heif_image_get_height(&image, channel)} != size ||
            heif_image_get_bits_per_pixel_range(&image, channel) != depth)
            throw BadInput("its channels differ in size or depth; save it as PNG");
        int stride = 0;
        const uint8_t* data = heif_image_get_plane_readonly(&image, channel, &stride);
        av_image_copy_plane(frame->data[plane], frame->linesize[plane], data, stride,
                            size.width * (depth > 8 ? 2 : 1), size.height);
    }
    if (hasAlpha && isPremultiplied) (depth > 8 ? addWhite<uint16_t> : addWhite<uint8_t>)(*frame, depth);
    return frame;
}

void setHeifColors(AVFrame& frame, const heif_image_handle& handle) {
    std::string profile(heif_image_handle_get_raw_color_profile_size(&handle), '\0');
    if (!profile.empty()) checkHeif(heif_image_handle_get_raw_color_profile(&handle, profile.data()));
    ffmpeg::setIccProfile(frame, profile);
    heif_color_profile_nclx* found = nullptr;
    if (heif_image_handle_get_nclx_color_profile(&handle, &found).code != heif_error_Ok) return;
    const HeifOwned<heif_color_profile_nclx> nclx(found);
    frame.color_primaries = static_cast<AVColorPrimaries>(nclx->color_primaries);
    frame.color_trc = static_cast<AVColorTransferCharacteristic>(nclx->transfer_characteristics);
}

}  // namespace

std::unique_ptr<Decoder> openHeif(const LocalFile& file) {
    const std::string start = file.bytes(0, 256);
    if (start.size() < 12 || start.substr(4, 4) != "ftyp") return nullptr;
    const std::string major = start.substr(8, 4);
    const auto hasBrand = [&](const char* brand) {
        return major == brand || heif_has_compatible_brand(reinterpret_cast<const uint8_t*>(start.data()),
                                                           static_cast<int>(start.size()), brand) == 1;
    };
    const bool isHevc = hasBrand("heic") || hasBrand("heix");
    const bool isSequence = hasBrand("avis") || major == "msf1" || major == "hevc" || major == "hevx";
    if (isSequence || !(isHevc || hasBrand("avif") || hasBrand("mif1"))) return nullptr;

    initHeif();
    HeifSource source{file.bytes(0, endOfImage(file))};
    simplifyHeifReferences(file, source.bytes);
    const HeifOwned<heif_context> context(heif_context_alloc());
    heif_context_set_max_decoding_threads(context.get(), 0);  // the callers work on several files at once
    checkHeif(heif_context_read_from_reader(context.get(), &heifReader, &source, nullptr));
    heif_image_handle* primary = nullptr;
    checkHeif(heif_context_get_primary_image_handle(context.get(), &primary));
    const HeifOwned<heif_image_handle> handle(primary);
    expectFrameSize(heif_image_handle_get_width(primary), heif_image_handle_get_height(primary));

    const HeifOwned<heif_decoding_options> options(heif_decoding_options_alloc());
    if (isHevc || hasBrand("avif")) {
        source.watched = isHevc ? heif_compression_HEVC : heif_compression_AV1;
        if (heif_have_decoder_for_format(source.watched) == 0)
            throw BadInput("libheif has no decoder for it; install libheif-plugin-{}",
                           isHevc ? "libde265" : "dav1d");
    }
    heif_image* decoded = nullptr;
    const heif_error error =
        heif_decode_image(primary, &decoded, heif_colorspace_RGB, heif_chroma_444, options.get());
    const HeifOwned<heif_image> image(decoded);
    if (source.isZeroed)
        throw BadInput("it is a HEIF or AVIF file that is damaged or cut short (part of it is zeros)");
    checkHeif(error);
    auto frame = copyPlanes(*image, heif_image_handle_is_premultiplied_alpha(primary) != 0);
    setHeifColors(*frame, *handle);
    return std::make_unique<StillDecoder>(std::move(frame), Orientation());
}

std::string heifVersion() {
    initHeif();
    return fmt::format("{} {}{}", heif_get_version(), heif_have_decoder_for_format(heif_compression_HEVC),
                       heif_have_decoder_for_format(heif_compression_AV1));
}

}  // namespace reelsmith
