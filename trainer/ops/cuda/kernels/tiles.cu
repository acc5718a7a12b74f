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

/// Over each run of `lanes` threads, which is a power of two, or else over the warp.
__device__ __forceinline__ float warpSum(float value, int lanes = lanesPerWarp) {
    _Pragma("unroll") for (int distance = lanesPerWarp / 2; distance > 0; distance /= 2) {
        if (distance < lanes) value += __shfl_xor_sync(0xffffffffU, value, distance);
    }
    return value;
}

__device__ __forceinline__ float warpMax(float value) {
    for (int distance = lanesPerWarp / 2; distance > 0; distance /= 2)
        value = fmaxf(value, __shfl_xor_sync(0xffffffffU, value, distance));
    return value;
}

/// Replaces each value with its sum over the `lanes` threads of this thread's `team`.
template <int Count>
__device__ __forceinline__ void sumOverLanes(float (&values)[Count], int lanes, int team = 0) {
    if (lanes <= lanesPerWarp) {
        for (float& value : values) value = warpSum(value, lanes);
        return;
    }
    __shared__ float ofWarps[Count][maxThreads / lanesPerWarp];
    const int warps = lanes / lanesPerWarp;
    const int laneInWarp = static_cast<int>(threadIdx.x % lanesPerWarp);
    for (int i = 0; i < Count; ++i) {
        const float sum = warpSum(values[i]);
        if (laneInWarp == 0) ofWarps[i][threadIdx.x / lanesPerWarp] = sum;
    }
    __syncthreads();
    for (int i = 0; i < Count; ++i)
        values[i] = warpSum(laneInWarp < warps ? ofWarps[i][team * warps + laneInWarp] : 0);
    __syncthreads();
}

/// Adds up `pack` over the block's teams, into `sums` from `offset` on. Does nothing if `sums` is null.
__device__ __forceinline__ void storeColumnSums(const Place& place, const Pack& pack, float* sums,
                                                long long offset) {
    if (sums == nullptr) return;
    if (place.tiling.teams == 1) return store(floats(sums), offset + place.column, place.columns, pack);

    __shared__ float ofTeams[usualThreads * packSize];  // several teams have no more threads than that
    FOR_EACH_IN_PACK(k) ofTeams[threadIdx.x * packSize + k] = pack[k];
    __syncthreads();
    const int columns = place.tiling.lanes * packSize;
    const int first = place.column - place.lane * packSize;
    for (int column = static_cast<int>(threadIdx.x); column < columns && first + column < place.tiling.width;
         column += place.tiling.lanes * place.tiling.teams) {
        float sum = 0;
        for (int team = 0; team < place.tiling.teams; ++team) sum += ofTeams[team * columns + column];
        sums[offset + first + column] = sum;
    }
    __syncthreads();
}

}  // namespace reelsmith::kernels
