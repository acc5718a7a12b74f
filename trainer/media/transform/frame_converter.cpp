#include "trainer/media/transform/frame_converter.h"

#include <libyuv/planar_functions.h>

#include <deque>
#include <tuple>

#include "trainer/base/errors.h"
#include "trainer/media/transform/icc.h"
#include "trainer/media/transform/tone_map.h"

namespace reelsmith {
namespace {

constexpr size_t scratchAlignment = 64;

bool isHdr(const Planes::Format& format) {
    return format.transfer == AVCOL_TRC_SMPTE2084 || format.transfer == AVCOL_TRC_ARIB_STD_B67;
}

/// As in mpv, the primaries of SD video count as BT.709's: they are close, and the tags are often wrong.
bool needsGamutConversion(AVColorPrimaries primaries) {
    constexpr std::array others{AVCOL_PRI_BT470M,   AVCOL_PRI_FILM,     AVCOL_PRI_BT2020,
                                AVCOL_PRI_SMPTE428, AVCOL_PRI_SMPTE431, AVCOL_PRI_SMPTE432};
    return std::ranges::find(others, primaries) != others.end();
}

[[noreturn]] void cannotConvert() {
    std::array<char, 256> reason{};
    zimg_get_last_error(reason.data(), reason.size());
    throw BadInput("its pictures cannot be converted ({})", reason.data());
}

// zimg and FFmpeg both number matrices, transfers and primaries as ITU-T H.273 does.
zimg_image_format describe(const Planes::Format& format) {
    zimg_image_format image;
    zimg_image_format_default(&image, ZIMG_API_VERSION);
    image.width = format.size.width;
    image.height = format.size.height;
    image.pixel_type = format.depth > 8 ? ZIMG_PIXEL_WORD : ZIMG_PIXEL_BYTE;
    image.depth = format.depth;
    image.subsample_w = format.chromaShiftX;
    image.subsample_h = format.chromaShiftY;
    image.color_family = format.rgb ? ZIMG_COLOR_RGB : ZIMG_COLOR_YUV;
    image.matrix_coefficients = static_cast<zimg_matrix_coefficients_e>(format.matrix);
    image.pixel_range = format.fullRange ? ZIMG_RANGE_FULL : ZIMG_RANGE_LIMITED;
    image.chroma_location = ZIMG_CHROMA_CENTER;  // where FFmpeg's scaler puts it, whatever the file says
    return image;
}

/// Sets the crop, in the coordinates of the coded frame.
void setRegion(zimg_image_format& image, const Framing& framing, const Placement& placement) {
    const auto& [orientation, relativeAspect] = placement;
    struct Span {
        double start;  ///< both as fractions of the side
        double length;
    };
    const auto span = [](int start, int length, double side) { return Span{start / side, length / side}; };
    Span x = span(framing.left, framing.size.width, framing.cover.width);
    Span y = span(framing.top, framing.size.height, framing.cover.height);
    const auto inMiddle = [](Span part, double share) {
        return Span{(1 - share) / 2 + part.start * share, part.length * share};
    };
    if (relativeAspect > 1) x = inMiddle(x, 1 / relativeAspect);
    if (relativeAspect < 1) y = inMiddle(y, relativeAspect);
    if (orientation.transposed) std::swap(x, y);
    if (orientation.flipX) x.start = 1 - x.start - x.length;
    if (orientation.flipY) y.start = 1 - y.start - y.length;
    image.active_region = {x.start * image.width, y.start * image.height, x.length * image.width,
                           y.length * image.height};
}

Size codedSize(const Framing& framing, const Orientation& orientation) {
    return orientation.transposed ? Size{framing.size.height, framing.size.width} : framing.size;
}

std::shared_ptr<zimg_filter_graph> buildGraph(const Planes::Format& format, const Framing& framing,
                                              const Placement& placement) {
    zimg_image_format source = describe(format);
    zimg_image_format target = describe({.size = codedSize(framing, placement.orientation), .rgb = true});
    setRegion(source, framing, placement);
    if (format.topField) source.active_region.top += 0.25;  // its rows lie above the middle of their pairs

    const bool isLinear = format.transfer == AVCOL_TRC_LINEAR;
    if (isHdr(format) || isLinear || needsGamutConversion(format.primaries)) {
        const bool isBt2020 = isHdr(format) && format.primaries != AVCOL_PRI_BT709;
        source.color_primaries = isBt2020 ? ZIMG_PRIMARIES_BT2020 : ZIMG_PRIMARIES_BT709;
        if (needsGamutConversion(format.primaries))
            source.color_primaries = static_cast<zimg_color_primaries_e>(format.primaries);
        target.color_primaries = ZIMG_PRIMARIES_BT709;
        // The curve stays as it is, so greys match those of a file that needs no conversion.
        const bool isSrgb = isLinear || format.transfer == AVCOL_TRC_IEC61966_2_1;
        target.transfer_characteristics = isSrgb ? ZIMG_TRANSFER_IEC_61966_2_1 : ZIMG_TRANSFER_BT709;
        source.transfer_characteristics = isLinear ? ZIMG_TRANSFER_LINEAR : target.transfer_characteristics;
    }
    if (isHdr(format)) {
        source.transfer_characteristics = static_cast<zimg_transfer_characteristics_e>(format.transfer);
        target.transfer_characteristics = ZIMG_TRANSFER_LINEAR;
        target.pixel_type = ZIMG_PIXEL_FLOAT;
        target.depth = 32;
    }

    zimg_graph_builder_params options;
    zimg_graph_builder_params_default(&options, ZIMG_API_VERSION);
    options.resample_filter = options.resample_filter_uv =
        framing.bilinear ? ZIMG_RESIZE_BILINEAR : ZIMG_RESIZE_LANCZOS;
    // No AVX-512: before 3.0.6, zimg's scales wrongly at some ratios, and writes outside a cropped row.
    options.cpu_type = ZIMG_CPU_AUTO;
    options.nominal_peak_luminance = hdrWhite;
    zimg_filter_graph* graph = zimg_filter_graph_build(&source, &target, &options);
    if (graph == nullptr) cannotConvert();
    return {graph, zimg_filter_graph_free};
}

/// Cached: building a graph takes as long as resizing several frames, and datasets have few sizes.
std::shared_ptr<zimg_filter_graph> cachedGraph(const Planes::Format& format, Framing framing,
                                               const Placement& placement) {
    constexpr size_t maxCachedGraphs = 16;
    using Key = std::tuple<Planes::Format, Framing, Placement>;
    thread_local std::deque<std::pair<Key, std::shared_ptr<zimg_filter_graph>>> recent;
    framing.mirrored = false;
    const Key key{format, framing, placement};
    for (const auto& [known, graph] : recent) {
        if (known == key) return graph;
    }
    if (recent.size() == maxCachedGraphs) recent.pop_front();
    return recent.emplace_back(key, buildGraph(format, framing, placement)).second;
}

}  // namespace

Placement placementOf(const VideoInfo& info, int index) {
    const auto later = std::ranges::upper_bound(info.sizeChanges, index, {}, &SizeChange::frame);
    if (later == info.sizeChanges.begin()) return {info.orientation};
    const Size size = std::prev(later)->size;
    return {info.orientation, (1.0 * size.width * info.size.height) / (1.0 * size.height * info.size.width)};
}

void FrameConverter::convert(const AVFrame& frame, const Placement& placement, Frames& frames, int index) {
    Planes planes = splitter_.split(frame);
    // A profile overrules the tags, but cannot describe HDR.
    const std::string_view profile =
        isHdr(planes.format) ? "" : ffmpeg::sideData(frame, AV_FRAME_DATA_ICC_PROFILE);
    if (!profile.empty()) {
        planes.format.primaries = AVCOL_PRI_UNSPECIFIED;
        planes.format.transfer = AVCOL_TRC_UNSPECIFIED;
    }
    if (!graph_ || planes.format != format_ || placement != placement_) {
        format_ = planes.format;
        placement_ = placement;
        prepare();
    }
    zimg_image_buffer_const source{ZIMG_API_VERSION};
    zimg_image_buffer target{ZIMG_API_VERSION};
    for (size_t i = 0; i < 3; ++i) {
        source.plane[i] = {planes.data.at(i), planes.stride.at(i), ZIMG_BUFFER_MAX};
        target.plane[i] = {scaled_->data[i], scaled_->linesize[i], ZIMG_BUFFER_MAX};
    }
    void* scratch = scratch_.data();
    size_t room = scratch_.size();
    std::align(scratchAlignment, room - scratchAlignment, scratch, room);
    if (zimg_filter_graph_process(graph_.get(), &source, &target, scratch, nullptr, nullptr, nullptr,
                                  nullptr) != ZIMG_ERROR_SUCCESS) {
        cannotConvert();
    }
    store(frames, index);
    if (const auto icc = IccTransform::forProfile(profile))
        icc->apply(frames.pixel(index, 0, 0), frames.frameBytes() / 3);
}

void FrameConverter::prepare() {
    graph_ = cachedGraph(format_, framing_, placement_);
    size_t scratchBytes = 0;
    if (zimg_filter_graph_get_tmp_size(graph_.get(), &scratchBytes) != ZIMG_ERROR_SUCCESS) cannotConvert();
    scratch_.resize(scratchBytes + scratchAlignment);
    scaled_ = ffmpeg::allocateFrame(codedSize(framing_, placement_.orientation),
                                    isHdr(format_) ? AV_PIX_FMT_GBRPF32 : AV_PIX_FMT_GBRP);
}

void FrameConverter::store(Frames& frames, int index) const {
    const auto [transposed, storedFlipX, storedFlipY] = placement_.orientation;
    const bool flipX = storedFlipX != (framing_.mirrored && !transposed);
    const bool flipY = storedFlipY != (framing_.mirrored && transposed);
    const int width = scaled_->width;
    const ptrdiff_t step = ptrdiff_t{flipX ? -3 : 3} * (transposed ? frames.size.width : 1);
    for (int y = 0; y < scaled_->height; ++y) {
        const int u = flipX ? width - 1 : 0;
        const int v = flipY ? scaled_->height - 1 - y : y;
        uint8_t* start = transposed ? frames.pixel(index, v, u) : frames.pixel(index, u, v);
        const auto row = [&](int plane) {
            return scaled_->data[plane] + ptrdiff_t{y} * scaled_->linesize[plane];
        };
        const uint8_t* red = row(0);
        const uint8_t* green = row(1);
        const uint8_t* blue = row(2);
        if (isHdr(format_)) {
            for (int x = 0; x < width; ++x) {
                const auto light = [x](const uint8_t* bytes) {
                    return reinterpret_cast<const float*>(bytes)[x];
                };
                std::ranges::copy(toneMap({light(red), light(green), light(blue)}), start + x * step);
            }
        } else if (step == 3) {
            libyuv::MergeRGBPlane(red, 0, green, 0, blue, 0, start, 0, width, 1);
        } else {
            for (int x = 0; x < width; ++x) {
                uint8_t* pixel = start + x * step;
                pixel[0] = red[x];
                pixel[1] = green[x];
                pixel[2] = blue[x];
            }
        }
    }
}

}  // namespace reelsmith
