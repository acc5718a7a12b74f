#include "trainer/ops/cpu/winograd.h"

#include <ATen/Parallel.h>

#include "trainer/ops/cpu/blas.h"
#include "trainer/ops/cpu/winograd_math.h"

namespace reelsmith::ops::cpu::winograd {
namespace {

constexpr int64_t taps = 9;
// Output channels, input channels and tiles that are taken at a time, so that their points stay in the cache.
constexpr int64_t slabWidth = 64;
constexpr int64_t slabDepth = 64;
constexpr int64_t maxTiles = 32;

/// Images, cut into tiles.
class Tiling {
public:
    explicit Tiling(const Tensor& images)
        : data_(images.data_ptr<float>()),
          height_(images.size(1)),
          width_(images.size(2)),
          channels_(images.size(3)),
          down_(ceilDiv(height_, tileSide)),
          across_(ceilDiv(width_, tileSide)),
          count_(images.size(0) * down_ * across_) {}

    int64_t count() const { return count_; }

    /// A tile's pixels with a `margin`, from the channel `first` on. Those beyond the image are at `outside`.
    Cells cells(int64_t tile, int64_t margin, int64_t first, float* outside) const {
        float* image = data_ + tile / (down_ * across_) * height_ * width_ * channels_ + first;
        const int64_t top = tile / across_ % down_ * tileSide;
        const int64_t left = tile % across_ * tileSide;
        Cells result{};
        size_t next = 0;
        for (int64_t y = top - margin; y < top + tileSide + margin; ++y) {
            for (int64_t x = left - margin; x < left + tileSide + margin; ++x) {
                const bool isInside = y >= 0 && y < height_ && x >= 0 && x < width_;
                result[next++] = isInside ? image + (y * width_ + x) * channels_ : outside;
            }
        }
        return result;
    }

private:
    float* data_;
    int64_t height_;
    int64_t width_;
    int64_t channels_;
    int64_t down_;
    int64_t across_;
    int64_t count_;
};

/// A matrix for each point. A line of padding keeps them out of the same cache sets.
class Planes {
public:
    Planes(int64_t rows, int64_t columns)
        : columns_(columns),
          stride_(rows * columns + lanes),
          memory_(at::empty({pointCount, stride_})),
          data_(memory_.data_ptr<float>()) {}

