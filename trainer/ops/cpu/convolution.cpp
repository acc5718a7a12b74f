#include "trainer/ops/cpu/convolution.h"

#include <torch/csrc/autograd/custom_function.h>

#include "trainer/ops/cpu/blas.h"
#include "trainer/ops/cpu/winograd.h"

namespace reelsmith {
namespace {

/// Contiguous [count,rows,columns] -> [count,columns,rows]
Tensor transposedEach(const Tensor& x, int64_t rows, int64_t columns) {
    if (rows == 1 || columns == 1) return x;
    Tensor result = at::empty({x.size(0), columns, rows});
    const float* from = x.data_ptr<float>();
    auto* to = result.data_ptr<float>();
    inParallel(x.size(0), [&](int64_t begin, int64_t end) {
        for (int64_t start = begin * rows * columns; start < end * rows * columns; start += rows * columns)
            transposeBlock(rows, columns, {from + start, columns}, {to + start, rows});
    });
    return result;
}

/// As [out,in,h,w], with its channels last in memory.
Tensor asKernel(const Tensor& weight) {
    const auto size = weight.sizes();
    return transposedEach(weight, size[1], size[2] * size[3])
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

bool takesWinograd(const Tensor& images, const Tensor& weight, const Sliding& sliding) {
    return sliding.stride == 1 && sliding.padding == std::array<int64_t, 2>{1, 1} &&
           winograd::pays(images.sizes(), weight.sizes());
}

/// Those that are `wanted` of the images, of the weights as [out,h,w,in], and of the bias.
std::array<Tensor, 3> convolutionGradients(const Tensor& gradient, const Tensor& images, const Tensor& weight,
                                           const Sliding& sliding, std::array<bool, 3> wanted) {
    if (takesWinograd(images, weight, sliding)) {
        const Tensor ofWeight = wanted[1] ? winograd::weightGradient(gradient, images) : Tensor();
        return {wanted[0] ? winograd::inputGradient(gradient, weight) : Tensor(), ofWeight,
                wanted[2] ? gradient.flatten(0, 2).sum(0) : Tensor()};
    }
    const auto [ofImages, ofKernel, ofBias] =
        at::convolution_backward(channelsFirst(gradient), channelsFirst(images), asKernel(weight),
                                 weight.sizes().slice(0, 1), {sliding.stride, sliding.stride},
                                 sliding.padding, {1, 1}, /*transposed=*/false, {0, 0}, /*groups=*/1, wanted);
    return {channelsLast(ofImages), channelsLast(ofKernel), ofBias};
}

struct CpuConvolution : torch::autograd::Function<CpuConvolution> {
    using Context = torch::autograd::AutogradContext;

    static Tensor forward(Context* context, const Tensor& x, const Tensor& weight, const Tensor& bias,
                          const Sliding& sliding) {
        context->save_for_backward({weight.requires_grad() ? x : Tensor(), weight});
        context->saved_data = {
            {"shape", x.sizes()},
            {"sliding", Shape{sliding.stride, sliding.padding[0], sliding.padding[1], sliding.widthAxes}}};
        const at::AutoDispatchBelowADInplaceOrView plainly;
        const Tensor images = asImages(x, sliding.widthAxes);
        const Tensor y = takesWinograd(images, weight, sliding)
                             ? winograd::convolve(images, weight, bias)
                             : channelsLast(at::conv2d(channelsFirst(images), asKernel(weight), bias,
                                                       sliding.stride, sliding.padding));
        Shape shape = x.sizes().vec();
        shape[x.dim() - 2 - sliding.widthAxes] = y.size(1);
        if (sliding.widthAxes == 1) shape[x.dim() - 2] = y.size(2);
        shape.back() = y.size(3);
        return y.view(shape);
    }

    static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& gradients) {
        const std::vector<Tensor> saved = context->get_saved_variables();
        const Tensor& weight = saved[1];
        const Shape shape = context->saved_data["shape"].toIntVector();
        const Shape numbers = context->saved_data["sliding"].toIntVector();
        const Sliding sliding{numbers[0], {numbers[1], numbers[2]}, numbers[3]};
        const std::array wanted{context->needs_input_grad(0), context->needs_input_grad(1),
                                context->needs_input_grad(2)};
        const at::AutoDispatchBelowADInplaceOrView plainly;
        // Unless the weights train, only the shape of x matters.
        const Tensor x = saved[0].defined() ? saved[0] : at::empty(shape);
        const auto [ofImages, ofKernel, ofBias] =
            convolutionGradients(asImages(gradients[0].contiguous(), sliding.widthAxes),
                                 asImages(x, sliding.widthAxes), weight, sliding, wanted);
        const int64_t taps = weight.size(2) * weight.size(3);
        return {wanted[0] ? ofImages.view(shape) : Tensor(),
                wanted[1] ? transposedEach(ofKernel, taps, weight.size(1)).view(weight.sizes()) : Tensor(),
                wanted[2] ? ofBias : Tensor(), Tensor()};
    }
};

}  // namespace

Tensor cpuConvolution(const Tensor& x, const Tensor& weight, const Tensor& bias, const Sliding& sliding) {
    return CpuConvolution::apply(x.contiguous(), weight.contiguous(), bias.contiguous(), sliding);
}

}  // namespace reelsmith
