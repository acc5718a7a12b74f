#include "trainer/ops/cpu/fused.h"

#include <torch/csrc/autograd/custom_function.h>
#include <torch/csrc/autograd/graph_task.h>

#include "trainer/ops/autocast.h"
#include "trainer/ops/cpu/blas.h"
#include "trainer/ops/cpu/row_math.h"
#include "trainer/ops/pretending.h"

namespace reelsmith {
namespace {

using Context = torch::autograd::AutogradContext;
using Tensors = std::vector<Tensor>;

/// Sums are taken in fp32 over this many rows, and in double from there on, in an order that no thread
/// decides.
constexpr int64_t bandRows = 64;

/// In a rehearsal there are no values, and a kernel is stood in for by moving as many bytes.
Tensor standIn(const Tensor& result, int passes) {
    for (int pass = 0; pass < passes; ++pass) result.neg_();
    return result;
}

/// x [N,P,C] in bands of rows.
class Bands {
public:
    Bands(const Tensor& x, const FusedNorm& options)
        : images(x.size(0)), rows(x.size(1)), channels(x.size(2)), options_(options) {}

    /// `work` gets the band's number and image, and where it starts in x.
    template <typename Work>
    void forEach(const Work& work) const {
        inParallel(images * perImage_, [&](int64_t begin, int64_t end) {
            for (int64_t band = begin; band < end; ++band) {
                const int64_t image = band / perImage_;
                const int64_t top = band % perImage_ * bandRows;
                const int64_t start = (image * rows + top) * channels;
                work(band, image, start, describe(start, std::min(bandRows, rows - top)));
            }
        });
    }

    Tensor roomForSums() const { return at::empty({images * perImage_, 2, channels}); }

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
        row_math::Band band{.rows = height, .channels = channels, .silu = options_.silu};
        if (options_.dropout == 0) return band;
        const int64_t perSample = images * rows * channels / std::ssize(options_.seeds);
        band.dropout = static_cast<float>(options_.dropout);
        band.key = options_.seeds[start / perSample].bits();
        band.firstElement = static_cast<uint32_t>(start % perSample);
        return band;
    }

    const FusedNorm& options_;
    int64_t perImage_ = blocksIn(rows, bandRows);
};

struct NormOptionsHolder : torch::CustomClassHolder {
    explicit NormOptionsHolder(FusedNorm given) : options(std::move(given)) {}
    FusedNorm options;
};

struct GroupNormFunction : torch::autograd::Function<GroupNormFunction> {
    // The rows of `facts` [N,4,C]. The norm is scale × x + shift.
    enum Fact : uint8_t { Scale, Shift, Mean, InverseDeviation, Facts };

    static Tensor forward(Context* context, const Tensor& x, const Tensor& weight, const Tensor& bias,
                          const FusedNorm& options) {
        const Bands bands(x, options);
        const Tensor facts = at::empty({bands.images, Facts, bands.channels});
        context->save_for_backward({x, weight, facts});
        context->saved_data["options"] =
            c10::IValue::make_capsule(c10::make_intrusive<NormOptionsHolder>(options));
        Tensor y = at::empty(x.sizes());
        if (isPretending()) return standIn(y, 2);

        const float* in = x.data_ptr<float>();
        const Tensor sums = bands.roomForSums();
        bands.forEach([&](int64_t number, int64_t /*image*/, int64_t start, const row_math::Band& band) {
            row_math::sumColumns(band, in + start, sums.data_ptr<float>() + number * 2 * band.channels);
        });
        const Rows<float> table{facts.data_ptr<float>(), bands.channels};
        const float* gains = weight.data_ptr<float>();
        const float* offsets = bias.data_ptr<float>();
        const int64_t size = bands.channels / options.groups;
        const auto count = static_cast<double>(size * bands.rows);
        for (int64_t image = 0; image < bands.images; ++image) {
            const std::vector<double> total = bands.total(sums, image);
            const Rows<float> own = table.from(image * Facts, 0);
            for (int64_t first = 0; first < bands.channels; first += size) {
                const auto meanFrom = [&](int64_t place) {
                    return std::accumulate(total.begin() + place, total.begin() + place + size, 0.0) / count;
                };
                const double mean = meanFrom(first);
                const double inverse =
                    1 /
                    std::sqrt(std::max(meanFrom(bands.channels + first) - mean * mean, 0.0) + options.eps);
                for (int64_t c = first; c < first + size; ++c) {
                    own[Scale][c] = static_cast<float>(gains[c] * inverse);
                    own[Shift][c] = static_cast<float>(offsets[c] - mean * gains[c] * inverse);
                    own[Mean][c] = static_cast<float>(mean);
                    own[InverseDeviation][c] = static_cast<float>(inverse);
                }
            }
        }
        bands.forEach([&](int64_t /*number*/, int64_t image, int64_t start, const row_math::Band& band) {
            row_math::normalise(band, in + start, table[image * Facts], y.data_ptr<float>() + start);
        });
        return y;
    }

