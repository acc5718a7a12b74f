#include <ATen/SDPBackend.h>

#include "trainer/ops/autocast.h"
#include "trainer/ops/cuda/implementations.h"
#include "trainer/ops/reference.h"

namespace reelsmith::ops::cuda {

// The reference is ATen's scaled_dot_product_attention, which runs flash attention or cuDNN. This avoids
// cuDNN in one case: its backward pass scores the empty half of a last tile of 128 keys as 0 in place of
// minus infinity, which gives NaN where all real scores are below -88. LibTorch's switch for it would act on
// every thread.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 bool causal) {
    if (key.size(1) % 128 != 64) return reference::attention(query, key, value, mask, causal);

    const at::ScalarType dtype = productDtype(query);
    const auto headsFirst = [&](const Tensor& x) { return x.transpose(1, 2).to(dtype); };
    const Tensor q = headsFirst(query);
    const Tensor k = headsFirst(key);
    const Tensor v = headsFirst(value);
    std::optional<Tensor> bias;
    if (mask.defined()) {
        bias = (mask.scalar_type() == at::kBool ? mask.to(at::kFloat).log() : mask)
                   .to(dtype)
                   .expand({q.size(0), q.size(1), q.size(2), k.size(2)});
    }
    if (at::_fused_sdp_choice(q, k, v, bias, 0.0, causal) !=
        static_cast<int64_t>(at::SDPBackend::cudnn_attention))
        return reference::attention(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2), mask, causal);
    const Tensor output = bias ? std::get<0>(at::_scaled_dot_product_efficient_attention(
                                     q, k, v, bias, /*compute_log_sumexp=*/true, 0.0, causal))
                               : std::get<0>(at::_scaled_dot_product_flash_attention(q, k, v, 0.0, causal));
    return output.transpose(1, 2);
}

}  // namespace reelsmith::ops::cuda
