#include "trainer/engine/run_inputs.h"

#include "trainer/data/encoding_cache.h"
#include "trainer/engine/learner.h"
#include "trainer/weights/lora.h"

namespace reelsmith {
namespace {

enum class Tensors : uint8_t { Frozen, Trained };

/// Of what the model's own files hold.
std::string digestOf(Tensors which, Recipe& recipe, const Config& config) {
    auto trained = chooseTrained(recipe, config);
    std::string facts;
    for (const Network& network : recipe.networks()) {
        facts += digest(*network.parameters, [&](const std::string& name) {
            return trained[network.name].contains(name) == (which == Tensors::Trained);
        });
    }
    return digest(facts);
}

std::set<std::string> adaptedConvolutions(Recipe& recipe) {
    std::set<std::string> layers;
    for (const Network& network : recipe.networks()) {
        const auto shapes = network.parameters->shapes();
        for (const auto& [name, shape] : shapes) {
            if (shape.size() != 4 || !name.ends_with(".weight")) continue;
            const std::string layer = name.substr(0, name.rfind('.') + 1);
            if (shapes.contains(layer + loraUp)) layers.insert(fmt::format("{}.{}", network.name, layer));
        }
    }
    return layers;
}

}  // namespace

Manifest describeInputs(const Job& job, const std::optional<Manifest>& checkpoint) {
    const bool knowsStart = checkpoint && !checkpoint->startDigest.empty();
    return {.clips = std::ssize(job.data.training().members),
            .samplesPerStep = job.plan.samplesPerStep(),
            .dataDigest = job.data.training().digest(),
            .heldOutDigest = job.data.validation().digest(),
            .frozenDigest =
                checkpoint ? checkpoint->frozenDigest : digestOf(Tensors::Frozen, *job.recipe, job.config),
            .startDigest =
                knowsStart ? checkpoint->startDigest : digestOf(Tensors::Trained, *job.recipe, job.config),
            .model = job.model,
            .adaptedConvolutions = adaptedConvolutions(*job.recipe)};
}

MovedPaths::MovedPaths(const Config& config, const Config& recorded) {
    for (const Setting& setting : config.schema().settings) {
        if (!setting.isPath() || !setting.fixedInRun) continue;
        if (config.value(setting.key) == recorded.value(setting.key)) continue;
        const bool isData = setting.section() == "data" || setting.section() == "validation";
        (isData ? data : model).push_back(setting.key);
    }
}

void expectSameModel(Recipe& recipe, const ModelDescription& description, const Config& config,
                     const MovedPaths& moved, const Manifest& saved) {
    const auto refuse = [&](const std::string& fault) {
        config.reject(moved.model.empty() ? "model.path" : moved.model.front(),
                      fault + "; give the model that it began with, wherever that is now");
    };
    if (const std::string change = description.changeSince(saved.model); !change.empty())
        refuse("is not the model of the run: " + change);
    if (digestOf(Tensors::Frozen, recipe, config) != saved.frozenDigest)
        refuse("its frozen weights are not those of the run");
    if (!moved.model.empty() && !saved.startDigest.empty() &&
        digestOf(Tensors::Trained, recipe, config) != saved.startDigest)
        refuse("its weights are not those that the run started from");
}

void expectSameData(const DataSplit& data, const Config& config, const MovedPaths& moved,
                    const Manifest& saved) {
    if (moved.data.empty()) return;
    const bool trainsAlike = data.training().digest() == saved.dataDigest;
    if (trainsAlike && data.validation().digest() == saved.heldOutDigest) return;
    config.reject(trainsAlike ? moved.data.back() : moved.data.front(),
                  fmt::format("has other clips or captions than the run had at step {}; to go on with these "
                              "all the same, put this path in the run's own config.yaml",
                              saved.step));
}

void keepSourceCheckpoints(const Config& config, Log& log) {
    for (const Setting& setting : config.schema().settings) {
        if (!setting.isPath() || !setting.fixedInRun) continue;
        const fs::path path = config.text(setting.key);
        if (!path.is_absolute()) continue;
        const fs::path folder = fs::is_directory(path) ? path : path.parent_path();
        const RunFolder run(folder.parent_path().parent_path());
        if (folder.parent_path() != run.checkpoints() || !run.holdsRun()) continue;
        try {
            keepCheckpoint(folder);
        } catch (const std::exception& error) {
            log.warn(fmt::format("this run needs {} at every start, and cannot keep it from being pruned: {}",
                                 folder.string(), error.what()));
        }
    }
}

}  // namespace reelsmith
