#include "trainer/media/decode/decoder.h"

#include "trainer/base/errors.h"
#include "trainer/media/decode/ffmpeg_decoder.h"
#include "trainer/media/decode/picture/heif_decoder.h"
#include "trainer/media/decode/picture/jpeg_decoder.h"
#include "trainer/media/decode/picture/webp_decoder.h"

namespace reelsmith {

std::unique_ptr<Decoder> Decoder::open(const fs::path& file) {
    const LocalFile input(file);
    for (const auto openPicture : {openJpeg, openWebp, openHeif}) {
        if (auto decoder = openPicture(input)) return decoder;
    }
    return std::make_unique<FfmpegDecoder>(file, Demuxer::Probing::Packets);
}

void throwNoWholeFrame() {
    throw BadInput("it is damaged or cut short: not even its first frame is whole");
}

void expectFrameSize(int64_t width, int64_t height) {
    if (std::max(width, height) <= maxFrameSide) return;
    throw BadInput("its frames are {}×{}, and the limit is {} pixels a side", width, height, maxFrameSide);
}

}  // namespace reelsmith
