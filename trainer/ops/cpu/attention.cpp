#include "trainer/ops/cpu/attention.h"

#include <torch/csrc/autograd/custom_function.h>

#include <cmath>
#include <numbers>

#include "trainer/ops/cpu/blas.h"
#include "trainer/ops/cpu/row_math.h"

namespace reelsmith {
namespace {

using namespace row_math;

constexpr int64_t tileQueries = 96;
constexpr int64_t tileKeys = 256;
/// With fewer, rearranging a head costs what the products save.
constexpr int64_t fewestTokens = 8;

/// [L,D] of `x` [N,L,heads,D], where `head` counts through N and heads.
Rows<float> headOf(const Tensor& x, int64_t head) {
    return {x.data_ptr<float>() + head / x.size(2) * x.stride(0) + head % x.size(2) * x.stride(2),
            x.stride(1)};
}

struct Sizes {
    Sizes(const Tensor& query, const Tensor& key)
        : heads(query.size(0) * query.size(2)),
          queries(query.size(1)),
          keys(key.size(1)),
          depth(query.size(3)) {}

    int64_t heads;
    int64_t queries;
    int64_t keys;
    int64_t depth;
    float scale = 1 / std::sqrt(static_cast<float>(depth));
    float binaryScale = scale * std::numbers::log2e_v<float>;
};

/// Fills `output`, and `logSums` [N*heads,L] with the binary logarithm of each softmax's denominator.
void attendForwards(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& output,
                    const Tensor& logSums) {
    const Sizes s(query, key);
    const int64_t tiles = blocksIn(s.queries, tileQueries);
    inParallel(s.heads * tiles, [&](int64_t begin, int64_t end) {
        const Scratch keysAcross(s.depth, s.keys);
        const Scratch values(s.keys, s.depth);
        const Scratch scores(tileQueries, tileKeys);
        for (int64_t task = begin; task < end; ++task) {
            const int64_t head = task / tiles;
            const int64_t top = task % tiles * tileQueries;
            const int64_t height = std::min(tileQueries, s.queries - top);
            if (task == begin || top == 0) {
                transposeBlock(s.keys, s.depth, headOf(key, head), keysAcross);
                copyBlock(s.keys, s.depth, headOf(value, head), values);
            }
            const Rows<float> mixed = headOf(output, head).from(top, 0);
            std::array<float, tileQueries> peaks{};
            std::array<float, tileQueries> sums{};
            peaks.fill(-INFINITY);
            for (int64_t first = 0; first < s.keys; first += tileKeys) {
                const int64_t width = std::min(tileKeys, s.keys - first);
                multiplyBlocks(height, width, s.depth, headOf(query, head).from(top, 0),
                               keysAcross.from(0, first), scores);
                for (int64_t row = 0; row < height; ++row) {
                    const float peak = std::max(peaks[row], largestOf(scores[row], width) * s.binaryScale);
                    if (first > 0 && peak > peaks[row]) {
                        const float shrink = std::exp2(peaks[row] - peak);
                        sums[row] *= shrink;
                        multiply(mixed[row], s.depth, shrink);
                    }
                    peaks[row] = peak;
                    sums[row] += exponentiate(scores[row], width, s.binaryScale, peak);
                }
                multiplyBlocks(height, s.depth, width, scores, values.from(first, 0), mixed,
                               first == 0 ? Result::Replaces : Result::Adds);
            }
            for (int64_t row = 0; row < height; ++row) {
                multiply(mixed[row], s.depth, 1 / sums[row]);
                logSums.data_ptr<float>()[head * s.queries + top + row] = peaks[row] + std::log2(sums[row]);
            }
        }
    });
}

/// One thread's backward pass. The keys' and values' gradients are summed lying across, as [D,L], so that no
/// tile of scores has to be transposed.
class Backwards {
public:
    /// `saved` has the query, key, value, output and log sums.
    Backwards(const std::vector<Tensor>& saved, const Tensor& gradient, const std::vector<Tensor>& results)
        : saved_(saved), gradient_(gradient), results_(results), s_(saved[0], saved[1]) {}

