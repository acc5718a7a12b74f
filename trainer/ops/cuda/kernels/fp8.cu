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

/// packSize packs, `stride` apart, as far as x goes. All are asked for before any is waited for.
struct PackRun {
    __device__ __forceinline__ PackRun(const Fp8Cast& a, long long first, long long stride) {
        FOR_EACH_IN_PACK(i) {
            const long long index = first + i * stride;
            words[i] = index < a.rows * a.width ? *reinterpret_cast<const FourWords*>(addressOf(a.x, index))
                                                : FourWords{};
        }
    }

    __device__ __forceinline__ Pack pack(const Fp8Cast& a, int i) const {
        return widen({words[i], {}, a.x.dtype == Dtype::Half ? Dtype::Half : Dtype::BFloat16});
    }

    FourWords words[packSize];
};

constexpr int runStride = usualThreads * packSize;

/// Of this thread's run, in a block that takes packSize × runStride neighbouring elements.
__device__ __forceinline__ long long runStart(long long block) {
    return block * packSize * runStride + static_cast<long long>(threadIdx.x) * packSize;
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
    float absmax = 0;
    for (long long block = blockIdx.x; runStart(block) < a.rows * a.width; block += a.absmaxBlocks) {
        const PackRun run(a, runStart(block), runStride);
        FOR_EACH_IN_PACK(i) {
            const Pack x = run.pack(a, i);
            FOR_EACH_IN_PACK(k) absmax = fmaxf(absmax, fabsf(x[k]));
        }
    }
    absmax = blockMax(absmax);
    if (threadIdx.x == 0) a.absmax[blockIdx.x] = absmax;
}

/// Transposed, a thread's packs are a square, and a block has 16 by 16 of those.
extern "C" __global__ void castToFp8(const Fp8Cast a) {
    float absmax = 1e-30F;
    for (int block = static_cast<int>(threadIdx.x); block < a.absmaxBlocks; block += usualThreads)
        absmax = fmaxf(absmax, a.absmax[block]);
    const float factor = (a.isE5m2 ? 57344.0F : 448.0F) / blockMax(absmax);
    if (blockIdx.x == 0 && threadIdx.x == 0) *a.scale = 1 / factor;

    if (!a.transposes) {
        const PackRun run(a, runStart(blockIdx.x), runStride);
        FOR_EACH_IN_PACK(i) {
            const long long index = runStart(blockIdx.x) + static_cast<long long>(i) * runStride;
            if (index < a.rows * a.width) storeCodes(a, index, run.pack(a, i), factor);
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
    const PackRun square(a, row * a.width + column, a.width);
    FOR_EACH_IN_PACK(j) {
        Pack turned;
        FOR_EACH_IN_PACK(i) turned[i] = square.pack(a, i)[j];
        storeCodes(a, (column + j) * a.rows + row, turned, factor);
    }
}

}  // namespace reelsmith::kernels
