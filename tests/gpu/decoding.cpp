// NVDEC against the software decoder.

#include "checks.h"
#include "trainer/base/stopwatch.h"
#include "trainer/media/decode/nvdec/nvdec.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/media/encode/mp4_writer.h"

namespace reelsmith::gpu {
namespace {

constexpr int movingFrames = 64;

/// Coloured stripes that move, in H.264 with B-frames.
void writeStripes(const fs::path& file, Size size) {
    Mp4Writer writer(file, size, 30);
    Frames frame(1, size);
    for (int time = 0; time < movingFrames; ++time) {
        for (int i = 0; i < std::ssize(frame.rgb); ++i) {
            const int x = i / 3 % size.width + 2 * time;
            frame.rgb[i] = static_cast<uint8_t>(x * (1 + i % 3) + i / 3 / size.width);
        }
        writer.add(frame);
    }
    writer.finish();
}

void checkSize(Checks& checks, const fs::path& file, Size size) {
    const std::string what = fmt::format("NVDEC at {}×{}", size.width, size.height);
    std::string said;
    Log log([&](Log::Level, const std::string& message) { said = message; });
    Nvdec nvdec(checks.device().index(), log);
    if (!said.empty()) return Checks::skip(what, said);

    writeStripes(file, size);
    const VideoInfo info = probeVideo(file);
    const Framing whole = Framing::centerCrop(size, size);
    constexpr std::array starts{0, 11, 20, movingFrames - 31};
    bool isSame = true;
    std::string times;
    for (const int start : starts) {
        std::vector<int> window(16);
        for (int i = 0; i < std::ssize(window); ++i) window[i] = start + 2 * i;
        if (start == starts[1]) occupy(checks.device());  // as in training
        const Stopwatch onGpu;
        const Frames decoded = readFrames(file, info, window, whole, &nvdec);
        times = fmt::format("{:.0f} ms a clip", 1e3 * onGpu.seconds());
        const Stopwatch inSoftware;
        isSame = readFrames(file, info, window, whole).rgb == decoded.rgb && isSame;
        times += fmt::format(", and {:.0f} in software", 1e3 * inSoftware.seconds());
    }
    checks.expectComputed(what + " gives software's pixels", isSame && nvdec.counts().mismatched == 0);
    const bool isUsed = nvdec.counts().decoded == std::ssize(starts) - 1;
    checks.expectComputed(what + " is used once it is proven", isUsed, isUsed ? times : said);
}

}  // namespace

void checkDecoding(Checks& checks, const fs::path& folder) {
    if (checks.device().is_cpu()) return Checks::skip("NVDEC", "it needs a GPU");
    fs::create_directories(folder);
    for (const Size size : {Size{426, 240}, Size{1920, 1080}})
        checkSize(checks, folder / "stripes.mp4", size);
}

}  // namespace reelsmith::gpu
