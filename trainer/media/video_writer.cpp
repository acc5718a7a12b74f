#include "trainer/media/video_writer.h"

#include <fmt/format.h>

#include <cstring>

#include "trainer/media/ffmpeg.h"

namespace reelsmith {
namespace {

using ffmpeg::Owned;

class Mp4Writer {
public:
    Mp4Writer(fs::path file, Size size, double fps) : file_(std::move(file)) {
        ffmpeg::silence();
        const Size even{size.width + size.width % 2, size.height + size.height % 2};
        openEncoder(even, fps);
        openFile();
        rgb_ = ffmpeg::allocatePicture(size, AV_PIX_FMT_RGB24);
        yuv_ = ffmpeg::allocatePicture(even, AV_PIX_FMT_YUV420P);
        scaler_.reset(sws_getContext(size.width, size.height, AV_PIX_FMT_RGB24, even.width, even.height,
                                     AV_PIX_FMT_YUV420P, SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INP,
                                     nullptr, nullptr, nullptr));
        if (!scaler_) check(AVERROR(EINVAL));
        const int* bt709 = sws_getCoefficients(SWS_CS_ITU709);
        constexpr int unit = 1 << 16;
        sws_setColorspaceDetails(scaler_.get(), bt709, 1, bt709, 0, 0, unit, unit);
    }

    void add(const Frames& frames, int index) {
        for (int y = 0; y < rgb_->height; ++y) {
            std::memcpy(rgb_->data[0] + ptrdiff_t{y} * rgb_->linesize[0], frames.pixel(index, 0, y),
                        size_t{3} * rgb_->width);
        }
        check(av_frame_make_writable(yuv_.get()));
        sws_scale(scaler_.get(), rgb_->data, rgb_->linesize, 0, rgb_->height, yuv_->data, yuv_->linesize);
        yuv_->pts = index;
        encode(yuv_.get());
    }

    void finish() {
        encode(nullptr);
        check(av_write_trailer(format_.get()));
        check(avio_closep(&format_->pb));
    }

private:
    void check(int code) const {
        if (code >= 0) return;
        throw std::runtime_error(fmt::format("cannot write {}: {}", file_.string(), ffmpeg::errorText(code)));
    }

    void openEncoder(Size size, double fps) {
        const AVCodec* encoder = avcodec_find_encoder_by_name("libx264");
        if (encoder == nullptr)
            throw std::runtime_error("this FFmpeg was built without libx264, so it cannot write H.264");
        codec_.reset(avcodec_alloc_context3(encoder));
        codec_->width = size.width;
        codec_->height = size.height;
        codec_->framerate = av_d2q(fps, 60000);
        codec_->time_base = av_inv_q(codec_->framerate);
        codec_->pix_fmt = AV_PIX_FMT_YUV420P;
        codec_->colorspace = AVCOL_SPC_BT709;
        codec_->color_primaries = AVCOL_PRI_BT709;
        codec_->color_trc = AVCOL_TRC_BT709;
        codec_->color_range = AVCOL_RANGE_MPEG;
        codec_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
        codec_->thread_count = 1;  // the bytes then do not depend on the number of cores
        AVDictionary* options = nullptr;
        av_dict_set(&options, "crf", "12", 0);  // flaws in a preview should be the model's own
        av_dict_set(&options, "preset", "veryfast", 0);
        // With this stage on, the output of x264 depends on what its memory held before.
        av_dict_set(&options, "mbtree", "0", 0);
        const int code = avcodec_open2(codec_.get(), encoder, &options);
        av_dict_free(&options);
        check(code);
    }

    void openFile() {
        const std::string url = ffmpeg::localUrl(file_);
        AVFormatContext* format = nullptr;
        check(avformat_alloc_output_context2(&format, nullptr, "mp4", url.c_str()));
        format_.reset(format);
        AVStream* stream = avformat_new_stream(format, nullptr);
        check(avcodec_parameters_from_context(stream->codecpar, codec_.get()));
        stream->time_base = codec_->time_base;
        check(avio_open(&format->pb, url.c_str(), AVIO_FLAG_WRITE));
        AVDictionary* options = nullptr;
        av_dict_set(&options, "movflags", "faststart", 0);
        const int code = avformat_write_header(format, &options);
        av_dict_free(&options);
        check(code);
    }

    /// Null flushes the encoder.
    void encode(const AVFrame* picture) {
        check(avcodec_send_frame(codec_.get(), picture));
        const Owned<AVPacket> packet(av_packet_alloc());
        int code = 0;
        while ((code = avcodec_receive_packet(codec_.get(), packet.get())) >= 0) {
            packet->duration = 1;  // without one, the last frame is cut from the file's length
            av_packet_rescale_ts(packet.get(), codec_->time_base, format_->streams[0]->time_base);
            check(av_interleaved_write_frame(format_.get(), packet.get()));
        }
        if (code != AVERROR(EAGAIN) && code != AVERROR_EOF) check(code);
    }

    fs::path file_;
    Owned<AVCodecContext> codec_;
    Owned<AVFormatContext> format_;
    Owned<SwsContext> scaler_;
    Owned<AVFrame> rgb_;
    Owned<AVFrame> yuv_;
};

}  // namespace

void writeMp4(const fs::path& file, const Frames& frames, double fps) {
    Mp4Writer writer(file, frames.size, fps);
    for (int index = 0; index < frames.count; ++index) writer.add(frames, index);
    writer.finish();
}

}  // namespace reelsmith
