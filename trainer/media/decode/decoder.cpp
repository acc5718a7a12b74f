#include "trainer/media/decode/decoder.h"

#include "trainer/base/errors.h"
#include "trainer/media/decode/ffmpeg_decoder.h"
#include "trainer/media/decode/webp_decoder.h"

namespace reelsmith {

std::unique_ptr<Decoder> Decoder::open(const fs::path& file) {
    if (auto webp = openWebp(file)) return webp;
    return std::make_unique<FfmpegDecoder>(file, Demuxer::Probing::Packets);
}

void expectFrameSize(int64_t width, int64_t height) {
    if (std::max(width, height) <= maxFrameSide) return;
    throw BadInput("its frames are {}×{}, and the limit is {} pixels a side", width, height, maxFrameSide);
}

}  // namespace reelsmith
