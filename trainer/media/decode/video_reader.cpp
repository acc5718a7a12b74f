#include "trainer/media/decode/video_reader.h"

#include <webp/decode.h>
#include <zimg.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "trainer/base/errors.h"
#include "trainer/media/decode/frame_search.h"
#include "trainer/media/decode/picture/heif_decoder.h"
#include "trainer/media/decode/picture/jpeg_decoder.h"
#include "trainer/media/transform/frame_converter.h"
#include "trainer/media/transform/icc.h"

namespace reelsmith {
namespace {

/// The same frames in several framings.
class FramedClips {
public:
    FramedClips(size_t count, std::span<const Framing> framings) {
        for (const Framing& framing : framings) {
            clips_.emplace_back(static_cast<int>(count), framing.size);
            converters_.emplace_back(framing);
        }
    }

    void convert(const AVFrame& frame, const Placement& placement, size_t slot) {
        for (size_t i = 0; i < clips_.size(); ++i)
            converters_[i].convert(frame, placement, clips_[i], static_cast<int>(slot));
    }

    std::vector<Frames> take() { return std::move(clips_); }

private:
    std::vector<Frames> clips_;
    std::deque<FrameConverter> converters_;
};

}  // namespace

Frames readFrames(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                  const Framing& framing, Nvdec* nvdec) {
    return std::move(readFrames(file, info, indices, std::span(&framing, 1), nvdec)[0]);
}

std::vector<Frames> readFrames(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                               std::span<const Framing> framings, Nvdec* nvdec) {
    std::vector<int> distinct(indices.begin(), indices.end());
    std::ranges::sort(distinct);
    distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());

    if (!distinct.empty() && distinct.back() >= info.frames)
        throw BadInput("it is damaged or cut short: it ends before frame {}", distinct.back() + 1);

    FramedClips frames(indices.size(), framings);
    const auto place = [&](int index, const AVFrame& frame) {
        for (size_t slot = 0; slot < indices.size(); ++slot) {
            if (indices[slot] == index) frames.convert(frame, placementOf(info, index), slot);
        }
    };
    decodeFrames(file, info, distinct, place, nvdec);
    return frames.take();
}

Frames readAllFrames(const fs::path& file, const VideoInfo& info) {
    std::vector<int> indices(info.frames);
    std::iota(indices.begin(), indices.end(), 0);
    return readFrames(file, info, indices, Framing::centerCrop(info.size, info.size));
}

Frames readImages(std::span<const fs::path> files, const Framing& framing) {
    return std::move(readImages(files, std::span(&framing, 1))[0]);
}

std::vector<Frames> readImages(std::span<const fs::path> files, std::span<const Framing> framings) {
    FramedClips frames(files.size(), framings);
    for (size_t slot = 0; slot < files.size(); ++slot) {
        try {
            const auto decoder = Decoder::open(files[slot]);
            const AVFrame* frame = decoder->next();
            if (frame == nullptr || decoder->framesBeforeDamage() == 0) throwNoWholeFrame();
            frames.convert(*frame, {decoder->header(*frame).orientation}, slot);
        } catch (const BadInput& error) {
            throw BadInput("{}: {}", files[slot].filename().string(), error.what());
        }
    }
    return frames.take();
}

Frames resizeAndCrop(const Frames& source, const Framing& framing) {
    if (framing.size == source.size && framing.cover == source.size && !framing.mirrored) return source;
    Frames frames(source.count, framing.size);
    FrameConverter converter(framing);
    const auto frame = ffmpeg::allocateFrame(source.size, AV_PIX_FMT_RGB24);
    for (int slot = 0; slot < frames.count; ++slot) {
        ffmpeg::copyRgb(source, slot, *frame);
        converter.convert(*frame, {}, frames, slot);
    }
    return frames;
}

const std::string& decoderVersion() {
    static const std::string version = [] {
        constexpr int revision = 3;  // raise it with any change in this folder that alters a result
        std::array<unsigned, 3> zimg{};
        zimg_get_version_info(&zimg[0], &zimg[1], &zimg[2]);
        return fmt::format("{} {} {} {} {} {}.{}.{} {} {} {}", revision, avformat_version(),
                           avcodec_version(), swscale_version(), WebPGetDecoderVersion(), zimg[0], zimg[1],
                           zimg[2], jpegVersion(), lcmsVersion(), heifVersion());
    }();
    return version;
}

}  // namespace reelsmith
