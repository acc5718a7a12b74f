#include "trainer/media/decode/picture/webp_decoder.h"

#include <webp/demux.h>

#include "trainer/base/errors.h"
#include "trainer/media/decode/container/byte_order.h"
#include "trainer/media/decode/picture/exif.h"

namespace reelsmith {
namespace {

constexpr size_t riffHeaderBytes = 12;

/// Zeros are valid data, but a whole image needs all of its bytes, while one that is filled up with zeros is
/// finished early.
bool isFilledWithZeros(std::string_view image) {
    constexpr size_t spare = 16;
    if (!image.ends_with(std::string(2 * spare, '\0'))) return false;
    const std::unique_ptr<WebPIDecoder, decltype(&WebPIDelete)> decoder(WebPINewDecoder(nullptr),
                                                                        WebPIDelete);
    return WebPIUpdate(decoder.get(), reinterpret_cast<const uint8_t*>(image.data()), image.size() - spare) ==
           VP8_STATUS_OK;
}

/// Cuts a file after the last of its chunks that is whole, since libwebp takes all or nothing. Returns
/// whether any is lost.
bool keepWholeChunks(std::string& bytes) {
    const size_t declared = 8 + littleEndian(bytes, 4, 4);
    size_t end = riffHeaderBytes;
    while (end + 8 <= std::min(declared, bytes.size())) {
        const size_t length = littleEndian(bytes, end + 4, 4);
        const std::string_view chunk = std::string_view(bytes).substr(end, 8 + length);
        if (chunk.size() < 8 + length || chunk.front() == '\0') break;
        constexpr size_t frameHeaderBytes = 24;
        if (chunk.starts_with("VP8") && isFilledWithZeros(chunk)) break;
        if (chunk.starts_with("ANMF") && chunk.size() > frameHeaderBytes &&
            isFilledWithZeros(chunk.substr(frameHeaderBytes)))
            break;
        end += 8 + length + length % 2;
    }
    if (end >= declared) return false;
    bytes.resize(end);
    for (size_t i = 0; i < 4; ++i) bytes[4 + i] = static_cast<char>((end - 8) >> (8 * i));
    return true;
}

class WebpDecoder : public Decoder {
public:
    WebpDecoder(std::string bytes, Orientation orientation)
        : bytes_(std::move(bytes)), orientation_(orientation), damaged_(keepWholeChunks(bytes_)) {
        const WebPData data{reinterpret_cast<const uint8_t*>(bytes_.data()), bytes_.size()};
        if (WebPGetInfo(data.bytes, data.size, &frame_->width, &frame_->height) != 0) {
            expectFrameSize(frame_->width, frame_->height);
            decoder_.reset(WebPAnimDecoderNew(&data, nullptr));
        }
        if (!decoder_) throw BadInput("it is a WebP file that is damaged or cut short");
        const WebPDemuxer* demuxer = WebPAnimDecoderGetDemuxer(decoder_.get());
        if (damaged_ && (WebPDemuxGetI(demuxer, WEBP_FF_FORMAT_FLAGS) & ANIMATION_FLAG) == 0)
            throw BadInput("it is a WebP file that is damaged or cut short");
        frame_->format = AV_PIX_FMT_RGBA;
        frame_->linesize[0] = 4 * frame_->width;
        if (WebPChunkIterator profile; WebPDemuxGetChunk(demuxer, "ICCP", 1, &profile) != 0) {
            ffmpeg::setIccProfile(*frame_,
                                  {reinterpret_cast<const char*>(profile.chunk.bytes), profile.chunk.size});
            WebPDemuxReleaseChunkIterator(&profile);
        }
    }

    const AVFrame* next() override {
        if (WebPAnimDecoderHasMoreFrames(decoder_.get()) == 0) return nullptr;
        frame_->pts = end_;
        if (WebPAnimDecoderGetNext(decoder_.get(), &frame_->data[0], &end_) == 0) {
            damaged_ = true;
            return nullptr;
        }
        ++count_;
        return frame_.get();
    }

    Header header(const AVFrame& /*first*/) const override {
        return {.orientation = orientation_, .timeBase = 1e-3};
    }
    std::optional<int> framesBeforeDamage() const override {
        return damaged_ ? std::optional(count_) : std::nullopt;
    }

private:
    std::string bytes_;
    Orientation orientation_;
    bool damaged_;
    std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder_{nullptr,
                                                                                WebPAnimDecoderDelete};
    ffmpeg::Owned<AVFrame> frame_{av_frame_alloc()};  // a view of the decoder's canvas
    int end_ = 0;                                     // end time of the last frame, in milliseconds
    int count_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> openWebp(const LocalFile& file) {
    const std::string start = file.bytes(0, riffHeaderBytes);
    if (start.size() < riffHeaderBytes || !start.starts_with("RIFF") || !start.ends_with("WEBP"))
        return nullptr;
    return std::make_unique<WebpDecoder>(file.bytes(0, file.size()), readImageTags(file).orientation);
}

}  // namespace reelsmith
