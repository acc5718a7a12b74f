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
void expectDiscreteDiffusion(const JsonFile& config) {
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

/// Stretches the signal's amplitude so that the first timestep keeps its own and the last has none.
void endInPureNoise(std::vector<double>& alphaBars) {
    const double first = std::sqrt(alphaBars.front());
    const double last = std::sqrt(alphaBars.back());
    for (double& alphaCumprod : alphaBars)
        alphaCumprod = std::pow(first * (std::sqrt(alphaCumprod) - last) / (first - last), 2);
}

}  // namespace

NoiseSchedule::NoiseSchedule(const JsonFile& config)
    : predictsVelocity_(config.get<std::string>("prediction_type", "") == "v_prediction") {
    expectDiscreteDiffusion(config);
    if (!predictsVelocity_) config.expect("prediction_type", "epsilon");
    double product = 1;
    for (const double beta : readBetas(config)) alphaBars_.push_back(product *= 1 - beta);
    if (alphaBars_.empty() || !std::ranges::all_of(alphaBars_, [](double a) { return a > 0 && a < 1; })) {
        throw BadInput("{}: every beta must be between 0 and 1", config.path().string());
    }
    if (!config.get("rescale_betas_zero_snr", false)) return;
    if (!predictsVelocity_ || length() < 2) {
        config.reject("rescale_betas_zero_snr",
                      "needs v prediction: in pure noise, the noise tells nothing of the clip");
    }
    endInPureNoise(alphaBars_);
}

NoiseSchedule::Example NoiseSchedule::addNoise(const Tensor& clean, const Tensor& noise,
                                               const std::vector<int64_t>& timesteps) const {
    Shape column(clean.dim(), 1);
    column[0] = -1;
    const Tensor alphaBars = at::tensor(alphaBars_).index_select(0, at::tensor(timesteps)).view(column);
    const Tensor signal = toDevice(alphaBars.sqrt().to(at::kFloat), clean.device());
    const Tensor spread = toDevice((1 - alphaBars).sqrt().to(at::kFloat), clean.device());
    return {signal * clean + spread * noise, predictsVelocity_ ? signal * noise - spread * clean : noise};
}

Tensor NoiseSchedule::loss(const Tensor& answer, const Tensor& target, const std::vector<int64_t>& timesteps,
                           double gamma) const {
    if (gamma == 0) return at::mse_loss(answer.to(at::kFloat), target);
    std::vector<double> weights;
    for (const int64_t timestep : timesteps) {
        const double snr = alphaCumprod(timestep) / (1 - alphaCumprod(timestep));
        // The formula gives pure noise no weight, yet that is where sampling starts.
        weights.push_back(snr == 0 ? 1 : std::min(snr, gamma) / (predictsVelocity_ ? snr + 1 : snr));
    }
    const Tensor errors = (answer.to(at::kFloat) - target).square().flatten(1).mean(1);
    return (errors * toDevice(at::tensor(weights).to(errors.scalar_type()), errors.device())).mean();
}

NoiseSchedule::Estimate NoiseSchedule::convertModelOutput(const Tensor& answer, const Tensor& noisy,
                                                          int64_t timestep) const {
    const double signal = std::sqrt(alphaCumprod(timestep));
    const double spread = std::sqrt(1 - alphaCumprod(timestep));
    if (predictsVelocity_) return {signal * noisy - spread * answer, signal * answer + spread * noisy};
    return {(noisy - spread * answer) / signal, answer};
}

JsonFile withDiffusionSettings(const JsonFile& scheduler, const Config& config) {
    nlohmann::json json = scheduler.root();
    const std::string& prediction = config.text("diffusion.prediction");
    if (prediction != "model") json["prediction_type"] = prediction == "v" ? "v_prediction" : "epsilon";
    if (config.flag("diffusion.zero_terminal_snr")) {
        if (!json.contains("prediction_type") || json["prediction_type"] != "v_prediction") {
            config.reject("diffusion.zero_terminal_snr", "needs v prediction; set diffusion.prediction to v");
        }
        json["rescale_betas_zero_snr"] = true;
        json["timestep_spacing"] = "trailing";  // so that sampling starts at the last timestep
    }
    return {scheduler.path(), std::move(json)};
}

JsonFile withBetaSettings(const JsonFile& scheduler, const Config& config, bool hasMotion) {
    nlohmann::json json = scheduler.root();
    const auto replace = [&](const std::string& key, nlohmann::json value) {
        json[key] = std::move(value);
        json.erase("trained_betas");
    };
    std::string kind = config.text("diffusion.beta_schedule");
    if (kind == "auto") kind = hasMotion ? "linear" : "model";
    if (kind != "model") replace("beta_schedule", kind);
    for (const std::string key : {"beta_start", "beta_end"}) {
        if (const auto* beta = std::get_if<double>(&config.value("diffusion." + key))) replace(key, *beta);
    }
    json["set_alpha_to_one"] = true;
    json["clip_sample"] = false;
    return withDiffusionSettings({scheduler.path(), std::move(json)}, config);
}

}  // namespace reelsmith
