#include "trainer/ops/cpu/row_math.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <initializer_list>
#include <numbers>

#include "trainer/ops/cpu/vector_units.h"

namespace reelsmith::row_math {
namespace {

/// 2^x within 2e-7, for x up to 127. Unlike std::exp2, a loop over it can be vectorised. NaN stays NaN.
[[gnu::always_inline]] inline float power(float x) {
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
    return 1 / (1 + power(exponent > 100 ? 100 : exponent));
}

struct Normal {
    float below;  ///< the distribution function, within 1e-7 (Abramowitz and Stegun, 26.2.17)
    float density;
};

[[gnu::always_inline]] inline Normal normalAt(float x) {
    const float density = 0.39894228F * power(-0.5F * std::numbers::log2e_v<float> * x * x);
    const float t = 1 / (1 + 0.2316419F * std::abs(x));
    const float tail =
        density * t *
        (0.319381530F + t * (-0.356563782F + t * (1.781477937F + t * (-1.821255978F + t * 1.330274429F))));
    return {x < 0 ? tail : 1 - tail, density};
}

/// 0 or 1 / (1 − dropout) for each element of a band, from a hash of its number.
struct Keeping {
    [[gnu::always_inline]] float operator()(int64_t element) const {
        uint32_t bits = start + static_cast<uint32_t>(element);
        bits = (bits ^ (bits >> 16U)) * 0x7feb352dU + salt;
        bits = (bits ^ (bits >> 15U)) * 0x846ca68bU;
        return (bits ^ (bits >> 16U)) >= least ? factor : 0;
    }

    uint32_t start;
    uint32_t salt;
    uint32_t least;
    float factor;
};

[[gnu::always_inline]] inline Keeping keepingOf(const Band& band) {
    return {band.firstElement + static_cast<uint32_t>(band.key), static_cast<uint32_t>(band.key >> 32U),
            static_cast<uint32_t>(band.dropout * 0x1p32), 1 / (1 - band.dropout)};
}

struct Moments {
    float mean;
    float inverseDeviation;
};

[[gnu::always_inline]] inline Moments momentsOf(const RowNorm& norm, const float* x) {
    const auto count = static_cast<float>(norm.channels);
    float sum = 0;
    if (norm.centres) {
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

FOR_EACH_VECTOR_UNIT float largestOf(const float* scores, int64_t count) {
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

FOR_EACH_VECTOR_UNIT float exponentiate(float* scores, int64_t count, float scale, float offset) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; ++i) {
        scores[i] = power(scores[i] * scale - offset);
        sum += scores[i];
    }
    return sum;
}

FOR_EACH_VECTOR_UNIT void throughSoftmax(float* gradients, const float* weights, int64_t count, float mean,
                                         float scale) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) gradients[i] = weights[i] * (gradients[i] - mean) * scale;
}

FOR_EACH_VECTOR_UNIT void multiply(float* row, int64_t count, float factor) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) row[i] *= factor;
}

FOR_EACH_VECTOR_UNIT float dot(const float* one, const float* other, int64_t count) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; ++i) sum += one[i] * other[i];
    return sum;
}

FOR_EACH_VECTOR_UNIT void sumColumns(const Band& band, const float* x, float* sums) {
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

FOR_EACH_VECTOR_UNIT void normalise(const Band& band, const float* x, const float* facts, float* y) {
    const int64_t width = band.channels;
    const int64_t count = band.rows * width;
    for (int64_t start = 0; start < count; start += width) {
#pragma omp simd
        for (int64_t c = 0; c < width; ++c) y[start + c] = x[start + c] * facts[c] + facts[width + c];
    }
    if (band.silu) {
#pragma omp simd
        for (int64_t i = 0; i < count; ++i) y[i] *= sigmoid(y[i]);
    }
    if (band.dropout == 0) return;
    const Keeping keeping = keepingOf(band);
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) y[i] *= keeping(i);
}

FOR_EACH_VECTOR_UNIT void throughActivation(const Band& band, const float* gradient, const float* x,
                                            const float* facts, float* d, float* sums) {
    const int64_t width = band.channels;
    const int64_t count = band.rows * width;
    const Keeping keeping = keepingOf(band);
    if (band.dropout > 0) {
#pragma omp simd
        for (int64_t i = 0; i < count; ++i) d[i] = gradient[i] * keeping(i);
    } else {
        std::copy_n(gradient, count, d);
    }
    std::fill_n(sums, 2 * width, 0);
    for (int64_t row = 0; row < band.rows; ++row, x += width, d += width) {
        if (band.silu) {
#pragma omp simd
            for (int64_t c = 0; c < width; ++c) {
                const float z = x[c] * facts[c] + facts[width + c];
                const float gate = sigmoid(z);
                d[c] *= gate * (1 + z * (1 - gate));
            }
        }
#pragma omp simd
        for (int64_t c = 0; c < width; ++c) {
            sums[c] += d[c];
            sums[width + c] += d[c] * (x[c] - facts[2 * width + c]);
        }
    }
}

FOR_EACH_VECTOR_UNIT void combine(const Band& band, float* d, const float* x, const float* terms) {
    const int64_t width = band.channels;
    for (int64_t row = 0; row < band.rows; ++row, x += width, d += width) {
#pragma omp simd
        for (int64_t c = 0; c < width; ++c)
            d[c] = d[c] * terms[c] + (x[c] * terms[width + c] + terms[2 * width + c]);
    }
}

