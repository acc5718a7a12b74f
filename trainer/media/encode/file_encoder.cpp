#include "trainer/media/encode/file_encoder.h"

#include <fmt/format.h>

namespace reelsmith {
namespace {

int withOptions(const FileEncoder::Options& options, const std::function<int(AVDictionary**)>& work) {
    AVDictionary* dictionary = nullptr;
    for (const auto& [key, value] : options) av_dict_set(&dictionary, key, value.c_str(), 0);
    const int code = work(&dictionary);
    av_dict_free(&dictionary);
    return code;
}

}  // namespace

FileEncoder::FileEncoder(fs::path file, const char* name, Size size) : file_(std::move(file)) {
    ffmpeg::disableLogging();
    const AVCodec* encoder = avcodec_find_encoder_by_name(name);
    if (encoder == nullptr) {
        throw std::runtime_error(fmt::format("this FFmpeg was built without {}, so it cannot write {}", name,
                                             file_.filename().string()));
    }
    codec_.reset(avcodec_alloc_context3(encoder));
    codec_->width = size.width;
    codec_->height = size.height;
    codec_->thread_count = 1;  // the bytes then do not depend on the number of cores
}

void FileEncoder::check(int code) const {
    if (code >= 0) return;
    throw std::runtime_error(fmt::format("cannot write {}: {}", file_.string(), ffmpeg::errorText(code)));
}

void FileEncoder::open(const Options& codecOptions, const char* format, const Options& formatOptions) {
    check(withOptions(codecOptions,
                      [&](AVDictionary** set) { return avcodec_open2(codec_.get(), nullptr, set); }));
    const std::string url = ffmpeg::localUrl(file_);
    AVFormatContext* context = nullptr;
    check(avformat_alloc_output_context2(&context, nullptr, format, url.c_str()));
    format_.reset(context);
    AVStream* stream = avformat_new_stream(context, nullptr);
    check(avcodec_parameters_from_context(stream->codecpar, codec_.get()));
    stream->time_base = codec_->time_base;
    check(avio_open(&context->pb, url.c_str(), AVIO_FLAG_WRITE));
    check(
        withOptions(formatOptions, [&](AVDictionary** set) { return avformat_write_header(context, set); }));
}

void FileEncoder::finish() {
    encode(nullptr);
    check(av_write_trailer(format_.get()));
    check(avio_closep(&format_->pb));
}

void FileEncoder::encode(const AVFrame* frame) {
    check(avcodec_send_frame(codec_.get(), frame));
    const ffmpeg::Owned<AVPacket> packet(av_packet_alloc());
    int code = 0;
    while ((code = avcodec_receive_packet(codec_.get(), packet.get())) >= 0) {
        // Without a duration, the last frame is cut from the file's length.
        packet->duration = av_rescale_q(1, av_inv_q(codec_->framerate), codec_->time_base);
        av_packet_rescale_ts(packet.get(), codec_->time_base, format_->streams[0]->time_base);
        check(av_interleaved_write_frame(format_.get(), packet.get()));
    }
    if (code != AVERROR(EAGAIN) && code != AVERROR_EOF) check(code);
}

}  // namespace reelsmith
