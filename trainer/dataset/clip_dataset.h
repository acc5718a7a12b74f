#pragma once

#include "trainer/base/log.h"
#include "trainer/base/seed.h"
#include "trainer/config/config.h"
#include "trainer/dataset/clip_folder.h"

namespace reelsmith {

/// What is cut from each file.
struct ClipShape {
    Size size;
    int frames = 1;
    int stride = 1;

    static ClipShape from(const Config& config);

    /// The frame numbers of a window at a random place in a file of `available` frames, which must be at
    /// least `frames`. The stride shrinks as far as is needed to fit.
    std::vector<int> window(int available, Seed seed) const;
};

/// The clips under `data.path` that can give the shape that the config asks for.
class ClipDataset {
public:
    /// Logs what is left out and why. Throws ConfigError if nothing is left.
    ClipDataset(const Config& config, Log& log);

    const std::vector<Clip>& clips() const { return clips_; }
    /// One warning for all the clips without a caption, for recipes that use captions.
    void warnOfMissingCaptions(Log& log) const;

    /// Safe to call from several threads. A failure names the file.
    Frames read(const Clip& clip, Seed seed) const;

private:
    ClipShape shape_;
    std::vector<Clip> clips_;
};

}  // namespace reelsmith
