#pragma once

#include <array>
#include <cstdint>

// Winograd's F(4×4, 3×3) gives 4×4 results of a convolution with 36 products in place of 144: the input's
// tile and the kernel are each taken to 6×6 points, multiplied point by point, and taken back.

namespace reelsmith::ops::cpu::winograd {

inline constexpr int64_t tileSide = 4;
inline constexpr int64_t inputSide = 6;
inline constexpr int64_t pointCount = inputSide * inputSide;
inline constexpr int64_t lanes = 16;

enum class Transform : uint8_t {
    Input,           ///< 6×6 to points
    Kernel,          ///< 3×3 to points
    Output,          ///< points to 4×4
    OutputGradient,  ///< 4×4 to points
    KernelGradient,  ///< points to 3×3
};

/// Where the channels of each cell of a square start, row by row.
using Cells = std::array<float*, pointCount>;

/// `count` points, `stride` apart.
inline Cells evenCells(float* first, int64_t stride, int64_t count = pointCount) {
    Cells cells{};
    for (int64_t i = 0; i < count; ++i) cells[i] = first + i * stride;
    return cells;
}

/// For `channels`, which `lanes` divides. Any `offsets`, one for each channel, are added to every result.
void transform(Transform kind, const Cells& from, const Cells& to, int64_t channels,
               const float* offsets = nullptr);

}  // namespace reelsmith::ops::cpu::winograd
