#include "trainer/media/video_reader.h"

#include <webp/decode.h>
#include <zimg.h>

#include <algorithm>
#include <numeric>

#include "trainer/base/errors.h"
#include "trainer/media/frame_search.h"
#include "trainer/media/picture_fitter.h"

namespace reelsmith {

Frames readFrames(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                  const Framing& framing) {
    std::vector<int> distinct(indices.begin(), indices.end());
    std::ranges::sort(distinct);
    distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());

    Frames frames(static_cast<int>(indices.size()), framing.size);
    PictureFitter fitter(framing);
    const auto place = [&](int index, const AVFrame& picture) {
        for (int slot = 0; slot < frames.count; ++slot) {
            if (indices[slot] == index) fitter.fit(picture, info.orientation, frames, slot);
        }
    };
    if (!findBySeeking(file, info, distinct, place) && !findByCounting(file, distinct, place))
        throw BadInput("it is damaged: decoding ends before frame {}", distinct.back() + 1);
    return frames;
}

Frames readAllFrames(const fs::path& file, const VideoInfo& info) {
    std::vector<int> indices(info.frames);
    std::iota(indices.begin(), indices.end(), 0);
    return readFrames(file, info, indices, Framing::centred(info.size, info.size));
}

Frames readPictures(std::span<const fs::path> files, const Framing& framing) {
    Frames frames(static_cast<int>(files.size()), framing.size);
    PictureFitter fitter(framing);
    for (int slot = 0; slot < frames.count; ++slot) {
        try {
            const auto decoder = Decoder::open(files[slot]);
            const AVFrame* picture = decoder->next();
            if (picture == nullptr) throw BadInput("it cannot be decoded");
            fitter.fit(*picture, decoder->header(*picture).orientation, frames, slot);
        } catch (const BadInput& error) {
            throw BadInput("{}: {}", files[slot].filename().string(), error.what());
        }
    }
    return frames;
}

const std::string& decoderVersion() {
    static const std::string version = [] {
        constexpr int revision = 1;  // raise it with any change in this folder that alters a result
        std::array<unsigned, 3> zimg{};
        zimg_get_version_info(&zimg[0], &zimg[1], &zimg[2]);
        return fmt::format("{} {} {} {} {} {}.{}.{}", revision, avformat_version(), avcodec_version(),
                           swscale_version(), WebPGetDecoderVersion(), zimg[0], zimg[1], zimg[2]);
    }();
    return version;
}

}  // namespace reelsmith
