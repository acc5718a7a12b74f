#include "trainer/ops/cpu/linear.h"

#include <ATen/Parallel.h>
#include <torch/csrc/autograd/custom_function.h>

#include "trainer/ops/cpu/blas.h"
#include "trainer/ops/reference.h"

namespace reelsmith::ops::cpu {
namespace {

/// Below these, preparing the product costs what it saves.
constexpr int64_t minRows = 128;
constexpr int64_t minChannels = 16;
/// Beyond this, MKL is as fast on Intel's processors.
constexpr int64_t maxWeightsOnIntel = 16384;

// A panel of the right side stays in the cache while the rows of the left side pass by it.
constexpr int64_t panelWidth = 64;
constexpr int64_t panelDepth = 256;
constexpr int64_t maxTileRows = 1536;

enum class RightLayout : uint8_t { Plain, Transposed };

/// `left` × `right` + `bias`, for contiguous tensors and without a gradient.
Tensor blockedGemm(const Tensor& left, const Tensor& right, RightLayout layout, const Tensor& bias = {}) {
    const int64_t m = left.size(0);
    const int64_t k = left.size(1);
    const int64_t n = right.size(layout == RightLayout::Transposed ? 0 : 1);
    Tensor result = at::empty({m, n});
    const Rows<const float> a{left.data_ptr<float>(), k};
    const Rows<const float> b{right.data_ptr<float>(), right.size(1)};
    const Rows<float> c{result.data_ptr<float>(), n};
    const float* offsets = bias.defined() ? bias.data_ptr<float>() : nullptr;

    const int64_t panels = ceilDiv(n, panelWidth);
    const int64_t threads = at::get_num_threads();
    const int64_t minBands = panels % threads == 0 || panels > 8 * threads ? 1 : threads;
    const int64_t band = ceilDiv(m, ceilDiv(ceilDiv(m, maxTileRows), minBands) * minBands);
    parallelFor(ceilDiv(m, band) * panels, [&](int64_t begin, int64_t end) {
        const ScratchMatrix panel(panelDepth, panelWidth, ScratchMatrix::Padding::None);
        for (int64_t task = begin; task < end; ++task) {
            const int64_t top = task / panels * band;
            const int64_t first = task % panels * panelWidth;
            const int64_t height = std::min(band, m - top);
            const int64_t width = std::min(panelWidth, n - first);
            if (offsets != nullptr) copyBlock(height, width, {offsets + first, 0}, c.from(top, first));
            for (int64_t done = 0; done < k; done += panelDepth) {
                const int64_t depth = std::min(panelDepth, k - done);
                if (layout == RightLayout::Transposed) {
                    transposeBlock(width, depth, b.from(first, done), panel);
                } else {
                    copyBlock(depth, width, b.from(done, first), panel);
                }
                brgemm(height, width, depth, a.from(top, done), panel, c.from(top, first),
                       done == 0 && offsets == nullptr ? GemmOutput::Overwrite : GemmOutput::Accumulate);
            }
        }
    });
    return result;
}

/// `left`ᵀ × `right`, likewise. Both have few columns beside their rows, and are read a stretch at a time.
Tensor blockedGemmLeftTransposed(const Tensor& left, const Tensor& right) {
    constexpr int64_t maxBandRows = 384;
    const int64_t k = left.size(0);
    const int64_t m = left.size(1);
    const int64_t n = right.size(1);
    Tensor result = at::empty({m, n});
    const Rows<const float> a{left.data_ptr<float>(), m};
    const Rows<const float> b{right.data_ptr<float>(), n};
    const Rows<float> c{result.data_ptr<float>(), n};

    const int64_t threads = at::get_num_threads();
    const int64_t band = ceilDiv(m, ceilDiv(ceilDiv(m, maxBandRows), threads) * threads);
    parallelFor(ceilDiv(m, band), [&](int64_t begin, int64_t end) {
        const ScratchMatrix transposed(band, panelDepth);
        const ScratchMatrix panel(panelDepth, panelWidth, ScratchMatrix::Padding::None);
        for (int64_t top = begin * band; top < std::min(end * band, m); top += band) {
            const int64_t height = std::min(band, m - top);
            for (int64_t done = 0; done < k; done += panelDepth) {
                const int64_t depth = std::min(panelDepth, k - done);
                transposeBlock(depth, height, a.from(done, top), transposed);
                for (int64_t first = 0; first < n; first += panelWidth) {
                    const int64_t width = std::min(panelWidth, n - first);
                    copyBlock(depth, width, b.from(done, first), panel);
                    brgemm(height, width, depth, transposed, panel, c.from(top, first),
                           done == 0 ? GemmOutput::Overwrite : GemmOutput::Accumulate);
                }
            }
        }
    });
    return result;
}

/// Which of a layer's products go to the functions above, and not to MKL.
enum class Blocked : uint8_t { None, OfActivations, All };

/// One node of the graph, where at::linear makes four. Its gradients are not views, so autograd sums them in
/// place.
struct LinearFunction : torch::autograd::Function<LinearFunction> {
    using Context = torch::autograd::AutogradContext;