    static Tensors backward(Context* context, const Tensors& gradients) {
        const Tensors saved = context->get_saved_variables();
        const auto holder =
            c10::static_intrusive_pointer_cast<NormOptionsHolder>(context->saved_data["options"].toCapsule());
        const Bands bands(saved[0], holder->options);
        const Tensor gradient = gradients[0].contiguous();
        const Tensor result = at::empty(saved[0].sizes());
        const Tensor ofWeight = at::zeros({bands.channels});
        const Tensor ofBias = at::zeros({bands.channels});
        if (isPretending()) return {standIn(result, 3), ofWeight, ofBias, Tensor()};

        const float* in = saved[0].data_ptr<float>();
        auto* out = result.data_ptr<float>();
        const Rows<float> table{saved[2].data_ptr<float>(), bands.channels};
        const Tensor sums = bands.roomForSums();
        bands.forEach([&](int64_t number, int64_t image, int64_t start, const row_math::Band& band) {
            row_math::throughActivation(band, gradient.data_ptr<float>() + start, in + start,
                                        table[image * Facts], out + start,
                                        sums.data_ptr<float>() + number * 2 * band.channels);
        });
        const Tensor factors = at::empty({bands.images, 3, bands.channels});
        const Rows<float> terms{factors.data_ptr<float>(), bands.channels};
        for (int64_t image = 0; image < bands.images; ++image) {
            throughStatistics(bands, bands.total(sums, image), holder->options.groups,
                              table.from(image * Facts, 0), terms.from(3 * image, 0),
                              ofWeight.data_ptr<float>(), ofBias.data_ptr<float>());
        }
        if (!context->needs_input_grad(0)) return {Tensor(), ofWeight, ofBias, Tensor()};
        bands.forEach([&](int64_t /*number*/, int64_t image, int64_t start, const row_math::Band& band) {
            row_math::combine(band, out + start, in + start, terms[3 * image]);
        });
        return {result, ofWeight, ofBias, Tensor()};
    }

private:
    /// From one image's sums of d and of d × (x − mean), where d is the gradient of the norm's result: the
    /// `terms` a, b and c for which that of x is a d + b x + c.
    static void throughStatistics(const Bands& bands, const std::vector<double>& total, int64_t groups,
                                  Rows<const float> facts, Rows<float> terms, float* ofWeight,
                                  float* ofBias) {
        const int64_t size = bands.channels / groups;
        const auto count = static_cast<double>(size * bands.rows);
        for (int64_t first = 0; first < bands.channels; first += size) {
            const double inverse = facts[InverseDeviation][first];
            double plain = 0;
            double along = 0;
            for (int64_t c = first; c < first + size; ++c) {
                plain += total[c] * facts[Scale][c];
                along += total[bands.channels + c] * facts[Scale][c];
                ofBias[c] += static_cast<float>(total[c]);
                ofWeight[c] += static_cast<float>(total[bands.channels + c] * inverse);
            }
            const double slope = -along * inverse * inverse / count;
            std::copy_n(facts[Scale] + first, size, terms[0] + first);
            std::fill_n(terms[1] + first, size, static_cast<float>(slope));
            std::fill_n(terms[2] + first, size,
                        static_cast<float>(-slope * facts[Mean][first] - plain / count));
        }
    }
};

struct RowNormFunction : torch::autograd::Function<RowNormFunction> {
    /// x is [N,P,C], and `affine` [N,2,C] has each one's scale and shift.
    static Tensor forward(Context* context, const Tensor& x, const Tensor& affine, bool centres, double eps) {
        context->save_for_backward({x, affine});
        context->saved_data = {{"centres", centres}, {"eps", eps}};
        Tensor y = at::empty(x.sizes());
        if (isPretending()) return standIn(y, 1);
        const FusedNorm plain;
        Bands(x, plain).forEach(
            [&](int64_t /*number*/, int64_t image, int64_t start, const row_math::Band& band) {
                row_math::normaliseRows(
                    {band.rows, band.channels, centres, static_cast<float>(eps)}, x.data_ptr<float>() + start,
                    affine.data_ptr<float>() + image * 2 * band.channels, y.data_ptr<float>() + start);
            });
        return y;
    }

