#include "trainer/engine/step/train_step.h"

#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>
#include <fmt/ranges.h>

#include <cmath>

#include "trainer/base/text/strings.h"
#include "trainer/engine/device/memory.h"
#include "trainer/engine/step/metric_means.h"
#include "trainer/weights/forward_context.h"

namespace reelsmith {
namespace {

using StepMetrics = std::map<std::string, double>;

const Batch& loadBatch(const MicroBatches& batches, int64_t index) {
    RECORD_USER_SCOPE("data");
    return batches.batchAt(index);
}

void prefetchBatch(const MicroBatches& batches) {
    RECORD_USER_SCOPE("prefetch");
    batches.prefetch();
}

/// Reads the losses and other `scalars` at once: this is the one time in an update that the host waits for
/// the device.
StepMetrics allReduceMeans(const TrainStep::AccumulatedLosses& passes, NamedTensors scalars, Device device,
                           const ProcessGroup& ranks) {
    scalars.insert(passes.meanLosses.begin(), passes.meanLosses.end());
    std::vector<Tensor> row;
    for (const auto& entry : scalars) row.push_back(entry.second.to(device, at::kDouble).reshape({}));
    Tensor values;
    ranks.guardedWait([&] { values = at::stack(row).cpu(); });
    MetricMeans means;
    const double* value = values.data_ptr<double>();
    const int64_t all = passes.batchesWith.at("loss");
    for (const auto& entry : scalars) {
        const auto some = passes.batchesWith.find(entry.first);
        const int64_t batches = some == passes.batchesWith.end() ? all : some->second;
        means.add(entry.first, *value++, static_cast<double>(batches) / static_cast<double>(all));
    }
    return means.overRanks(ranks);
}

bool areFinite(const StepMetrics& metrics) {
    return std::isfinite(metrics.at("loss")) && std::isfinite(metrics.at("grad_norm"));
}

/// From all ranks: the clips of the micro-batches whose loss is not finite, or of all if it is the gradient.
TextList findSuspects(const TrainStep::AccumulatedLosses& passes, bool lossIsFinite,
                      const ProcessGroup& ranks) {
    TextList own;
    for (const auto& [loss, sources] : passes.lossesAndSources) {
        if (lossIsFinite || !std::isfinite(loss.item<double>()))
            own.insert(own.end(), sources.begin(), sources.end());
    }
    TextList all;
    for (const std::string& joined :
         ranks.allGatherObject(fmt::format("{}", fmt::join(own, std::string(1, '\0'))))) {
        if (!joined.empty()) std::ranges::move(split(joined, '\0'), std::back_inserter(all));
    }
    return all;
}

void appendMetrics(MetricsRow& row, const std::string& prefix, StepMetrics metrics) {
    for (const char* name : {"loss", "lr", "grad_norm"})
        row.values.emplace_back(prefix + name, metrics.extract(name).mapped());
    for (const auto& [name, value] : metrics) row.values.emplace_back(prefix + name, value);
}

}  // namespace

TrainStep::Options TrainStep::Options::from(const Config& config, Device device) {
    return {.memoryPlan = MemoryPlan::from(config, device),
            .fp8Products = config.flag("train.fp8_products"),
            .maxConsecutiveSkips = config.integer("train.max_skips"),
            .describeError = [config](const std::exception& error) {
                return describeFailure(error, config, Activity::Training);
            }};
}

std::optional<TrainStep::Result> TrainStep::operator()(TrainState& state, const MicroBatches& batches) {
    RECORD_USER_SCOPE("train_step");
    const Position before = state.position();
    Result result{.metrics = {.step = before.step + 1}};
    int64_t samples = 0;
    for (UpdateState& optim : state.optimizers()) {
        const Update& update = optim.prepared.update;
        if (result.metrics.step % update.every != 0) continue;
        const bool isFirst = &optim == &state.optimizers().front();

        Gradients gradients = computeGradientsOrAbort(state, optim, batches);
        samples = gradients.samples;
        result.flops += gradients.flops;
        const bool isFinite = areFinite(gradients.metrics);
        if (isFinite) {
            applyUpdate(state, optim, gradients.metrics);
            appendMetrics(result.metrics, isFirst ? "" : update.name + "/", std::move(gradients.metrics));
        } else {
            skipUpdate(state, optim, gradients);
        }
        for (UpdateState& each : state.optimizers())
            each.optimizer->zeroGrad();  // a loss may pass through another update's networks
        if (!isFinite && isFirst) break;
    }
    const bool hasStepped = !result.metrics.values.empty();
    state.advanceTo({before.step + (hasStepped ? 1 : 0), before.samples + samples * compute_.world.size});
    return hasStepped ? std::optional(std::move(result)) : std::nullopt;
}

Losses TrainStep::forward(const PreparedUpdate& prepared, const Batch& batch, int64_t& blocksRun) const {
    RECORD_USER_SCOPE("forward");
    const Autocast autocast = compute_.autocast();
    using enum MemoryPlan::Checkpointing;
    if (prepared.weightCopies != nullptr) {
        const bool savesMemory = options_.memoryPlan.checkpointing == Full;
        for (const ParameterSet* network : prepared.networks)
            prepared.weightCopies->admit(*network, savesMemory);
    }
    blocksRun = 0;
    const ForwardContext context({.gradientCheckpointing = options_.memoryPlan.checkpointing != None,
                                  .isSelective = options_.memoryPlan.checkpointing == Selective,
                                  .checkpointedBlocks = options_.memoryPlan.checkpointedBlocks,
                                  .blocksRun = &blocksRun,
                                  .fp8Products = options_.fp8Products,
                                  .weightCopies = prepared.weightCopies,
                                  .training = prepared.networks,
                                  .dropoutSeeds = batch.seeds});
    return prepared.update.losses(batch);  // the recipe's code, such as FlowMatching::losses
}

TrainStep::AccumulatedLosses TrainStep::forwardBackward(const PreparedUpdate& prepared,
                                                        const MicroBatches& batches, double lossScale) {
    const auto count = static_cast<double>(batches.count);
    AccumulatedLosses passes;
    for (int64_t index = 0; index < batches.count; ++index) {
        if (index > 0) prefetchBatch(batches);
        const Batch& batch = loadBatch(batches, index);
        Losses losses;
        const auto runPasses = [&] {
            losses = forward(prepared, batch, passes.checkpointableBlocks);
            RECORD_USER_SCOPE("backward");
            prepared.backward(losses.at("loss") * (lossScale / count),
                              /*isLast=*/index + 1 == batches.count);
        };
        if (options_.countsFlops) {
            passes.flops += flopCounter_.measure(prepared.update, batch, runPasses);
        } else {
            runPasses();
        }

        passes.samples += std::ssize(batch.sources);
        passes.lossesAndSources.emplace_back(losses.at("loss").detach(), batch.sources);
        for (const auto& [name, value] : losses) {
            const Tensor share = value.detach() / count;
            Tensor& mean = passes.meanLosses[name];
            mean = mean.defined() ? mean + share : share;
            ++passes.batchesWith[name];
        }
    }
    return passes;
}

TrainStep::Gradients TrainStep::computeGradients(TrainState& state, UpdateState& optim,
                                                 const MicroBatches& batches) {
    const double lossScale = scalesLoss() ? optim.scaler.scale : 1;
    const AccumulatedLosses passes = forwardBackward(optim.prepared, batches, lossScale);
    NamedTensors scalars = optim.optimizer->adaptedRates(optim.lr(optim.nextScheduleStep()));
    {
        RECORD_USER_SCOPE("clip_grad_norm");
        scalars["grad_norm"] = optim.optimizer->clipGradNorm(
            optim.maxGradNorm, lossScale,
            [&](const Tensor& norm) { return state.strategy().globalGradNorm(norm); });
    }
    prefetchBatch(batches);

    const ProcessGroup& ranks = state.strategy().dist().worldGroup();
    Gradients gradients{.metrics = allReduceMeans(passes, std::move(scalars), compute_.device, ranks),
                        .samples = passes.samples,
                        .flops = passes.flops};
    if (!areFinite(gradients.metrics))
        gradients.suspects = findSuspects(passes, std::isfinite(gradients.metrics.at("loss")), ranks);
    return gradients;
}

// A failure is a StepAborted only if no weight has changed and all ranks know of it.
TrainStep::Gradients TrainStep::computeGradientsOrAbort(TrainState& state, UpdateState& optim,
                                                        const MicroBatches& batches) {
    const bool isFirst = &optim == &state.optimizers().front();
    try {
        return computeGradients(state, optim, batches);
    } catch (const StepAborted& failure) {  // a batch could not be loaded, and all ranks have thrown
        if (!isFirst) throw CollectiveFailure(failure.what());
        optim.optimizer->zeroGrad();
        throw;
    } catch (const std::exception& error) {
        if (!isFirst || !state.strategy().dist().isSingleRank()) throw;
        optim.optimizer->zeroGrad();
        const bool mayFit = dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr &&
                            recomputeMore(state.strategy().dist().log());
        if (!mayFit) throw StepAborted(options_.describeError(error));
    }
    if (optim.prepared.weightCopies != nullptr) optim.prepared.weightCopies->clear();
    return computeGradientsOrAbort(state, optim, batches);
}

bool TrainStep::recomputeMore(Log& log) {
    MemoryPlan& plan = options_.memoryPlan;
    const bool recomputesAll =
        plan.checkpointing == MemoryPlan::Checkpointing::Full && plan.checkpointedBlocks == 0;
    if (recomputesAll || !options_.mayRecomputeMore) return false;
    plan.checkpointing = MemoryPlan::Checkpointing::Full;
    plan.checkpointedBlocks = 0;
    log.warn("a step ran out of memory, so from here the run " + plan.describe());
    return true;
}

void TrainStep::skipUpdate(TrainState& state, UpdateState& optim, const Gradients& gradients) const {
    ++optim.skipped;
    DistributedContext& dist = state.strategy().dist();
    const bool lossIsFinite = std::isfinite(gradients.metrics.at("loss"));
    if (lossIsFinite && scalesLoss() && optim.scaler.backOff()) {
        dist.log().write(Log::Level::Progress,
                         fmt::format("Skipped an update that overflowed fp16; the loss scale is now {}",
                                     optim.scaler.scale));
        return;
    }
    const std::string reason = fmt::format("the {} is not finite at step {}",
                                           lossIsFinite ? "gradient" : "loss", state.position().step + 1);
    if (dist.isMainRank())
        dist.log().warn(
            fmt::format("skipped an update: {}, on {}", reason, fmt::join(gradients.suspects, ", ")));
    if (++optim.consecutiveFailures < options_.maxConsecutiveSkips) return;
    throw Diverged(
        fmt::format("{}, {} in a row, last on {}. Continue from the last checkpoint with a lower "
                    "optimizer.lr{}, or without the clips that the log names",
                    reason, pluralize(optim.consecutiveFailures, "time"), joinTruncated(gradients.suspects),
                    scalesLoss() ? " or another train.precision" : ""));
}

void TrainStep::applyUpdate(TrainState& state, UpdateState& optim, StepMetrics& metrics) const {
    const Update& update = optim.prepared.update;
    optim.consecutiveFailures = 0;
    const int64_t scheduleStep = optim.nextScheduleStep();
    ++optim.updates;
    const double lr = optim.lr(scheduleStep);
    const double weightDecay = optim.weightDecay(scheduleStep);
    {
        RECORD_USER_SCOPE("optimizer_step");
        state.waitForEma();
        optim.optimizer->step(lr, weightDecay, state.weightCopies());
    }
    {
        RECORD_USER_SCOPE("ema_update");
        state.updateEma(update.networks);
    }

    const double taken = metrics.try_emplace("lr", lr).first->second;  // unless the optimizer gave its own
    for (const double ratio : optim.optimizer->lrRatios()) {
        if (ratio != 1) metrics[fmt::format("lr@{:.4g}", ratio)] = taken * ratio;
    }
    if (optim.weightDecay.first != optim.weightDecay.last) metrics["weight_decay"] = weightDecay;
    if (optim.skipped > 0) metrics["skipped"] = static_cast<double>(optim.skipped);
    if (scalesLoss()) {
        metrics["loss_scale"] = optim.scaler.scale;
        optim.scaler.countFiniteUpdate();
    }
}

}  // namespace reelsmith
