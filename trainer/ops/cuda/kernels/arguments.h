#pragma once

// The one parameter of each CUDA kernel. NVRTC compiles this too, so it includes nothing.

namespace reelsmith::kernels {

constexpr int lanesPerWarp = 32;
/// The neighbouring elements that a thread takes at once: 16 bytes in 16 bits.
constexpr int packSize = 8;
constexpr int usualThreads = 256;
/// A row norm has a thread for each pack, and this many can each have the registers of its backward pass.
constexpr int maxThreads = 640;

enum class Dtype : unsigned char { Float, Half, BFloat16 };

/// A contiguous tensor, or none. Its dtype is no template argument, so that one compilation serves all.
struct Buffer {
    void* data = nullptr;
    Dtype dtype = Dtype::Float;
};

/// [groups,width], such as a gate for each sample.
struct GroupVectors {
    Buffer buffer;
    long long stride = 0;
};

/// How thread blocks cover a tensor [groups,rows,width]. A block takes one chunk of a group's rows, and one
/// tile of the columns. Its `teams` take rows in turn, and each of a team's `lanes` has one pack of columns.
struct Tiling {
    long long rows;
    int width;
    int lanes;  ///< a power of two up to a warp, or a number of warps
    int teams;
    int tiles;
    int chunks;
    int rowsPerTeam;
};

/// sum = x + branch × gate. `gate` is optional.
struct Residual {
    Buffer x;
    Buffer branch;
    GroupVectors gate;
    Buffer sum;
};

/// What a row kernel's backward pass adds up over rows, in this order, if it is asked to.
enum ColumnSum : unsigned char { BranchSum, GateSum, ScaleSum, ShiftSum, ColumnSumCount };

struct ResidualGradients {
    Buffer gradSum;
    Buffer branch;  ///< only for the gate's gradient
    GroupVectors gate;
    Buffer gradBranch;
    float* sums[ColumnSumCount];  ///< each [groups,chunks,width], or null
};

struct ResidualForward {
    Tiling tiling;
    Residual residual;
};

struct ResidualBackward {
    Tiling tiling;
    ResidualGradients residual;
};

/// normalize(x) × (scaleOffset + scale) + shift, and then SiLU or RoPE.
struct RowNorm {
    GroupVectors scale;
    GroupVectors shift;
    const float* freqs;  ///< [positions,headSize]: a cosine and a sine for each pair
    float* stats;        ///< [groups × rows,2]: mean and rstd
    int positions;
    int headSize;  ///< a multiple of packSize
    float scaleOffset;
    float eps;
    bool center;
    bool silu;
};

struct RowNormForward {
    Tiling tiling;
    Residual residual;  ///< without a branch, its x is normalised
    RowNorm norm;
    Buffer y;
};

struct RowNormBackward {
    Tiling tiling;
    ResidualGradients residual;
    RowNorm norm;
    Buffer x;  ///< what was normalised
    Buffer gradY;
    Buffer gradX;
};

enum class Activation : unsigned char { Gelu, GeluTanh, Geglu };

/// The tiling is that of y. With Geglu, x is twice as wide.
struct ActivationPass {
    Tiling tiling;
    Activation kind;
    Buffer x;
    Buffer y;  ///< in the backward pass, its gradient
    Buffer gradX;
    float* sums;  ///< of gradX: [chunks,its width], or null
};

constexpr int maxDropoutSeeds = 256;
/// For each channel of each image: scale, shift, mean and rstd.
constexpr int groupNormStatCount = 4;

/// For all six kernels of a group norm. The tiling's groups are the images.
struct GroupNormPass {
    Tiling tiling;
    Buffer x;
    Buffer y;  ///< in the backward pass, its gradient
    Buffer gradX;
    const float* weight;
    const float* bias;
    float* partials;  ///< [images,chunks,2,width]
    float* stats;     ///< [images,groupNormStatCount,width]
    float* totals;    ///< [images,2,width]: the gradients of the bias and the weight
    float* means;     ///< [images,2,width]: the two means of its group that a gradient loses
    int channelsPerGroup;
    float eps;
    bool silu;
    unsigned dropBelow;  ///< of 65,536
    int imagesPerSeed;
    unsigned long long seeds[maxDropoutSeeds];
};

struct AdamWTensor {
    float* param;
    const float* grad;
    float* expAvg;
    float* expAvgSq;
    const float* step;
    Buffer copy;  ///< of the new weights, if any
    long long count;
    int firstBlock;
    int channels;  ///< the copy of a filter [out,channels,taps] is laid out [out,taps,channels]
    int taps;
};

/// As many as fit in the 4 KiB of a kernel's parameters.
constexpr int maxAdamWTensors = 48;
constexpr int adamWBlockElements = 4 * packSize * usualThreads;

struct AdamWUpdate {
    AdamWTensor tensors[maxAdamWTensors];
    int tensorCount;
    const float* gradScale;
    float lr;
    float oneMinusBeta1;
    float oneMinusBeta2;
    float eps;
    float decayFactor;
};

/// The partial results of findAbsmax, one for each of its blocks.
constexpr int maxAbsmaxBlocks = 4 * usualThreads;
constexpr int fp8TileSide = 16 * packSize;

/// x [rows,width], in 16 bits and aligned -> codes of the same shape, or transposed. The width, and
/// transposed rows, are multiples of packSize.
struct Fp8Cast {
    Buffer x;
    long long rows;
    long long width;
    float* absmax;
    int absmaxBlocks;
    unsigned char* codes;
    float* scale;  ///< x is about codes × scale
    bool isE5m2;   ///< or else e4m3
    bool transposes;
};

constexpr int nf4BlockSize = 64;
constexpr int nf4LevelCount = 16;
constexpr int nf4PacksPerThread = 4;

struct Nf4Dequantization {
    const unsigned* packed;  ///< for each block, a word of codes for each of its packs, and then its absmax
    Buffer weight;
    long long count;
    float levels[nf4LevelCount];
};

/// A warp for each of the `count` patches, which are `tokens` of each clip.
struct PatchLossPass {
    const unsigned char* patches;  ///< [clips,patchesPerClip,3,pixels]
    const long long* tokens;       ///< [count]
    Buffer prediction;             ///< [count,pixels,3]
    const float* eps;              ///< [3]
    float* sums;                   ///< [count,2]: squared errors, and squared targets
    const float* gradLoss;
    Buffer gradPrediction;
    long long count;
    int tokensPerClip;
    int patchesPerClip;
    int pixels;  ///< a multiple of packSize
};

}  // namespace reelsmith::kernels