    Rows<float> operator[](int64_t point) const { return {data_ + point * stride_, columns_}; }
    Cells row(int64_t number) const { return evenCells(data_ + number * columns_, stride_); }
    Tensor corner(int64_t rows, int64_t columns) const {
        return memory_.as_strided({pointCount, rows, columns}, {stride_, columns_, 1});
    }

private:
    int64_t columns_;
    int64_t stride_;
    Tensor memory_;
    float* data_;
};

enum class Direction : uint8_t { Forwards, Backwards };

/// Fills `kernels` [in,width] for the results from `first` on. Backwards, the layer's inputs are the results,
/// and its kernels are flipped.
void transformKernels(const Tensor& weight, Direction direction, int64_t first, int64_t width,
                      const Planes& kernels) {
    const Rows<const float> all{weight.data_ptr<float>(), weight.size(1) * taps};
    const bool forwards = direction == Direction::Forwards;
    parallelFor(weight.size(forwards ? 1 : 0) / lanes, [&](int64_t begin, int64_t end) {
        const ScratchMatrix transposed(lanes * taps, slabWidth, ScratchMatrix::Padding::None);
        for (int64_t top = begin * lanes; top < end * lanes; top += lanes) {
            if (forwards) transposeBlock(width, lanes * taps, all.from(first, top * taps), transposed);
            for (int64_t i = 0; i < lanes; ++i) {
                if (!forwards) transposeBlock(width, taps, {all[top + i] + first * taps, taps}, transposed);
                const Cells kernel = forwards ? evenCells(transposed[i * taps], slabWidth, taps)
                                              : evenCells(transposed[taps - 1], -slabWidth, taps);
                transform(Transform::Kernel, kernel, kernels.row(top + i), width);
            }
        }
    });
}

Tensor correlate(const Tensor& x, const Tensor& weight, Direction direction, const float* bias) {
    const int64_t in = x.size(3);
    const int64_t out = weight.size(direction == Direction::Forwards ? 0 : 1);
    Tensor y = at::empty({x.size(0), x.size(1), x.size(2), out});
    const Tiling source(x);
    const Tiling target(y);
    const Planes kernels(in, slabWidth);
    const int64_t threads = at::get_num_threads();
    const int64_t band =
        ceilDiv(source.count(), ceilDiv(ceilDiv(source.count(), maxTiles), threads) * threads);

    for (int64_t first = 0; first < out; first += slabWidth) {
        const int64_t width = std::min(slabWidth, out - first);
        transformKernels(weight, direction, first, width, kernels);
        parallelFor(ceilDiv(source.count(), band), [&](int64_t begin, int64_t end) {
            const Planes inputs(band, slabDepth);
            const Planes products(band, slabWidth);
            std::vector<float> zeros(slabDepth);
            std::vector<float> discarded(slabWidth);
            for (int64_t top = begin * band; top < std::min(end * band, source.count()); top += band) {
                const int64_t tiles = std::min(band, source.count() - top);
                for (int64_t done = 0; done < in; done += slabDepth) {
                    const int64_t depth = std::min(slabDepth, in - done);
                    for (int64_t i = 0; i < tiles; ++i)
                        transform(Transform::Input, source.cells(top + i, 1, done, zeros.data()),
                                  inputs.row(i), depth);
                    for (int64_t point = 0; point < pointCount; ++point)
                        brgemm(tiles, width, depth, inputs[point], kernels[point].from(done, 0),
                               products[point], done == 0 ? GemmOutput::Overwrite : GemmOutput::Accumulate);
                }
                for (int64_t i = 0; i < tiles; ++i)
                    transform(Transform::Output, products.row(i),
                              target.cells(top + i, 0, first, discarded.data()), width,
                              bias == nullptr ? nullptr : bias + first);
            }
        });
    }
    return y;
}

}  // namespace

bool isProfitable(at::IntArrayRef images, at::IntArrayRef weight) {
    const auto isWide = [](int64_t channels) { return channels >= 2 * lanes && channels % lanes == 0; };
    return weight[2] == 3 && weight[3] == 3 && isWide(weight[0]) && isWide(weight[1]) &&
           std::min(images[1], images[2]) >= tileSide && images[0] * images[1] * images[2] >= 256;
}

Tensor convolve(const Tensor& x, const Tensor& weight, const Tensor& bias) {
    TORCH_CHECK(x.size(3) == weight.size(1), "a layer of ", weight.size(1), " inputs is given ", x.size(3));
    return correlate(x, weight, Direction::Forwards, bias.data_ptr<float>());
}

Tensor inputGradient(const Tensor& grad, const Tensor& weight) {
    return correlate(grad, weight, Direction::Backwards, nullptr);
}

Tensor weightGradient(const Tensor& grad, const Tensor& x) {
    constexpr int64_t maxBandTiles = 256;
    const int64_t in = x.size(3);
    const int64_t out = grad.size(3);
    const Tiling source(x);
    const Tiling target(grad);
    const int64_t band = ceilDiv(source.count(), ceilDiv(source.count(), maxBandTiles));
    const Planes inputs(band, in);
    const Planes gradPoints(band, slabWidth);
    const Tensor sums = at::empty({pointCount * slabWidth * in});
    std::vector<float> zeros(std::max(in, slabWidth));
    Tensor result = at::empty({out, 3, 3, in});
    const Tensor later = source.count() > band ? at::empty_like(result) : Tensor();

    for (int64_t top = 0; top < source.count(); top += band) {
        const int64_t tiles = std::min(band, source.count() - top);
        const auto transformTiles = [&](Transform kind, const Tiling& images, int64_t first, int64_t width,
                                        const Planes& planes) {
            parallelFor(tiles, [&](int64_t begin, int64_t end) {
                for (int64_t i = begin; i < end; ++i)
                    transform(kind,
                              images.cells(top + i, kind == Transform::Input ? 1 : 0, first, zeros.data()),
                              planes.row(i), width);
            });
        };
        transformTiles(Transform::Input, source, 0, in, inputs);
        auto* kernels = (top == 0 ? result : later).data_ptr<float>();
        for (int64_t first = 0; first < out; first += slabWidth) {
            const int64_t width = std::min(slabWidth, out - first);
            transformTiles(Transform::OutputGradient, target, first, width, gradPoints);
            Tensor products = sums.as_strided({pointCount, width, in}, {width * in, in, 1});
            at::bmm_out(products, gradPoints.corner(tiles, width).transpose(1, 2), inputs.corner(tiles, in));
            parallelFor(width, [&](int64_t begin, int64_t end) {
                for (int64_t i = begin; i < end; ++i)
                    transform(Transform::KernelGradient,
                              evenCells(sums.data_ptr<float>() + i * in, width * in),
                              evenCells(kernels + (first + i) * taps * in, in, taps), in);
            });
        }
        if (top > 0) result += later;
    }
    return result;
}

}  // namespace reelsmith::ops::cpu::winograd
