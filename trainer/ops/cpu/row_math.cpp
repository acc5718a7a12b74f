#include "trainer/ops/cpu/row_math.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <initializer_list>
#include <numbers>

#include "trainer/ops/cpu/vector_units.h"

namespace reelsmith::ops::cpu::row_math {
namespace {

/// 2^x within 2e-7, for x up to 127. Unlike std::exp2, a loop over it can be vectorised. NaN stays NaN.
[[gnu::always_inline]] inline float fastExp2(float x) {
    constexpr float rounder = 0x1.8p23F;  // a sum with this has the nearest integer in its lowest bits
    const float bounded = x < -100 ? -100 : x;
    const float sum = bounded + rounder;
    const float rest = bounded - (sum - rounder);
    float series = 1.5403530e-4F;
    for (const float term :
         {1.3390863e-3F, 9.6181291e-3F, 5.5503571e-2F, 2.4022651e-1F, std::numbers::ln2_v<float>, 1.0F})
        series = series * rest + term;
    return series * std::bit_cast<float>((std::bit_cast<uint32_t>(sum) + 127) << 23U);
}

[[gnu::always_inline]] inline float sigmoid(float z) {
    const float exponent = -z * std::numbers::log2e_v<float>;
    return 1 / (1 + fastExp2(exponent > 100 ? 100 : exponent));
}

struct Normal {
    float cdf;  ///< the distribution function, within 1e-7 (Abramowitz and Stegun, 26.2.17)
    float pdf;
};

[[gnu::always_inline]] inline Normal normalAt(float x) {
    const float pdf = 0.39894228F * fastExp2(-0.5F * std::numbers::log2e_v<float> * x * x);
    const float t = 1 / (1 + 0.2316419F * std::abs(x));
    const float tail =
        pdf * t *
        (0.319381530F + t * (-0.356563782F + t * (1.781477937F + t * (-1.821255978F + t * 1.330274429F))));
    return {x < 0 ? tail : 1 - tail, pdf};
}

/// 0 or 1 / (1 − dropout) for each element of a band, from a hash of its number.
struct DropoutMask {
    [[gnu::always_inline]] float operator()(int64_t element) const {
        uint32_t bits = start + static_cast<uint32_t>(element);
        bits = (bits ^ (bits >> 16U)) * 0x7feb352dU + salt;
        bits = (bits ^ (bits >> 15U)) * 0x846ca68bU;
        return (bits ^ (bits >> 16U)) >= threshold ? factor : 0;
    }

    uint32_t start;
    uint32_t salt;
    uint32_t threshold;
    float factor;
};

[[gnu::always_inline]] inline DropoutMask dropoutMask(const Band& band) {
    return {band.firstElement + static_cast<uint32_t>(band.key), static_cast<uint32_t>(band.key >> 32U),
            static_cast<uint32_t>(band.dropout * 0x1p32), 1 / (1 - band.dropout)};
}

struct Moments {
    float mean;
    float rstd;
};

[[gnu::always_inline]] inline Moments momentsOf(const RowNorm& norm, const float* x) {
    const auto count = static_cast<float>(norm.channels);
    float sum = 0;
    if (norm.center) {
#pragma omp simd reduction(+ : sum)
        for (int64_t c = 0; c < norm.channels; ++c) sum += x[c];
    }
    const float mean = sum / count;
    float squares = 0;
#pragma omp simd reduction(+ : squares)
    for (int64_t c = 0; c < norm.channels; ++c) squares += (x[c] - mean) * (x[c] - mean);
    return {mean, 1 / std::sqrt(squares / count + norm.eps)};
}

// The tanh form of GELU is x × sigmoid(a x + b x³).
constexpr float geluLinear = 1.5957691216F;
constexpr float geluCubic = 0.044715F * geluLinear;

namespace cloned {

REELSMITH_TARGET_CLONES float rowMax(const float* scores, int64_t count) {
    constexpr int64_t lanes = 16;  // a compiler keeps a maximum in order, for the sake of NaN
    std::array<float, lanes> largest{};
    largest.fill(-INFINITY);
    int64_t done = 0;
    for (; done + lanes <= count; done += lanes) {
#pragma omp simd
        for (int64_t i = 0; i < lanes; ++i)
            largest[i] = scores[done + i] > largest[i] ? scores[done + i] : largest[i];
    }
    for (; done < count; ++done) largest[0] = std::max(largest[0], scores[done]);
    return std::ranges::max(largest);
}

REELSMITH_TARGET_CLONES float exp2AndSum(float* scores, int64_t count, float scale, float offset) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; ++i) {
        scores[i] = fastExp2(scores[i] * scale - offset);
        sum += scores[i];
    }
    return sum;
}

REELSMITH_TARGET_CLONES void softmaxBackward(float* grads, const float* weights, int64_t count, float mean,
                                             float scale) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) grads[i] = weights[i] * (grads[i] - mean) * scale;
}

