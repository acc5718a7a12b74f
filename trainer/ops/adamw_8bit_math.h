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
constexpr int warpLanes = 32;
constexpr int threadsPerGroup = codeCount;

/// A moment is stored as the nearest of these, times its block's largest magnitude.
struct Codebook {
    float values[codeCount];  ///< ascending
    float bounds[codeCount];  ///< half way from each value to the one before
};

struct Moment {
    unsigned char* codes;
    float* maxima;  ///< one for each block
    const Codebook* book;
};

/// One update of one tensor.
struct Arguments {
    float* weights;
    const float* gradients;
    Moment mean;
    Moment square;
    long long count;
    float meanShare;       ///< 1 - beta1
    float squareShare;     ///< 1 - beta2
    float rootCorrection;  ///< 1 / sqrt(1 - beta2^step)
    float epsilon;
    float stepSize;   ///< rate / (1 - beta1^step)
    float shrinking;  ///< 1 - rate * decay
};

/// Moves the decoded moments on, and returns the new weight, which sees them before they are rounded.
REELSMITH_KERNEL_CODE float advance(const Arguments& a, float weight, float gradient, float& mean,
                                    float& square) {
    mean += a.meanShare * (gradient - mean);
    square += a.squareShare * (gradient * gradient - square);
    return weight * a.shrinking - a.stepSize * mean / (sqrtf(square) * a.rootCorrection + a.epsilon);
}

/// What brings a block with this largest magnitude into [-1,1].
REELSMITH_KERNEL_CODE float normaliser(float maximum) {
    return 1 / fmaxf(maximum, 1e-37F);
}

REELSMITH_KERNEL_CODE unsigned char nearestCode(const Codebook& book, float value) {
    int code = 0;
    for (int half = codeCount / 2; half > 0; half /= 2) code += value > book.bounds[code + half] ? half : 0;
    return static_cast<unsigned char>(code);
}

}  // namespace reelsmith::adamw8bit