FOR_EACH_VECTOR_UNIT void geglu(int64_t rows, int64_t width, const float* x, float* y) {
    for (int64_t row = 0; row < rows; ++row, x += 2 * width, y += width) {
#pragma omp simd
        for (int64_t i = 0; i < width; ++i) y[i] = x[i] * x[width + i] * normalAt(x[width + i]).below;
    }
}

FOR_EACH_VECTOR_UNIT void throughGeglu(int64_t rows, int64_t width, const float* gradient, const float* x,
                                       float* result) {
    for (int64_t row = 0; row < rows; ++row, gradient += width, x += 2 * width, result += 2 * width) {
#pragma omp simd
        for (int64_t i = 0; i < width; ++i) {
            const float value = x[i];
            const float gate = x[width + i];
            const Normal normal = normalAt(gate);
            result[i] = gradient[i] * gate * normal.below;
            result[width + i] = gradient[i] * value * (normal.below + gate * normal.density);
        }
    }
}

FOR_EACH_VECTOR_UNIT void normaliseRows(const RowNorm& norm, const float* x, const float* affine, float* y) {
    const int64_t width = norm.channels;
    for (int64_t row = 0; row < norm.rows; ++row, x += width, y += width) {
        const Moments moments = momentsOf(norm, x);
#pragma omp simd
        for (int64_t c = 0; c < width; ++c)
            y[c] = (x[c] - moments.mean) * moments.inverseDeviation * affine[c] + affine[width + c];
    }
}

FOR_EACH_VECTOR_UNIT void throughRowNorm(const RowNorm& norm, const float* gradient, const float* x,
                                         const float* affine, float* result, float* sums) {
    const int64_t width = norm.channels;
    std::fill_n(sums, 2 * width, 0);
    for (int64_t row = 0; row < norm.rows; ++row, gradient += width, x += width, result += width) {
        const Moments moments = momentsOf(norm, x);
        float plain = 0;
        float along = 0;
#pragma omp simd reduction(+ : plain, along)
        for (int64_t c = 0; c < width; ++c) {
            result[c] = (x[c] - moments.mean) * moments.inverseDeviation;
            sums[c] += gradient[c] * result[c];
            sums[width + c] += gradient[c];
            plain += gradient[c] * affine[c];
            along += gradient[c] * affine[c] * result[c];
        }
        plain = norm.centres ? plain / static_cast<float>(width) : 0;
        along /= static_cast<float>(width);
#pragma omp simd
        for (int64_t c = 0; c < width; ++c)
            result[c] = (gradient[c] * affine[c] - plain - along * result[c]) * moments.inverseDeviation;
    }
}

FOR_EACH_VECTOR_UNIT void tanhGelu(int64_t count, const float* x, float* y) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) y[i] = x[i] * sigmoid(x[i] * (geluLinear + geluCubic * x[i] * x[i]));
}

FOR_EACH_VECTOR_UNIT void throughTanhGelu(int64_t count, const float* gradient, const float* x,
                                          float* result) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
        const float square = x[i] * x[i];
        const float gate = sigmoid(x[i] * (geluLinear + geluCubic * square));
        result[i] = gradient[i] * gate * (1 + x[i] * (1 - gate) * (geluLinear + 3 * geluCubic * square));
    }
}

}  // namespace cloned
}  // namespace

// Compilers differ in how a function with clones must be declared, so no header sees one.
float largestOf(const float* scores, int64_t count) {
    return cloned::largestOf(scores, count);
}

float exponentiate(float* scores, int64_t count, float scale, float offset) {
    return cloned::exponentiate(scores, count, scale, offset);
}

void throughSoftmax(float* gradients, const float* weights, int64_t count, float mean, float scale) {
    cloned::throughSoftmax(gradients, weights, count, mean, scale);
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

void normalise(const Band& band, const float* x, const float* facts, float* y) {
    cloned::normalise(band, x, facts, y);
}

void throughActivation(const Band& band, const float* gradient, const float* x, const float* facts, float* d,
                       float* sums) {
    cloned::throughActivation(band, gradient, x, facts, d, sums);
}

void combine(const Band& band, float* d, const float* x, const float* terms) {
    cloned::combine(band, d, x, terms);
}

void geglu(int64_t rows, int64_t width, const float* x, float* y) {
    cloned::geglu(rows, width, x, y);
}

void throughGeglu(int64_t rows, int64_t width, const float* gradient, const float* x, float* result) {
    cloned::throughGeglu(rows, width, gradient, x, result);
}

void normaliseRows(const RowNorm& norm, const float* x, const float* affine, float* y) {
    cloned::normaliseRows(norm, x, affine, y);
}

void throughRowNorm(const RowNorm& norm, const float* gradient, const float* x, const float* affine,
                    float* result, float* sums) {
    cloned::throughRowNorm(norm, gradient, x, affine, result, sums);
}

void tanhGelu(int64_t count, const float* x, float* y) {
    cloned::tanhGelu(count, x, y);
}

void throughTanhGelu(int64_t count, const float* gradient, const float* x, float* result) {
    cloned::throughTanhGelu(count, gradient, x, result);
}

}  // namespace reelsmith::row_math
