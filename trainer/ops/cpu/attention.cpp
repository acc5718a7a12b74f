#include "trainer/ops/cpu/attention.h"

#include <torch/csrc/autograd/custom_function.h>

#include <cmath>
#include <numbers>

#include "trainer/ops/cpu/blas.h"
#include "trainer/ops/cpu/row_math.h"
#include "trainer/ops/reference.h"

namespace reelsmith::ops::cpu {
namespace {

using namespace row_math;

constexpr int64_t tileQueries = 96;
constexpr int64_t tileKeys = 256;
/// With fewer, rearranging a head costs what the products save.
constexpr int64_t minTokens = 8;

/// [L,D] of `x` [N,L,heads,D], where `head` counts through N and heads.
Rows<float> headOf(const Tensor& x, int64_t head) {
    return {x.data_ptr<float>() + head / x.size(2) * x.stride(0) + head % x.size(2) * x.stride(2),
            x.stride(1)};
}

struct AttentionSizes {
    AttentionSizes(const Tensor& query, const Tensor& key)
        : heads(query.size(0) * query.size(2)),
          queries(query.size(1)),
          keys(key.size(1)),
          headDim(query.size(3)) {}

    int64_t heads;
    int64_t queries;
    int64_t keys;
    int64_t headDim;
    float scale = 1 / std::sqrt(static_cast<float>(headDim));
    float scaleLog2 = scale * std::numbers::log2e_v<float>;
};

/// Fills `output`, and `logSumExp` [N*heads,L] with the base-2 logarithm of each softmax's denominator.
void attentionForward(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& output,
                      const Tensor& logSumExp) {
    const AttentionSizes s(query, key);
    const int64_t tiles = ceilDiv(s.queries, tileQueries);
    parallelFor(s.heads * tiles, [&](int64_t begin, int64_t end) {
        const ScratchMatrix keysT(s.headDim, s.keys);
        const ScratchMatrix values(s.keys, s.headDim);
        const ScratchMatrix scores(tileQueries, tileKeys);
        for (int64_t task = begin; task < end; ++task) {
            const int64_t head = task / tiles;
            const int64_t top = task % tiles * tileQueries;
            const int64_t height = std::min(tileQueries, s.queries - top);
            if (task == begin || top == 0) {
                transposeBlock(s.keys, s.headDim, headOf(key, head), keysT);
                copyBlock(s.keys, s.headDim, headOf(value, head), values);
            }
            const Rows<float> outputRows = headOf(output, head).from(top, 0);
            std::array<float, tileQueries> maxima{};
            std::array<float, tileQueries> sums{};
            maxima.fill(-INFINITY);
            for (int64_t first = 0; first < s.keys; first += tileKeys) {
                const int64_t width = std::min(tileKeys, s.keys - first);
                brgemm(height, width, s.headDim, headOf(query, head).from(top, 0), keysT.from(0, first),
                       scores);
                for (int64_t row = 0; row < height; ++row) {
                    const float maximum = std::max(maxima[row], rowMax(scores[row], width) * s.scaleLog2);
                    if (first > 0 && maximum > maxima[row]) {
                        const float rescale = std::exp2(maxima[row] - maximum);
                        sums[row] *= rescale;
                        multiply(outputRows[row], s.headDim, rescale);
                    }
                    maxima[row] = maximum;
                    sums[row] += exp2AndSum(scores[row], width, s.scaleLog2, maximum);
                }
                brgemm(height, s.headDim, width, scores, values.from(first, 0), outputRows,
                       first == 0 ? GemmOutput::Overwrite : GemmOutput::Accumulate);
            }
            for (int64_t row = 0; row < height; ++row) {
                multiply(outputRows[row], s.headDim, 1 / sums[row]);
                logSumExp.data_ptr<float>()[head * s.queries + top + row] =
                    maxima[row] + std::log2(sums[row]);
            }
        }
    });
}

/// One thread's backward pass. The keys' and values' gradients are summed transposed, as [D,L], so that no
/// tile of scores has to be transposed.
class AttentionBackward {
public:
    /// `saved` has the query, key, value, output and log-sum-exp.
    AttentionBackward(const std::vector<Tensor>& saved, const Tensor& grad,
                      const std::vector<Tensor>& results)
        : saved_(saved), grad_(grad), results_(results), s_(saved[0], saved[1]) {}

