#include "trainer/diffusion/scheduler_config.h"

namespace reelsmith {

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
    std::string betaSchedule = config.text("diffusion.beta_schedule");
    if (betaSchedule == "auto") betaSchedule = hasMotion ? "linear" : "model";
    if (betaSchedule != "model") replace("beta_schedule", betaSchedule);
    for (const std::string key : {"beta_start", "beta_end"}) {
        if (const auto* beta = std::get_if<double>(&config.value("diffusion." + key))) replace(key, *beta);
    }
    json["set_alpha_to_one"] = true;
    json["clip_sample"] = false;
    return withDiffusionSettings({scheduler.path(), std::move(json)}, config);
}

}  // namespace reelsmith
