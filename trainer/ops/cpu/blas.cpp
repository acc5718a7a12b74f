#include "trainer/ops/cpu/blas.h"

#include <ATen/native/CPUBlas.h>
#include <torch/csrc/stable/c/shim.h>

#include <cstring>

#include "trainer/ops/autocast.h"

namespace reelsmith::ops::cpu {
namespace {

using Four = float __attribute__((vector_size(16)));

void transposeFour(Rows<const float> from, Rows<float> to) {
    std::array<Four, 4> in{};
    for (int row = 0; row < 4; ++row) std::memcpy(&in[row], from[row], sizeof(Four));
    const Four low01 = __builtin_shufflevector(in[0], in[1], 0, 4, 1, 5);
    const Four high01 = __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7);
    const Four low23 = __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5);
    const Four high23 = __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7);
    const std::array<Four, 4> out{__builtin_shufflevector(low01, low23, 0, 1, 4, 5),
                                  __builtin_shufflevector(low01, low23, 2, 3, 6, 7),
                                  __builtin_shufflevector(high01, high23, 0, 1, 4, 5),
                                  __builtin_shufflevector(high01, high23, 2, 3, 6, 7)};
    for (int row = 0; row < 4; ++row) std::memcpy(to[row], &out[row], sizeof(Four));
}

bool hasAvx2() {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2");
#else
    return false;
#endif
}

}  // namespace

bool supportsBrgemm(const Tensor& x) {
    return isPlainFloat(x) && hasAvx2() && at::hasMKLDNN();
}

// at::parallel_for would need this file to bring a second OpenMP runtime; this uses LibTorch's own.
void parallelFor(int64_t count, const std::function<void(int64_t, int64_t)>& work, int64_t grainSize) {
    auto reference = std::cref(work);
    const auto call = [](int64_t begin, int64_t end, void* context) {
        (*static_cast<decltype(reference)*>(context))(begin, end);
    };
    TORCH_CHECK(torch_parallel_for(0, count, grainSize, call, &reference) == AOTI_TORCH_SUCCESS);
}

ScratchMatrix::ScratchMatrix(int64_t rows, int64_t columns, Padding padding)
    : memory_(at::empty({rows, padding == Padding::None ? columns : ceilDiv(columns, 32) * 32 + 16})),
      rows_{memory_.data_ptr<float>(), memory_.size(1)} {}

// A row is too short for a call of memmove to pay.
void copyBlock(int64_t rows, int64_t columns, Rows<const float> from, Rows<float> to) {
    constexpr int64_t line = 16;
    for (int64_t row = 0; row < rows; ++row) {
        int64_t done = 0;
        for (; done + line <= columns; done += line)
            std::memcpy(to[row] + done, from[row] + done, line * sizeof(float));
        for (; done < columns; ++done) to[row][done] = from[row][done];
    }
}

void transposeBlock(int64_t rows, int64_t columns, Rows<const float> from, Rows<float> to) {
    constexpr int64_t line = 16;  // floats in a cache line
    const int64_t wholeRows = rows / 4 * 4;
    const int64_t wholeColumns = columns / 4 * 4;
    for (int64_t first = 0; first < wholeRows; first += line) {
        for (int64_t column = 0; column < wholeColumns; column += 4) {
            for (int64_t row = first; row < std::min(first + line, wholeRows); row += 4)
                transposeFour(from.from(row, column), to.from(column, row));
        }
    }
    for (int64_t column = wholeColumns; column < columns; ++column) {
        for (int64_t row = 0; row < wholeRows; ++row) to[column][row] = from[row][column];
    }
    for (int64_t row = wholeRows; row < rows; ++row) {
        for (int64_t column = 0; column < columns; ++column) to[column][row] = from[row][column];
    }
}

void brgemm(int64_t m, int64_t n, int64_t k, Rows<const float> left, Rows<const float> right,
            Rows<float> result, GemmOutput use) {
    at::native::cpublas::brgemm(m, n, k, left.stride, right.stride, result.stride,
                                use == GemmOutput::Accumulate, left.data, right.data, result.data,
                                /*is_vnni=*/false);
}

}  // namespace reelsmith::ops::cpu
