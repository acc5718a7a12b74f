#include "trainer/media/picture_fitter.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "trainer/base/errors.h"

namespace reelsmith {
namespace {

const uint8_t* displayMatrix(const AVStream& stream) {
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 15, 100)
    const AVPacketSideData* side = av_packet_side_data_get(
        stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    return side == nullptr ? nullptr : side->data;
#else
    return av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
}

int rounded(double value) {
    return static_cast<int>(std::lround(value));
}

}  // namespace

Orientation Orientation::of(AVFormatContext& format, AVStream& stream) {
    Orientation result;
    const AVRational aspect = av_guess_sample_aspect_ratio(&format, &stream, nullptr);
    if (aspect.num > 0 && aspect.den > 0) result.pixelAspect = av_q2d(aspect);
    if (const uint8_t* bytes = displayMatrix(stream)) {
        // A stored (x, y) is shown at (m[0] x + m[3] y, m[1] x + m[4] y).
        std::array<int32_t, 9> m{};
        std::memcpy(m.data(), bytes, sizeof m);
        result.transposed = std::abs(int64_t{m[1]}) > std::abs(int64_t{m[0]});
        result.flipX = (result.transposed ? m[1] : m[0]) < 0;
        result.flipY = (result.transposed ? m[3] : m[4]) < 0;
    }
    return result;
}

Size Orientation::displayed(Size stored) const {
    const int width = std::max(1, rounded(stored.width * pixelAspect));
    return transposed ? Size{stored.height, width} : Size{width, stored.height};
}

void PictureFitter::fit(const AVFrame& picture, Frames& frames, int index) {
    const auto [transposed, flipX, flipY, pixelAspect] = orientation_;
    const Size crop = transposed ? Size{frames.size.height, frames.size.width} : frames.size;  // as stored
    const double width = picture.width * pixelAspect;
    const double zoom = std::max(crop.width / width, static_cast<double>(crop.height) / picture.height);
    const Size cover{std::max(crop.width, rounded(width * zoom)),
                     std::max(crop.height, rounded(picture.height * zoom))};
    scale(picture, cover);

    const int left = (cover.width - crop.width) / 2;
    const int top = (cover.height - crop.height) / 2;
    for (int y = 0; y < crop.height; ++y) {
        const uint8_t* source =
            scaled_->data[0] + ptrdiff_t{top + y} * scaled_->linesize[0] + ptrdiff_t{3} * left;
        const int v = flipY ? crop.height - 1 - y : y;
        for (int x = 0; x < crop.width; ++x, source += 3) {
            const int u = flipX ? crop.width - 1 - x : x;
            std::memcpy(transposed ? frames.pixel(index, v, u) : frames.pixel(index, u, v), source, 3);
        }
    }
}

void PictureFitter::scale(const AVFrame& picture, Size cover) {
    const std::array<int, 7> needed{picture.width,       picture.height, picture.format, picture.colorspace,
                                    picture.color_range, cover.width,    cover.height};
    if (needed != prepared_) {
        const auto format = static_cast<AVPixelFormat>(picture.format);
        scaler_.reset(sws_getContext(picture.width, picture.height, format, cover.width, cover.height,
                                     AV_PIX_FMT_RGB24, SWS_LANCZOS | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT,
                                     nullptr, nullptr, nullptr));
        if (!scaler_) throw BadInput("its pictures cannot be scaled to {}×{}", cover.width, cover.height);
        const int* matrix = sws_getCoefficients(picture.colorspace);  // BT.601 if the file names none
        const int fullRange = picture.color_range == AVCOL_RANGE_JPEG ? 1 : 0;
        constexpr int unit = 1 << 16;
        sws_setColorspaceDetails(scaler_.get(), matrix, fullRange, matrix, 1, 0, unit, unit);
        scaled_ = ffmpeg::allocatePicture(cover, AV_PIX_FMT_RGB24);
        prepared_ = needed;
    }
    sws_scale(scaler_.get(), picture.data, picture.linesize, 0, picture.height, scaled_->data,
              scaled_->linesize);
}

}  // namespace reelsmith