    /// Saves, as at::linear does, only what the required gradients need.
    static Tensor forward(Context* context, const Tensor& x, const Tensor& weight,
                          const std::optional<Tensor>& bias, Blocked blocked) {
        context->save_for_backward(
            {weight.requires_grad() ? x : Tensor(), x.requires_grad() ? weight : Tensor()});
        context->saved_data = {{"biased", bias.has_value()}, {"blocked", static_cast<int64_t>(blocked)}};
        const at::AutoDispatchBelowADInplaceOrView belowAutograd;
        const Tensor rows = asRows(x);
        if (blocked != Blocked::None)
            return shapedLike(x, blockedGemm(rows, weight, RightLayout::Transposed, bias.value_or(Tensor())));
        return shapedLike(x, bias ? at::addmm(*bias, rows, weight.t()) : rows.mm(weight.t()));
    }

    static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& grads) {
        const std::vector<Tensor> saved = context->get_saved_variables();
        const auto blocked = static_cast<Blocked>(context->saved_data["blocked"].toInt());
        const at::AutoDispatchBelowADInplaceOrView belowAutograd;
        const Tensor grad = asRows(grads[0].contiguous());
        std::vector<Tensor> results(4);
        if (context->needs_input_grad(1)) {
            const Tensor rows = asRows(saved[0]);
            results[1] = blocked == Blocked::All ? blockedGemmLeftTransposed(grad, rows) : grad.t().mm(rows);
        }
        if (context->saved_data["biased"].toBool() && context->needs_input_grad(2)) results[2] = grad.sum(0);
        if (context->needs_input_grad(0)) {
            results[0] = shapedLike(grads[0], blocked == Blocked::None
                                                  ? grad.mm(saved[1])
                                                  : blockedGemm(grad, saved[1], RightLayout::Plain));
        }
        return results;
    }

private:
    static Tensor asRows(const Tensor& x) { return x.view({-1, x.size(-1)}); }

    static Tensor shapedLike(const Tensor& x, const Tensor& rows) {
        Shape shape = x.sizes().vec();
        shape.back() = rows.size(1);
        return rows.view(shape);
    }
};

bool isAmd() {
#ifdef __x86_64__
    return __builtin_cpu_is("amd");
#else
    return false;
#endif
}

Blocked chooseBlocking(const Tensor& x, const Tensor& weight) {
    if (std::min(weight.size(0), weight.size(1)) < minChannels || x.numel() < minRows * weight.size(1))
        return Blocked::None;
    if (isAmd()) return Blocked::All;
    return weight.numel() <= maxWeightsOnIntel ? Blocked::OfActivations : Blocked::None;
}

Tensor applyLinear(const Tensor& x, const Tensor& weight, const Tensor& bias, Blocked blocked) {
    TORCH_CHECK(x.size(-1) == weight.size(1), "a layer of ", weight.size(1), " inputs is given ", x.size(-1));
    return LinearFunction::apply(x.contiguous(), weight.contiguous(),
                                 bias.defined() ? std::optional(bias.contiguous()) : std::nullopt, blocked);
}

}  // namespace

Tensor blockedLinear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
    return applyLinear(x, weight, bias, Blocked::All);
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
    if (!supportsBrgemm(x) || x.numel() == 0) return reference::linear(x, weight, bias);
    return applyLinear(x, weight, bias, chooseBlocking(x, weight));
}

}  // namespace reelsmith::ops::cpu
