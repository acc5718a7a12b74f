#include "trainer/gif/gif_writer.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "trainer/gif/palette.h"
#include "trainer/media/encode/file_encoder.h"

namespace reelsmith {
namespace {

constexpr int ticksPerSecond = 100;
constexpr double fastestRate = 50;

/// The entries left over are transparent, which lets the encoder skip pixels that have not changed.
void fillPicture(AVFrame& picture, Palette& palette, const Frames& frames, int index) {
    std::array<uint32_t, AVPALETTE_COUNT> argb{};
    std::ranges::transform(palette.colours(), argb.begin(), [](const Palette::Colour& colour) {
        return 0xff000000U | static_cast<uint32_t>((colour[0] << 16) | (colour[1] << 8) | colour[2]);
    });
    std::memcpy(picture.data[1], argb.data(), sizeof argb);
    for (int y = 0; y < picture.height; ++y) {
        uint8_t* row = picture.data[0] + ptrdiff_t{y} * picture.linesize[0];
        for (int x = 0; x < picture.width; ++x) row[x] = palette.indexOf(frames.pixel(index, x, y), x, y);
    }
}

}  // namespace

void writeGif(const fs::path& file, const Frames& frames, double fps) {
    const double rate = std::min(fps, fastestRate);
    const int count = std::max(1, static_cast<int>(std::lround(frames.count * rate / fps)));
    const auto startOf = [&](int index) { return std::llround(index / rate * ticksPerSecond); };

    FileEncoder encoder(file, "gif", frames.size);
    encoder.codec().framerate = av_d2q(rate, 60000);
    encoder.codec().time_base = {1, ticksPerSecond};
    encoder.codec().pix_fmt = AV_PIX_FMT_PAL8;
    encoder.open({}, "gif", {{"final_delay", std::to_string(startOf(count) - startOf(count - 1))}});

    Palette palette(frames, AVPALETTE_COUNT - 1);
    for (int index = 0; index < count; ++index) {
        const auto picture = ffmpeg::allocateFrame(frames.size, AV_PIX_FMT_PAL8);
        fillPicture(*picture, palette, frames,
                    std::min(frames.count - 1, static_cast<int>(std::lround(index * fps / rate))));
        picture->pts = startOf(index);
        encoder.add(*picture);
    }
    encoder.finish();
}

}  // namespace reelsmith
