#include "trainer/ops/cpu/adamw_8bit.h"

#include <algorithm>
#include <array>

#include "trainer/ops/adamw_8bit.h"
#include "trainer/ops/cpu/blas.h"

namespace reelsmith::ops::cpu {
namespace {

using adamw8bit::blockSize;
using MomentBlock = std::array<float, blockSize>;

void quantizeBlock(const MomentBlock& values, int count, const adamw8bit::Moment& moment, int64_t block) {
    float absmax = 0;
    for (int i = 0; i < count; ++i) absmax = std::max(absmax, std::abs(values[i]));
    moment.absmax[block] = absmax;
    const float scale = adamw8bit::quantizationScale(absmax);
    unsigned char* codes = moment.codes + block * blockSize;
    for (int i = 0; i < count; ++i) codes[i] = nearestCode(*moment.book, values[i] * scale);
}

// `a` is a copy, so that the compiler knows that no store changes it.
void updateBlocks(const adamw8bit::Arguments a, int64_t begin, int64_t end) {
    MomentBlock expAvg{};
    MomentBlock expAvgSq{};
    for (int64_t block = begin; block < end; ++block) {
        const int64_t first = block * blockSize;
        const auto count = static_cast<int>(std::min<int64_t>(blockSize, a.count - first));
        for (int k = 0; k < count; ++k) {
            const int64_t i = first + k;
            expAvg[k] = a.expAvg.book->values[a.expAvg.codes[i]] * a.expAvg.absmax[block];
            expAvgSq[k] = a.expAvgSq.book->values[a.expAvgSq.codes[i]] * a.expAvgSq.absmax[block];
            a.param[i] = updateElement(a.rates, a.param[i], a.grad[i], expAvg[k], expAvgSq[k]);
        }
        quantizeBlock(expAvg, count, a.expAvg, block);
        quantizeBlock(expAvgSq, count, a.expAvgSq, block);
    }
}

}  // namespace

void adamW8bit(const Tensor& param, const Tensor& grad, at::TensorList state, int64_t step, double lr,
               double beta1, double beta2, double eps, double weightDecay) {
    const auto arguments =
        adamw8bit::makeArguments(param, grad, state, step, lr, beta1, beta2, eps, weightDecay);
    parallelFor(
        adamw8bit::blockCount(param.numel()),
        [&](int64_t begin, int64_t end) { updateBlocks(arguments, begin, end); }, /*grainSize=*/16);
}

}  // namespace reelsmith::ops::cpu
