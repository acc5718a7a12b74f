#include "trainer/ops/cpu/winograd_math.h"

#include <cstring>

#include "trainer/ops/cpu/vector_units.h"

namespace reelsmith::ops::cpu::winograd {
namespace {

template <size_t Height, size_t Width>
using Matrix = std::array<std::array<double, Width>, Height>;

/// Where the polynomials are evaluated, besides infinity. These round less than the usual ±1 and ±2.
constexpr std::array<double, 5> points{0, 0.625, -0.625, 1.5, -1.5};

/// Evaluates a polynomial of `Terms` coefficients.
template <size_t Terms>
constexpr Matrix<inputSide, Terms> powers() {
    Matrix<inputSide, Terms> matrix{};
    for (size_t row = 0; row < points.size(); ++row) {
        matrix[row][0] = 1;
        for (size_t term = 1; term < Terms; ++term) matrix[row][term] = matrix[row][term - 1] * points[row];
    }
    matrix.back().back() = 1;
    return matrix;
}

/// Each row has the coefficients of the product of (x − p) over the other points.
constexpr Matrix<inputSide, inputSide> forInput = [] {
    Matrix<inputSide, inputSide> matrix{};
    for (size_t row = 0; row < matrix.size(); ++row) {
        matrix[row][0] = 1;
        for (size_t other = 0; other < points.size(); ++other) {
            if (other == row) continue;
            for (size_t term = inputSide; term-- > 0;)
                matrix[row][term] =
                    (term > 0 ? matrix[row][term - 1] : 0) - points[other] * matrix[row][term];
        }
    }
    return matrix;
}();

/// It also carries the denominators of Lagrange's interpolation.
constexpr Matrix<inputSide, 3> forKernel = [] {
    Matrix<inputSide, 3> matrix = powers<3>();
    for (size_t row = 0; row < points.size(); ++row) {
        for (size_t other = 0; other < points.size(); ++other) {
            for (double& factor : matrix[row]) factor /= other == row ? 1 : points[row] - points[other];
        }
    }
    return matrix;
}();

template <size_t Height, size_t Width>
constexpr Matrix<Width, Height> transposed(const Matrix<Height, Width>& matrix) {
    Matrix<Width, Height> result{};
    for (size_t row = 0; row < Height; ++row) {
        for (size_t column = 0; column < Width; ++column) result[column][row] = matrix[row][column];
    }
    return result;
}

constexpr auto forOutputGradient = powers<tileSide>();
constexpr auto forOutput = transposed(forOutputGradient);
constexpr auto forKernelGradient = transposed(forKernel);

using Lanes = float __attribute__((vector_size(lanes * sizeof(float))));

/// `result` += `factors` · `values`. Once it is unrolled, the zeros cost nothing.
template <size_t Count>
[[gnu::always_inline]] inline void addProducts(const std::array<double, Count>& factors, const Lanes* values,
                                               Lanes& result) {
#pragma GCC unroll 6
    for (size_t i = 0; i < Count; ++i) {
        if (factors[i] != 0) result += static_cast<float>(factors[i]) * values[i];
    }
}

/// `to` = `matrix` × `from` × `matrix`ᵀ
template <size_t Out, size_t In>
[[gnu::always_inline]] inline void transformTile(const Matrix<Out, In>& matrix, const Cells& from,
                                                 const Cells& to, int64_t channels, const float* offsets) {
    const Lanes negativeZero = -Lanes{};  // a sum that starts at −0 needs no first addition
    for (int64_t first = 0; first < channels; first += lanes) {
        Lanes half[Out][In];
#pragma GCC unroll 6
        for (size_t column = 0; column < In; ++column) {
            Lanes values[In];
#pragma GCC unroll 6
            for (size_t row = 0; row < In; ++row)
                std::memcpy(&values[row], from[row * In + column] + first, sizeof(Lanes));
#pragma GCC unroll 6
            for (size_t row = 0; row < Out; ++row)
                addProducts(matrix[row], values, half[row][column] = negativeZero);
        }
        Lanes start = negativeZero;
        if (offsets != nullptr) std::memcpy(&start, offsets + first, sizeof(Lanes));
        for (size_t row = 0; row < Out; ++row) {
#pragma GCC unroll 6
            for (size_t column = 0; column < Out; ++column) {
                Lanes sum = start;
                addProducts(matrix[column], half[row], sum);
                std::memcpy(to[row * Out + column] + first, &sum, sizeof(Lanes));
            }
        }
    }
}

REELSMITH_TARGET_CLONES void transformOnWidest(Transform kind, const Cells& from, const Cells& to,
                                               int64_t channels, const float* offsets) {
    switch (kind) {
        case Transform::Input: return transformTile(forInput, from, to, channels, offsets);
        case Transform::Kernel: return transformTile(forKernel, from, to, channels, offsets);
        case Transform::Output: return transformTile(forOutput, from, to, channels, offsets);
        case Transform::OutputGradient: return transformTile(forOutputGradient, from, to, channels, offsets);
        case Transform::KernelGradient: return transformTile(forKernelGradient, from, to, channels, offsets);
    }
}

}  // namespace

void transform(Transform kind, const Cells& from, const Cells& to, int64_t channels, const float* offsets) {
    transformOnWidest(kind, from, to, channels, offsets);
}

}  // namespace reelsmith::ops::cpu::winograd
