#include "trainer/estimate/fake_tensor/meta_kernels.h"

#include <bit>

#include "trainer/estimate/fake_tensor/fake_tensor_mode.h"

namespace reelsmith {
namespace {

using Kind = KernelClass::Kind;

/// The nearest power of two, up to a size beyond which speed changes little.
int64_t sizeClass(int64_t size, int64_t largest) {
    const auto nearest = std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(size + size / 2, 1)));
    return std::min(static_cast<int64_t>(nearest), largest);
}

double elements(const Tensor& tensor) {
    return static_cast<double>(tensor.numel());
}

Tensor emptyIf(bool outputMask, at::IntArrayRef shape, const Tensor& like,
               at::MemoryFormat format = at::MemoryFormat::Contiguous) {
    return outputMask ? at::empty(shape, like.options(), format) : Tensor();
}

/// What a convolution holds while it runs: its operands in one format, and on the CPU the weights again in
/// oneDNN's blocked layout.
struct ConvOperands {
    ConvOperands(const Tensor& images, const Tensor& filters)
        : format(images.dim() < 4 ? at::MemoryFormat::Contiguous : images.suggest_memory_format()),
          input(images.contiguous(format)),
          weight(filters.contiguous(format)),
          blocked(FakeTensorMode::simulatesCuda() ? Tensor() : at::empty_like(weight)) {}

    /// `positions` is the output, or for a transposed convolution the input.
    void trace(const Tensor& positions, int passes) const {
        traceMemoryTraffic(passes * (input.nbytes() + positions.nbytes() + 2 * weight.nbytes()));
        const double flop = 2 * elements(positions) * elements(weight) / static_cast<double>(weight.size(0));
        traceWork({Kind::Convolution, sizeClass(std::min(weight.size(0), weight.size(1)), 256)},
                  passes * flop);
    }

    at::MemoryFormat format;
    Tensor input;
    Tensor weight;
    Tensor blocked;
};

// (input, weight, bias, stride, padding, dilation, transposed, output_padding, groups)
Results convolution(Values in) {
    const ConvOperands operands(in[0].toTensor(), in[1].toTensor());
    const bool transposed = in[6].toBool();
    Shape shape{operands.input.size(0),
                transposed ? operands.weight.size(1) * in[8].toInt() : operands.weight.size(0)};
    for (int64_t d = 2; d < operands.input.dim(); ++d) {
        const auto along = [&](size_t argument) {
            const Shape values = in[argument].toIntVector();
            return values.at(values.size() == 1 ? 0 : d - 2);
        };
        const int64_t lost = along(5) * (operands.weight.size(d) - 1) + 1 - 2 * along(4);
        shape.push_back(transposed ? (operands.input.size(d) - 1) * along(3) + lost + along(7)
                                   : (operands.input.size(d) - lost) / along(3) + 1);
    }
    const Tensor output = emptyIf(true, shape, operands.input, operands.format);
    operands.trace(transposed ? operands.input : output, 1);
    return {output};
}

// (gradient, input, weight, bias_sizes, stride, padding, dilation, transposed, output_padding, groups, mask)
Results convolutionBackward(Values in) {
    const ConvOperands operands(in[1].toTensor(), in[2].toTensor());
    const Tensor gradient = in[0].toTensor().contiguous(operands.format);
    const std::vector<bool> outputMask = in[10].toBoolList().vec();
    operands.trace(in[7].toBool() ? operands.input : gradient,
                   (outputMask[0] ? 1 : 0) + (outputMask[1] ? 1 : 0));
    return {emptyIf(outputMask[0], operands.input.sizes(), operands.input, operands.format),
            emptyIf(outputMask[1], operands.weight.sizes(), operands.weight, operands.format),
            emptyIf(outputMask[2], {gradient.size(1)}, operands.weight)};
}

Results normResults(const Tensor& input, at::IntArrayRef statistics) {
    traceWork({Kind::Norm}, elements(input));
    return {at::empty_like(input), emptyIf(true, statistics, input), emptyIf(true, statistics, input)};
}

/// The last argument says which of input, weight and bias want a gradient.
Results normGradients(Values in, const Tensor& input, at::IntArrayRef weight) {
    const Tensor gradient = in[0].toTensor().contiguous(input.suggest_memory_format());
    const std::vector<bool> outputMask = in.back().toBoolList().vec();
    traceWork({Kind::Norm}, 2 * elements(gradient));
    return {outputMask[0] ? at::empty_like(input) : Tensor(), emptyIf(outputMask[1], weight, input),
            emptyIf(outputMask[2], weight, input)};
}

