#include "trainer/gif/gif_writer.h"

extern "C" {
#include <libavfilter/avfilter.h>
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
}
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "trainer/media/encode/file_encoder.h"

namespace reelsmith {
namespace {

constexpr int ticksPerSecond = 100;
constexpr double maxGifFps = 50;

/// Quantizes a clip to one palette, in two passes so that the graph buffers no frames. Bayer dithering is
/// ordered: unlike error diffusion, it does not flicker where the clip is still.
constexpr auto paletteGraph =
    "buffer@first={0}, palettegen [palette];"
    "buffer@second={0} [frames];"
    "[frames][palette] paletteuse=dither=bayer:bayer_scale=3, buffersink@out";

struct FreeGraph {
    void operator()(AVFilterGraph* graph) const { avfilter_graph_free(&graph); }
};

std::unique_ptr<AVFilterGraph, FreeGraph> buildPaletteGraph(Size size, const FileEncoder& encoder) {
    std::unique_ptr<AVFilterGraph, FreeGraph> graph(avfilter_graph_alloc());
    if (!graph) throw std::bad_alloc();
    graph->nb_threads = 1;
    const std::string source =
        fmt::format("video_size={}x{}:pix_fmt=rgb24:time_base=1/{}", size.width, size.height, ticksPerSecond);
    const std::string description = fmt::format(paletteGraph, source);
    encoder.check(avfilter_graph_parse_ptr(graph.get(), description.c_str(), nullptr, nullptr, nullptr));
    encoder.check(avfilter_graph_config(graph.get(), nullptr));
    return graph;
}

}  // namespace

void writeGif(const fs::path& file, const Frames& frames, double fps) {
    const double rate = std::min(fps, maxGifFps);
    const int count = std::max(1, static_cast<int>(std::lround(frames.count * rate / fps)));
    const auto ptsOf = [&](int index) { return std::llround(index / rate * ticksPerSecond); };

    FileEncoder encoder(file, "gif", frames.size);
    encoder.codec().framerate = av_d2q(rate, 60000);
    encoder.codec().time_base = {1, ticksPerSecond};
    encoder.codec().pix_fmt = AV_PIX_FMT_PAL8;
    encoder.open({}, "gif", {{"final_delay", std::to_string(ptsOf(count) - ptsOf(count - 1))}});

    const auto graph = buildPaletteGraph(frames.size, encoder);
    AVFilterContext* sink = avfilter_graph_get_filter(graph.get(), "buffersink@out");
    const auto pushAndEncode = [&](AVFilterContext* source, AVFrame* frame) {
        encoder.check(av_buffersrc_add_frame_flags(source, frame, AV_BUFFERSRC_FLAG_PUSH));
        const ffmpeg::Owned<AVFrame> quantized(av_frame_alloc());
        int code = 0;
        while ((code = av_buffersink_get_frame(sink, quantized.get())) >= 0) {
            encoder.add(*quantized);
            av_frame_unref(quantized.get());
        }
        if (code != AVERROR(EAGAIN) && code != AVERROR_EOF) encoder.check(code);
    };
    for (const char* pass : {"buffer@first", "buffer@second"}) {
        AVFilterContext* source = avfilter_graph_get_filter(graph.get(), pass);
        for (int index = 0; index < count; ++index) {
            const auto frame = ffmpeg::allocateFrame(frames.size, AV_PIX_FMT_RGB24);
            ffmpeg::copyRgb(frames,
                            std::min(frames.count - 1, static_cast<int>(std::lround(index * fps / rate))),
                            *frame);
            frame->pts = ptsOf(index);
            pushAndEncode(source, frame.get());
        }
        pushAndEncode(source, nullptr);  // end of stream
    }
    encoder.finish();
}

}  // namespace reelsmith
