#include "trainer/ops/cpu/norms.h"

#include <numeric>

#include "trainer/ops/cpu/blas.h"
#include "trainer/ops/cpu/row_math.h"

namespace reelsmith::ops::cpu {
namespace {

/// Sums are taken in fp32 over this many rows, and in double from there on, in an order that does not depend
/// on the threads.
constexpr int64_t bandRows = 64;

/// The rows of one image's statistics. The norm is scale × x + shift.
enum Stat : uint8_t { Scale, Shift, Mean, Rstd };

/// x [N,P,C] in bands of rows, with the SiLU and dropout that follow a group norm.
class Bands {
public:
    explicit Bands(const Tensor& x, bool silu = false, double p = 0, at::IntArrayRef seeds = {})
        : images(x.size(0)), rows(x.size(1)), channels(x.size(2)), silu_(silu), p_(p), seeds_(seeds) {}

    /// `work` gets the band's index and image, and where it starts in x.
    template <typename Work>
    void forEach(const Work& work) const {
        parallelFor(images * perImage_, [&](int64_t begin, int64_t end) {
            for (int64_t band = begin; band < end; ++band) {
                const int64_t image = band / perImage_;
                const int64_t top = band % perImage_ * bandRows;
                const int64_t start = (image * rows + top) * channels;
                work(band, image, start, describe(start, std::min(bandRows, rows - top)));
            }
        });
    }

    Tensor allocateSums() const { return at::empty({images * perImage_, 2, channels}); }

    /// [2,C] of one image.
    std::vector<double> total(const Tensor& sums, int64_t image) const {
        std::vector<double> result(2 * channels);
        const float* part = sums.data_ptr<float>() + image * perImage_ * 2 * channels;
        for (int64_t band = 0; band < perImage_; ++band) {
            for (double& sum : result) sum += *part++;
        }
        return result;
    }

    int64_t images;
    int64_t rows;
    int64_t channels;

private:
    row_math::Band describe(int64_t start, int64_t height) const {
        row_math::Band band{.rows = height, .channels = channels, .silu = silu_};
        if (p_ == 0) return band;
        const int64_t perSample = images * rows * channels / std::ssize(seeds_);
        band.dropout = static_cast<float>(p_);
        band.key = static_cast<uint64_t>(seeds_[start / perSample]);
        band.firstElement = static_cast<uint32_t>(start % perSample);
        return band;
    }

    bool silu_;
    double p_;
    at::IntArrayRef seeds_;
    int64_t perImage_ = ceilDiv(rows, bandRows);
};

/// From one image's sums of d and of d × (x − mean), where d is the gradient of the norm's result: the
/// `terms` a, b and c for which that of x is a d + b x + c. Adds to the gradients of the weight and the bias.
void statisticsBackward(const Bands& bands, const std::vector<double>& total, int64_t groups,
                        Rows<const float> stats, Rows<float> terms, float* gradWeight, float* gradBias) {
    const int64_t size = bands.channels / groups;
    const auto count = static_cast<double>(size * bands.rows);
    for (int64_t first = 0; first < bands.channels; first += size) {
        const double rstd = stats[Rstd][first];
        double gradSum = 0;
        double gradDotInput = 0;
        for (int64_t c = first; c < first + size; ++c) {
            gradSum += total[c] * stats[Scale][c];
            gradDotInput += total[bands.channels + c] * stats[Scale][c];
            gradBias[c] += static_cast<float>(total[c]);
            gradWeight[c] += static_cast<float>(total[bands.channels + c] * rstd);
        }
        const double slope = -gradDotInput * rstd * rstd / count;
        std::copy_n(stats[Scale] + first, size, terms[0] + first);
        std::fill_n(terms[1] + first, size, static_cast<float>(slope));
        std::fill_n(terms[2] + first, size,
                    static_cast<float>(-slope * stats[Mean][first] - gradSum / count));
    }
}

}  // namespace

std::tuple<Tensor, Tensor> groupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias,
                                     int64_t groups, double eps, bool silu, double p, at::IntArrayRef seeds) {
    const Bands bands(x, silu, p, seeds);
    const Tensor stats = at::empty({bands.images, groupNormStats, bands.channels});
    const Tensor y = at::empty(x.sizes());
    const float* in = x.data_ptr<float>();
    const Tensor sums = bands.allocateSums();
    bands.forEach([&](int64_t index, int64_t /*image*/, int64_t start, const row_math::Band& band) {
        row_math::sumColumns(band, in + start, sums.data_ptr<float>() + index * 2 * band.channels);
    });
    const Rows<float> table{stats.data_ptr<float>(), bands.channels};
    const float* gamma = weight.data_ptr<float>();
    const float* beta = bias.data_ptr<float>();
    const int64_t size = bands.channels / groups;
    const auto count = static_cast<double>(size * bands.rows);
    for (int64_t image = 0; image < bands.images; ++image) {
        const std::vector<double> total = bands.total(sums, image);
        const Rows<float> imageStats = table.from(image * groupNormStats, 0);
        for (int64_t first = 0; first < bands.channels; first += size) {
            const auto meanFrom = [&](int64_t offset) {
                return std::accumulate(total.begin() + offset, total.begin() + offset + size, 0.0) / count;
            };
            const double mean = meanFrom(first);
            const double rstd =
                1 / std::sqrt(std::max(meanFrom(bands.channels + first) - mean * mean, 0.0) + eps);
            for (int64_t c = first; c < first + size; ++c) {
                imageStats[Scale][c] = static_cast<float>(gamma[c] * rstd);
                imageStats[Shift][c] = static_cast<float>(beta[c] - mean * gamma[c] * rstd);
                imageStats[Mean][c] = static_cast<float>(mean);
                imageStats[Rstd][c] = static_cast<float>(rstd);
            }
        }
    }
    bands.forEach([&](int64_t /*index*/, int64_t image, int64_t start, const row_math::Band& band) {
        row_math::normalize(band, in + start, table[image * groupNormStats], y.data_ptr<float>() + start);
    });
    return {y, stats};
}

