#pragma once

// What the CPU and CUDA kernels of 8-bit AdamW share. NVRTC compiles this too, so it includes nothing there.

#ifdef __CUDACC_RTC__
#define REELSMITH_KERNEL_CODE __device__ __forceinline__
#else
#include <cmath>
#define REELSMITH_KERNEL_CODE inline
#endif

namespace reelsmith::adamw8bit {

constexpr int blockSize = 256;
constexpr int codeCount = 256;
/// The CUDA kernel's launch: a warp for each block of moments, and a thread for each code.
constexpr int threadsPerGroup = codeCount;

/// A moment is stored as the nearest of these, times its block's largest magnitude.
struct Codebook {
    float values[codeCount];  ///< ascending
    float bounds[codeCount];  ///< half way from each value to the one before
};

struct Moment {
    unsigned char* codes;
    float* absmax;  ///< one for each block
    const Codebook* book;
};

struct Rates {
    float oneMinusBeta1;
    float oneMinusBeta2;
    float rsqrtBiasCorrection2;  ///< 1 / sqrt(1 - beta2^step)
    float eps;
    float stepSize;     ///< lr / (1 - beta1^step)
    float decayFactor;  ///< 1 - lr * weight_decay
};

/// One update of one tensor.
struct Arguments {
    float* param;
    const float* grad;
    Moment expAvg;
    Moment expAvgSq;
    long long count;
    Rates rates;
};

/// Updates the dequantised moments, and returns the new weight, which sees them before they are rounded.
REELSMITH_KERNEL_CODE float updateElement(const Rates& a, float weight, float gradient, float& expAvg,
                                          float& expAvgSq) {
    expAvg += a.oneMinusBeta1 * (gradient - expAvg);
    expAvgSq += a.oneMinusBeta2 * (gradient * gradient - expAvgSq);
    return weight * a.decayFactor - a.stepSize * expAvg / (sqrtf(expAvgSq) * a.rsqrtBiasCorrection2 + a.eps);
}

constexpr float minAbsmax = 1e-37F;

/// What brings a block with this largest magnitude into [-1,1].
REELSMITH_KERNEL_CODE float quantizationScale(float absmax) {
    return 1 / fmaxf(absmax, minAbsmax);
}

REELSMITH_KERNEL_CODE unsigned char nearestCode(const Codebook& book, float value) {
    int code = 0;
    for (int half = codeCount / 2; half > 0; half /= 2) code += value > book.bounds[code + half] ? half : 0;
    return static_cast<unsigned char>(code);
}

}  // namespace reelsmith::adamw8bit
