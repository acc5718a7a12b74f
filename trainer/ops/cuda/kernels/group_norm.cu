// GroupNorm with SiLU and dropout, over [images,pixels,channels]. Each pass has three kernels: two sums for
// each channel over chunks of pixels; their totals for each group; and the result.

namespace reelsmith::kernels {

/// Row `which` of `table` [images,rows,width].
__device__ __forceinline__ Pack channelsOf(const Place& place, const float* table, int rows, int which) {
    const long long width = place.tiling.width;
    return place.ownPart({floats(table + which * width), rows * width});
}

/// Sums are taken around the first element of a group, so that a large mean does not swamp the variance.
__device__ __forceinline__ float pivotOf(const GroupNormPass& a, int image, int channel) {
    const long long first = image * a.tiling.rows * a.tiling.width;
    return load(a.x, first + channel - channel % a.channelsPerGroup, channel < a.tiling.width ? 1 : 0)[0];
}

/// The SplitMix64 output function.
__device__ __forceinline__ unsigned long long mixBits(unsigned long long x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31);
}

/// The mask is a function of the sample's seed and the place within the sample, so it is never stored.
__device__ __forceinline__ void dropOut(Pack& pack, const GroupNormPass& a, const Place& place, int turn) {
    if (a.dropBelow == 0) return;
    const long long row = place.group % a.imagesPerSeed * a.tiling.rows + place.rowInGroup(turn);
    constexpr unsigned long long step = 0x9e3779b97f4a7c15ULL;
    const unsigned long long state =
        a.seeds[place.group / a.imagesPerSeed] + (row * a.tiling.width + place.column) * step;
    const unsigned long long low = mixBits(state + step);
    const unsigned long long high = mixBits(state + 2 * step);
    const float kept = 65536 / static_cast<float>(65536 - a.dropBelow);
    FOR_EACH_IN_PACK(k) pack[k] *= ((k < 4 ? low : high) >> (k % 4 * 16) & 0xffffU) < a.dropBelow ? 0 : kept;
}

__device__ __forceinline__ void storePartials(const GroupNormPass& a, const Place& place, const Pack& first,
                                              const Pack& second) {
    const long long offset = 2 * place.chunkIndex() * a.tiling.width;
    storeColumnSums(place, first, a.partials, offset);
    storeColumnSums(place, second, a.partials, offset + a.tiling.width);
}

/// The one group of one image that a block of the middle kernels takes.
struct GroupTotals {
    /// With `isBackward` it stores each channel's totals, and weighs them.
    __device__ __forceinline__ GroupTotals(const GroupNormPass& a, bool isBackward)
        : image(static_cast<int>(blockIdx.x) / (a.tiling.width / a.channelsPerGroup)),
          first(static_cast<int>(blockIdx.x) % (a.tiling.width / a.channelsPerGroup) * a.channelsPerGroup),
          end(first + a.channelsPerGroup) {
        const long long width = a.tiling.width;
        const int lane = static_cast<int>(threadIdx.x) % lanesPerWarp;
        const float perElement =
            1 / (static_cast<float>(a.tiling.rows) * static_cast<float>(a.channelsPerGroup));
        for (int channel = first + static_cast<int>(threadIdx.x) / lanesPerWarp; channel < end;
             channel += usualThreads / lanesPerWarp) {
            const float* partials = a.partials + 2 * width * image * a.tiling.chunks + channel;
            float totals[2] = {0, 0};
            for (int chunk = lane; chunk < a.tiling.chunks; chunk += lanesPerWarp) {
                for (int i = 0; i < 2; ++i) totals[i] += partials[(2 * chunk + i) * width];
            }
            sumOverLanes(totals, lanesPerWarp);
            for (int i = 0; i < 2 && lane == 0; ++i) {
                if (isBackward) a.totals[(2 * image + i) * width + channel] = totals[i];
                means[i] += totals[i] * perElement * (isBackward ? a.weight[channel] : 1);
            }
        }
        sumOverLanes(means, usualThreads);
    }

    int image;
    int first;  ///< channel
    int end;
    float means[2] = {0, 0};
};

extern "C" __global__ void groupNormSums(const GroupNormPass a) {
    const Place place(a.tiling);
    Pack pivots;
    FOR_EACH_IN_PACK(k) pivots[k] = pivotOf(a, place.group, place.column + k);
    Pack sums{};
    Pack squares{};
    for (int turn = 0; turn < a.tiling.rowsPerTeam && place.count(turn) > 0; ++turn) {
        const Pack x = load(a.x, place.index(turn), place.columns);
        FOR_EACH_IN_PACK(k) {
            sums[k] += x[k] - pivots[k];
            squares[k] += (x[k] - pivots[k]) * (x[k] - pivots[k]);
        }
    }
    storePartials(a, place, sums, squares);
}

