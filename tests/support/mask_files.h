#pragma once

#include "tests/support/clip_files.h"

namespace reelsmith::testing {

/// A grey picture, as PPM whatever the extension.
inline void writeMask(const fs::path& file, Size size, const std::function<int(int x, int y)>& levelAt) {
    std::string bytes = fmt::format("P6\n{} {}\n255\n", size.width, size.height);
    for (int i = 0; i < size.width * size.height; ++i)
        bytes.append(3, static_cast<char>(levelAt(i % size.width, i / size.width)));
    fs::create_directories(file.parent_path());
    writeAtomically(file, bytes, Durability::Cached);
}

/// Black on the left half, and white on the right.
inline void writeHalfMask(const fs::path& file, Size size = {16, 16}) {
    writeMask(file, size, [&](int x, int) { return x < size.width / 2 ? 0 : 255; });
}

}  // namespace reelsmith::testing