    void run(int64_t head) const {
        copyBlock(s_.keys, s_.headDim, headOf(saved_[1], head), keys_);
        transposeBlock(s_.keys, s_.headDim, keys_, keysT_);
        transposeBlock(s_.keys, s_.headDim, headOf(saved_[2], head), valuesT_);
        for (int64_t top = 0; top < s_.queries; top += tileQueries) runQueries(head, top);
        transposeBlock(s_.headDim, s_.keys, gradKeysT_, headOf(results_[1], head));
        transposeBlock(s_.headDim, s_.keys, gradValuesT_, headOf(results_[2], head));
    }

private:
    void runQueries(int64_t head, int64_t top) const {
        const int64_t height = std::min(tileQueries, s_.queries - top);
        const Rows<float> queries = headOf(saved_[0], head).from(top, 0);
        const Rows<float> grads = headOf(grad_, head).from(top, 0);
        const Rows<float> outputs = headOf(saved_[3], head).from(top, 0);
        const float* logSumExp = saved_[4].data_ptr<float>() + head * s_.queries + top;
        transposeBlock(height, s_.headDim, queries, queriesT_);
        transposeBlock(height, s_.headDim, grads, gradsT_);
        std::array<float, tileQueries> delta{};
        for (int64_t row = 0; row < height; ++row) delta[row] = dot(grads[row], outputs[row], s_.headDim);

        const GemmOutput forKeys = top == 0 ? GemmOutput::Overwrite : GemmOutput::Accumulate;
        for (int64_t first = 0; first < s_.keys; first += tileKeys) {
            const int64_t width = std::min(tileKeys, s_.keys - first);
            brgemm(height, width, s_.headDim, queries, keysT_.from(0, first), probs_);
            brgemm(height, width, s_.headDim, grads, valuesT_.from(0, first), gradScores_);
            for (int64_t row = 0; row < height; ++row) {
                exp2AndSum(probs_[row], width, s_.scaleLog2, logSumExp[row]);
                softmaxBackward(gradScores_[row], probs_[row], width, delta[row], s_.scale);
            }
            brgemm(height, s_.headDim, width, gradScores_, keys_.from(first, 0),
                   headOf(results_[0], head).from(top, 0),
                   first == 0 ? GemmOutput::Overwrite : GemmOutput::Accumulate);
            brgemm(s_.headDim, width, height, queriesT_, gradScores_, gradKeysT_.from(0, first), forKeys);
            brgemm(s_.headDim, width, height, gradsT_, probs_, gradValuesT_.from(0, first), forKeys);
        }
    }

    const std::vector<Tensor>& saved_;
    const Tensor& grad_;
    const std::vector<Tensor>& results_;
    AttentionSizes s_;
    ScratchMatrix keys_{s_.keys, s_.headDim};
    ScratchMatrix keysT_{s_.headDim, s_.keys};
    ScratchMatrix valuesT_{s_.headDim, s_.keys};
    ScratchMatrix gradKeysT_{s_.headDim, s_.keys};
    ScratchMatrix gradValuesT_{s_.headDim, s_.keys};
    ScratchMatrix queriesT_{s_.headDim, tileQueries};
    ScratchMatrix gradsT_{s_.headDim, tileQueries};
    ScratchMatrix probs_{tileQueries, tileKeys};
    ScratchMatrix gradScores_{tileQueries, tileKeys};
};

struct AttentionFunction : torch::autograd::Function<AttentionFunction> {
    using Context = torch::autograd::AutogradContext;

    static Tensor forward(Context* context, const Tensor& query, const Tensor& key, const Tensor& value) {
        Tensor output = at::empty(query.sizes());
        const Tensor logSumExp = at::empty({query.size(0) * query.size(2), query.size(1)});
        attentionForward(query, key, value, output, logSumExp);
        context->save_for_backward({query, key, value, output, logSumExp});
        return output;
    }

    static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& grads) {
        const std::vector<Tensor> saved = context->get_saved_variables();
        const Tensor grad = grads[0].contiguous();
        std::vector<Tensor> results{at::empty(saved[0].sizes()), at::empty(saved[1].sizes()),
                                    at::empty(saved[2].sizes())};
        parallelFor(saved[4].size(0), [&](int64_t begin, int64_t end) {
            const AttentionBackward worker(saved, grad, results);
            for (int64_t head = begin; head < end; ++head) worker.run(head);
        });
        return results;
    }
};

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 bool causal) {
    if (mask.defined() || causal || !supportsBrgemm(query) ||
        std::min(query.size(1), key.size(1)) < minTokens)
        return reference::attention(query, key, value, mask, causal);
    return tiledAttention(query, key, value);
}

Tensor tiledAttention(const Tensor& query, const Tensor& key, const Tensor& value) {
    TORCH_CHECK(key.sizes() == value.sizes() && query.select(1, 0).sizes() == key.select(1, 0).sizes(),
                "queries ", query.sizes(), " do not fit keys ", key.sizes(), " and values ", value.sizes());
    return AttentionFunction::apply(query.contiguous(), key.contiguous(), value.contiguous());
}

}  // namespace reelsmith::ops::cpu
