#pragma once

#include "tests/support/testing.h"
#include "trainer/weights/parameter_set.h"

namespace reelsmith::testing {

inline constexpr double oracleTolerance = 1e-4;

/// A file written by tests/oracle/make_fixtures.py. Only tests that are named `…_oracle` wait for that.
inline fs::path fixture(const fs::path& name) {
    if (!QCoreApplication::arguments().value(1).endsWith("_oracle"))
        throw std::logic_error("a test that reads fixtures needs a name that ends with _oracle");
    return REELSMITH_FIXTURES / name;
}

inline NamedTensors fixtureTensors(const std::string& name) {
    return TensorFile(fixture(name + ".safetensors")).readAll();
}

inline double relativeError(const Tensor& actual, const Tensor& expected) {
    if (actual.sizes() != expected.sizes()) return INFINITY;
    return ((actual.to(at::kDouble) - expected).norm() / expected.to(at::kDouble).norm()).item<double>();
}

inline void loadForGradients(ParameterSet& parameters, TensorFile file) {
    parameters.loader().bind(std::move(file));
    parameters.residency().load(at::kCPU, Seed());
    for (const auto& [name, tensor] : parameters.tensors())
        tensor.requires_grad_(parameters.isTrainable(name));
}

/// The largest relative error of any one parameter's gradient. Some
/// gradients, such as a key's bias, are zero but for rounding, so none counts as below 1% of the mean size.
inline double worstGradientError(const ParameterSet& parameters, const NamedTensors& expected) {
    NamedTensors tensors = parameters.tensors();
    std::erase_if(tensors, [&](const auto& entry) { return !parameters.isTrainable(entry.first); });
    if (tensors.empty()) return INFINITY;
    const auto size = [&](const std::string& name) {
        return expected.at("grad." + name).norm().item<double>();
    };
    double floor = 0;
    for (const auto& entry : tensors) floor += 0.01 * size(entry.first) / static_cast<double>(tensors.size());
    double worst = 0;
    for (const auto& [name, tensor] : tensors) {
        const double error =
            (tensor.grad() - expected.at("grad." + name)).norm().item<double>() / std::max(size(name), floor);
        if (std::isnan(error)) return error;
        worst = std::max(worst, error);
    }
    return worst;
}

/// Likewise, after the backward pass from `output` along the expected "direction".
inline double worstGradientError(const ParameterSet& parameters, const Tensor& output,
                                 const NamedTensors& expected) {
    (output * expected.at("direction")).sum().backward();
    return worstGradientError(parameters, expected);
}

}  // namespace reelsmith::testing

/// Also prints the error, so that a run of the tests gives the figures in the manual.
#define VERIFY_WITHIN(error, bound)             \
    do {                                        \
        const double measured_ = (error);       \
        qInfo("%.1e  %s", measured_, #error);   \
        QVERIFY2(measured_ <= (bound), #error); \
    } while (false)
