// ops::attention() must reach a fused kernel, in pieces that the kernel can take.

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "checks.h"
#include "operator_log.h"
#include "trainer/ops/autocast.h"
#include "trainer/ops/ops.h"

namespace reelsmith::gpu {
namespace {

struct Case {
    std::string name;
    Shape query;  ///< [N,L,...,C]
    int64_t headSize = 64;
    int64_t keys = query[1];
    bool causal = false;
    bool hasLowScores = false;  ///< all near -100, where exp(-score) overflows fp32
};

/// The formula, which LibTorch's choice of kernel has no part in.
Tensor attentionByFormula(const std::vector<Tensor>& inputs, const Case& c) {
    const auto heads = [&](const Tensor& x) {
        return x.reshape({x.size(0), x.size(1), -1, c.headSize}).transpose(1, 2);
    };
    Tensor scores = heads(inputs[0]).matmul(heads(inputs[1]).mT()) / std::sqrt(c.headSize);
    if (c.causal) scores = scores + at::full({c.keys, c.keys}, -1e30).triu(1);
    return scores.softmax(-1).matmul(heads(inputs[2])).transpose(1, 2).reshape(c.query);
}

/// The output and the three gradients, in a row.
Tensor differentiate(const Case& c, Device device,
                     const std::function<Tensor(const std::vector<Tensor>&)>& forward) {
    Shape context = c.query;
    context[1] = c.keys;
    const std::vector inputs{random("query", c.query, device), random("key", context, device),
                             random("value", context, device)};
    if (c.hasLowScores) {  // in numbers that 16 bits hold exactly
        inputs[0].select(-1, 0).fill_(1);
        inputs[1].select(-1, 0).fill_(-100 * std::sqrt(c.headSize));
    }
    for (const Tensor& input : inputs) input.requires_grad_(true);
    const Tensor output = forward(inputs).to(at::kFloat);
    output.backward(random("direction", c.query, device));
    std::vector parts{output.detach().flatten()};
    for (const Tensor& input : inputs) parts.push_back(input.grad().flatten());
    return at::cat(parts);
}

/// On data-centre GPUs from the H100 on, LibTorch prefers cuDNN's flash attention to its own.
bool isWanted(const std::string& kernel, const Checks& checks, const Case& c) {
    if (checks.device().is_cpu()) return kernel == "flash_attention_for_cpu";
    if (checks.predatesAmpere() || c.headSize > 256) return kernel == "efficient_attention";
    return kernel == "flash_attention" || kernel == "cudnn_attention";
}

/// For queries [N,heads,L,D].
bool fitsOneLaunch(const Shape& shape) {
    constexpr int64_t gridAxis = 65535;
    return shape.at(0) <= gridAxis && shape.at(1) <= gridAxis;
}

void checkCase(Checks& checks, const Case& c) {
    const auto precision = checks.supports(at::kBFloat16) ? at::kBFloat16 : at::kHalf;
    std::vector<OperatorCall> calls;
    const Tensor actual = differentiate(c, checks.device(), [&](const std::vector<Tensor>& in) {
        const Autocast autocast(checks.device().type(), precision);
        Tensor output;
        calls = operatorsCalledBy(
            [&] { output = ops::attention(in[0], in[1], in[2], c.headSize, {.causal = c.causal}); });
        return output;
    });

    constexpr std::string_view prefix = "aten::_scaled_dot_product_";
    std::set<std::string> kernels;
    bool fits = true;
    for (const OperatorCall& call : calls) {
        if (!call.name.starts_with(prefix)) continue;
        kernels.insert(call.name.substr(prefix.size()));
        fits = fits && fitsOneLaunch(call.shape);
    }
    checks.expect(
        c.name + ": kernel", kernels.size() == 1 && isWanted(*kernels.begin(), checks, c) && fits,
        fmt::format("{}{}", fmt::join(kernels, ", "), fits ? "" : ", with too much for one launch"));
    // The large keys magnify the rounding in the queries' gradient.
    if (c.hasLowScores)
        return checks.expectComputed(c.name + ": finite gradients", actual.isfinite().all().item<bool>());
    const Tensor exact =
        differentiate(c, at::kCPU, [&](const auto& in) { return attentionByFormula(in, c); });
    checks.compare(c.name + ": output and gradients", actual, exact, 2e-2);
}

/// On half a tile of keys, where the mask is turned into a bias by our own code.
void checkMask(Checks& checks) {
    const Case c{"masked", {2, 192, 2, 64}};
    const auto on = [&](Device device, at::ScalarType precision) {
        const Tensor mask = (at::arange(384) % 3 > 0).view({2, 1, 1, 192}).to(device);
        return differentiate(c, device, [&](const std::vector<Tensor>& in) {
            const Autocast autocast(device.type(), precision);
            return ops::attention(in[0], in[1], in[2], c.headSize, {.mask = mask});
        });
    };
    checks.compare("masked: output and gradients", on(checks.device(), at::kHalf), on(at::kCPU, at::kFloat),
                   2e-2);
}

}  // namespace

void checkAttention(Checks& checks) {
    checkMask(checks);
    checkCase(checks, {"over pixels", {2, 144, 128}});
    checkCase(checks, {"over frames", {1, 16, 2, 3, 128}});
    checkCase(checks, {.name = "to text", .query = {2, 144, 128}, .keys = 77});
    checkCase(checks,
              {.name = "low scores on half a tile of keys", .query = {2, 192, 64}, .hasLowScores = true});
    checkCase(checks, {.name = "causal", .query = {2, 77, 128}, .causal = true});
    checkCase(checks, {.name = "the autoencoder's wide head", .query = {1, 32, 512}, .headSize = 512});
    checkCase(checks, {.name = "more heads than a grid has", .query = {1, 2, 257, 256, 8}, .headSize = 8});
    checkCase(checks, {.name = "more rows than a grid has", .query = {65600, 2, 8}, .headSize = 8});
}

}  // namespace reelsmith::gpu
