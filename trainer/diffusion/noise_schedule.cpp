#include "trainer/diffusion/noise_schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace reelsmith {
namespace {

std::vector<double> readBetas(const JsonFile& config) {
    if (config.has("trained_betas")) return config.get<std::vector<double>>("trained_betas");

    const auto kind = config.get<std::string>("beta_schedule", "linear");
    const double first = config.get("beta_start", 1e-4);
    const double last = config.get("beta_end", 0.02);
    std::vector<double> betas(config.size("num_train_timesteps", 1000));
    const auto count = static_cast<double>(betas.size());
    const auto cosineSignal = [&](double t) {
        return std::pow(std::cos((t / count + 0.008) / 1.008 * std::numbers::pi / 2), 2);
    };
    for (size_t i = 0; i < betas.size(); ++i) {
        const auto t = static_cast<double>(i);
        if (kind == "linear") {
            betas[i] = std::lerp(first, last, t / (count - 1));
        } else if (kind == "scaled_linear") {
            betas[i] = std::pow(std::lerp(std::sqrt(first), std::sqrt(last), t / (count - 1)), 2);
        } else if (kind == "squaredcos_cap_v2") {
            betas[i] = std::min(1 - cosineSignal(t + 1) / cosineSignal(t), 0.999);
        } else {
            config.reject("beta_schedule", "must be linear, scaled_linear or squaredcos_cap_v2");
        }
    }
    return betas;
}

}  // namespace

NoiseSchedule::NoiseSchedule(const JsonFile& config)
    : predictsVelocity_(config.get<std::string>("prediction_type", "") == "v_prediction") {
    if (!predictsVelocity_) config.expect("prediction_type", "epsilon");
    config.expect("rescale_betas_zero_snr", false);
    double product = 1;
    for (const double beta : readBetas(config)) alphaBars_.push_back(product *= 1 - beta);
    if (alphaBars_.empty() || !std::ranges::all_of(alphaBars_, [](double a) { return a > 0 && a < 1; })) {
        throw BadInput("{}: every beta must be between 0 and 1", config.path().string());
    }
}

NoiseSchedule::Example NoiseSchedule::corrupt(const Tensor& clean, const Tensor& noise,
                                              const std::vector<int64_t>& timesteps) const {
    Shape column(clean.dim(), 1);
    column[0] = -1;
    const Tensor alphaBars = at::tensor(alphaBars_).index_select(0, at::tensor(timesteps)).view(column);
    const Tensor signal = alphaBars.sqrt().to(clean.device(), at::kFloat);
    const Tensor spread = (1 - alphaBars).sqrt().to(clean.device(), at::kFloat);
    return {signal * clean + spread * noise, predictsVelocity_ ? signal * noise - spread * clean : noise};
}

NoiseSchedule::Estimate NoiseSchedule::interpret(const Tensor& answer, const Tensor& noisy,
                                                 int64_t timestep) const {
    const double signal = std::sqrt(alphaBar(timestep));
    const double spread = std::sqrt(1 - alphaBar(timestep));
    if (predictsVelocity_) return {signal * noisy - spread * answer, signal * answer + spread * noisy};
    return {(noisy - spread * answer) / signal, answer};
}

}  // namespace reelsmith
