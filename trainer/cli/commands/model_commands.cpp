// The commands that use a model without training it.

#include "trainer/base/io/new_folder.h"
#include "trainer/base/text/printable.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"
#include "trainer/cli/devices/gpu_setup.h"
#include "trainer/config/loader.h"
#include "trainer/config/yaml_text.h"
#include "trainer/engine/checkpoint/snapshot.h"
#include "trainer/engine/device/host_allocator.h"
#include "trainer/engine/device/memory.h"
#include "trainer/engine/reporting/preview_writer.h"
#include "trainer/engine/setup/data_split.h"
#include "trainer/engine/setup/model_loading.h"
#include "trainer/engine/setup/parallelize.h"
#include "trainer/engine/setup/run_inputs.h"
#include "trainer/engine/setup/starting_point.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/common/lora/lora_export.h"
#include "trainer/recipes/registry.h"
#include "trainer/run/checkpoint/branch.h"
#include "trainer/run/checkpoint/checkpoint_choice.h"
#include "trainer/run/settings/saved_config.h"
#include "trainer/engine/setup/data_loading.h"

namespace reelsmith {
namespace {

/// A run's config and one of its checkpoints, or a config alone with the model that it starts from.
class ChosenModel {
public:
    ChosenModel(const Arguments& arguments, Log& log)
        : run_(findRun(arguments)), config_(readConfig(arguments)), log_(&log) {
        if (!run_) return;
        manifest_ = chooseCheckpoint(*run_, arguments.step, CheckpointScope::Weights, log);
        // The checkpoint's config says what the weights were trained with, whatever has been edited since.
        const Config saved = readStoredConfig(config_.schema(), run_->checkpoint(manifest_.step));
        for (const Setting& setting : config_.schema().settings) {
            if (!setting.fixedInRun || setting.isPath() ||
                saved.value(setting.key) == config_.value(setting.key))
                continue;
            config_.reject(setting.key,
                           "must stay as the run was trained: " + formatValue(saved.value(setting.key)));
        }
        if (arguments.weights == "ema" && !hasEma(manifest_))
            throw BadInput("the checkpoint of step {} has no moving average", manifest_.step);
        const bool averaged = arguments.weights.empty() ? hasEma(manifest_) && config_.flag("ema.use")
                                                        : arguments.weights == "ema";
        kind_ = averaged ? WeightKind::Ema : WeightKind::Trained;
        log.info(fmt::format("Using the {} weights of step {}", averaged ? "averaged" : "trained",
                             manifest_.step));
    }

    const Config& config() const { return config_; }

    /// Opens the base model, which for a run must be the one that it was trained on.
    std::unique_ptr<Recipe> open() const {
        std::unique_ptr<Recipe> recipe;
        const auto model = ModelDescription::of([&] { recipe = makeRecipe(config_, *log_); });
        if (!run_) return recipe;
        bindCheckpoint(*recipe, run_->checkpoint(manifest_.step), manifest_, kind_);
        if (const auto warning = expectSameModel(*recipe, model, config_, *run_, manifest_, makeRecipe))
            log_->warn(*warning);
        return recipe;
    }

    std::optional<LoraCheckpoint> openLoraAlone() const {
        return run_ ? LoraCheckpoint::open(config_, run_->checkpoint(manifest_.step), manifest_, kind_)
                    : std::nullopt;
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
        Config config = run_ ? loadSavedConfig(recipeCatalog(), run_->root(), overrides)
                             : loadConfig(recipeCatalog(), arguments.source, overrides);
        // The later prompts of the config belong to its own prompts.
        const std::string later = "preview.later_prompts";
        const auto sets = [&](const std::string& key) {
            return std::ranges::any_of(overrides,
                                       [&](const std::string& each) { return each.starts_with(key); });
        };
        if (config.schema().find(later) == nullptr || !sets("preview.prompts") || sets(later)) return config;
        return config.with(later, TextList());
    }

    std::optional<RunFolder> run_;
    Config config_;
    Log* log_;
    Manifest manifest_;  // if there is a run
    WeightKind kind_ = WeightKind::Trained;
};

}  // namespace

ExitCode sampleCommand(const Arguments& arguments) {
    const fs::path folder =
        arguments.output.empty() ? timestampedPath("samples", "sample") : fs::path(arguments.output);
    expectEmptyFolder(folder);
    Console console;
    const ChosenModel model(arguments, console.log());
    const std::unique_ptr<Recipe> opened = model.open();
    Recipe& recipe = *opened;
    prepareGpus(model.config());
    const Compute compute = Compute::choose(model.config());
    DistributedContext alone(console.log());
    ParallelStrategy strategy(alone, strategyOptions(model.config(), compute));
    if (releasesFreedMemory(storageRule(model.config(), compute), compute)) releaseFreedMemory();
    try {
        // The frozen weights are kept as in training.
        if (!frozenStorage(model.config()).isPlain()) parallelizeNetworks(recipe, model.config(), strategy);
        loadNetworks(recipe, Seed(chooseSeed(model.config())), compute.device, Activity::Sampling);
        Encodings::Options encoding = encodingOptions(model.config(), compute);
        encoding.cache = {};  // filling it would not pay for a few prompts
        Encodings encodings(recipe.encoders(), encoding, console.log());
        fs::create_directories(folder);
        std::optional<DataSplit> data;
        const auto examples = [&]() -> const Subset& {
            return (data ? *data : data.emplace(recipe, model.config(), console.log())).examples();
        };
        VideoFolder videos(folder, recipe.sourceFps().value_or(model.config().real("preview.fps")));
        renderPreviews(
            recipe, compute, encodings, examples, std::bind_front(&VideoFolder::add, &videos), [] {},
            std::bind_front(&VideoFolder::extend, &videos));
        for (const auto& entry : videos.finish()) printPath(entry.video.native());
    } catch (const c10::Error& error) {
        throw std::runtime_error(describeFailure(error, model.config(), Activity::Sampling));
    }
    return ExitCode::Done;
}

ExitCode exportCommand(const Arguments& arguments) {
    const fs::path folder = arguments.output;
    expectEmptyFolder(folder);
    Console console;
    const ChosenModel model(arguments, console.log());
    const at::ScalarType type = parseDtype(arguments.precision);
    if (std::optional<LoraCheckpoint> lora = model.openLoraAlone()) {
        publishNewFolder(folder,
                         [&](const fs::path& partial) { lora->exportTo(partial, model.config(), type); });
    } else {
        const std::unique_ptr<Recipe> recipe = model.open();
        loadNetworksLazily(*recipe, Seed(chooseSeed(model.config())), at::kCPU);
        for (const Network& network : recipe->networks()) {
            if (recipe->loadsForExport()) network.parameters->residency().ensureLoaded();
        }
        publishNewFolder(folder, [&](const fs::path& partial) { recipe->exportTo(partial, type); });
    }
    printPath(folder.native());
    return ExitCode::Done;
}

ExitCode branchCommand(const Arguments& arguments) {
    Console console;
    const RunFolder branch = branchRun(recipeCatalog(), RunFolder(arguments.source), arguments.step,
                                       arguments.runFolder, console.log());
    printPath(branch.root().native());
    return ExitCode::Done;
}

}  // namespace reelsmith
