// Casts to FP8, with one scale for the whole tensor.

namespace reelsmith::kernels {

__device__ __forceinline__ float blockMax(float value) {
    __shared__ float ofWarps[usualThreads / lanesPerWarp];
    value = warpMax(value);
    if (threadIdx.x % lanesPerWarp == 0) ofWarps[threadIdx.x / lanesPerWarp] = value;
    __syncthreads();
    for (const float other : ofWarps) value = fmaxf(value, other);
    return value;
}

__device__ __forceinline__ void storeCodes(const Fp8Cast& a, long long index, const Pack& pack,
                                           float factor) {
    unsigned long long codes = 0;
    FOR_EACH_IN_PACK(k) if (k % 2 == 0) {
        const unsigned long long pair = floatsToFp8(pack[k] * factor, pack[k + 1] * factor, a.isE5m2);
        codes |= pair << (8 * k);
    }
    *reinterpret_cast<unsigned long long*>(a.codes + index) = codes;
}

extern "C" __global__ void findAbsmax(const Fp8Cast a) {
    const long long stride = static_cast<long long>(a.absmaxBlocks) * usualThreads * packSize;
    float absmax = 0;
    for (long long index = (static_cast<long long>(blockIdx.x) * usualThreads + threadIdx.x) * packSize;
         index < a.rows * a.width; index += stride) {
        const Pack x = load(a.x, index, packSize);
        FOR_EACH_IN_PACK(k) absmax = fmaxf(absmax, fabsf(x[k]));
    }
    absmax = blockMax(absmax);
    if (threadIdx.x == 0) a.absmax[blockIdx.x] = absmax;
}

/// A thread takes packSize packs. Transposed, they are a square, and a block has 16 by 16 of those.
extern "C" __global__ void castToFp8(const Fp8Cast a) {
    float absmax = 1e-30F;
    for (int block = static_cast<int>(threadIdx.x); block < a.absmaxBlocks; block += usualThreads)
        absmax = fmaxf(absmax, a.absmax[block]);
    const float factor = (a.isE5m2 ? 57344.0F : 448.0F) / blockMax(absmax);
    if (blockIdx.x == 0 && threadIdx.x == 0) *a.scale = 1 / factor;

    if (!a.transposes) {
        for (int turn = 0; turn < packSize; ++turn) {
            const long long index =
                ((static_cast<long long>(blockIdx.x) * packSize + turn) * usualThreads + threadIdx.x) *
                packSize;
            if (index < a.rows * a.width) storeCodes(a, index, load(a.x, index, packSize), factor);
        }
        return;
    }
    const long long tiles = (a.width + fp8TileSide - 1) / fp8TileSide;
    constexpr int squares = fp8TileSide / packSize;
    const long long row =
        blockIdx.x / tiles * fp8TileSide + static_cast<long long>(threadIdx.x % squares) * packSize;
    const long long column =
        blockIdx.x % tiles * fp8TileSide + static_cast<long long>(threadIdx.x / squares) * packSize;
    if (row >= a.rows || column >= a.width) return;
    Pack square[packSize];
    FOR_EACH_IN_PACK(i) square[i] = load(a.x, (row + i) * a.width + column, packSize);
    FOR_EACH_IN_PACK(j) {
        Pack turned;
        FOR_EACH_IN_PACK(i) turned[i] = square[i][j];
        storeCodes(a, (column + j) * a.rows + row, turned, factor);
    }
}

}  // namespace reelsmith::kernels
