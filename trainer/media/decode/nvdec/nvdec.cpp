#include "trainer/media/decode/nvdec/nvdec.h"

#include <xxhash.h>

#include "trainer/base/errors.h"
#include "trainer/media/decode/container/demuxer.h"
#include "trainer/media/decode/frame_search.h"
#include "trainer/media/decode/nvdec/cuda_context.h"

namespace reelsmith {
namespace {

constexpr int64_t readsPerComparison = 64;
/// A failure may be for want of memory, and pass.
constexpr int maxFailuresInRow = 3;

/// Of all that decides a frame's colours, for the planar YUV that NVDEC is used for.
uint64_t hashOfFrame(const AVFrame& frame) {
    const std::array<int, 8> tags{
        frame.width,       frame.height,    frame.format,          frame.colorspace,
        frame.color_range, frame.color_trc, frame.color_primaries, ffmpeg::isInterlaced(frame) ? 1 : 0};
    uint64_t hash = XXH3_64bits(tags.data(), sizeof tags);
    const auto format = static_cast<AVPixelFormat>(frame.format);
    for (int plane = 0; plane < av_pix_fmt_count_planes(format); ++plane) {
        const int rowBytes = av_image_get_linesize(format, frame.width, plane);
        const int rows = frame.height >> (plane == 0 ? 0 : av_pix_fmt_desc_get(format)->log2_chroma_h);
        for (ptrdiff_t y = 0; y < rows; ++y)
            hash = XXH3_64bits_withSeed(frame.data[plane] + y * frame.linesize[plane], rowBytes, hash);
    }
    return hash;
}

}  // namespace

struct Nvdec::Stream {
    uint64_t kind = 0;  ///< the same for streams with the same size and parameter sets
    int64_t bytes = 0;  ///< of the GPU's memory, for its decoder

    /// Nothing for a stream that is not for NVDEC.
    static std::optional<Stream> of(const fs::path& file) try {
        const Demuxer demuxer(file, Demuxer::Probing::Header);
        const AVCodecParameters& codec = *demuxer.stream().codecpar;
        const AVCodecID id = codec.codec_id;
        if (id != AV_CODEC_ID_H264 && id != AV_CODEC_ID_HEVC && id != AV_CODEC_ID_VP9) return std::nullopt;
        const std::array<int, 3> shape{id, codec.width, codec.height};
        // An upper estimate, since the header need not say: FFmpeg asks for up to two surfaces for each of
        // 24 pictures, and beyond H.264 a sample often has 16 bits. The floor limits how many run at once.
        const int64_t surface = int64_t{codec.width} * codec.height * (id == AV_CODEC_ID_H264 ? 3 : 6) / 2;
        constexpr int64_t overhead = int64_t{64} << 20U;
        return Stream{XXH3_64bits_withSeed(codec.extradata, codec.extradata_size,
                                           XXH3_64bits(shape.data(), sizeof shape)),
                      std::max(48 * surface + overhead, defaultMaxBytes / 8)};
    } catch (const BadInput&) {
        return std::nullopt;
    }
};

Nvdec::Nvdec(int gpu, Log& log, int64_t maxBytes) : log_(&log), freeBytes_(maxBytes) {
    try {
        context_ = std::make_unique<CudaContext>(gpu);
    } catch (const NoNvdec& error) {
        log.warn(fmt::format("decoding in software, since NVDEC cannot be used: {}", error.what()));
    }
}

Nvdec::~Nvdec() = default;

Nvdec::Counts Nvdec::counts() const {
    const std::scoped_lock lock(mutex_);
    return counts_;
}

bool Nvdec::decode(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                   const FrameSink& sink) {
    if (!context_ || counts().mismatched > 0) return false;
    // NVDEC conceals damage without a word, so it gets only what the scan has decoded whole.
    const bool isPlain = !info.isIndexed && !info.keyframes.empty() && info.sizeChanges.empty();
    const auto stream = isPlain ? Stream::of(file) : std::nullopt;
    if (!stream) {
        reportFallback(file);
        return false;
    }
    const Attempt attempt = begin(*stream);
    if (attempt == Attempt::None) return false;

    const auto decodeOnGpu = [&](const FrameSink& to) {
        const auto giveBack = [&](const Stream* reserved) {
            const std::scoped_lock lock(mutex_);
            freeBytes_ += reserved->bytes;
        };
        const std::unique_ptr<const Stream, decltype(giveBack)> reservation(&*stream, giveBack);
        const auto device = context_->openDevice();
        const bool isDone = device && decodeBySeeking(file, info, indices, to, device.get());
        if (!isDone) record(*stream, Outcome::Failed, file);
        return isDone;
    };
    if (attempt == Attempt::Trust) {
        if (!decodeOnGpu(sink)) return false;
        record(*stream, Outcome::Decoded, file);
        return true;
    }

    std::map<int, uint64_t> hashes;
    if (!decodeOnGpu([&](int index, const AVFrame& frame) { hashes[index] = hashOfFrame(frame); }))
        return false;
    bool agrees = true;
    const auto compare = [&](int index, const AVFrame& frame) {
        agrees = agrees && hashOfFrame(frame) == hashes.at(index);
        sink(index, frame);
    };
    if (!decodeBySeeking(file, info, indices, compare)) return false;
    record(*stream, agrees ? Outcome::Agreed : Outcome::Mismatched, file);
    return true;
}

Nvdec::Attempt Nvdec::begin(const Stream& stream) {
    const std::scoped_lock lock(mutex_);
    History& history = kinds_[stream.kind];
    // A thread that finds the decoders busy decodes in software, which keeps both at work.
    if (history.failures >= maxFailuresInRow || stream.bytes > freeBytes_) return Attempt::None;
    freeBytes_ -= stream.bytes;
    return ++history.reads % readsPerComparison != 0 && history.isProven ? Attempt::Trust : Attempt::Compare;
}

void Nvdec::record(const Stream& stream, Outcome outcome, const fs::path& file) {
    const std::scoped_lock lock(mutex_);
    History& history = kinds_[stream.kind];
    history.failures = outcome == Outcome::Failed ? history.failures + 1 : 0;
    switch (outcome) {
        case Outcome::Decoded: ++counts_.decoded; return;
        case Outcome::Failed: return reportFallback(file);
        case Outcome::Agreed:
            history.isProven = true;
            if (counts_.agreed++ == 0) log_->info("NVDEC is in use, and gives the same pixels as software");
            return;
        case Outcome::Mismatched:
            if (counts_.mismatched++ > 0) return;
            log_->warn(fmt::format("decoding in software from now on, since NVDEC gives other pixels for {}",
                                   file.string()));
    }
}

void Nvdec::reportFallback(const fs::path& file) {
    std::call_once(fallbackReported_, [&] {
        log_->info(fmt::format("NVDEC cannot decode {}; such files are decoded in software", file.string()));
    });
}

}  // namespace reelsmith
