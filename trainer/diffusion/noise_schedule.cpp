#include "trainer/diffusion/noise_schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "trainer/base/text/strings.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {
namespace {

/// These share DDPM's forward process, and differ only in how they sample.
void checkIsDdpmSchedule(const JsonFile& config) {
    static const std::set<std::string> schedulers{"DDIM",
                                                  "DDIMInverse",
                                                  "DDIMParallel",
                                                  "DDPM",
                                                  "DDPMParallel",
                                                  "DEISMultistep",
                                                  "DPMSolverMultistep",
                                                  "DPMSolverMultistepInverse",
                                                  "DPMSolverSDE",
                                                  "DPMSolverSinglestep",
                                                  "EulerAncestralDiscrete",
                                                  "EulerDiscrete",
                                                  "HeunDiscrete",
                                                  "KDPM2AncestralDiscrete",
                                                  "KDPM2Discrete",
                                                  "LCM",
                                                  "LMSDiscrete",
                                                  "PNDM",
                                                  "SASolver",
                                                  "TCD",
                                                  "UniPCMultistep"};
    const auto name = config.get<std::string>("_class_name", "DDIMScheduler");
    if (!schedulers.contains(replaceAll(name, "Scheduler", "")))
        config.reject("_class_name", fmt::format("is {}, whose noise is not that of DDPM", name));
    config.expect("use_flow_sigmas", false);
    config.expect("timestep_type", "discrete");
}

std::vector<double> readBetas(const JsonFile& config) {
    if (config.has("trained_betas")) return config.get<std::vector<double>>("trained_betas");

    const auto betaSchedule = config.get<std::string>("beta_schedule", "linear");
    const double first = config.get("beta_start", 1e-4);
    const double last = config.get("beta_end", 0.02);
    std::vector<double> betas(config.size("num_train_timesteps", 1000));
    const auto count = static_cast<double>(betas.size());
    const auto cosineAlphaBar = [&](double t) {
        return std::pow(std::cos((t / count + 0.008) / 1.008 * std::numbers::pi / 2), 2);
    };
    for (size_t i = 0; i < betas.size(); ++i) {
        const auto t = static_cast<double>(i);
        if (betaSchedule == "linear") {
            betas[i] = std::lerp(first, last, t / (count - 1));
        } else if (betaSchedule == "scaled_linear") {
            betas[i] = std::pow(std::lerp(std::sqrt(first), std::sqrt(last), t / (count - 1)), 2);
        } else if (betaSchedule == "squaredcos_cap_v2") {
            betas[i] = std::min(1 - cosineAlphaBar(t + 1) / cosineAlphaBar(t), 0.999);
        } else {
            config.reject("beta_schedule", "must be linear, scaled_linear or squaredcos_cap_v2");
        }
    }
    return betas;
}

/// Shifts and scales sqrt(alpha) so that the first timestep keeps its value and the last has an SNR of 0.
void rescaleZeroTerminalSnr(std::vector<double>& alphasCumprod) {
    const double first = std::sqrt(alphasCumprod.front());
    const double last = std::sqrt(alphasCumprod.back());
    for (double& alphaCumprod : alphasCumprod)
        alphaCumprod = std::pow(first * (std::sqrt(alphaCumprod) - last) / (first - last), 2);
}

}  // namespace

NoiseSchedule::NoiseSchedule(const JsonFile& config)
    : predictsVelocity_(config.get<std::string>("prediction_type", "") == "v_prediction") {
    checkIsDdpmSchedule(config);
    if (!predictsVelocity_) config.expect("prediction_type", "epsilon");
    double product = 1;
    for (const double beta : readBetas(config)) alphasCumprod_.push_back(product *= 1 - beta);
    if (alphasCumprod_.empty() ||
        !std::ranges::all_of(alphasCumprod_, [](double a) { return a > 0 && a < 1; })) {
        throw BadInput("{}: every beta must be between 0 and 1", config.path().string());
    }
    if (!config.get("rescale_betas_zero_snr", false)) return;
    if (!predictsVelocity_ || numTrainTimesteps() < 2) {
        config.reject("rescale_betas_zero_snr",
                      "needs v prediction: in pure noise, the noise tells nothing of the clip");
    }
    rescaleZeroTerminalSnr(alphasCumprod_);
}

NoiseSchedule::NoisyBatch NoiseSchedule::addNoise(const Tensor& latents, const Tensor& noise,
                                                  const std::vector<int64_t>& timesteps) const {
    Shape broadcastShape(latents.dim(), 1);
    broadcastShape[0] = -1;
    const Tensor alphasCumprod =
        at::tensor(alphasCumprod_).index_select(0, at::tensor(timesteps)).view(broadcastShape);
    const Tensor sqrtAlpha = toDevice(alphasCumprod.sqrt().to(at::kFloat), latents.device());
    const Tensor sqrtOneMinusAlpha = toDevice((1 - alphasCumprod).sqrt().to(at::kFloat), latents.device());
    return {sqrtAlpha * latents + sqrtOneMinusAlpha * noise,
            predictsVelocity_ ? sqrtAlpha * noise - sqrtOneMinusAlpha * latents : noise};
}

Tensor NoiseSchedule::loss(const Tensor& modelPred, const Tensor& target,
                           const std::vector<int64_t>& timesteps, double snrGamma) const {
    if (snrGamma == 0) return at::mse_loss(modelPred.to(at::kFloat), target);
    std::vector<double> weights;
    for (const int64_t timestep : timesteps) {
        const double snr = alphaCumprod(timestep) / (1 - alphaCumprod(timestep));
        // The formula gives pure noise no weight, yet that is where sampling starts.
        weights.push_back(snr == 0 ? 1 : std::min(snr, snrGamma) / (predictsVelocity_ ? snr + 1 : snr));
    }
    const Tensor perSample = (modelPred.to(at::kFloat) - target).square().flatten(1).mean(1);
    return (perSample * toDevice(at::tensor(weights).to(perSample.scalar_type()), perSample.device())).mean();
}

NoiseSchedule::Prediction NoiseSchedule::convertModelOutput(const Tensor& modelOutput, const Tensor& sample,
                                                            int64_t timestep) const {
    const double sqrtAlpha = std::sqrt(alphaCumprod(timestep));
    const double sqrtOneMinusAlpha = std::sqrt(1 - alphaCumprod(timestep));
    if (predictsVelocity_)
        return {sqrtAlpha * sample - sqrtOneMinusAlpha * modelOutput,
                sqrtAlpha * modelOutput + sqrtOneMinusAlpha * sample};
    return {(sample - sqrtOneMinusAlpha * modelOutput) / sqrtAlpha, modelOutput};
}

}  // namespace reelsmith
