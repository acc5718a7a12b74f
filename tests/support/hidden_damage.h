#pragma once

#include "tests/support/testing.h"
#include "trainer/base/io/local_file.h"
#include "trainer/media/decode/video_probe.h"

namespace reelsmith::testing {

/// 40 frames, with bytes changed where no header shows it.
inline void writeClipWithHiddenDamage(const Scratch& folder, const std::string& name) {
    ffmpeg("-f lavfi -i testsrc2=s=96x64:r=25:d=1.6,noise=alls=10:allf=t -g 10 -movflags faststart",
           folder / name);
    const std::string whole = LocalFile(folder / name).bytes(0, 1 << 20);
    for (size_t percent = 55; percent < 95; ++percent) {
        const fs::path file =
            folder.write(name, std::string(whole).replace(whole.size() * percent / 100, 8, 8, '\xFF'));
        if (indexVideo(file) && probeVideo(file).damaged) return;
    }
    throw std::runtime_error("no damage was hidden");
}

}  // namespace reelsmith::testing
