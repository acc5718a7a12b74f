#include "trainer/engine/learner.h"

#include <fmt/ranges.h>

#include <cmath>

#include "trainer/base/strings.h"
#include "trainer/data/encoding_cache.h"
#include "trainer/engine/memory.h"
#include "trainer/nn/recompute.h"

namespace reelsmith {
namespace {

std::vector<std::string> sourcesOf(const std::vector<Batch>& batches) {
    std::vector<std::string> sources;
    for (const Batch& batch : batches)
        sources.insert(sources.end(), batch.sources.begin(), batch.sources.end());
    return sources;
}

/// Calls `visit` with the name and the place of each of an optimizer's numbers that a checkpoint holds.
template <typename Part, typename Visit>
void forEachCounter(Part& part, const Visit& visit) {
    const std::string prefix = part.update.name + ".";
    visit(prefix + "updates", part.updates);
    visit(prefix + "skipped", part.skipped);
    visit(prefix + "faults_in_a_row", part.faultsInARow);
    visit(prefix + "loss_scale", part.scaler.scale);
    visit(prefix + "clean_updates", part.scaler.cleanUpdates);
}

}  // namespace

std::map<std::string, Treatments> chooseTrained(Recipe& recipe, const Config& config) {
    std::map<std::string, const ParameterSet*> candidates;
    for (const Network& network : recipe.networks()) {
        if (network.trains) candidates[network.name] = network.parameters;
    }
    return groupParameters(config, candidates);
}

std::string frozenDigest(Recipe& recipe, const Config& config) {
    auto trained = chooseTrained(recipe, config);
    std::string facts;
    for (const Network& network : recipe.networks())
        facts += digest(*network.parameters,
                        [&](const std::string& name) { return !trained[network.name].contains(name); });
    return digest(facts);
}

Learner::Learner(Recipe& recipe, const Config& config, Compute compute, const Plan& plan, Log& log)
    : config_(&config),
      log_(&log),
      compute_(std::move(compute)),
      rate_(RateSchedule::from(config, plan)),
      decay_(DecaySchedule::from(config, plan)),
      averagingStart_(plan.steps(config.span("ema.start"))) {
    auto treatments = chooseTrained(recipe, config);
    for (const Network& network : recipe.networks()) {
        const NamedTensors tensors = network.parameters->tensors();
        for (const auto& entry : treatments[network.name])
            trained_[network.name][entry.first] = tensors.at(entry.first);
    }
    for (Update& update : recipe.updates()) {
        std::vector<AdamW::Member> members;
        for (const std::string& network : update.networks) {
            for (const auto& [key, treatment] : treatments[network])
                members.push_back({fmt::format("{}.{}", network, key), trained_[network][key], treatment});
        }
        if (!members.empty())
            parts_.push_back({std::move(update), AdamW(members, AdamWOptions::from(config))});
    }
    startAveragesIfDue();
}

Learner::Gradients Learner::computeGradients(Optimized& part, const std::vector<Batch>& batches) const {
    const double scale = compute_.precision == at::kHalf ? part.scaler.scale : 1;
    const auto count = static_cast<double>(batches.size());
    NamedTensors means;
    std::vector<Tensor> batchLosses;
    for (const Batch& batch : batches) {
        const Losses losses = [&] {
            const Autocast autocast = compute_.autocast();
            const Recomputing recomputing(config_->flag("train.activation_checkpointing"));
            return part.update.losses(batch);
        }();
        const Tensor& loss = losses.at("loss");
        if (loss.requires_grad()) (loss * (scale / count)).backward();
        batchLosses.push_back(loss.detach());
        for (const auto& [name, value] : losses) {
            const Tensor share = value.detach() / count;
            means[name] = means.contains(name) ? means[name] + share : share;
        }
    }
    means["grad_norm"] = part.optimizer.clipGradients(config_->real("optimizer.clip_norm"), scale);

    Gradients result;
    for (const auto& [name, mean] : means) result.values[name] = mean.item<double>();
    for (size_t i = 0; i < batches.size() && !std::isfinite(result.values["loss"]); ++i) {
        if (std::isfinite(batchLosses[i].item<double>())) continue;
        result.unsound.insert(result.unsound.end(), batches[i].sources.begin(), batches[i].sources.end());
    }
    return result;
}

bool Learner::admit(Optimized& part, const Gradients& gradients, const std::vector<Batch>& batches) {
    const bool lossIsFinite = std::isfinite(gradients.values.at("loss"));
    if (lossIsFinite && std::isfinite(gradients.values.at("grad_norm"))) {
        part.faultsInARow = 0;
        return true;
    }
    ++part.skipped;
    if (lossIsFinite && compute_.precision == at::kHalf && part.scaler.backOff()) {
        log_->write(Log::Level::Progress,
                    fmt::format("Skipped an update that overflowed fp16; the loss scale is now {}",
                                part.scaler.scale));
        return false;
    }
    const auto suspects = gradients.unsound.empty() ? sourcesOf(batches) : gradients.unsound;
    const std::string fault = fmt::format("the {} is not finite at step {}",
                                          lossIsFinite ? "gradient" : "loss", position_.step + 1);
    log_->warn(fmt::format("skipped an update: {}, on {}", fault, fmt::join(suspects, ", ")));
    if (++part.faultsInARow < config_->integer("train.max_skips")) return false;
    throw Diverged(
        fmt::format("{}, {} in a row, last on {}. Continue from the last checkpoint with a lower "
                    "optimizer.lr{}, or without the clips that the log names",
                    fault, counted(part.faultsInARow, "time"), firstFew(suspects),
                    compute_.precision == at::kHalf ? " or another train.precision" : ""));
}

void Learner::apply(Optimized& part, std::map<std::string, double> values, MetricsRow& row) {
    ++part.updates;
    values["lr"] = rate_(part.updates);
    part.optimizer.step(values["lr"], decay_(part.updates));
    for (const std::string& network : part.update.networks) {
        if (averages_.contains(network)) averages_.at(network).update(config_->real("ema.decay"));
    }

    if (decay_.first != decay_.last) values["weight_decay"] = decay_(part.updates);
    if (part.skipped > 0) values["skipped"] = static_cast<double>(part.skipped);
    if (compute_.precision == at::kHalf) {
        values["loss_scale"] = part.scaler.scale;
        part.scaler.noteUpdate();
    }
    const std::string prefix = &part == &parts_.front() ? "" : part.update.name + "/";
    for (const char* name : {"loss", "lr", "grad_norm"})
        row.values.emplace_back(prefix + name, values.extract(name).mapped());
    for (const auto& [name, value] : values) row.values.emplace_back(prefix + name, value);
}

std::optional<MetricsRow> Learner::step(const std::vector<Batch>& batches) {
    MetricsRow row{.step = position_.step + 1};
    for (Optimized& part : parts_) {
        const bool first = &part == &parts_.front();
        Gradients gradients;
        try {
            gradients = computeGradients(part, batches);
        } catch (const std::exception& error) {
            if (!first) throw;
            part.optimizer.dropGradients();
            throw StepAbandoned(describeFailure(error, *config_, Activity::Training));
        }
        const bool admitted = admit(part, gradients, batches);
        if (admitted) apply(part, std::move(gradients.values), row);
        for (Optimized& each : parts_)
            each.optimizer.dropGradients();  // a loss may pass through another's networks
        if (!admitted && first) break;
    }
    position_.samples += std::ssize(sourcesOf(batches));
    if (row.values.empty()) return std::nullopt;
    position_.step = row.step;
    startAveragesIfDue();
    return row;
}

void Learner::startAveragesIfDue() {
    if (config_->real("ema.decay") == 0 || position_.step < averagingStart_) return;
    for (const auto& [network, tensors] : trained_) averages_.try_emplace(network, tensors);
}

void Learner::withJudgedWeights(const std::function<void()>& work) const {
    const auto swap = [&] {
        if (!config_->flag("ema.use")) return;
        for (const auto& entry : averages_) entry.second.swap();
    };
    swap();
    try {
        work();
    } catch (...) {
        swap();
        throw;
    }
    swap();
}

std::map<std::string, NamedTensors> Learner::files() const {
    std::map<std::string, NamedTensors> result;
    for (const auto& [network, tensors] : trained_)
        result[weightsFile(network, WeightKind::Trained)] = tensors;
    for (const auto& [network, ema] : averages_)
        result[weightsFile(network, WeightKind::Averaged)] = ema.averages();
    for (const Optimized& part : parts_) result[optimizerFile(part.update.name)] = part.optimizer.state();
    return result;
}

Snapshot Learner::snapshot(Manifest manifest) const {
    manifest.recipe = config_->schema().recipe;
    manifest.step = position_.step;
    manifest.samples = position_.samples;
    for (const Optimized& part : parts_)
        forEachCounter(part, [&](const std::string& name, auto value) {
            manifest.counters[name] = static_cast<double>(value);
        });
    return {std::move(manifest), files()};
}

void Learner::restore(const fs::path& folder, const Manifest& manifest) {
    position_ = {manifest.step, manifest.samples};
    for (Optimized& part : parts_) {
        const bool needed = manifest.step < rate_.totalSteps;  // a finished run's file may have been deleted
        if (needed) fillFrom(folder / optimizerFile(part.update.name), part.optimizer.state());
        forEachCounter(part, [&]<typename T>(const std::string& name, T& value) {
            value = static_cast<T>(manifest.counters.at(name));
        });
    }
    averages_.clear();
    if (hasAverages(manifest)) averagingStart_ = 0;  // a start given as a share moves when a run is extended
    startAveragesIfDue();
    for (const auto& [network, ema] : averages_) {
        // Averaging that has only now been switched on starts from the weights of this step.
        const std::string file = weightsFile(network, WeightKind::Averaged);
        if (manifest.files.contains(file)) fillFrom(folder / file, ema.averages());
    }
}

}  // namespace reelsmith
