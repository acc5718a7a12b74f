#pragma once

#include <cstdint>

// Loops over rows of fp32, each compiled for AVX-512, AVX2 and the baseline.

namespace reelsmith::ops::cpu::row_math {

// For attention.

float rowMax(const float* scores, int64_t count);

/// Turns each score into 2^(score × scale − offset), and returns their sum.
float exp2AndSum(float* scores, int64_t count, float scale, float offset);

/// Turns the gradients of one query's weights into those of its scores.
void softmaxBackward(float* grads, const float* weights, int64_t count, float mean, float scale);

void multiply(float* row, int64_t count, float factor);

float dot(const float* one, const float* other, int64_t count);

// For group norms. `stats` [3,channels] has each channel's scale, shift and mean.

/// Some rows of one image, and what follows the norm.
struct Band {
    int64_t rows = 0;
    int64_t channels = 0;
    bool silu = false;
    float dropout = 0;
    uint64_t key = 0;           ///< with an element's number, decides whether it is dropped
    uint32_t firstElement = 0;  ///< counted from the start of its sample
};

/// `sums` [2,channels] of x and of its square.
void sumColumns(const Band& band, const float* x, float* sums);
void normalize(const Band& band, const float* x, const float* stats, float* y);
/// From the `grad` of y, d: that of the norm's own result. `sums` [2,channels] are of d and of d × (x −
/// mean).
void activationBackward(const Band& band, const float* grad, const float* x, const float* stats, float* d,
                        float* sums);
/// d = a d + b x + c, with those `terms` [3,channels].
void combine(const Band& band, float* d, const float* x, const float* terms);

// For norms of each row by itself. `affine` [2,channels] has the scale and the shift.

struct RowNorm {
    int64_t rows;
    int64_t channels;
    bool center;
    float eps;
};

void rowNorm(const RowNorm& norm, const float* x, const float* affine, float* y);
/// `sums` [2,channels] become the gradient of `affine`.
void rowNormBackward(const RowNorm& norm, const float* grad, const float* x, const float* affine,
                     float* result, float* sums);

// For the tanh form of GELU.

void geluTanh(int64_t count, const float* x, float* y);
void geluTanhBackward(int64_t count, const float* grad, const float* x, float* result);

// For GEGLU, where x is [rows,2 × width].

void geglu(int64_t rows, int64_t width, const float* x, float* y);
/// `result` may be `x`.
void gegluBackward(int64_t rows, int64_t width, const float* grad, const float* x, float* result);

}  // namespace reelsmith::ops::cpu::row_math