    void run(int64_t head) const {
        copyBlock(s_.keys, s_.depth, headOf(saved_[1], head), keys_);
        transposeBlock(s_.keys, s_.depth, keys_, keysAcross_);
        transposeBlock(s_.keys, s_.depth, headOf(saved_[2], head), valuesAcross_);
        for (int64_t top = 0; top < s_.queries; top += tileQueries) runQueries(head, top);
        transposeBlock(s_.depth, s_.keys, keyGradients_, headOf(results_[1], head));
        transposeBlock(s_.depth, s_.keys, valueGradients_, headOf(results_[2], head));
    }

private:
    void runQueries(int64_t head, int64_t top) const {
        const int64_t height = std::min(tileQueries, s_.queries - top);
        const Rows<float> queries = headOf(saved_[0], head).from(top, 0);
        const Rows<float> gradients = headOf(gradient_, head).from(top, 0);
        const Rows<float> outputs = headOf(saved_[3], head).from(top, 0);
        const float* logSums = saved_[4].data_ptr<float>() + head * s_.queries + top;
        transposeBlock(height, s_.depth, queries, queriesAcross_);
        transposeBlock(height, s_.depth, gradients, gradientsAcross_);
        std::array<float, tileQueries> means{};
        for (int64_t row = 0; row < height; ++row) means[row] = dot(gradients[row], outputs[row], s_.depth);

        const Result forKeys = top == 0 ? Result::Replaces : Result::Adds;
        for (int64_t first = 0; first < s_.keys; first += tileKeys) {
            const int64_t width = std::min(tileKeys, s_.keys - first);
            multiplyBlocks(height, width, s_.depth, queries, keysAcross_.from(0, first), weights_);
            multiplyBlocks(height, width, s_.depth, gradients, valuesAcross_.from(0, first), changes_);
            for (int64_t row = 0; row < height; ++row) {
                exponentiate(weights_[row], width, s_.binaryScale, logSums[row]);
                throughSoftmax(changes_[row], weights_[row], width, means[row], s_.scale);
            }
            multiplyBlocks(height, s_.depth, width, changes_, keys_.from(first, 0),
                           headOf(results_[0], head).from(top, 0),
                           first == 0 ? Result::Replaces : Result::Adds);
            multiplyBlocks(s_.depth, width, height, queriesAcross_, changes_, keyGradients_.from(0, first),
                           forKeys);
            multiplyBlocks(s_.depth, width, height, gradientsAcross_, weights_,
                           valueGradients_.from(0, first), forKeys);
        }
    }

    const std::vector<Tensor>& saved_;
    const Tensor& gradient_;
    const std::vector<Tensor>& results_;
    Sizes s_;
    Scratch keys_{s_.keys, s_.depth};
    Scratch keysAcross_{s_.depth, s_.keys};
    Scratch valuesAcross_{s_.depth, s_.keys};
    Scratch keyGradients_{s_.depth, s_.keys};
    Scratch valueGradients_{s_.depth, s_.keys};
    Scratch queriesAcross_{s_.depth, tileQueries};
    Scratch gradientsAcross_{s_.depth, tileQueries};
    Scratch weights_{tileQueries, tileKeys};
    Scratch changes_{tileQueries, tileKeys};
};

struct CpuAttention : torch::autograd::Function<CpuAttention> {
    using Context = torch::autograd::AutogradContext;

    static Tensor forward(Context* context, const Tensor& query, const Tensor& key, const Tensor& value) {
        Tensor output = at::empty(query.sizes());
        const Tensor logSums = at::empty({query.size(0) * query.size(2), query.size(1)});
        attendForwards(query, key, value, output, logSums);
        context->save_for_backward({query, key, value, output, logSums});
        return output;
    }

    static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& gradients) {
        const std::vector<Tensor> saved = context->get_saved_variables();
        const Tensor gradient = gradients[0].contiguous();
        std::vector<Tensor> results{at::empty(saved[0].sizes()), at::empty(saved[1].sizes()),
                                    at::empty(saved[2].sizes())};
        inParallel(saved[4].size(0), [&](int64_t begin, int64_t end) {
            const Backwards backwards(saved, gradient, results);
            for (int64_t head = begin; head < end; ++head) backwards.run(head);
        });
        return results;
    }
};

}  // namespace

bool suitsCpuAttention(const Tensor& query, const Tensor& key) {
    return suitsCpuKernels(query) && std::min(query.size(1), key.size(1)) >= fewestTokens;
}

Tensor cpuAttention(const Tensor& query, const Tensor& key, const Tensor& value) {
    TORCH_CHECK(key.sizes() == value.sizes() && query.select(1, 0).sizes() == key.select(1, 0).sizes(),
                "queries ", query.sizes(), " do not fit keys ", key.sizes(), " and values ", value.sizes());
    return CpuAttention::apply(query.contiguous(), key.contiguous(), value.contiguous());
}

}  // namespace reelsmith
