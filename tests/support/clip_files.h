#pragma once

// Small clips whose every frame shows its own number, as a shade of grey.

#include "tests/support/testing.h"
#include "trainer/base/json.h"
#include "trainer/media/encode/mp4_writer.h"

namespace reelsmith::testing {

inline constexpr int shadeStep = 10;

inline void writeClip(const fs::path& file, int count = 4, Size size = {16, 16}) {
    Frames frames(count, size);
    for (int i = 0; i < count; ++i) std::fill_n(frames.pixel(i, 0, 0), frames.frameBytes(), i * shadeStep);
    fs::create_directories(file.parent_path());
    writeMp4(file, frames, 8);
}

/// As PPM, whatever the extension: files are read by their content.
inline void writePicture(const fs::path& file, int number, Size size = {16, 16}) {
    fs::create_directories(file.parent_path());
    const std::string pixels(size_t{3} * size.width * size.height, static_cast<char>(number * shadeStep));
    writeAtomically(file, fmt::format("P6\n{} {}\n255\n{}", size.width, size.height, pixels),
                    Durability::Cached);
}

inline std::vector<int> numbersShown(const Frames& frames) {
    std::vector<int> numbers(frames.count);
    for (int i = 0; i < frames.count; ++i) numbers[i] = (*frames.pixel(i, 4, 4) + shadeStep / 2) / shadeStep;
    return numbers;
}

/// A pre-encoded clip of zeros, with `patch` merged into its header.
inline void writeEncoded(const fs::path& file, const std::vector<int>& shape,
                         const Json& patch = Json::object()) {
    size_t bytes = 2;
    for (const int side : shape) bytes *= side;
    Json header{{"__metadata__", {{"reelsmith_format", "1"}}},
                {"latent_mean", {{"dtype", "F16"}, {"shape", shape}, {"data_offsets", {0, bytes}}}}};
    header.merge_patch(patch);
    const uint64_t length = header.dump().size();
    const std::string lead(reinterpret_cast<const char*>(&length), sizeof length);
    writeAtomically(file, lead + header.dump() + std::string(bytes, '\0'), Durability::Cached);
}

}  // namespace reelsmith::testing
