// The commands that use a model without training it.

#include <fmt/ranges.h>

#include "trainer/cli/commands.h"
#include "trainer/cli/console.h"
#include "trainer/config/loader.h"
#include "trainer/config/yaml_text.h"
#include "trainer/engine/learner.h"
#include "trainer/engine/memory.h"
#include "trainer/engine/preview_writer.h"
#include "trainer/engine/run_setup.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/registry.h"

namespace reelsmith {
namespace {

Manifest chooseCheckpoint(const RunFolder& run, const std::string& wanted, Log& log) {
    const auto steps = run.checkpointSteps();
    if (steps.empty()) throw BadInput("the run in {} has no checkpoint yet", run.root().string());
    if (wanted.empty()) {
        const SoundCheckpoint found = newestSoundCheckpoint(run, Needed::Weights);
        for (const auto& [step, fault] : found.damaged)
            log.warn(fmt::format("the checkpoint of step {} is damaged: {}", step, fault));
        return found.manifest.value();
    }
    if (wanted == "best") {
        for (const int64_t step : bestCheckpoints(run)) {
            try {
                return verifyCheckpoint(run.checkpoint(step), Needed::Weights);
            } catch (const DamagedCheckpoint& fault) {
                log.warn(fmt::format("the checkpoint of step {} is damaged: {}", step, fault.what()));
            }
        }
        throw BadInput("no sound checkpoint in {} has a validation loss, so there is no best",
                       run.root().string());
    }
    const auto step = std::ranges::find(steps, wanted, [](int64_t each) { return std::to_string(each); });
    if (step == steps.end())
        throw BadInput("there is no checkpoint at step {}; the run has {}", wanted, fmt::join(steps, ", "));
    return verifyCheckpoint(run.checkpoint(*step), Needed::Weights);
}

/// A run's config and one of its checkpoints, or a config alone with the model that it starts from.
class ChosenModel {
public:
    ChosenModel(const Arguments& arguments, Log& log)
        : run_(findRun(arguments)), config_(readConfig(arguments)) {
        if (!run_) {
            recipe_ = makeRecipe(config_, log);
            return;
        }
        const Manifest manifest = chooseCheckpoint(*run_, arguments.step, log);
        // What the weights were trained under is the checkpoint's to say, whatever has been edited since.
        const Config saved = readStoredConfig(config_.schema(), run_->checkpoint(manifest.step));
        for (const Setting& setting : config_.schema().settings) {
            if (!setting.fixedInRun || setting.isPath() ||
                saved.value(setting.key) == config_.value(setting.key))
                continue;
            config_.reject(setting.key,
                           "must stay as the run was trained: " + formatValue(saved.value(setting.key)));
        }
        recipe_ = makeRecipe(config_, log);
        if (frozenDigest(*recipe_, config_) != manifest.frozenDigest)
            log.warn("the frozen weights in model.path are not those that the run was trained with");
        if (arguments.weights == "ema" && !hasAverages(manifest))
            throw BadInput("the checkpoint of step {} has no moving average", manifest.step);
        const bool averaged = arguments.weights.empty() ? hasAverages(manifest) && config_.flag("ema.use")
                                                        : arguments.weights == "ema";
        bindCheckpoint(*recipe_, run_->checkpoint(manifest.step), manifest,
                       averaged ? WeightKind::Averaged : WeightKind::Trained);
        log.info(
            fmt::format("Using the {} weights of step {}", averaged ? "averaged" : "trained", manifest.step));
    }

    const Config& config() const { return config_; }

    Recipe& load(Device device) const {
        loadNetworks(*recipe_, Seed(chooseSeed(config_)), device);
        return *recipe_;
    }

private:
    static std::optional<RunFolder> findRun(const Arguments& arguments) {
        if (fs::is_directory(arguments.source)) {
            RunFolder run(arguments.source);
            run.expectRun();
            return run;
        }
        if (!arguments.step.empty() || !arguments.weights.empty())
            throw BadInput("--step and --weights need a run folder, and {} is not one", arguments.source);
        return std::nullopt;
    }

    Config readConfig(const Arguments& arguments) const {
        TextList overrides = arguments.overrides;
        if (!arguments.prompts.empty()) overrides.push_back("preview.prompts=" + flowList(arguments.prompts));
        return loadConfig(recipeCatalog(), run_ ? run_->config() : fs::path(arguments.source), overrides);
    }

    std::optional<RunFolder> run_;
    Config config_;
    std::unique_ptr<Recipe> recipe_;
};

[[noreturn]] void refuseInUse(const fs::path& folder) {
    throw BadInput("{} is in use; name a new or empty folder", folder.string());
}

void expectUnused(const fs::path& folder) {
    if (fs::exists(folder) && (!fs::is_directory(folder) || !fs::is_empty(folder))) refuseInUse(folder);
}

}  // namespace

Exit sampleCommand(const Arguments& arguments) {
    const fs::path folder =
        arguments.output.empty() ? freshPath("samples", "sample") : fs::path(arguments.output);
    expectUnused(folder);
    Console console;
    const ChosenModel model(arguments, console.log());
    const Compute compute = Compute::choose(model.config());
    const Recipe& recipe = model.load(compute.device);
    const bool hasCache =
        model.config().schema().hasSection("cache");  // filling it would not pay for a few prompts
    Encodings encodings(recipe, hasCache ? model.config().with("cache.mode", "off") : model.config(), compute,
                        console.log());
    fs::create_directories(folder);
    try {
        const auto render = [&](const PreviewSink& sink) {
            renderPreviews(recipe, compute, encodings, sink, [] {});
        };
        for (const auto& entry : writeVideos(folder, model.config(), render))
            fmt::print("{}\n", entry.video.string());
    } catch (const c10::Error& error) {
        throw std::runtime_error(describeFailure(error, model.config(), Activity::Sampling));
    }
    return Exit::Done;
}

Exit exportCommand(const Arguments& arguments) {
    const fs::path folder = arguments.output;
    expectUnused(folder);
    Console console;
    const ChosenModel model(arguments, console.log());
    Recipe& recipe = model.load(at::kCPU);
    for (const Network& network : recipe.networks()) network.parameters->ensureLoaded();
    const auto write = [&](const fs::path& partial) {
        recipe.exportTo(partial, floatType(arguments.precision));
    };
    if (!publishFolder(folder, write)) refuseInUse(folder);
    fmt::print("{}\n", folder.string());
    return Exit::Done;
}

}  // namespace reelsmith
