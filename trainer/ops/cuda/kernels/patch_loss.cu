// VideoMAE's loss, straight from the bytes of the patches. The targets are never stored.

namespace reelsmith::kernels {

constexpr int colors = 3;

/// One patch, which a warp takes. Each lane has runs of packSize pixels.
struct Patch {
    __device__ __forceinline__ Patch(const PatchLossPass& a, long long patchIndex)
        : bytes(a.patches +
                (patchIndex / a.tokensPerClip * a.patchesPerClip + a.tokens[patchIndex]) * colors * a.pixels),
          pixels(a.pixels) {
        const auto count = static_cast<float>(pixels);
        _Pragma("unroll") for (int color = 0; color < colors; ++color) {
            float sum = 0;
            for (int pixel = firstPixel(); pixel < pixels; pixel += pixelStep) {
                const Pack values = read(color, pixel);
                FOR_EACH_IN_PACK(k) sum += values[k];
            }
            mean[color] = warpSum(sum) / count;
            float squares = 0;
            for (int pixel = firstPixel(); pixel < pixels; pixel += pixelStep) {
                const Pack values = read(color, pixel);
                FOR_EACH_IN_PACK(k) squares += (values[k] - mean[color]) * (values[k] - mean[color]);
            }
            rstd[color] = 1 / (sqrtf(warpSum(squares) / (count - 1)) + a.eps[color]);
        }
    }

    static constexpr int pixelStep = lanesPerWarp * packSize;
    __device__ __forceinline__ static int firstPixel() {
        return static_cast<int>(threadIdx.x) % lanesPerWarp * packSize;
    }

    __device__ __forceinline__ Pack read(int color, int pixel) const {
        const unsigned long long word =
            *reinterpret_cast<const unsigned long long*>(bytes + (color * pixels + pixel));
        Pack values;
        FOR_EACH_IN_PACK(k) values[k] = static_cast<float>(static_cast<unsigned>(word >> (8 * k)) & 0xffU);
        return values;
    }

    /// Of packSize pixels, with the colours interleaved as the prediction has them.
    __device__ __forceinline__ void readTargets(int pixel, Pack (&targets)[colors]) const {
        _Pragma("unroll") for (int color = 0; color < colors; ++color) {
            const Pack values = read(color, pixel);
            FOR_EACH_IN_PACK(k) {
                const int slot = k * colors + color;
                targets[slot / packSize][slot % packSize] = (values[k] - mean[color]) * rstd[color];
            }
        }
    }

    const unsigned char* bytes;
    int pixels;
    float mean[colors];
    float rstd[colors];
};

/// The forward pass, or with `gradLoss` the backward pass.
extern "C" __global__ void patchLoss(const PatchLossPass a) {
    const long long patchIndex =
        (static_cast<long long>(blockIdx.x) * usualThreads + threadIdx.x) / lanesPerWarp;
    if (patchIndex >= a.count) return;  // a whole warp leaves together
    const Patch patch(a, patchIndex);
    const float elements = static_cast<float>(a.count) * static_cast<float>(colors * a.pixels);
    const float slope = a.gradLoss == nullptr ? 0 : 2 * *a.gradLoss / elements;
    float sums[2] = {0, 0};
    for (int pixel = Patch::firstPixel(); pixel < a.pixels; pixel += Patch::pixelStep) {
        Pack targets[colors];
        patch.readTargets(pixel, targets);
        _Pragma("unroll") for (int part = 0; part < colors; ++part) {
            const long long index =
                (patchIndex * a.pixels + pixel) * colors + static_cast<long long>(part) * packSize;
            Pack error = load(a.prediction, index, packSize);
            FOR_EACH_IN_PACK(k) {
                error[k] -= targets[part][k];
                sums[0] += error[k] * error[k];
                sums[1] += targets[part][k] * targets[part][k];
                error[k] *= slope;
            }
            store(a.gradPrediction, index, packSize, error);
        }
    }
    if (a.sums == nullptr) return;
    sumOverLanes(sums, lanesPerWarp);
    for (int i = 0; i < 2 && Patch::firstPixel() == 0; ++i) a.sums[2 * patchIndex + i] = sums[i] / elements;
}

}  // namespace reelsmith::kernels
