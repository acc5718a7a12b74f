// LayerNorm and RMSNorm, with what comes before and after them. A team holds a whole row in registers, so
// each pass reads its tensors once.

namespace reelsmith::kernels {

__device__ __forceinline__ Pack scaleOf(const Place& place, const RowNorm& norm) {
    Pack scale = place.ownPart(norm.scale);
    FOR_EACH_IN_PACK(k) scale[k] += norm.scaleOffset;
    return scale;
}

/// RoPE for a thread's rows, one after the other. It follows their positions, to save a division for each.
struct Rotation {
    __device__ __forceinline__ Rotation(const RowNorm& norm, const Place& place) {
        if (norm.freqs == nullptr) return;
        position = static_cast<int>(place.row(0) % norm.positions);
        column = place.column % norm.headSize;
    }

    /// With a `direction` of -1, the inverse.
    __device__ __forceinline__ void applyNext(Pack& pack, const RowNorm& norm, int teams, float direction) {
        if (norm.freqs == nullptr) return;
        const Pack freqs =
            load(floats(norm.freqs), static_cast<long long>(position) * norm.headSize + column, packSize);
        FOR_EACH_IN_PACK(k) if (k % 2 == 0) {
            const float sine = direction * freqs[k + 1];
            const float real = pack[k] * freqs[k] - pack[k + 1] * sine;
            pack[k + 1] = pack[k] * sine + pack[k + 1] * freqs[k];
            pack[k] = real;
        }
        for (position += teams; position >= norm.positions;) position -= norm.positions;
    }

    int position = 0;
    int column = 0;
};

extern "C" __global__ void __launch_bounds__(maxThreads) rowNormForward(const RowNormForward a) {
    const Place place(a.tiling);
    const Pack scale = scaleOf(place, a.norm);
    const Pack shift = place.ownPart(a.norm.shift);
    Rotation rotation(a.norm, place);
    const float perColumn = 1 / static_cast<float>(a.tiling.width);
    ResidualPacks next(a.residual, place, 0);
    for (int turn = 0; turn < a.tiling.rowsPerTeam; ++turn) {
        const long long index = place.index(turn);
        const int count = place.count(turn);
        Pack x = next.add(a.residual, gateOf(place, a.residual.gate), place, turn);
        if (turn + 1 < a.tiling.rowsPerTeam)
            next = {a.residual, place, turn + 1};  // to arrive during the sums

        float mean[1] = {0};
        if (a.norm.center) {
            FOR_EACH_IN_PACK(k) mean[0] += x[k] * perColumn;
            sumOverLanes(mean, a.tiling.lanes, place.team);
            FOR_EACH_IN_PACK(k) x[k] = k < count ? x[k] - mean[0] : 0;
        }
        float variance[1] = {0};
        FOR_EACH_IN_PACK(k) variance[0] += x[k] * x[k] * perColumn;
        sumOverLanes(variance, a.tiling.lanes, place.team);
        const float rstd = rsqrtf(variance[0] + a.norm.eps);
        if (place.lane == 0 && count > 0 && a.norm.stats != nullptr) {
            a.norm.stats[2 * place.row(turn)] = mean[0];
            a.norm.stats[2 * place.row(turn) + 1] = rstd;
        }

        FOR_EACH_IN_PACK(k) x[k] = x[k] * rstd * scale[k] + shift[k];
        if (a.norm.silu) FOR_EACH_IN_PACK(k) x[k] *= sigmoid(x[k]);
        rotation.applyNext(x, a.norm, a.tiling.teams, 1);
        store(a.y, index, count, x);
    }
}

/// SiLU comes only without a shift.
template <bool Sums>
__device__ __forceinline__ void differentiateRowNorm(const RowNormBackward& a) {
    const Place place(a.tiling);
    const Pack scale = scaleOf(place, a.norm);
    Rotation rotation(a.norm, place);
    const float perColumn = 1 / static_cast<float>(a.tiling.width);
    BranchGradient<Sums> branch;
    Pack gradScale{};
    Pack gradShift{};
    for (int turn = 0; turn < a.tiling.rowsPerTeam; ++turn) {
        const long long index = place.index(turn);
        const int count = place.count(turn);
        const StoredPack storedX = fetch(a.x, index, count);
        const StoredPack storedGrad = fetch(a.gradY, index, count);
        const StoredPack gradSum = fetch(a.residual.gradSum, index, count);
        const float mean = count > 0 ? a.norm.stats[2 * place.row(turn)] : 0;
        const float rstd = count > 0 ? a.norm.stats[2 * place.row(turn) + 1] : 0;

        Pack normalized = widen(storedX);
        FOR_EACH_IN_PACK(k) normalized[k] = (normalized[k] - mean) * rstd;
        Pack grad = widen(storedGrad);
        rotation.applyNext(grad, a.norm, a.tiling.teams, -1);
        if (a.norm.silu) FOR_EACH_IN_PACK(k) grad[k] *= siluSlope(normalized[k] * scale[k]);

        float means[2] = {0, 0};
        FOR_EACH_IN_PACK(k) {
            if (Sums) gradScale[k] += grad[k] * normalized[k];
            if (Sums) gradShift[k] += grad[k];
            grad[k] *= scale[k];
            means[0] += grad[k] * perColumn;
            means[1] += grad[k] * normalized[k] * perColumn;
        }
        sumOverLanes(means, a.tiling.lanes, place.team);
        if (!a.norm.center) means[0] = 0;

        Pack gradX = widen(gradSum);
        FOR_EACH_IN_PACK(k) gradX[k] += rstd * (grad[k] - means[0] - normalized[k] * means[1]);
        store(a.gradX, index, count, gradX);
        // The gate is read for each row, from the cache, to leave its registers to the sums.
        branch.add(a.residual, gateOf(place, a.residual.gate), gradX, index, count);
    }
    branch.finish(a.residual, place);
    if (!Sums) return;
    storeColumnSums(place, gradScale, a.residual.sums[ScaleSum], place.chunkIndex() * a.tiling.width);
    storeColumnSums(place, gradShift, a.residual.sums[ShiftSum], place.chunkIndex() * a.tiling.width);
}

extern "C" __global__ void __launch_bounds__(maxThreads) rowNormBackward(const RowNormBackward a) {
    differentiateRowNorm<false>(a);
}

extern "C" __global__ void __launch_bounds__(maxThreads) rowNormBackwardWithSums(const RowNormBackward a) {
    differentiateRowNorm<true>(a);
}

}  // namespace reelsmith::kernels
