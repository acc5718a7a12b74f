// A thread's place in a Tiling, and sums across threads. All threads of a block must reach each sum.

namespace reelsmith::kernels {

struct Place {
    __device__ __forceinline__ explicit Place(const Tiling& all)
        : tiling(all),
          team(static_cast<int>(threadIdx.x) / all.lanes),
          lane(static_cast<int>(threadIdx.x) % all.lanes),
          chunk(static_cast<int>(blockIdx.x / all.tiles % all.chunks)),
          group(static_cast<int>(blockIdx.x / all.tiles / all.chunks)),
          column((static_cast<int>(blockIdx.x % all.tiles) * all.lanes + lane) * packSize),
          columns(countAt(column, all.width)) {}

    /// Within the group. In the last chunk it may lie beyond the end.
    __device__ __forceinline__ long long rowInGroup(int turn) const {
        return (static_cast<long long>(chunk) * tiling.rowsPerTeam + turn) * tiling.teams + team;
    }
    __device__ __forceinline__ long long row(int turn) const {
        return group * tiling.rows + rowInGroup(turn);
    }
    __device__ __forceinline__ long long index(int turn) const { return row(turn) * tiling.width + column; }
    __device__ __forceinline__ int count(int turn) const {
        return rowInGroup(turn) < tiling.rows ? columns : 0;
    }
    /// Among the chunks of all groups.
    __device__ __forceinline__ long long chunkIndex() const {
        return static_cast<long long>(group) * tiling.chunks + chunk;
    }
    __device__ __forceinline__ Pack ownPart(GroupVectors vectors) const {
        return load(vectors.buffer, group * vectors.stride + column, columns);
    }

    Tiling tiling;
    int team;
    int lane;
    int chunk;
    int group;
    int column;
    int columns;  ///< of its pack, those that exist
};

/// Over each run of `lanes` threads, which is a power of two up to a warp.
__device__ __forceinline__ float warpSum(float value, int lanes = lanesPerWarp) {
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffffU, value, distance);
    return value;
}

__device__ __forceinline__ float warpMax(float value) {
    for (int distance = lanesPerWarp / 2; distance > 0; distance /= 2)
        value = fmaxf(value, __shfl_xor_sync(0xffffffffU, value, distance));
    return value;
}

/// Replaces each value with its sum over the `lanes` threads of a team.
template <int Count>
__device__ __forceinline__ void sumOverLanes(float (&values)[Count], int lanes) {
    for (float& value : values) value = warpSum(value, lanes < lanesPerWarp ? lanes : lanesPerWarp);
    if (lanes <= lanesPerWarp) return;

    __shared__ float ofWarps[Count][maxThreads / lanesPerWarp];
    const int warps = lanes / lanesPerWarp;
    const int first = static_cast<int>(threadIdx.x) / lanes * warps;
    if (threadIdx.x % lanesPerWarp == 0) {
        for (int i = 0; i < Count; ++i) ofWarps[i][threadIdx.x / lanesPerWarp] = values[i];
    }
    __syncthreads();
    for (int i = 0; i < Count; ++i) {
        values[i] = 0;
        for (int warp = first; warp < first + warps; ++warp) values[i] += ofWarps[i][warp];
    }
    __syncthreads();
}

/// Adds up `pack` over the block's teams, into `sums` from `offset` on. Does nothing if `sums` is null.
__device__ __forceinline__ void storeColumnSums(const Place& place, Pack pack, float* sums,
                                                long long offset) {
    if (sums == nullptr) return;
    __shared__ float ofThreads[maxThreads];
    if (place.tiling.teams > 1) {
        FOR_EACH_IN_PACK(k) {
            ofThreads[threadIdx.x] = pack[k];
            __syncthreads();
            for (int team = 1; place.team == 0 && team < place.tiling.teams; ++team)
                pack[k] += ofThreads[team * place.tiling.lanes + place.lane];
            __syncthreads();
        }
    }
    if (place.team == 0) store(floats(sums), offset + place.column, place.columns, pack);
}

}  // namespace reelsmith::kernels
