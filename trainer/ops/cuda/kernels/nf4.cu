// Widens a weight that is stored in 4 bits. trainer/ops/nf4.h has the format.

namespace reelsmith::kernels {

extern "C" __global__ void dequantizeNf4(const Nf4Dequantization a) {
    // Lanes look up different levels at once, which shared memory allows and a kernel's parameters do not.
    __shared__ float levels[nf4LevelCount];
    if (threadIdx.x == 0) {
        FOR_EACH_IN_PACK(k) {
            levels[k] = a.levels[k];
            levels[packSize + k] = a.levels[packSize + k];
        }
    }
    __syncthreads();

    constexpr int packsPerBlock = nf4BlockSize / packSize;
    for (int turn = 0; turn < nf4PacksPerThread; ++turn) {
        const long long pack =
            (static_cast<long long>(blockIdx.x) * nf4PacksPerThread + turn) * usualThreads + threadIdx.x;
        const int count = countAt(pack * packSize, a.count);
        if (count == 0) return;
        const unsigned* block = a.packed + pack / packsPerBlock * (packsPerBlock + 1);
        const unsigned codes = block[pack % packsPerBlock];
        const float absmax = __uint_as_float(block[packsPerBlock]);
        Pack values;
        FOR_EACH_IN_PACK(k) values[k] = levels[(codes >> (4 * (k ^ 1))) & 15] * absmax;
        store(a.weight, pack * packSize, count, values);
    }
}

}  // namespace reelsmith::kernels
