#include "trainer/engine/step/train_state.h"

#include <fmt/ranges.h>

#include <cmath>

#include "trainer/base/text/strings.h"
#include "trainer/engine/device/memory.h"
#include "trainer/weights/forward_context.h"

namespace reelsmith {
namespace {

TextList fromAllRanks(const TextList& names, const ProcessGroup& ranks) {
    TextList all;
    for (const std::string& joined :
         ranks.exchange(fmt::format("{}", fmt::join(names, std::string(1, '\0'))))) {
        if (!joined.empty()) std::ranges::move(split(joined, '\0'), std::back_inserter(all));
    }
    return all;
}

/// Reads them all at once: this is the one time in an update that the host waits for the device.
std::map<std::string, double> meansOverRanks(const NamedTensors& scalars, Device device,
                                             const ProcessGroup& ranks) {
    std::vector<Tensor> row;
    for (const auto& entry : scalars) row.push_back(entry.second.to(device, at::kDouble).reshape({}));
    Tensor sums;
    ranks.guardedWait([&] { sums = at::stack(row).cpu(); });
    ranks.allReduce(sums)();
    std::map<std::string, double> means;
    const double* sum = sums.data_ptr<double>();
    for (const auto& entry : scalars) means[entry.first] = *sum++ / ranks.size();
    return means;
}

LocalShards withShapes(const NamedTensors& held, const std::function<Shape(const std::string&)>& shapeOf) {
    LocalShards shards;
    for (const auto& [name, tensor] : held) shards[name] = {tensor, shapeOf(name)};
    return shards;
}

/// `config` with the update's own settings in the place of the optimizer's.
Config tunedFor(const Update& update, const Config& config) {
    Config tuned = config;
    for (const std::string name : {".lr", ".beta1", ".beta2"})
        tuned = tuned.with("optimizer" + name, config.value(update.section + name));
    return tuned;
}

/// Calls `visit` with the name and the place of each of an optimizer's numbers that a checkpoint holds.
template <typename Part, typename Visit>
void forEachCounter(Part& part, const Visit& visit) {
    const std::string prefix = part.update.name + ".";
    visit(prefix + "updates", part.updates);
    visit(prefix + "skipped", part.skipped);
    visit(prefix + "faults_in_a_row", part.faultsInARow);
    visit(prefix + "loss_scale", part.scaler.scale);
    visit(prefix + "clean_updates", part.scaler.growthTracker);
}

}  // namespace

std::map<std::string, TrainableParams> selectTrainableParameters(Recipe& recipe, const Config& config) {
    std::map<std::string, const ParameterSet*> candidates;
    for (const Network& network : recipe.networks()) {
        if (network.trains) candidates[network.name] = network.parameters;
    }
    return groupParameters(config, candidates);
}

TrainState::TrainState(Recipe& recipe, const Config& config, Compute compute, const Plan& plan,
                       ParallelStrategy& strategy)
    : config_(&config),
      strategy_(&strategy),
      compute_(std::move(compute)),
      totalSteps_(plan.totalSteps()),
      decay_(WeightDecaySchedule::from(config, plan)),
      averagingStart_(plan.steps(config.span("ema.start"))) {
    auto trainable = selectTrainableParameters(recipe, config);
    std::map<std::string, std::vector<Tensor>> inOrderOfUse;
    for (const Network& network : recipe.networks()) {
        if (network.usesEma) averaged_.insert(network.name);
        for (const std::string& key : network.parameters->names()) {
            if (!trainable[network.name].contains(key)) continue;
            trained_[network.name][key] = strategy.localShard(*network.parameters, key);
            inOrderOfUse[network.name].push_back(trained_[network.name][key].local);
        }
    }
    for (Update& update : recipe.updates()) {
        std::vector<AdamW::Member> members;
        std::vector<Tensor> held;
        for (const std::string& network : update.networks) {
            for (const auto& [key, groupOptions] : trainable[network]) {
                const LocalShard& portion = trained_[network][key];
                members.push_back(
                    {fmt::format("{}.{}", network, key), portion.local, groupOptions, portion.shape});
            }
            held.insert(held.end(), inOrderOfUse[network].begin(), inOrderOfUse[network].end());
        }
        if (members.empty()) continue;
        std::vector<const ParameterSet*> networks;
        for (const Network& network : recipe.networks()) {
            if (std::ranges::count(update.networks, network.name) > 0) networks.push_back(network.parameters);
        }
        const Config tuned = tunedFor(update, config);
        parts_.push_back({std::move(update), AdamW(members, AdamWOptions::from(tuned)),
                          strategy.makeBackward(held), LrSchedule::from(tuned, plan), std::move(networks)});
    }
    startAveragesIfDue();
}

TrainState::Gradients TrainState::computeGradients(Optimized& part, const MicroBatches& batches) const {
    const double scale = compute_.precision == at::kHalf ? part.scaler.scale : 1;
    const auto count = static_cast<double>(batches.count);
    NamedTensors means;
    std::vector<std::pair<Tensor, TextList>> batchLosses;
    int64_t samples = 0;
    for (int64_t index = 0; index < batches.count; ++index) {
        if (index > 0) batches.prefetch();
        const Batch& batch = batches.batchAt(index);
        samples += std::ssize(batch.sources);
        const Losses losses = [&] {
            const Autocast autocast = compute_.autocast();
            const ForwardContext context(
                {.gradientCheckpointing = config_->flag("train.activation_checkpointing"),
                 .training = part.networks,
                 .dropoutSeeds = batch.seeds});
            return part.update.losses(batch);
        }();
        const Tensor& loss = losses.at("loss");
        part.backward(loss * (scale / count), index + 1 == batches.count);
        batchLosses.emplace_back(loss.detach(), batch.sources);
        for (const auto& [name, value] : losses) {
            const Tensor share = value.detach() / count;
            means[name] = means.contains(name) ? means[name] + share : share;
        }
    }
    means["grad_norm"] =
        part.optimizer.clipGradNorm(config_->real(part.update.section + ".clip_norm"), scale,
                                    [&](const Tensor& norm) { return strategy_->globalGradNorm(norm); });
    batches.prefetch();

    Gradients result{.values = meansOverRanks(means, compute_.device, strategy_->dist().worldGroup()),
                     .samples = samples};
    if (std::isfinite(result.values["loss"] + result.values["grad_norm"])) return result;
    TextList unsound;
    for (const auto& [loss, sources] : batchLosses) {
        if (std::isfinite(result.values["loss"]) || !std::isfinite(loss.item<double>()))
            unsound.insert(unsound.end(), sources.begin(), sources.end());
    }
    result.suspects = fromAllRanks(unsound, strategy_->dist().worldGroup());
    return result;
}

bool TrainState::admit(Optimized& part, const Gradients& gradients) {
    const bool lossIsFinite = std::isfinite(gradients.values.at("loss"));
    if (lossIsFinite && std::isfinite(gradients.values.at("grad_norm"))) {
        part.faultsInARow = 0;
        return true;
    }
    ++part.skipped;
    DistributedContext& dist = strategy_->dist();
    if (lossIsFinite && compute_.precision == at::kHalf && part.scaler.backOff()) {
        dist.log().write(Log::Level::Progress,
                         fmt::format("Skipped an update that overflowed fp16; the loss scale is now {}",
                                     part.scaler.scale));
        return false;
    }
    const TextList& suspects = gradients.suspects;
    const std::string fault = fmt::format("the {} is not finite at step {}",
                                          lossIsFinite ? "gradient" : "loss", position_.step + 1);
    if (dist.isMainRank())
        dist.log().warn(fmt::format("skipped an update: {}, on {}", fault, fmt::join(suspects, ", ")));
    if (++part.faultsInARow < config_->integer("train.max_skips")) return false;
    throw Diverged(
        fmt::format("{}, {} in a row, last on {}. Continue from the last checkpoint with a lower "
                    "optimizer.lr{}, or without the clips that the log names",
                    fault, pluralize(part.faultsInARow, "time"), joinTruncated(suspects),
                    compute_.precision == at::kHalf ? " or another train.precision" : ""));
}

void TrainState::apply(Optimized& part, std::map<std::string, double> values, MetricsRow& row) {
    ++part.updates;
    const int64_t place = std::min(part.updates * part.update.every, totalSteps_);
    values["lr"] = part.rate(place);
    for (const auto& entry : averages_) entry.second.waitForUpdate();
    part.optimizer.step(values["lr"], decay_(place));
    for (const std::string& network : part.update.networks) {
        if (averages_.contains(network)) averages_.at(network).update(config_->real("ema.decay"));
    }

    for (const double ratio : part.optimizer.lrRatios()) {
        if (ratio != 1) values[fmt::format("lr@{:.4g}", ratio)] = values["lr"] * ratio;
    }
    if (decay_.first != decay_.last) values["weight_decay"] = decay_(place);
    if (part.skipped > 0) values["skipped"] = static_cast<double>(part.skipped);
    if (compute_.precision == at::kHalf) {
        values["loss_scale"] = part.scaler.scale;
        part.scaler.countFiniteUpdate();
    }
    const std::string prefix = &part == &parts_.front() ? "" : part.update.name + "/";
    for (const char* name : {"loss", "lr", "grad_norm"})
        row.values.emplace_back(prefix + name, values.extract(name).mapped());
    for (const auto& [name, value] : values) row.values.emplace_back(prefix + name, value);
}

std::optional<MetricsRow> TrainState::step(const MicroBatches& batches) {
    int64_t samples = 0;
    MetricsRow row{.step = position_.step + 1};
    for (Optimized& part : parts_) {
        if (row.step % part.update.every != 0) continue;
        const bool first = &part == &parts_.front();
        Gradients gradients;
        try {
            gradients = computeGradients(part, batches);
        } catch (const StepAborted& failure) {                    // for want of a batch, on all ranks
            if (!first) throw CollectiveFailure(failure.what());  // the first update has changed weights
            part.optimizer.zeroGrad();
            throw;
        } catch (const std::exception& error) {
            if (!first || !strategy_->dist().isSingleRank())
                throw;  // other ranks are in the midst of the step
            part.optimizer.zeroGrad();
            throw StepAborted(describeFailure(error, *config_, Activity::Training));
        }
        samples = gradients.samples;
        const bool admitted = admit(part, gradients);
        if (admitted) apply(part, std::move(gradients.values), row);
        for (Optimized& each : parts_)
            each.optimizer.zeroGrad();  // a loss may pass through another's networks
        if (!admitted && first) break;
    }
    position_.samples += samples * compute_.world.size;
    if (row.values.empty()) return std::nullopt;
    position_.step = row.step;
    startAveragesIfDue();
    return row;
}

void TrainState::startAveragesIfDue() {
    if (config_->real("ema.decay") == 0 || position_.step < averagingStart_) return;
    for (const auto& [network, shards] : trained_) {
        if (averages_.contains(network) || !averaged_.contains(network)) continue;
        NamedTensors held;
        for (const auto& [key, portion] : shards) held[key] = portion.local;
        averages_.try_emplace(network, std::move(held), config_->flag("parallel.offload_ema"));
    }
}

void TrainState::withEmaWeights(const std::function<void()>& work) const {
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

std::map<std::string, LocalShards> TrainState::files() const {
    std::map<std::string, LocalShards> result;
    for (const auto& [network, shards] : trained_) {
        result[weightsFile(network, WeightKind::Trained)] = shards;
        if (!averages_.contains(network)) continue;
        result[weightsFile(network, WeightKind::Ema)] = withShapes(
            averages_.at(network).averages(), [&](const std::string& key) { return shards.at(key).shape; });
    }
    for (const Optimized& part : parts_) {
        const auto shapes = part.optimizer.stateShapes();
        result[optimizerFile(part.update.name)] =
            withShapes(part.optimizer.state(), [&](const std::string& name) { return shapes.at(name); });
    }
    return result;
}

void TrainState::snapshot(Manifest manifest, const std::function<void(Snapshot)>& use) const {
    const ProcessGroup& shardGroup = strategy_->shardGroup();
    if (shardGroup.broadcast(compute_.world.rank) != 0) return;  // a replica of what rank 0's set has
    manifest.recipe = config_->schema().recipe;
    manifest.step = position_.step;
    manifest.samples = position_.samples;
    for (const Optimized& part : parts_)
        forEachCounter(part, [&](const std::string& name, auto value) {
            manifest.counters[name] = static_cast<double>(value);
        });
    takeSnapshot(manifest, files(), shardGroup, use);
}

void TrainState::restore(const fs::path& folder, const Manifest& manifest) {
    position_ = {manifest.step, manifest.samples};
    averages_.clear();
    if (hasEma(manifest)) averagingStart_ = 0;  // a start given as a share moves when a run is extended
    startAveragesIfDue();

    const auto contents = files();
    const auto fill = [&](const std::string& file) {
        loadShards(folder / file, contents.at(file), strategy_->shardGroup());
    };
    for (Optimized& part : parts_) {
        const bool needed = manifest.step < totalSteps_;  // a finished run's file may have been deleted
        if (needed) fill(optimizerFile(part.update.name));
        forEachCounter(part, [&]<typename T>(const std::string& name, T& value) {
            value = static_cast<T>(manifest.counters.at(name));
        });
    }
    for (const auto& entry : averages_) {
        // Averaging that has only now been switched on starts from the weights of this step.
        const std::string file = weightsFile(entry.first, WeightKind::Ema);
        if (manifest.files.contains(file)) fill(file);
    }
}

}  // namespace reelsmith