REELSMITH_TARGET_CLONES void multiply(float* row, int64_t count, float factor) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) row[i] *= factor;
}

REELSMITH_TARGET_CLONES float dot(const float* one, const float* other, int64_t count) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; ++i) sum += one[i] * other[i];
    return sum;
}

REELSMITH_TARGET_CLONES void sumColumns(const Band& band, const float* x, float* sums) {
    const int64_t width = band.channels;
    std::fill_n(sums, 2 * width, 0);
    for (int64_t row = 0; row < band.rows; ++row, x += width) {
#pragma omp simd
        for (int64_t c = 0; c < width; ++c) {
            sums[c] += x[c];
            sums[width + c] += x[c] * x[c];
        }
    }
}

REELSMITH_TARGET_CLONES void normalize(const Band& band, const float* x, const float* stats, float* y) {
    const int64_t width = band.channels;
    const int64_t count = band.rows * width;
    for (int64_t start = 0; start < count; start += width) {
#pragma omp simd
        for (int64_t c = 0; c < width; ++c) y[start + c] = x[start + c] * stats[c] + stats[width + c];
    }
    if (band.silu) {
#pragma omp simd
        for (int64_t i = 0; i < count; ++i) y[i] *= sigmoid(y[i]);
    }
    if (band.dropout == 0) return;
    const DropoutMask mask = dropoutMask(band);
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) y[i] *= mask(i);
}

REELSMITH_TARGET_CLONES void activationBackward(const Band& band, const float* grad, const float* x,
                                                const float* stats, float* d, float* sums) {
    const int64_t width = band.channels;
    const int64_t count = band.rows * width;
    const DropoutMask mask = dropoutMask(band);
    if (band.dropout > 0) {
#pragma omp simd
        for (int64_t i = 0; i < count; ++i) d[i] = grad[i] * mask(i);
    } else {
        std::copy_n(grad, count, d);
    }
    std::fill_n(sums, 2 * width, 0);
    for (int64_t row = 0; row < band.rows; ++row, x += width, d += width) {
        if (band.silu) {
#pragma omp simd
            for (int64_t c = 0; c < width; ++c) {
                const float z = x[c] * stats[c] + stats[width + c];
                const float gate = sigmoid(z);
                d[c] *= gate * (1 + z * (1 - gate));
            }
        }
#pragma omp simd
        for (int64_t c = 0; c < width; ++c) {
            sums[c] += d[c];
            sums[width + c] += d[c] * (x[c] - stats[2 * width + c]);
        }
    }
}

REELSMITH_TARGET_CLONES void combine(const Band& band, float* d, const float* x, const float* terms) {
    const int64_t width = band.channels;
    for (int64_t row = 0; row < band.rows; ++row, x += width, d += width) {
#pragma omp simd
        for (int64_t c = 0; c < width; ++c)
            d[c] = d[c] * terms[c] + (x[c] * terms[width + c] + terms[2 * width + c]);
    }
}

REELSMITH_TARGET_CLONES void geglu(int64_t rows, int64_t width, const float* x, float* y) {
    for (int64_t row = 0; row < rows; ++row, x += 2 * width, y += width) {
#pragma omp simd
        for (int64_t i = 0; i < width; ++i) y[i] = x[i] * x[width + i] * normalAt(x[width + i]).cdf;
    }
}

REELSMITH_TARGET_CLONES void gegluBackward(int64_t rows, int64_t width, const float* grad, const float* x,
                                           float* result) {
    for (int64_t row = 0; row < rows; ++row, grad += width, x += 2 * width, result += 2 * width) {
#pragma omp simd
        for (int64_t i = 0; i < width; ++i) {
            const float value = x[i];
            const float gate = x[width + i];
            const Normal normal = normalAt(gate);
            result[i] = grad[i] * gate * normal.cdf;
            result[width + i] = grad[i] * value * (normal.cdf + gate * normal.pdf);
        }
    }
}

