#pragma once

#include "tests/support/oracle.h"

namespace reelsmith::testing {

using TensorFunction = std::function<Tensor(const std::vector<Tensor>&)>;

/// The result of `compute` for random inputs of these shapes, and then their gradients.
inline std::vector<Tensor> withGradients(const std::vector<Shape>& shapes, at::ScalarType type,
                                         const TensorFunction& compute) {
    std::vector<Tensor> in;
    in.reserve(shapes.size());
    for (const Shape& shape : shapes)
        in.push_back(at::randn(shape, makeGenerator(Seed(std::ssize(in)))).to(type).requires_grad_());
    std::vector<Tensor> all{compute(in)};
    all[0].backward(at::randn(all[0].sizes(), makeGenerator(Seed(-1))).to(all[0].scalar_type()));
    for (const Tensor& each : in) all.push_back(each.grad());
    return all;
}

}  // namespace reelsmith::testing