    static Tensors backward(Context* context, const Tensors& gradients) {
        const Tensors saved = context->get_saved_variables();
        const bool centres = context->saved_data["centres"].toBool();
        const auto eps = static_cast<float>(context->saved_data["eps"].toDouble());
        const Tensor gradient = gradients[0].contiguous();
        const Tensor result = at::empty(gradient.sizes());
        if (isPretending()) return {standIn(result, 2), at::zeros_like(saved[1]), Tensor(), Tensor()};
        const FusedNorm plain;
        const Bands bands(saved[0], plain);
        const Tensor sums = bands.roomForSums();
        bands.forEach([&](int64_t number, int64_t image, int64_t start, const row_math::Band& band) {
            row_math::throughRowNorm(
                {band.rows, band.channels, centres, eps}, gradient.data_ptr<float>() + start,
                saved[0].data_ptr<float>() + start, saved[1].data_ptr<float>() + image * 2 * band.channels,
                result.data_ptr<float>() + start, sums.data_ptr<float>() + number * 2 * band.channels);
        });
        return {result,
                context->needs_input_grad(1) ? sums.unflatten(0, {bands.images, -1}).sum(1) : Tensor(),
                Tensor(), Tensor()};
    }
};

struct TanhGeluFunction : torch::autograd::Function<TanhGeluFunction> {
    static Tensor forward(Context* context, const Tensor& x) {
        context->save_for_backward({x});
        Tensor y = at::empty(x.sizes());
        if (isPretending()) return standIn(y, 1);
        inParallel(x.numel(), [&](int64_t begin, int64_t end) {
            row_math::tanhGelu(end - begin, x.data_ptr<float>() + begin, y.data_ptr<float>() + begin);
        });
        return y;
    }

    static Tensors backward(Context* context, const Tensors& gradients) {
        const Tensor x = context->get_saved_variables()[0];
        const Tensor gradient = gradients[0].contiguous();
        const Tensor result = at::empty(x.sizes());
        if (isPretending()) return {standIn(result, 2)};
        inParallel(x.numel(), [&](int64_t begin, int64_t end) {
            row_math::throughTanhGelu(end - begin, gradient.data_ptr<float>() + begin,
                                      x.data_ptr<float>() + begin, result.data_ptr<float>() + begin);
        });
        return {result};
    }
};

struct GegluFunction : torch::autograd::Function<GegluFunction> {
    static Tensor forward(Context* context, const Tensor& x) {
        context->save_for_backward({x});
        const int64_t width = x.size(1) / 2;
        Tensor y = at::empty({x.size(0), width});
        if (isPretending()) return standIn(y, 2);
        inParallel(x.size(0), [&](int64_t begin, int64_t end) {
            row_math::geglu(end - begin, width, x.data_ptr<float>() + 2 * begin * width,
                            y.data_ptr<float>() + begin * width);
        });
        return y;
    }

    static Tensors backward(Context* context, const Tensors& gradients) {
        const Tensor x = context->get_saved_variables()[0];
        const Tensor gradient = gradients[0].contiguous();
        const int64_t width = gradient.size(1);
        // The input is the largest tensor of a transformer block, and this is the last that reads it.
        const Tensor result =
            torch::autograd::get_current_graph_task_keep_graph() ? at::empty(x.sizes()) : x.variable_data();
        if (isPretending()) return {standIn(result, 1)};
        inParallel(x.size(0), [&](int64_t begin, int64_t end) {
            row_math::throughGeglu(end - begin, width, gradient.data_ptr<float>() + begin * width,
                                   x.data_ptr<float>() + 2 * begin * width,
                                   result.data_ptr<float>() + 2 * begin * width);
        });
        return {result};
    }
};

}  // namespace

bool suitsFusing(const Tensor& x) {
    return x.is_cpu() && !pretendsToBeGpu && x.scalar_type() == at::kFloat &&
           Autocast::current(at::kCPU) == at::kFloat;
}

Tensor fusedGroupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, const FusedNorm& options) {
    TORCH_CHECK(x.size(2) == weight.numel(), "a norm of ", weight.numel(), " channels is given ", x.size(2));
    TORCH_CHECK(
        options.dropout == 0 || (!options.seeds.empty() && x.size(0) % std::ssize(options.seeds) == 0),
        "dropout needs a seed for each sample");
    return GroupNormFunction::apply(x.contiguous(), weight, bias, options);
}

Tensor fusedRowNorm(const Tensor& x, const Tensor& scale, const Tensor& shift, Centring centring,
                    double eps) {
    const int64_t width = x.size(-1);
    TORCH_CHECK(scale.size(-1) == width, "a norm of ", scale.size(-1), " channels is given ", width);
    const Tensor scales = scale.reshape({-1, width});
    const Tensor affine =
        at::stack({scales, shift.defined() ? shift.reshape({-1, width}) : at::zeros_like(scales)}, 1);
    return RowNormFunction::apply(x.reshape({affine.size(0), -1, width}).contiguous(), affine,
                                  centring == Centring::Mean, eps)
        .view(x.sizes());
}

Tensor fusedTanhGelu(const Tensor& x) {
    return TanhGeluFunction::apply(x.contiguous());
}

Tensor fusedGeglu(const Tensor& x) {
    Shape shape = x.sizes().vec();
    shape.back() /= 2;
    return GegluFunction::apply(x.reshape({-1, x.size(-1)}).contiguous()).view(shape);
}

}  // namespace reelsmith
