#include "trainer/ops/adamw_8bit.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <numeric>

namespace reelsmith::adamw8bit {
namespace {

Codebook makeCodebook(bool isSigned) {
    std::vector<double> values{0, 1};
    for (int decade = 0; decade < 7; ++decade) {
        const int divisions = (isSigned ? 1 : 2) << decade;
        for (int i = 0; i < divisions; ++i) {
            const double value = std::lerp(0.1, 1, (i + 0.5) / divisions) * std::pow(10, decade - 6);
            values.push_back(value);
            if (isSigned) values.push_back(-value);
        }
    }
    std::ranges::sort(values);
    Codebook book{};
    for (int code = 0; code < codeCount; ++code) {
        book.values[code] = static_cast<float>(values.at(code));
        book.bounds[code] = static_cast<float>(std::midpoint(values[std::max(code - 1, 0)], values[code]));
    }
    return book;
}

const Codebook* codebookOn(Device device, bool isSigned) {
    if (device.is_cpu()) return &codebook(isSigned);
    static std::mutex mutex;
    static auto& copies =
        *new std::map<std::pair<int, bool>, Tensor>;  // never freed: CUDA may be gone by then
    const std::scoped_lock lock(mutex);
    Tensor& copy = copies[{device.index(), isSigned}];
    if (!copy.defined()) {
        Codebook book = codebook(isSigned);
        copy = at::from_blob(&book, {sizeof book}, at::kByte).to(device);
    }
    return static_cast<const Codebook*>(copy.const_data_ptr());
}

}  // namespace

const Codebook& codebook(bool isSigned) {
    static const std::array books{makeCodebook(false), makeCodebook(true)};
    return books.at(isSigned ? 1 : 0);
}

Arguments makeArguments(const Tensor& param, const Tensor& grad, at::TensorList state, int64_t step,
                        double lr, double beta1, double beta2, double eps, double weightDecay) {
    TORCH_CHECK(param.is_contiguous() && grad.is_contiguous());
    const auto moment = [&](size_t index) {
        return Moment{state.at(index).data_ptr<uint8_t>(), state.at(2 + index).data_ptr<float>(),
                      codebookOn(param.device(), /*isSigned=*/index == 0)};
    };
    const auto biasCorrection = [&](double beta) { return 1 - std::pow(beta, static_cast<double>(step)); };
    return {.param = param.data_ptr<float>(),
            .grad = grad.data_ptr<float>(),
            .expAvg = moment(0),
            .expAvgSq = moment(1),
            .count = param.numel(),
            .rates = {.oneMinusBeta1 = static_cast<float>(1 - beta1),
                      .oneMinusBeta2 = static_cast<float>(1 - beta2),
                      .rsqrtBiasCorrection2 = static_cast<float>(1 / std::sqrt(biasCorrection(beta2))),
                      .eps = static_cast<float>(eps),
                      .stepSize = static_cast<float>(lr / biasCorrection(beta1)),
                      .decayFactor = static_cast<float>(1 - lr * weightDecay)}};
}

}  // namespace reelsmith::adamw8bit