// (input, weight, bias, N, C, HxW, groups, eps)
Results groupNorm(Values in) {
    const Tensor& input = in[0].toTensor();
    // CUDA's kernel takes and gives channels first.
    return normResults(FakeTensorMode::simulatesCuda() ? input.contiguous() : input,
                       {in[3].toInt(), in[6].toInt()});
}

// (gradient, input, mean, rstd, weight, N, C, HxW, groups, mask)
Results groupNormBackward(Values in) {
    return normGradients(in, in[1].toTensor(), {in[6].toInt()});
}

// (input, normalized_shape, weight, bias, eps)
Results layerNorm(Values in) {
    Shape statistics = in[0].toTensor().sizes().vec();
    std::fill_n(statistics.rbegin(), in[1].toIntVector().size(), 1);
    return normResults(in[0].toTensor().contiguous(), statistics);
}

// (gradient, input, normalized_shape, mean, rstd, weight, bias, mask)
Results layerNormBackward(Values in) {
    return normGradients(in, in[1].toTensor().contiguous(), in[2].toIntVector());
}

/// Both are [N,heads,L,D]. The forward pass has two products, and the backward pass five.
void traceAttention(const Tensor& query, const Tensor& key, int products) {
    traceWork({Kind::Attention, sizeClass(key.size(2), 1024), sizeClass(key.size(3), 128)},
              2.0 * products * elements(query) * static_cast<double>(key.size(2)));
}

/// [N,heads,L,D], laid out as [N,L,heads,D].
Tensor emptyLikeHeads(const Tensor& x) {
    return emptyIf(true, {x.size(0), x.size(2), x.size(1), x.size(3)}, x).transpose(1, 2);
}

// (query, key, value, ...)
Results attention(Values in) {
    const Tensor& query = in[0].toTensor();
    traceAttention(query, in[1].toTensor(), 2);
    return {emptyLikeHeads(query), at::empty(query.sizes().slice(0, 3))};
}

// (gradient, query, key, value, ...)
Results attentionBackward(Values in) {
    traceAttention(in[1].toTensor(), in[2].toTensor(), 5);
    // CUDA's kernels sum the queries' gradient in fp32.
    const Tensor sums = FakeTensorMode::simulatesCuda() ? at::empty(in[1].toTensor().sizes()) : Tensor();
    return {emptyLikeHeads(in[1].toTensor()), emptyLikeHeads(in[2].toTensor()),
            emptyLikeHeads(in[3].toTensor())};
}

// (left, right, left's scale, right's scale, bias, result's scale, dtype, ...). It is timed as in 16 bits.
Results scaledMm(Values in) {
    const Tensor& left = in[0].toTensor();
    const Tensor result = at::empty({left.size(0), in[1].toTensor().size(1)}, in[6].toScalarType());
    traceMatmul(left, result);
    return {result};
}

constexpr std::array<std::pair<std::string_view, MetaKernel>, 9> metaKernels{
    {{"aten::_scaled_mm", scaledMm},
     {"aten::convolution", convolution},
     {"aten::convolution_backward", convolutionBackward},
     {"aten::native_group_norm", groupNorm},
     {"aten::native_group_norm_backward", groupNormBackward},
     {"aten::native_layer_norm", layerNorm},
     {"aten::native_layer_norm_backward", layerNormBackward},
     {"aten::_scaled_dot_product_flash_attention_for_cpu", attention},
     {"aten::_scaled_dot_product_flash_attention_for_cpu_backward", attentionBackward}}};

}  // namespace

MetaKernel findMetaKernel(std::string_view operation) {
    for (const auto& [name, metaKernel] : metaKernels) {
        if (name == operation) return metaKernel;
    }
    return nullptr;
}

void traceMatmul(const Tensor& left, const Tensor& result) {
    const int64_t shortest = std::min({left.size(-1), result.size(-1), result.size(-2)});
    traceWork({Kind::Matmul, sizeClass(shortest, 512)},
              2 * elements(result) * static_cast<double>(left.size(-1)));
}

void traceMemoryTraffic(size_t bytes) {
    constexpr int64_t largest = int64_t{1} << 27U;
    int64_t size = 4096;  // below this, it is the call that takes the time
    const auto amount = std::max(static_cast<int64_t>(bytes), size);
    while (size < largest && amount > 3 * size) size *= 8;
    traceWork({Kind::MemoryBound, size}, static_cast<double>(amount));
}

}  // namespace reelsmith
