// 8-bit AdamW as one kernel. It is embedded in the program after adamw_8bit_math.h, and compiled by NVRTC.

namespace reelsmith::adamw8bit {

__device__ __forceinline__ float largestInWarp(float value) {
    for (int distance = warpLanes / 2; distance > 0; distance /= 2)
        value = fmaxf(value, __shfl_xor_sync(0xffffffffU, value, distance));
    return value;
}

extern "C" __global__ void updateAdamW8bit(const Arguments a) {
    __shared__ Codebook meanBook;
    __shared__ Codebook squareBook;
    meanBook.values[threadIdx.x] = a.mean.book->values[threadIdx.x];
    meanBook.bounds[threadIdx.x] = a.mean.book->bounds[threadIdx.x];
    squareBook.values[threadIdx.x] = a.square.book->values[threadIdx.x];
    squareBook.bounds[threadIdx.x] = a.square.book->bounds[threadIdx.x];
    __syncthreads();

    const long long block = static_cast<long long>(blockIdx.x) * (threadsPerGroup / warpLanes) + threadIdx.x / warpLanes;
    if (block * blockSize >= a.count) return;  // a whole warp leaves together
    const long long first = block * blockSize + threadIdx.x % warpLanes;

    constexpr int perLane = blockSize / warpLanes;
    float means[perLane];
    float squares[perLane];
    float largestMean = 0;
    float largestSquare = 0;
    for (int k = 0; k < perLane; ++k) {
        const long long i = first + static_cast<long long>(k) * warpLanes;
        if (i >= a.count) continue;
        means[k] = meanBook.values[a.mean.codes[i]] * a.mean.maxima[block];
        squares[k] = squareBook.values[a.square.codes[i]] * a.square.maxima[block];
        a.weights[i] = advance(a, a.weights[i], a.gradients[i], means[k], squares[k]);
        largestMean = fmaxf(largestMean, fabsf(means[k]));
        largestSquare = fmaxf(largestSquare, squares[k]);
    }
    largestMean = largestInWarp(largestMean);
    largestSquare = largestInWarp(largestSquare);
    __syncwarp();  // every lane has read the old maxima

    if (threadIdx.x % warpLanes == 0) {
        a.mean.maxima[block] = largestMean;
        a.square.maxima[block] = largestSquare;
    }
    for (int k = 0; k < perLane; ++k) {
        const long long i = first + static_cast<long long>(k) * warpLanes;
        if (i >= a.count) continue;
        a.mean.codes[i] = nearestCode(meanBook, means[k] * normaliser(largestMean));
        a.square.codes[i] = nearestCode(squareBook, squares[k] * normaliser(largestSquare));
    }
}

}  // namespace reelsmith::adamw8bit
