#include "trainer/engine/setup/run_inputs.h"

#include "trainer/dataloader/cache/encoding_cache.h"
#include "trainer/engine/setup/starting_point.h"
#include "trainer/engine/trainable.h"
#include "trainer/weights/lora_files.h"

namespace reelsmith {
namespace {

enum class Digested : uint8_t { Frozen, Trained };

/// Of what the model's own files hold.
std::string digestOf(Digested which, Recipe& recipe, const Config& config) {
    auto trained = selectTrainableParameters(recipe, config);
    std::string digests;
    for (const Network& network : recipe.networks()) {
        digests += digest(*network.parameters, [&](const std::string& name) {
            return trained[network.name].contains(name) == (which == Digested::Trained);
        });
    }
    return digest(digests);
}

std::set<std::string> adaptedConvolutions(Recipe& recipe) {
    std::set<std::string> layers;
    for (const Network& network : recipe.networks()) {
        const auto shapes = network.parameters->shapes();
        for (const auto& [name, shape] : shapes) {
            if (shape.size() != 4 || !name.ends_with(".weight")) continue;
            const std::string layer = name.substr(0, name.rfind('.') + 1);
            if (shapes.contains(layer + loraB)) layers.insert(fmt::format("{}.{}", network.name, layer));
        }
    }
    return layers;
}

auto loraMetadataOf(Recipe& recipe) {
    decltype(Manifest::loraMetadata) all;
    for (const Network& network : recipe.networks()) {
        const auto& metadata = network.parameters->lora.metadata;
        if (!metadata.empty()) all[network.name] = metadata;
    }
    return all;
}

/// `saved`, or if that has only the frozen weights' digest, a later checkpoint that has all.
Manifest newestModelRecord(const RunFolder& run, const Manifest& saved) {
    if (!saved.startDigest.empty()) return saved;
    try {
        const std::vector<int64_t> steps = run.checkpointSteps();
        return steps.empty() ? saved : readManifest(run.checkpoint(steps.back()));
    } catch (const DamagedCheckpoint&) {
        return saved;
    }
}

}  // namespace

Manifest inputManifest(const Job& job, const std::optional<Manifest>& checkpoint) {
    const bool knowsStart = checkpoint && !checkpoint->startDigest.empty();
    return {.clips = std::ssize(job.data.training().members),
            .samplesPerStep = job.plan.samplesPerStep(),
            .dataDigest = job.data.trainingDigest(),
            .validationDigest = job.data.validationDigest(),
            .frozenDigest =
                checkpoint ? checkpoint->frozenDigest : digestOf(Digested::Frozen, *job.recipe, job.config),
            .startDigest =
                knowsStart ? checkpoint->startDigest : digestOf(Digested::Trained, *job.recipe, job.config),
            .model = job.model,
            .adaptedConvolutions = adaptedConvolutions(*job.recipe),
            .loraMetadata = loraMetadataOf(*job.recipe),
            .previewPictures = job.recipe->previewPictures()};
}

MovedPaths::MovedPaths(const Config& config, const Config& recorded) {
    for (const Setting& setting : config.schema().settings) {
        if (!setting.isRunInput()) continue;
        if (config.value(setting.key) == recorded.value(setting.key)) continue;
        const bool isData = setting.section() == "data" || setting.section() == "validation";
        (isData ? data : model).push_back(setting.key);
    }
}

std::optional<std::string> expectSameModel(Recipe& recipe, const ModelDescription& description,
                                           const Config& config, const RunFolder& run, const Manifest& saved,
                                           const Job::RecipeFactory& makeRecipe) {
    const Config recorded = readStoredConfig(config.schema(), run.root());
    const TextList moved = MovedPaths(config, recorded).model;
    const auto refuse = [&](const std::string& reason) {
        config.reject(moved.empty() ? "model.path" : moved.front(),
                      reason + "; give the model that it began with, wherever that is now");
    };
    Manifest known = newestModelRecord(run, saved);
    const auto isStillThere = [&](const std::string& key) {
        return !hasScheme(recorded.text(key)) && missingPathReason(recorded.text(key)).empty();
    };
    if (known.startDigest.empty() && !moved.empty() && std::ranges::all_of(moved, isStillThere)) {
        Log silent;
        try {
            known.model = ModelDescription::of([&] {
                known.startDigest = digestOf(Digested::Trained, *makeRecipe(recorded, silent), recorded);
            });
        } catch (const BadInput&) {
            known = saved;  // what is left there is no model
        }
    }

    if (const std::string change = description.changeSince(known.model); !change.empty())
        refuse("is not the model of the run: " + change);
    if (digestOf(Digested::Frozen, recipe, config) != saved.frozenDigest)
        refuse("its frozen weights are not those of the run");
    if (moved.empty()) return std::nullopt;
    if (known.startDigest.empty())
        return "the run has a record only of its model's frozen weights, so the configs at the new path were "
               "not compared";
    if (digestOf(Digested::Trained, recipe, config) != known.startDigest)
        refuse("its weights are not those that the run started from");
    return std::nullopt;
}

void expectSameData(const DataSplit& data, const Config& config, const MovedPaths& moved,
                    const Manifest& saved) {
    if (moved.data.empty()) return;
    const bool trainsAlike = data.trainingDigest() == saved.dataDigest;
    if (trainsAlike && data.validationDigest() == saved.validationDigest) return;
    config.reject(trainsAlike ? moved.data.back() : moved.data.front(),
                  fmt::format("has other clips or captions than the run had at step {}; to go on with these "
                              "all the same, put this path in the run's own config.yaml",
                              saved.step));
}

void pinSourceCheckpoints(const Config& config, Log& log) {
    for (const Setting& setting : config.schema().settings) {
        if (!setting.isRunInput()) continue;
        const fs::path path = config.text(setting.key);
        if (!path.is_absolute()) continue;
        const fs::path folder = fs::is_directory(path) ? path : path.parent_path();
        const RunFolder run(folder.parent_path().parent_path());
        if (folder.parent_path() != run.checkpoints() || !run.containsRun()) continue;
        try {
            pinCheckpoint(folder);
        } catch (const std::exception& error) {
            log.warn(fmt::format("this run needs {} at every start, and cannot keep it from being pruned: {}",
                                 folder.string(), error.what()));
        }
    }
}

}  // namespace reelsmith
