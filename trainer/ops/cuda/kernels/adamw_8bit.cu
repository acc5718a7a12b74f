// 8-bit AdamW as one kernel. Its arithmetic is in adamw_8bit_math.h.

namespace reelsmith::kernels {

extern "C" __global__ void updateAdamW8bit(const adamw8bit::Arguments a) {
    using namespace adamw8bit;
    __shared__ Codebook signedBook;
    __shared__ Codebook unsignedBook;
    signedBook.values[threadIdx.x] = a.expAvg.book->values[threadIdx.x];
    signedBook.bounds[threadIdx.x] = a.expAvg.book->bounds[threadIdx.x];
    unsignedBook.values[threadIdx.x] = a.expAvgSq.book->values[threadIdx.x];
    unsignedBook.bounds[threadIdx.x] = a.expAvgSq.book->bounds[threadIdx.x];
    __syncthreads();

    const long long block =
        static_cast<long long>(blockIdx.x) * (threadsPerGroup / lanesPerWarp) + threadIdx.x / lanesPerWarp;
    if (block * blockSize >= a.count) return;  // a whole warp leaves together
    const long long first = block * blockSize + threadIdx.x % lanesPerWarp;

    constexpr int perLane = blockSize / lanesPerWarp;
    float expAvg[perLane];
    float expAvgSq[perLane];
    float absmax1 = 0;
    float absmax2 = 0;
    for (int k = 0; k < perLane; ++k) {
        const long long i = first + static_cast<long long>(k) * lanesPerWarp;
        if (i >= a.count) continue;
        expAvg[k] = signedBook.values[a.expAvg.codes[i]] * a.expAvg.absmax[block];
        expAvgSq[k] = unsignedBook.values[a.expAvgSq.codes[i]] * a.expAvgSq.absmax[block];
        a.param[i] = updateElement(a.rates, a.param[i], a.grad[i], expAvg[k], expAvgSq[k]);
        absmax1 = fmaxf(absmax1, fabsf(expAvg[k]));
        absmax2 = fmaxf(absmax2, expAvgSq[k]);
    }
    absmax1 = warpMax(absmax1);
    absmax2 = warpMax(absmax2);
    __syncwarp();  // every lane has read the old absmax

    if (threadIdx.x % lanesPerWarp == 0) {
        a.expAvg.absmax[block] = absmax1;
        a.expAvgSq.absmax[block] = absmax2;
    }
    for (int k = 0; k < perLane; ++k) {
        const long long i = first + static_cast<long long>(k) * lanesPerWarp;
        if (i >= a.count) continue;
        a.expAvg.codes[i] = nearestCode(signedBook, expAvg[k] * quantizationScale(absmax1));
        a.expAvgSq.codes[i] = nearestCode(unsignedBook, expAvgSq[k] * quantizationScale(absmax2));
    }
}

}  // namespace reelsmith::kernels
