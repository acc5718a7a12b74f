// Reading and writing eight elements at a time, in any dtype. Loops over a pack are unrolled, which keeps it
// in registers.

#define FOR_EACH_IN_PACK(k) _Pragma("unroll") for (int k = 0; k < packSize; ++k)

namespace reelsmith::kernels {

struct Pack {
    float values[packSize];

    __device__ __forceinline__ float& operator[](int k) { return values[k]; }
    __device__ __forceinline__ float operator[](int k) const { return values[k]; }
};

struct alignas(16) FourWords {
    unsigned words[4];
};

/// A pack as it lies in memory. Only widen() waits for it, so a thread can have several on their way.
struct StoredPack {
    FourWords low;
    FourWords high;  ///< only in fp32
    Dtype dtype;

    __device__ __forceinline__ unsigned& word(int k) { return k < 4 ? low.words[k] : high.words[k - 4]; }
};

__device__ __forceinline__ Buffer floats(const float* data) {
    return {const_cast<float*>(data), Dtype::Float};
}

__device__ __forceinline__ char* addressOf(Buffer buffer, long long index) {
    return static_cast<char*>(buffer.data) + index * (buffer.dtype == Dtype::Float ? 4 : 2);
}

__device__ __forceinline__ bool isWholeAndAligned(const char* address, int count) {
    return count == packSize && reinterpret_cast<unsigned long long>(address) % sizeof(FourWords) == 0;
}

/// `count` elements from `index` on, and then zeros. An absent buffer is all zeros.
__device__ __forceinline__ StoredPack fetch(Buffer buffer, long long index, int count) {
    StoredPack stored{{}, {}, buffer.dtype};
    if (buffer.data == nullptr || count == 0) return stored;
    const char* address = addressOf(buffer, index);
    if (isWholeAndAligned(address, count)) {
        stored.low = reinterpret_cast<const FourWords*>(address)[0];
        if (buffer.dtype == Dtype::Float) stored.high = reinterpret_cast<const FourWords*>(address)[1];
    } else if (buffer.dtype == Dtype::Float) {
        FOR_EACH_IN_PACK(k) if (k < count) stored.word(k) = reinterpret_cast<const unsigned*>(address)[k];
    } else {
        const auto* halves = reinterpret_cast<const unsigned short*>(address);
        FOR_EACH_IN_PACK(k) if (k < count) stored.word(k / 2) |= unsigned{halves[k]} << (k % 2 * 16);
    }
    return stored;
}

__device__ __forceinline__ unsigned short halfWord(StoredPack& stored, int k) {
    return static_cast<unsigned short>(stored.word(k / 2) >> (k % 2 * 16));
}

__device__ __forceinline__ Pack widen(StoredPack stored) {
    Pack pack;
    if (stored.dtype == Dtype::Float) {
        FOR_EACH_IN_PACK(k) pack[k] = __uint_as_float(stored.word(k));
    } else if (stored.dtype == Dtype::BFloat16) {
        FOR_EACH_IN_PACK(k) pack[k] = __uint_as_float(unsigned{halfWord(stored, k)} << 16);
    } else {
        FOR_EACH_IN_PACK(k) pack[k] = halfToFloat(halfWord(stored, k));
    }
    return pack;
}

__device__ __forceinline__ StoredPack narrow(const Pack& pack, Dtype dtype) {
    StoredPack stored{{}, {}, dtype};
    if (dtype == Dtype::Float) {
        FOR_EACH_IN_PACK(k) stored.word(k) = __float_as_uint(pack[k]);
    } else if (dtype == Dtype::BFloat16) {
        FOR_EACH_IN_PACK(k) if (k % 2 == 0) stored.word(k / 2) = floatsToBFloat16(pack[k], pack[k + 1]);
    } else {
        FOR_EACH_IN_PACK(k) stored.word(k / 2) |= unsigned{floatToHalf(pack[k])} << (k % 2 * 16);
    }
    return stored;
}

__device__ __forceinline__ Pack load(Buffer buffer, long long index, int count) {
    return widen(fetch(buffer, index, count));
}

/// Does nothing for an absent buffer.
__device__ __forceinline__ void store(Buffer buffer, long long index, int count, const Pack& pack) {
    if (buffer.data == nullptr || count == 0) return;
    StoredPack stored = narrow(pack, buffer.dtype);
    char* address = addressOf(buffer, index);
    if (isWholeAndAligned(address, count)) {
        reinterpret_cast<FourWords*>(address)[0] = stored.low;
        if (buffer.dtype == Dtype::Float) reinterpret_cast<FourWords*>(address)[1] = stored.high;
    } else if (buffer.dtype == Dtype::Float) {
        FOR_EACH_IN_PACK(k) if (k < count) reinterpret_cast<unsigned*>(address)[k] = stored.word(k);
    } else {
        FOR_EACH_IN_PACK(k)
        if (k < count) reinterpret_cast<unsigned short*>(address)[k] = halfWord(stored, k);
    }
}

/// How many of the `total` elements the pack at `index` has.
__device__ __forceinline__ int countAt(long long index, long long total) {
    return index >= total ? 0 : total - index >= packSize ? packSize : static_cast<int>(total - index);
}

__device__ __forceinline__ float sigmoid(float x) {
    return __fdividef(1, 1 + __expf(-fmaxf(x, -80)));
}

__device__ __forceinline__ float siluSlope(float x) {
    const float gate = sigmoid(x);
    return gate * (1 + x * (1 - gate));
}

}  // namespace reelsmith::kernels
