#pragma once

// The building blocks of our CPU kernels. Matrices are row-major, in fp32.

#include <functional>

#include "trainer/ops/ceil_div.h"
#include "trainer/weights/tensor.h"

namespace reelsmith::ops::cpu {

template <typename Number>
struct Rows {
    Number* data;
    int64_t stride;

    Number* operator[](int64_t row) const { return data + row * stride; }
    Rows from(int64_t row, int64_t column) const { return {(*this)[row] + column, stride}; }
    operator Rows<const Number>() const { return {data, stride}; }
};

/// One thread's matrix. Padding keeps its rows out of the same cache sets.
class ScratchMatrix {
public:
    enum class Padding : uint8_t { None, OddLines };
    ScratchMatrix(int64_t rows, int64_t columns, Padding padding = Padding::OddLines);

    float* operator[](int64_t row) const { return rows_[row]; }
    Rows<float> from(int64_t row, int64_t column) const { return rows_.from(row, column); }
    operator Rows<float>() const { return rows_; }
    operator Rows<const float>() const { return rows_; }

private:
    Tensor memory_;
    Rows<float> rows_;
};

/// Whether brgemm() can take `x` as it is: in fp32, on a processor that oneDNN has a kernel for.
bool supportsBrgemm(const Tensor& x);

/// Shares the tasks from 0 to `count` among LibTorch's threads, each of which gets one range.
void parallelFor(int64_t count, const std::function<void(int64_t begin, int64_t end)>& work,
                 int64_t grainSize = 1);

void copyBlock(int64_t rows, int64_t columns, Rows<const float> from, Rows<float> to);
/// `to` [columns,rows] from `from` [rows,columns], on this thread.
void transposeBlock(int64_t rows, int64_t columns, Rows<const float> from, Rows<float> to);

enum class GemmOutput : uint8_t { Overwrite, Accumulate };

/// `left` [m,k] × `right` [k,n] into `result`, on this thread. `right` should fit the second-level cache.
void brgemm(int64_t m, int64_t n, int64_t k, Rows<const float> left, Rows<const float> right,
            Rows<float> result, GemmOutput use = GemmOutput::Overwrite);

}  // namespace reelsmith::ops::cpu
