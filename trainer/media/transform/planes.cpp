#include "trainer/media/transform/planes.h"

#include <algorithm>

#include "trainer/base/errors.h"

namespace reelsmith {
namespace {

constexpr int zimgAlignment = 32;

/// BT.601 if the frame names none, as for a JPEG or SD video.
AVColorSpace colorSpaceOf(const AVFrame& frame) {
    switch (frame.colorspace) {
        case AVCOL_SPC_BT709:
        case AVCOL_SPC_FCC:
        case AVCOL_SPC_SMPTE240M:
        case AVCOL_SPC_YCGCO: return frame.colorspace;
        case AVCOL_SPC_BT2020_NCL:
        case AVCOL_SPC_BT2020_CL: return AVCOL_SPC_BT2020_NCL;
        default: return AVCOL_SPC_SMPTE170M;
    }
}

bool isFullRange(const AVFrame& frame, const AVPixFmtDescriptor& layout) {
    if (frame.color_range != AVCOL_RANGE_UNSPECIFIED) return frame.color_range == AVCOL_RANGE_JPEG;
    return layout.nb_components < 3 || std::string_view(layout.name).starts_with("yuvj");
}

bool hasThreePlanes(const AVPixFmtDescriptor& layout) {
    return (layout.flags & ~AV_PIX_FMT_FLAG_RGB) == AV_PIX_FMT_FLAG_PLANAR && layout.nb_components == 3 &&
           layout.comp[1].plane != layout.comp[2].plane && layout.comp[0].shift == 0;
}

bool isAligned(const AVFrame& frame) {
    return std::ranges::all_of(std::array{0, 1, 2}, [&](int plane) {
        return reinterpret_cast<uintptr_t>(frame.data[plane]) % zimgAlignment == 0 &&
               frame.linesize[plane] % zimgAlignment == 0;
    });
}

}  // namespace

Planes PlaneSplitter::split(const AVFrame& frame) {
    const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
    const bool topField = ffmpeg::isInterlaced(frame) && frame.height >= 4 &&
                          frame.colorspace != AVCOL_SPC_RGB;  // an interlaced PNG is merely loaded in passes
    const int rowStep = topField ? 2 : 1;
    Planes::Format format{.size = {frame.width, frame.height / rowStep},
                          .depth = layout.comp[0].depth,
                          .chromaShiftX = layout.log2_chroma_w,
                          .chromaShiftY = layout.log2_chroma_h,
                          .fullRange = isFullRange(frame, layout),
                          .matrix = colorSpaceOf(frame),
                          .transfer = frame.color_trc,
                          .primaries = frame.color_primaries,
                          .topField = topField};
    const bool wholeChroma = format.size.width % (1 << format.chromaShiftX) == 0 &&
                             format.size.height % (1 << format.chromaShiftY) == 0;
    if (!hasThreePlanes(layout) || !wholeChroma) {
        std::array<int, 4> strides{};
        for (size_t plane = 0; plane < strides.size(); ++plane)
            strides.at(plane) = rowStep * frame.linesize[plane];
        return unpack(frame, format, strides);
    }

    if ((layout.flags & AV_PIX_FMT_FLAG_RGB) != 0) {
        format.rgb = format.fullRange = true;
        format.matrix = AVCOL_SPC_RGB;
    }
    const AVFrame& source = isAligned(frame) ? frame : align(frame);
    Planes planes{format};
    for (size_t i = 0; i < 3; ++i) {
        planes.data.at(i) = source.data[layout.comp[i].plane];
        planes.stride.at(i) = rowStep * source.linesize[layout.comp[i].plane];
    }
    return planes;
}

const AVFrame& PlaneSplitter::align(const AVFrame& frame) {
    const Size size{frame.width, frame.height};
    if (!aligned_ || Size{aligned_->width, aligned_->height} != size || aligned_->format != frame.format)
        aligned_ = ffmpeg::allocateFrame(size, static_cast<AVPixelFormat>(frame.format));
    av_frame_copy(aligned_.get(), &frame);
    return *aligned_;
}

Planes PlaneSplitter::unpack(const AVFrame& frame, Planes::Format format, const std::array<int, 4>& strides) {
    const auto [width, height] = format.size;
    const auto layout = static_cast<AVPixelFormat>(frame.format);
    converter_.reset(
        sws_getCachedContext(converter_.release(), width, height, layout, width, height, AV_PIX_FMT_RGBA,
                             SWS_LANCZOS | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT, nullptr, nullptr, nullptr));
    if (!converter_) throw BadInput("its pixels ({}) cannot be converted", av_get_pix_fmt_name(layout));
    const int* matrix = sws_getCoefficients(format.matrix);
    constexpr int unit = 1 << 16;
    sws_setColorspaceDetails(converter_.get(), matrix, format.fullRange ? 1 : 0, matrix, 1, 0, unit, unit);
    if (!packed_ || Size{packed_->width, packed_->height} != format.size) {
        packed_ = ffmpeg::allocateFrame(format.size, AV_PIX_FMT_RGBA);
        planar_ = ffmpeg::allocateFrame(format.size, AV_PIX_FMT_GBRP);
    }
    sws_scale(converter_.get(), frame.data, strides.data(), 0, height, packed_->data, packed_->linesize);

    Planes planes{{.size = format.size,
                   .rgb = true,
                   .transfer = format.transfer,
                   .primaries = format.primaries,
                   .topField = format.topField}};
    for (size_t channel = 0; channel < 3; ++channel) {
        planes.data.at(channel) = planar_->data[channel];
        planes.stride.at(channel) = planar_->linesize[channel];
        for (ptrdiff_t y = 0; y < height; ++y) {
            const uint8_t* rgba = packed_->data[0] + y * packed_->linesize[0];
            uint8_t* row = planar_->data[channel] + y * planar_->linesize[channel];
            for (int x = 0; x < width; ++x, rgba += 4)
                row[x] = static_cast<uint8_t>(255 - ((255 - rgba[channel]) * rgba[3] + 127) / 255);
        }
    }
    return planes;
}

}  // namespace reelsmith