REELSMITH_TARGET_CLONES void rowNorm(const RowNorm& norm, const float* x, const float* affine, float* y) {
    const int64_t width = norm.channels;
    for (int64_t row = 0; row < norm.rows; ++row, x += width, y += width) {
        const Moments moments = momentsOf(norm, x);
#pragma omp simd
        for (int64_t c = 0; c < width; ++c)
            y[c] = (x[c] - moments.mean) * moments.rstd * affine[c] + affine[width + c];
    }
}

REELSMITH_TARGET_CLONES void rowNormBackward(const RowNorm& norm, const float* grad, const float* x,
                                             const float* affine, float* result, float* sums) {
    const int64_t width = norm.channels;
    std::fill_n(sums, 2 * width, 0);
    for (int64_t row = 0; row < norm.rows; ++row, grad += width, x += width, result += width) {
        const Moments moments = momentsOf(norm, x);
        float gradMean = 0;
        float gradDotNormed = 0;
#pragma omp simd reduction(+ : gradMean, gradDotNormed)
        for (int64_t c = 0; c < width; ++c) {
            result[c] = (x[c] - moments.mean) * moments.rstd;
            sums[c] += grad[c] * result[c];
            sums[width + c] += grad[c];
            gradMean += grad[c] * affine[c];
            gradDotNormed += grad[c] * affine[c] * result[c];
        }
        gradMean = norm.center ? gradMean / static_cast<float>(width) : 0;
        gradDotNormed /= static_cast<float>(width);
#pragma omp simd
        for (int64_t c = 0; c < width; ++c)
            result[c] = (grad[c] * affine[c] - gradMean - gradDotNormed * result[c]) * moments.rstd;
    }
}

REELSMITH_TARGET_CLONES void geluTanh(int64_t count, const float* x, float* y) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) y[i] = x[i] * sigmoid(x[i] * (geluLinear + geluCubic * x[i] * x[i]));
}

REELSMITH_TARGET_CLONES void geluTanhBackward(int64_t count, const float* grad, const float* x,
                                              float* result) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
        const float square = x[i] * x[i];
        const float gate = sigmoid(x[i] * (geluLinear + geluCubic * square));
        result[i] = grad[i] * gate * (1 + x[i] * (1 - gate) * (geluLinear + 3 * geluCubic * square));
    }
}

}  // namespace cloned
}  // namespace

// Compilers differ in how a function with clones must be declared, so no header sees one.
float rowMax(const float* scores, int64_t count) {
    return cloned::rowMax(scores, count);
}

float exp2AndSum(float* scores, int64_t count, float scale, float offset) {
    return cloned::exp2AndSum(scores, count, scale, offset);
}

void softmaxBackward(float* grads, const float* weights, int64_t count, float mean, float scale) {
    cloned::softmaxBackward(grads, weights, count, mean, scale);
}

void multiply(float* row, int64_t count, float factor) {
    cloned::multiply(row, count, factor);
}

float dot(const float* one, const float* other, int64_t count) {
    return cloned::dot(one, other, count);
}

void sumColumns(const Band& band, const float* x, float* sums) {
    cloned::sumColumns(band, x, sums);
}

void normalize(const Band& band, const float* x, const float* stats, float* y) {
    cloned::normalize(band, x, stats, y);
}

void activationBackward(const Band& band, const float* grad, const float* x, const float* stats, float* d,
                        float* sums) {
    cloned::activationBackward(band, grad, x, stats, d, sums);
}

void combine(const Band& band, float* d, const float* x, const float* terms) {
    cloned::combine(band, d, x, terms);
}

void geglu(int64_t rows, int64_t width, const float* x, float* y) {
    cloned::geglu(rows, width, x, y);
}

void gegluBackward(int64_t rows, int64_t width, const float* grad, const float* x, float* result) {
    cloned::gegluBackward(rows, width, grad, x, result);
}

void rowNorm(const RowNorm& norm, const float* x, const float* affine, float* y) {
    cloned::rowNorm(norm, x, affine, y);
}

void rowNormBackward(const RowNorm& norm, const float* grad, const float* x, const float* affine,
                     float* result, float* sums) {
    cloned::rowNormBackward(norm, grad, x, affine, result, sums);
}

void geluTanh(int64_t count, const float* x, float* y) {
    cloned::geluTanh(count, x, y);
}

void geluTanhBackward(int64_t count, const float* grad, const float* x, float* result) {
    cloned::geluTanhBackward(count, grad, x, result);
}

}  // namespace reelsmith::ops::cpu::row_math
