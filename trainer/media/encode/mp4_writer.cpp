#include "trainer/media/encode/mp4_writer.h"

#include "trainer/media/encode/file_encoder.h"

namespace reelsmith {
namespace {

using ffmpeg::Owned;

void openMp4(FileEncoder& encoder, double fps) {
    AVCodecContext& codec = encoder.codec();
    codec.framerate = av_d2q(fps, 60000);
    codec.time_base = av_inv_q(codec.framerate);
    codec.pix_fmt = AV_PIX_FMT_YUV420P;
    codec.colorspace = AVCOL_SPC_BT709;
    codec.color_primaries = AVCOL_PRI_BT709;
    codec.color_trc = AVCOL_TRC_BT709;
    codec.color_range = AVCOL_RANGE_MPEG;
    codec.flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    const FileEncoder::Options quality{
        {"crf", "12"},  // so that artifacts in a preview come from the model
        {"preset", "veryfast"},
        {"mbtree", "0"},  // with mbtree, x264's output depends on uninitialized memory
    };
    encoder.open(quality, "mp4", {{"movflags", "faststart"}});
}

}  // namespace

struct Mp4Writer::State {
    State(const fs::path& file, Size frameSize) : size(frameSize), encoder(file, "libx264", even) {}

    Size size;
    Size even{size.width + size.width % 2, size.height + size.height % 2};
    FileEncoder encoder;
    Owned<AVFrame> rgb = ffmpeg::allocateFrame(size, AV_PIX_FMT_RGB24);
    Owned<AVFrame> yuv = ffmpeg::allocateFrame(even, AV_PIX_FMT_YUV420P);
    Owned<SwsContext> scaler{
        sws_getContext(size.width, size.height, AV_PIX_FMT_RGB24, even.width, even.height, AV_PIX_FMT_YUV420P,
                       SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INP, nullptr, nullptr, nullptr)};
    int64_t written = 0;
};

Mp4Writer::Mp4Writer(const fs::path& file, Size size, double fps)
    : state_(std::make_unique<State>(file, size)) {
    openMp4(state_->encoder, fps);
    if (!state_->scaler) state_->encoder.check(AVERROR(EINVAL));
    const int* bt709 = sws_getCoefficients(SWS_CS_ITU709);
    constexpr int unit = 1 << 16;
    sws_setColorspaceDetails(state_->scaler.get(), bt709, 1, bt709, 0, 0, unit, unit);
}

Mp4Writer::~Mp4Writer() = default;

void Mp4Writer::add(const Frames& frames) {
    auto& [size, even, encoder, rgb, yuv, scaler, written] = *state_;
    if (frames.size != size) throw std::logic_error("a video's frames differ in size");
    for (int index = 0; index < frames.count; ++index) {
        ffmpeg::copyRgb(frames, index, *rgb);
        encoder.check(av_frame_make_writable(yuv.get()));
        sws_scale(scaler.get(), rgb->data, rgb->linesize, 0, size.height, yuv->data, yuv->linesize);
        yuv->pts = written++;
        encoder.add(*yuv);
    }
}

void Mp4Writer::finish() {
    state_->encoder.finish();
}

void writeMp4(const fs::path& file, const Frames& frames, double fps) {
    Mp4Writer writer(file, frames.size, fps);
    writer.add(frames);
    writer.finish();
}

}  // namespace reelsmith
