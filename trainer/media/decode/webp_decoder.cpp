#include "trainer/media/decode/webp_decoder.h"

#include <webp/demux.h>

#include "trainer/base/errors.h"
#include "trainer/media/decode/exif.h"

namespace reelsmith {
namespace {

class WebpDecoder : public Decoder {
public:
    WebpDecoder(std::string bytes, Orientation orientation)
        : bytes_(std::move(bytes)), orientation_(orientation) {
        const WebPData data{reinterpret_cast<const uint8_t*>(bytes_.data()), bytes_.size()};
        if (WebPGetInfo(data.bytes, data.size, &frame_->width, &frame_->height) != 0) {
            expectFrameSize(frame_->width, frame_->height);
            decoder_.reset(WebPAnimDecoderNew(&data, nullptr));
        }
        if (!decoder_) throw BadInput("it is a WebP file that is damaged or cut short");
        frame_->format = AV_PIX_FMT_RGBA;
        frame_->linesize[0] = 4 * frame_->width;
    }

    const AVFrame* next() override {
        if (WebPAnimDecoderHasMoreFrames(decoder_.get()) == 0) return nullptr;
        frame_->pts = end_;
        damaged_ = WebPAnimDecoderGetNext(decoder_.get(), &frame_->data[0], &end_) == 0;
        return damaged_ ? nullptr : frame_.get();
    }

    Header header(const AVFrame& /*first*/) const override {
        return {.orientation = orientation_, .timeBase = 1e-3};
    }
    bool hadErrors() const override { return damaged_; }

private:
    std::string bytes_;
    Orientation orientation_;
    std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder_{nullptr,
                                                                                WebPAnimDecoderDelete};
    ffmpeg::Owned<AVFrame> frame_{av_frame_alloc()};  // a view of the decoder's canvas
    int end_ = 0;                                     // end time of the last frame, in milliseconds
    bool damaged_ = false;
};

}  // namespace

std::unique_ptr<Decoder> openWebp(const fs::path& file) {
    const LocalFile input(file);
    const std::string start = input.bytes(0, 12);
    if (!start.starts_with("RIFF") || !start.ends_with("WEBP")) return nullptr;
    return std::make_unique<WebpDecoder>(input.bytes(0, input.size()), readImageTags(input).orientation);
}

}  // namespace reelsmith