extern "C" __global__ void groupNormStats(const GroupNormPass a) {
    const GroupTotals group(a, /*isBackward=*/false);
    const float mean = group.means[0] + pivotOf(a, group.image, group.first);
    const float rstd = rsqrtf(fmaxf(group.means[1] - group.means[0] * group.means[0], 0) + a.eps);
    const long long width = a.tiling.width;
    for (int channel = group.first + static_cast<int>(threadIdx.x); channel < group.end;
         channel += usualThreads) {
        float* stats = a.stats + groupNormStatCount * width * group.image + channel;
        stats[0] = rstd * a.weight[channel];
        stats[width] = a.bias[channel] - mean * rstd * a.weight[channel];
        stats[2 * width] = mean;
        stats[3 * width] = rstd;
    }
}

extern "C" __global__ void groupNormForward(const GroupNormPass a) {
    const Place place(a.tiling);
    const Pack scale = channelsOf(place, a.stats, groupNormStatCount, 0);
    const Pack shift = channelsOf(place, a.stats, groupNormStatCount, 1);
    for (int turn = 0; turn < a.tiling.rowsPerTeam; ++turn) {
        Pack y = load(a.x, place.index(turn), place.count(turn));
        FOR_EACH_IN_PACK(k) y[k] = y[k] * scale[k] + shift[k];
        if (a.silu) FOR_EACH_IN_PACK(k) y[k] *= sigmoid(y[k]);
        dropOut(y, a, place, turn);
        store(a.y, place.index(turn), place.count(turn), y);
    }
}

/// What both large kernels of the backward pass work out for a pack.
struct GroupNormGradient {
    __device__ __forceinline__ GroupNormGradient(const GroupNormPass& a, const Place& place)
        : scale(channelsOf(place, a.stats, groupNormStatCount, 0)),
          shift(channelsOf(place, a.stats, groupNormStatCount, 1)),
          mean(channelsOf(place, a.stats, groupNormStatCount, 2)),
          rstd(channelsOf(place, a.stats, groupNormStatCount, 3)) {}

    /// `grad` is that of the norm's own result, before SiLU and dropout.
    __device__ __forceinline__ void read(const GroupNormPass& a, const Place& place, int turn,
                                         Pack& normalized, Pack& grad) const {
        const StoredPack storedX = fetch(a.x, place.index(turn), place.count(turn));
        grad = load(a.y, place.index(turn), place.count(turn));
        const Pack x = widen(storedX);
        dropOut(grad, a, place, turn);
        if (a.silu) FOR_EACH_IN_PACK(k) grad[k] *= siluSlope(x[k] * scale[k] + shift[k]);
        FOR_EACH_IN_PACK(k) normalized[k] = (x[k] - mean[k]) * rstd[k];
    }

    Pack scale;
    Pack shift;
    Pack mean;
    Pack rstd;
};

extern "C" __global__ void groupNormGradSums(const GroupNormPass a) {
    const Place place(a.tiling);
    const GroupNormGradient gradient(a, place);
    Pack gradBias{};
    Pack gradWeight{};
    for (int turn = 0; turn < a.tiling.rowsPerTeam; ++turn) {
        Pack normalized;
        Pack grad;
        gradient.read(a, place, turn, normalized, grad);
        FOR_EACH_IN_PACK(k) {
            gradBias[k] += grad[k];
            gradWeight[k] += grad[k] * normalized[k];
        }
    }
    storePartials(a, place, gradBias, gradWeight);
}

extern "C" __global__ void groupNormGradMeans(const GroupNormPass a) {
    const GroupTotals group(a, /*isBackward=*/true);
    const long long width = a.tiling.width;
    const float rstd = a.stats[(groupNormStatCount * group.image + 3) * width + group.first];
    for (int channel = group.first + static_cast<int>(threadIdx.x); channel < group.end;
         channel += usualThreads) {
        for (int i = 0; i < 2; ++i) a.means[(2 * group.image + i) * width + channel] = group.means[i] * rstd;
    }
}

extern "C" __global__ void groupNormBackward(const GroupNormPass a) {
    const Place place(a.tiling);
    const GroupNormGradient gradient(a, place);
    const Pack plainMean = channelsOf(place, a.means, 2, 0);
    const Pack normalizedMean = channelsOf(place, a.means, 2, 1);
    for (int turn = 0; turn < a.tiling.rowsPerTeam; ++turn) {
        Pack normalized;
        Pack grad;
        gradient.read(a, place, turn, normalized, grad);
        FOR_EACH_IN_PACK(k)
        grad[k] = grad[k] * gradient.scale[k] - plainMean[k] - normalized[k] * normalizedMean[k];
        store(a.gradX, place.index(turn), place.count(turn), grad);
    }
}

}  // namespace reelsmith::kernels
