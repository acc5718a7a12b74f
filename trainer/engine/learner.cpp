#include "trainer/engine/learner.h"

#include <algorithm>
#include <cmath>

#include "trainer/base/json.h"
#include "trainer/base/strings.h"

namespace reelsmith {
namespace {

constexpr int checkpointFormat = 1;
constexpr auto manifestName = "manifest.json";

fs::path weightsFile(const fs::path& folder, const Network& network) {
    return folder / (network.name + ".safetensors");
}

fs::path optimizerFile(const fs::path& folder, const Update& update) {
    return folder / ("optimizer-" + update.name + ".safetensors");
}

Position readManifest(const fs::path& folder) {
    const JsonFile manifest(folder / manifestName);
    manifest.expectFormat(checkpointFormat);
    const Position position{manifest.get<int64_t>("step"), manifest.get<int64_t>("samples")};
    if (position.step < 0 || position.samples < position.step)
        manifest.reject("samples", "does not fit the step");
    return position;
}

std::string sourcesOf(const std::vector<Batch>& batches) {
    std::vector<std::string> sources;
    for (const Batch& batch : batches)
        sources.insert(sources.end(), batch.sources.begin(), batch.sources.end());
    return firstFew(sources);
}

}  // namespace

Learner::Learner(Recipe& recipe, const Config& config, Compute compute)
    : recipeName_(config.schema().recipe),
      compute_(std::move(compute)),
      rate_(RateSchedule::from(config)),
      clipNorm_(config.real("optimizer.clip_norm")),
      networks_(recipe.networks()) {
    for (Update& update : recipe.updates()) {
        NamedTensors parameters;
        for (const Network& network : networks_) {
            if (!network.trains || std::ranges::count(update.networks, network.name) == 0) continue;
            for (const auto& [name, tensor] : network.parameters->tensors())
                parameters[network.name + "." + name] = tensor;
        }
        parts_.push_back({std::move(update), AdamW(parameters, AdamWOptions::from(config))});
    }
}

std::map<std::string, double> Learner::computeGradients(Optimized& part,
                                                        const std::vector<Batch>& batches) const {
    NamedTensors means;
    for (const Batch& batch : batches) {
        const Losses losses = [&] {
            const Autocast autocast(compute_);
            return part.update.losses(batch);
        }();
        (losses.at("loss") / std::ssize(batches)).backward();
        for (const auto& [name, value] : losses) {
            const Tensor share = value.detach() / std::ssize(batches);
            means[name] = means.contains(name) ? means[name] + share : share;
        }
    }
    means["grad_norm"] = part.optimizer.clipGradients(clipNorm_);

    std::map<std::string, double> values;
    for (const auto& [name, mean] : means) values[name] = mean.item<double>();
    return values;
}

MetricsRow Learner::step(const std::vector<Batch>& batches) {
    MetricsRow row{.step = position_.step + 1};
    for (Optimized& part : parts_) {
        const bool first = &part == &parts_.front();
        std::map<std::string, double> values;
        try {
            values = computeGradients(part, batches);
        } catch (const std::exception& error) {
            if (first) throw StepAbandoned(describeFailure(error));
            throw;
        }
        // Not StepAbandoned: weights that have diverged must not become the checkpoint that is continued
        // from.
        if (!std::isfinite(values["loss"]) || !std::isfinite(values["grad_norm"])) {
            throw std::runtime_error(
                fmt::format("the loss or its gradient is not finite at step {}, on {}; continue from the "
                            "last checkpoint with a lower optimizer.lr",
                            row.step, sourcesOf(batches)));
        }
        values["lr"] = rate_(row.step);
        part.optimizer.step(values["lr"]);

        const std::string prefix = first ? "" : part.update.name + "/";
        for (const char* name : {"loss", "lr", "grad_norm"})
            row.values.emplace_back(prefix + name, values.extract(name).mapped());
        for (const auto& [name, value] : values) row.values.emplace_back(prefix + name, value);
    }
    position_.step = row.step;
    for (const Batch& batch : batches) position_.samples += std::ssize(batch.seeds);
    return row;
}

void Learner::save(const fs::path& folder) const {
    for (const Network& network : networks_) {
        if (network.trains) writeSafetensors(weightsFile(folder, network), network.parameters->tensors());
    }
    for (const auto& [update, optimizer] : parts_)
        writeSafetensors(optimizerFile(folder, update), optimizer.state());
    const Json manifest{{"format", checkpointFormat},
                        {"recipe", recipeName_},
                        {"step", position_.step},
                        {"samples", position_.samples}};
    writeAtomically(folder / manifestName, dumpJson(manifest, 2) + "\n");
}

void Learner::restore(const fs::path& folder) {
    position_ = readManifest(folder);
    for (auto& [update, optimizer] : parts_) optimizer.restore(TensorFile(optimizerFile(folder, update)));
}

Position bindCheckpoint(Recipe& recipe, const fs::path& folder) {
    const Position position = readManifest(folder);
    for (const Network& network : recipe.networks()) {
        if (network.trains) network.parameters->bind(TensorFile(weightsFile(folder, network)));
    }
    return position;
}

void expectOptimizerState(const Recipe& recipe, const fs::path& folder) {
    for (const Update& update : recipe.updates()) const TensorFile opened(optimizerFile(folder, update));
}

void loadNetworks(Recipe& recipe, const Config& config, Device device) {
    for (const Network& network : recipe.networks()) {
        network.parameters->load(device, Seed(config.integer("seed")) / "weights" / network.name);
    }
}

}  // namespace reelsmith
