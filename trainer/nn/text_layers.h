#pragma once

// What the language models share. They run one sequence, with no padding.

#include "trainer/nn/layers.h"
#include "trainer/ops/autocast.h"

namespace reelsmith {

/// nn.Embedding. It is a block of its own, since it is as large as several layers.
class Embedding {
public:
    Embedding(const Weights& w, int64_t vocabSize, int64_t width);

    Tensor operator()(const Tensor& ids) const;  // [T] -> [T,width] in fp32

private:
    Parameter weight_;
};

/// down(tanh-GELU(gate(x)) × up(x))
class GatedMlp {
public:
    GatedMlp(const Weights& gate, const Weights& up, const Weights& down, int64_t width, int64_t inner);

    Tensor operator()(const Tensor& x) const;

private:
    Linear gateProj_;
    Linear upProj_;
    Linear downProj_;
};

/// [T,heads*size] -> [heads,T,size]
Tensor toHeads(const Tensor& x, int64_t size);

/// The `values` [heads,T,size] weighted by the softmax of `scores` [heads,T,T], as [T,heads*size].
Tensor softmaxAttention(const Tensor& scores, const Tensor& values);

/// The precision in force, but fp32 in place of fp16, which these models' activations overflow. A model that
/// uses this sets its autocastPolicy to match.
Autocast withoutFp16(Device device);

}  // namespace reelsmith