std::tuple<Tensor, Tensor, Tensor> groupNormBackward(const Tensor& grad, const Tensor& x, const Tensor& stats,
                                                     int64_t groups, bool silu, double p,
                                                     at::IntArrayRef seeds, bool needsInputGrad) {
    const Bands bands(x, silu, p, seeds);
    const Tensor gradInput = at::empty(x.sizes());
    const Tensor gradWeight = at::zeros({bands.channels});
    const Tensor gradBias = at::zeros({bands.channels});
    const float* in = x.data_ptr<float>();
    auto* out = gradInput.data_ptr<float>();
    const Rows<float> table{stats.data_ptr<float>(), bands.channels};
    const Tensor sums = bands.allocateSums();
    bands.forEach([&](int64_t index, int64_t image, int64_t start, const row_math::Band& band) {
        row_math::activationBackward(band, grad.data_ptr<float>() + start, in + start,
                                     table[image * groupNormStats], out + start,
                                     sums.data_ptr<float>() + index * 2 * band.channels);
    });
    const Tensor factors = at::empty({bands.images, 3, bands.channels});
    const Rows<float> terms{factors.data_ptr<float>(), bands.channels};
    for (int64_t image = 0; image < bands.images; ++image) {
        statisticsBackward(bands, bands.total(sums, image), groups, table.from(image * groupNormStats, 0),
                           terms.from(3 * image, 0), gradWeight.data_ptr<float>(),
                           gradBias.data_ptr<float>());
    }
    if (needsInputGrad) {
        bands.forEach([&](int64_t /*index*/, int64_t image, int64_t start, const row_math::Band& band) {
            row_math::combine(band, out + start, in + start, terms[3 * image]);
        });
    }
    return {gradInput, gradWeight, gradBias};
}

Tensor rowNorm(const Tensor& x, const Tensor& affine, bool center, double eps) {
    Tensor y = at::empty(x.sizes());
    Bands(x).forEach([&](int64_t /*index*/, int64_t image, int64_t start, const row_math::Band& band) {
        row_math::rowNorm({band.rows, band.channels, center, static_cast<float>(eps)},
                          x.data_ptr<float>() + start, affine.data_ptr<float>() + image * 2 * band.channels,
                          y.data_ptr<float>() + start);
    });
    return y;
}

std::tuple<Tensor, Tensor> rowNormBackward(const Tensor& grad, const Tensor& x, const Tensor& affine,
                                           bool center, double eps, bool needsAffineGrad) {
    const Tensor gradInput = at::empty(x.sizes());
    const Bands bands(x);
    const Tensor sums = bands.allocateSums();
    bands.forEach([&](int64_t index, int64_t image, int64_t start, const row_math::Band& band) {
        row_math::rowNormBackward(
            {band.rows, band.channels, center, static_cast<float>(eps)}, grad.data_ptr<float>() + start,
            x.data_ptr<float>() + start, affine.data_ptr<float>() + image * 2 * band.channels,
            gradInput.data_ptr<float>() + start, sums.data_ptr<float>() + index * 2 * band.channels);
    });
    return {gradInput, needsAffineGrad ? sums.unflatten(0, {bands.images, -1}).sum(1) : Tensor()};
}

}  // namespace reelsmith::ops::cpu
