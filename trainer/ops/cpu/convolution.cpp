#include "trainer/ops/cpu/convolution.h"

#include <torch/csrc/autograd/custom_function.h>

#include "trainer/ops/cpu/blas.h"
#include "trainer/ops/cpu/winograd.h"
#include "trainer/ops/reference.h"

namespace reelsmith::ops::cpu {
namespace {

struct ConvGeometry {
    int64_t stride = 1;
    std::array<int64_t, 2> padding{};
    int64_t widthAxes = 1;  ///< several count as one, along which the kernel must be 1 wide
};

/// Contiguous [count,rows,columns] -> [count,columns,rows]
Tensor transposeBatch(const Tensor& x, int64_t rows, int64_t columns) {
    if (rows == 1 || columns == 1) return x;
    Tensor result = at::empty({x.size(0), columns, rows});
    const float* from = x.data_ptr<float>();
    auto* to = result.data_ptr<float>();
    parallelFor(x.size(0), [&](int64_t begin, int64_t end) {
        for (int64_t start = begin * rows * columns; start < end * rows * columns; start += rows * columns)
            transposeBlock(rows, columns, {from + start, columns}, {to + start, rows});
    });
    return result;
}

/// As [out,in,h,w], with its channels last in memory.
Tensor asKernel(const Tensor& weight) {
    const auto size = weight.sizes();
    return transposeBatch(weight, size[1], size[2] * size[3])
        .view({size[0], size[2], size[3], size[1]})
        .permute({0, 3, 1, 2});
}

/// As [N,H,W,C].
Tensor asImages(const Tensor& x, int64_t widthAxes) {
    const int64_t height = x.size(-2 - widthAxes);
    const int64_t width = c10::multiply_integers(x.sizes().slice(x.dim() - 1 - widthAxes, widthAxes));
    return x.view({-1, height, width, x.size(-1)});
}

Tensor channelsFirst(const Tensor& images) {
    return images.permute({0, 3, 1, 2});
}

Tensor channelsLast(const Tensor& images) {
    return images.defined() ? images.permute({0, 2, 3, 1}).contiguous() : images;
}

bool usesWinograd(const Tensor& images, const Tensor& weight, const ConvGeometry& geometry) {
    return geometry.stride == 1 && geometry.padding == std::array<int64_t, 2>{1, 1} &&
           winograd::isProfitable(images.sizes(), weight.sizes());
}

/// The gradients of the images, of the weights as [out,h,w,in], and of the bias, where `outputMask` asks.
std::array<Tensor, 3> convolutionBackward(const Tensor& grad, const Tensor& images, const Tensor& weight,
                                          const ConvGeometry& geometry, std::array<bool, 3> outputMask) {
    if (usesWinograd(images, weight, geometry)) {
        const Tensor gradWeight = outputMask[1] ? winograd::weightGradient(grad, images) : Tensor();
        return {outputMask[0] ? winograd::inputGradient(grad, weight) : Tensor(), gradWeight,
                outputMask[2] ? grad.flatten(0, 2).sum(0) : Tensor()};
    }
    const auto [gradInput, gradKernel, gradBias] = at::convolution_backward(
        channelsFirst(grad), channelsFirst(images), asKernel(weight), weight.sizes().slice(0, 1),
        {geometry.stride, geometry.stride}, geometry.padding, {1, 1}, /*transposed=*/false, {0, 0},
        /*groups=*/1, outputMask);
    return {channelsLast(gradInput), channelsLast(gradKernel), gradBias};
}

struct ConvolutionFunction : torch::autograd::Function<ConvolutionFunction> {
    using Context = torch::autograd::AutogradContext;

    static Tensor forward(Context* context, const Tensor& x, const Tensor& weight, const Tensor& bias,
                          const ConvGeometry& geometry) {
        context->save_for_backward({weight.requires_grad() ? x : Tensor(), weight});
        context->saved_data = {{"shape", x.sizes()},
                               {"geometry", Shape{geometry.stride, geometry.padding[0], geometry.padding[1],
                                                  geometry.widthAxes}}};
        const at::AutoDispatchBelowADInplaceOrView belowAutograd;
        const Tensor images = asImages(x, geometry.widthAxes);
        const Tensor y = usesWinograd(images, weight, geometry)
                             ? winograd::convolve(images, weight, bias)
                             : channelsLast(at::conv2d(channelsFirst(images), asKernel(weight), bias,
                                                       geometry.stride, geometry.padding));
        Shape shape = x.sizes().vec();
        shape[x.dim() - 2 - geometry.widthAxes] = y.size(1);
        if (geometry.widthAxes == 1) shape[x.dim() - 2] = y.size(2);
        shape.back() = y.size(3);
        return y.view(shape);
    }

    static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& grads) {
        const std::vector<Tensor> saved = context->get_saved_variables();
        const Tensor& weight = saved[1];
        const Shape shape = context->saved_data["shape"].toIntVector();
        const Shape numbers = context->saved_data["geometry"].toIntVector();
        const ConvGeometry geometry{numbers[0], {numbers[1], numbers[2]}, numbers[3]};
        const std::array outputMask{context->needs_input_grad(0), context->needs_input_grad(1),
                                    context->needs_input_grad(2)};
        const at::AutoDispatchBelowADInplaceOrView belowAutograd;
        // Unless the weights train, only the shape of x matters.
        const Tensor x = saved[0].defined() ? saved[0] : at::empty(shape);
        const auto [gradInput, gradKernel, gradBias] =
            convolutionBackward(asImages(grads[0].contiguous(), geometry.widthAxes),
                                asImages(x, geometry.widthAxes), weight, geometry, outputMask);
        const int64_t taps = weight.size(2) * weight.size(3);
        return {
            outputMask[0] ? gradInput.view(shape) : Tensor(),
            outputMask[1] ? transposeBatch(gradKernel, taps, weight.size(1)).view(weight.sizes()) : Tensor(),
            outputMask[2] ? gradBias : Tensor(), Tensor()};
    }
};

}  // namespace

Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t stride, int64_t padding,
              int64_t groups) {
    if (groups != 1 || !bias.defined() || !supportsBrgemm(x))
        return reference::conv2d(x, weight, bias, stride, padding, groups);
    return ConvolutionFunction::apply(x.contiguous(), weight.contiguous(), bias.contiguous(),
                                      ConvGeometry{stride, {padding, padding}});
}

Tensor temporalConv(const Tensor& x, const Tensor& weight, const Tensor& bias) {
    if (!bias.defined() || !supportsBrgemm(x)) return reference::temporalConv(x, weight, bias);
    return ConvolutionFunction::apply(x.contiguous(), weight.contiguous(), bias.contiguous(),
                                      ConvGeometry{.padding = {1, 0}, .widthAxes = 2});
}

}  // namespace reelsmith::ops::cpu
