#include "trainer/cli/commands/selected_model.h"

#include "trainer/base/io/path_hints.h"
#include "trainer/config/loader.h"
#include "trainer/config/yaml/yaml_text.h"
#include "trainer/engine/setup/run_inputs.h"
#include "trainer/engine/setup/starting_point.h"
#include "trainer/optim/ema.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/settings/common_settings.h"
#include "trainer/recipes/registry.h"
#include "trainer/run/checkpoint/checkpoint_choice.h"
#include "trainer/run/settings/saved_config.h"

namespace reelsmith {

namespace {

std::optional<RunFolder> findRun(const Arguments& arguments) {
    if (fs::is_directory(arguments.source)) {
        RunFolder run(arguments.source);
        run.expectRun();
        return run;
    }
    if (!arguments.step.empty() || !arguments.weights.empty())
        throw BadInput("--step and --weights need a run folder, and {}",
                       withPathHint(arguments.source + " is not one", arguments.source));
    return std::nullopt;
}

Config readSourceConfig(const Arguments& arguments, const std::optional<RunFolder>& run) {
    TextList overrides = arguments.overrides;
    if (!arguments.prompts.empty()) overrides.push_back("preview.prompts=" + flowList(arguments.prompts));
    Config config = run ? loadSavedConfig(recipeCatalog(), run->root(), overrides)
                        : loadConfig(recipeCatalog(), arguments.source, overrides);
    // The later prompts of the config belong to its own prompts.
    const std::string later = "preview.later_prompts";
    const auto sets = [&](const std::string& key) {
        return std::ranges::any_of(overrides, [&](const std::string& each) { return each.starts_with(key); });
    };
    if (!config.info().sampling.laterPrompts || !sets("preview.prompts") || sets(later)) return config;
    return config.with(later, TextList());
}

}  // namespace

SelectedModel::SelectedModel(const Arguments& arguments, Log& log)
    : run_(findRun(arguments)), config_(readSourceConfig(arguments, run_)), log_(&log) {
    if (!run_) return;
    manifest_ = chooseCheckpoint(*run_, arguments.step, CheckpointScope::Weights, log);
    // The checkpoint's config says what the weights were trained with, whatever has been edited since.
    const Config saved = readStoredConfig(config_.schema(), run_->checkpoint(manifest_.step));
    for (const Setting& setting : config_.schema().settings) {
        if (!setting.fixedInRun || setting.isPath() || saved.value(setting.key) == config_.value(setting.key))
            continue;
        config_.reject(setting.key,
                       "must stay as the run was trained: " + formatValue(saved.value(setting.key)));
    }
    if (arguments.weights == "ema" && !hasEma(manifest_))
        throw BadInput("the checkpoint of step {} has no moving average", manifest_.step);
    const bool averaged = arguments.weights.empty()
                              ? hasEma(manifest_) && EmaOptions::from(config_).useForEvaluation
                              : arguments.weights == "ema";
    kind_ = averaged ? WeightKind::Ema : WeightKind::Trained;
    log.info(
        fmt::format("Using the {} weights of step {}", averaged ? "averaged" : "trained", manifest_.step));
}

void SelectedModel::dropPreviewInputs() {
    config_ = withoutPreviewInputs(config_);
}

std::unique_ptr<Recipe> SelectedModel::open() const {
    std::unique_ptr<Recipe> recipe;
    const auto model = ModelDescription::of([&] { recipe = makeRecipe(config_, *log_); });
    if (!run_) return recipe;
    bindCheckpoint(*recipe, run_->checkpoint(manifest_.step), manifest_, kind_);
    if (const auto warning = expectSameModel(*recipe, model, config_, *run_, manifest_, makeRecipe))
        log_->warn(*warning);
    return recipe;
}

std::optional<LoraCheckpoint> SelectedModel::openLora() const {
    return run_ ? LoraCheckpoint::open(config_, run_->checkpoint(manifest_.step), manifest_, kind_)
                : std::nullopt;
}

}  // namespace reelsmith
