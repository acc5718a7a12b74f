#include "trainer/engine/step/train_state.h"

#include "trainer/engine/trainable.h"

namespace reelsmith {
namespace {

LocalShards withShapes(const NamedTensors& local, const std::function<Shape(const std::string&)>& shapeOf) {
    LocalShards shards;
    for (const auto& [name, tensor] : local) shards[name] = {tensor, shapeOf(name)};
    return shards;
}

/// `config` with the update's own settings in the place of the optimizer's.
Config withOptimizerOf(const Update& update, const Config& config) {
    Config result = config;
    for (const std::string name : {".lr", ".beta1", ".beta2"})
        result = result.with("optimizer" + name, config.value(update.section + name));
    return result;
}

/// Calls `visit` with the name of, and a reference to, each of an optimizer's counters in a checkpoint.
template <typename State, typename Visitor>
void forEachCounter(State& state, const Visitor& visit) {
    const std::string prefix = state.prepared.update.name + ".";
    visit(prefix + "updates", state.updates);
    visit(prefix + "skipped", state.skipped);
    visit(prefix + "faults_in_a_row", state.consecutiveFailures);
    visit(prefix + "loss_scale", state.scaler.scale);
    visit(prefix + "clean_updates", state.scaler.growthTracker);
}

}  // namespace

PreparedUpdate PreparedUpdate::of(Recipe& recipe, Update update, ParallelStrategy::Backward backward) {
    PreparedUpdate prepared{std::move(update), std::move(backward)};
    for (const Network& network : recipe.networks()) {
        if (prepared.update.trains(network)) prepared.networks.push_back(network.parameters);
    }
    return prepared;
}

TrainState::TrainState(Recipe& recipe, const Config& config, const Plan& plan, ParallelStrategy& strategy)
    : strategy_(&strategy),
      recipeName_(config.schema().recipe),
      totalSteps_(plan.totalSteps()),
      emaOptions_(EmaOptions::from(config)),
      emaStartStep_(plan.steps(emaOptions_.start)) {
    auto trainable = selectTrainableParameters(recipe, config);
    std::map<std::string, std::vector<Tensor>> inOrderOfUse;
    for (const Network& network : recipe.networks()) {
        if (network.usesEma) emaNetworks_.insert(network.name);
        for (const std::string& key : network.parameters->names()) {
            if (!trainable[network.name].contains(key)) continue;
            trained_[network.name][key] = strategy.localShard(*network.parameters, key);
            inOrderOfUse[network.name].push_back(trained_[network.name][key].local);
        }
    }
    for (const Update& update : recipe.updates()) {
        std::vector<Optimizer::Member> members;
        std::vector<Tensor> parameters;
        for (const std::string& network : update.networks) {
            for (const auto& [key, groupOptions] : trainable[network]) {
                const LocalShard& shard = trained_[network][key];
                members.push_back(
                    {fmt::format("{}.{}", network, key), shard.local, groupOptions, shard.shape, network});
            }
            parameters.insert(parameters.end(), inOrderOfUse[network].begin(), inOrderOfUse[network].end());
        }
        if (members.empty()) continue;
        const Config own = withOptimizerOf(update, config);
        const OptimizerOptions options = OptimizerOptions::from(own);
        // This sets requires_grad, which makeBackward() needs.
        auto optimizer = makeOptimizer(
            members, options,
            [shards = strategy.shardGroup()](const Tensor& sums) { shards.allReduce(sums).wait(); });
        optimizers_.push_back(
            {.prepared = PreparedUpdate::of(recipe, update, strategy.makeBackward(parameters)),
             .optimizer = std::move(optimizer),
             .lr = LrSchedule::from(own, plan),
             .weightDecay = WeightDecaySchedule::from(config, plan),
             .maxGradNorm = config.real(update.section + ".clip_norm")});
        if (!strategy.isSharded() && options.writesCopies())
            optimizers_.back().prepared.weightCopies = weightCopies_.get();
    }
    advanceTo({});
}

void TrainState::advanceTo(const Position& position) {
    position_ = position;
    if (!emaOptions_.isEnabled() || position_.step < emaStartStep_) return;
    for (const auto& [network, shards] : trained_) {
        if (emas_.contains(network) || !emaNetworks_.contains(network)) continue;
        NamedTensors local;
        for (const auto& [key, shard] : shards) local[key] = shard.local;
        emas_.try_emplace(network, std::move(local), emaOptions_.offload);
    }
}

void TrainState::waitForEma() const {
    for (const auto& entry : emas_) entry.second.waitForUpdate();
}

void TrainState::updateEma(const std::vector<std::string>& networks) const {
    for (const std::string& network : networks) {
        if (emas_.contains(network)) emas_.at(network).update(emaOptions_.decay);
    }
}

void TrainState::withEmaWeights(const std::function<void()>& work) const {
    weightCopies_->clear();
    const auto swap = [&] {
        if (!emaOptions_.useForEvaluation) return;
        for (const auto& entry : emas_) entry.second.swap();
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

std::map<std::string, LocalShards> TrainState::checkpointFiles() const {
    std::map<std::string, LocalShards> files;
    for (const auto& [network, shards] : trained_) {
        files[weightsFile(network, WeightKind::Trained)] = shards;
        if (!emas_.contains(network)) continue;
        files[weightsFile(network, WeightKind::Ema)] = withShapes(
            emas_.at(network).averages(), [&](const std::string& key) { return shards.at(key).shape; });
    }
    for (const UpdateState& state : optimizers_) {
        const auto shapes = state.optimizer->stateShapes();
        files[optimizerFile(state.prepared.update.name)] =
            withShapes(state.optimizer->state(), [&](const std::string& name) { return shapes.at(name); });
    }
    return files;
}

void TrainState::snapshot(Manifest manifest, const std::function<void(Snapshot)>& use) const {
    const ProcessGroup& shardGroup = strategy_->shardGroup();
    if (shardGroup.broadcast(strategy_->dist().world().rank) != 0) return;  // a replica of rank 0's group
    manifest.recipe = recipeName_;
    manifest.step = position_.step;
    manifest.samples = position_.samples;
    for (const UpdateState& state : optimizers_)
        forEachCounter(state, [&](const std::string& name, auto value) {
            manifest.counters[name] = static_cast<double>(value);
        });
    takeSnapshot(manifest, checkpointFiles(), shardGroup, use);
}

void TrainState::restore(const fs::path& folder, const Manifest& manifest) {
    emas_.clear();
    if (hasEma(manifest)) emaStartStep_ = 0;  // a start given in percent moves when a run is extended
    advanceTo({manifest.step, manifest.samples});

    const auto files = checkpointFiles();
    const auto load = [&](const std::string& file) {
        loadShards(folder / file, files.at(file), strategy_->shardGroup());
    };
    for (UpdateState& state : optimizers_) {
        const bool needed = manifest.step < totalSteps_;  // a finished run's file may have been deleted
        if (needed) load(optimizerFile(state.prepared.update.name));
        forEachCounter(state, [&]<typename T>(const std::string& name, T& value) {
            value = static_cast<T>(manifest.counters.at(name));
        });
    }
    for (const auto& entry : emas_) {
        // An EMA that the checkpoint lacks starts from the weights of this step.
        const std::string file = weightsFile(entry.first, WeightKind::Ema);
        if (manifest.files.contains(file)) load(file);
    }
}

}  // namespace reelsmith
