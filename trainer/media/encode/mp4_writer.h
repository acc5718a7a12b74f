#pragma once

#include <memory>

#include "trainer/base/io/files.h"
#include "trainer/media/frames.h"

namespace reelsmith {

/// Writes an MP4 that browsers play: H.264, yuv420p, tagged BT.709, with faststart. That format needs even
/// sides, so an odd one is stretched by a pixel.
class Mp4Writer {
public:
    Mp4Writer(const fs::path& file, Size size, double fps);
    Mp4Writer(const Mp4Writer&) = delete;
    Mp4Writer& operator=(const Mp4Writer&) = delete;
    ~Mp4Writer();

    void add(const Frames& frames);
    /// The file does not play before this.
    void finish();

private:
    struct State;
    std::unique_ptr<State> state_;
};

void writeMp4(const fs::path& file, const Frames& frames, double fps);

}  // namespace reelsmith
