// The hardware's conversions between number formats, which all round to nearest. The tests have their own.

namespace reelsmith::kernels {

__device__ __forceinline__ float halfToFloat(unsigned short bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

__device__ __forceinline__ unsigned short floatToHalf(float value) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

/// `low` takes the low 16 bits. Nothing is in bf16 on an older GPU.
__device__ __forceinline__ unsigned floatsToBFloat16(float low, float high) {
    unsigned bits = 0;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
#endif
    return bits;
}

/// `low` takes the low byte. Values saturate.
__device__ __forceinline__ unsigned short floatsToFp8(float low, float high, bool isE5m2) {
    unsigned short bits = 0;
#if __CUDA_ARCH__ >= 890
    if (isE5m2) {
        asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(high), "f"(low));
    } else {
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(high), "f"(low));
    }
#endif
    return bits;
}

}  // namespace reelsmith::kernels
