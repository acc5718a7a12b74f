// x + branch × gate. A row norm can begin with the same.

namespace reelsmith::kernels {

__device__ __forceinline__ Pack gateOf(const Place& place, GroupVectors gate) {
    Pack values = place.ownPart(gate);
    if (gate.buffer.data == nullptr) FOR_EACH_IN_PACK(k) values[k] = 1;
    return values;
}

/// One pack of x and of the branch, on their way from memory.
struct ResidualPacks {
    __device__ __forceinline__ ResidualPacks(const Residual& residual, const Place& place, int turn)
        : x(fetch(residual.x, place.index(turn), place.count(turn))),
          branch(fetch(residual.branch, place.index(turn), place.count(turn))) {}

    /// Stores the sum, and returns it as it was rounded. Without a branch, returns x.
    __device__ __forceinline__ Pack add(const Residual& residual, const Pack& gate, const Place& place,
                                        int turn) const {
        Pack sum = widen(x);
        if (residual.branch.data == nullptr) return sum;
        const Pack addend = widen(branch);
        FOR_EACH_IN_PACK(k) sum[k] += addend[k] * gate[k];
        store(residual.sum, place.index(turn), place.count(turn), sum);
        return widen(narrow(sum, residual.sum.dtype));
    }

    StoredPack x;
    StoredPack branch;
};

/// Takes the gradient of the sum to the branch and the gate. Without `Sums`, it has no registers for those.
template <bool Sums>
struct BranchGradient {
    __device__ __forceinline__ void add(const ResidualGradients& residual, const Pack& gate, Pack grad,
                                        long long index, int count) {
        if (Sums && residual.sums[GateSum] != nullptr) {
            const Pack branch = load(residual.branch, index, count);
            FOR_EACH_IN_PACK(k) ofGate[k] += grad[k] * branch[k];
        }
        FOR_EACH_IN_PACK(k) grad[k] *= gate[k];
        store(residual.gradBranch, index, count, grad);
        if (Sums) FOR_EACH_IN_PACK(k) ofBranch[k] += grad[k];
    }

    __device__ __forceinline__ void finish(const ResidualGradients& residual, const Place& place) const {
        if (!Sums) return;
        storeColumnSums(place, ofBranch, residual.sums[BranchSum], place.chunkIndex() * place.tiling.width);
        storeColumnSums(place, ofGate, residual.sums[GateSum], place.chunkIndex() * place.tiling.width);
    }

    Pack ofBranch{};
    Pack ofGate{};
};

extern "C" __global__ void residualForward(const ResidualForward a) {
    const Place place(a.tiling);
    const Pack gate = gateOf(place, a.residual.gate);
    for (int turn = 0; turn < a.tiling.rowsPerTeam; ++turn)
        ResidualPacks(a.residual, place, turn).add(a.residual, gate, place, turn);
}

extern "C" __global__ void residualBackward(const ResidualBackward a) {
    const Place place(a.tiling);
    const Pack gate = gateOf(place, a.residual.gate);
    BranchGradient<true> branch;
    for (int turn = 0; turn < a.tiling.rowsPerTeam; ++turn) {
        const long long index = place.index(turn);
        const int count = place.count(turn);
        branch.add(a.residual, gate, load(a.residual.gradSum, index, count), index, count);
    }
    branch.finish(a.residual, place);
}

}  // namespace reelsmith::kernels
