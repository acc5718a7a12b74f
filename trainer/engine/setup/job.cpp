#include "trainer/engine/setup/job.h"

#include <fmt/ranges.h>

#include "trainer/base/text/strings.h"
#include "trainer/dataset/prompts/prompt_dataset.h"
#include "trainer/dataset/sampling/bucket_shapes.h"
#include "trainer/dataloader/cache/cache_builder.h"
#include "trainer/engine/setup/parallelize.h"
#include "trainer/engine/step/train_state.h"

namespace reelsmith {
namespace {

/// What can be judged before any model has been downloaded.
Config withDataChecked(Config config) {
    config.checkPathsExist();
    if (Log unheard; config.schema().find("data.aspects") != nullptr)
        static_cast<void>(BucketShapes(config, {}, unheard));
    return config;
}

RetentionPolicy readRetention(const Config& config, const Plan& plan) {
    RetentionPolicy keep{.last = config.integer("checkpoint.keep"),
                         .best = config.integer("checkpoint.keep_best")};
    for (const std::string& item : config.list("checkpoint.at")) {
        const Value when =
            config.blame("checkpoint.at", [&] { return Setting{.type = SettingType::Span}.parse(item); });
        keep.pinned.insert(plan.steps(std::get<Span>(when)));
    }
    return keep;
}

/// An epoch's visits to each bucket, unless the config says how long an epoch is.
std::vector<int64_t> epochOf(const Config& config, const Subset& clips) {
    if (constexpr auto key = "data.epoch_clips"; config.schema().find(key) != nullptr) {
        if (config.integer(key) > 0) return {config.integer(key)};
        if (hasPerNodeData(config))
            config.reject(
                key, "must be given with data.per_machine, since no machine can count the others' clips");
    }
    std::vector<int64_t> sizes;
    for (const auto& bucket : clips.bucketSizes()) sizes.push_back(bucket.second);
    return sizes;
}

/// "12 of 256×256×16, 3 of 256×256×1", counting repeats.
std::string describeBuckets(const Subset& clips) {
    TextList parts;
    for (const auto& [bucket, size] : clips.bucketSizes())
        parts.push_back(fmt::format("{} of {}", formatCount(size), clips.source->bucketName(bucket)));
    return fmt::format("{}", fmt::join(parts, ", "));
}

struct Tally {
    // In elements.
    int64_t trained = 0;
    int64_t averaged = 0;
    int64_t frozen = 0;

    int64_t stateBytes = 0;   ///< of all ranks together
    int64_t deviceBytes = 0;  ///< what stays on one between steps, with the gradients
    int64_t hostBytes = 0;    ///< what one rank has offloaded
    double lowestRatio = INFINITY;
    double highestRatio = 0;
};

Tally countParameters(const Job& job) {
    const AdamWOptions optimizer = AdamWOptions::from(job.config);
    const StorageRule rule = storageRule(job.config, job.compute);
    const bool wholesStay = rule.trainedShardCount > rule.frozenShardCount;  // under zero2
    auto allTreatments = selectTrainableParameters(*job.recipe, job.config);
    Tally tally;
    for (const Network& network : job.recipe->networks()) {
        const TrainableParams& trainable = allTreatments[network.name];
        const std::vector<ParamInfo> tensors = paramInfos(
            *network.parameters, [&](const std::string& name) { return trainable.contains(name); });
        const std::vector<StoragePolicy> policies = rule(tensors);
        for (size_t i = 0; i < tensors.size(); ++i) {
            const ParamInfo& tensor = tensors[i];
            tally.deviceBytes += policies[i].deviceBytes(tensor);
            tally.hostBytes += policies[i].hostBytes(tensor);
            (tensor.trains ? tally.trained : tally.frozen) += tensor.elements();
            if (!tensor.trains) continue;
            if (wholesStay) tally.deviceBytes += policies[i].unshardedBytes(tensor);
            if (network.usesEma && job.config.real("ema.decay") > 0) tally.averaged += tensor.elements();
            tally.stateBytes += optimizer.stateBytes(tensor.elements());
            tally.lowestRatio = std::min(tally.lowestRatio, trainable.at(tensor.name).lrRatio);
            tally.highestRatio = std::max(tally.highestRatio, trainable.at(tensor.name).lrRatio);
        }
    }
    tally.deviceBytes += (4 * tally.trained + tally.stateBytes) / rule.trainedShardCount;
    (job.config.flag("parallel.offload_ema") ? tally.hostBytes : tally.deviceBytes) +=
        4 * tally.averaged / rule.trainedShardCount;
    return tally;
}

std::string describeMemory(const Tally& tally, const WorldInfo& world) {
    std::string text = fmt::format("{}{} before activations", formatBytes(tally.deviceBytes),
                                   world.size > 1 ? " a rank" : "");
    if (tally.hostBytes > 0) text += fmt::format(", and {} on the host", formatBytes(tally.hostBytes));
    return text;
}

}  // namespace

Job::Job(Config checked, const RecipeFactory& makeRecipe, Log& log, const WorldInfo& world,
         const std::optional<std::string>& assumedGpu)
    : factory(makeRecipe),
      config(withDataChecked(std::move(checked))),
      compute(assumedGpu ? Compute::assume(config, world, *assumedGpu) : Compute::choose(config, world)),
      recipe([&] {
          std::unique_ptr<Recipe> made;
          model = ModelDescription::of([&] { made = makeRecipe(config, log); });
          return made;
      }()),
      data(*recipe, config, log),
      plan(config, epochOf(config, data.training()), world.size),
      retention(readRetention(config, plan)) {
    config = data.withDetectedSettings(config);
    selectTrainableParameters(*recipe, config);
    LrSchedule::from(config, plan);
    frozenStorage(config);
    constexpr int64_t mostValidationVisits = 10'000'000;
    if (const int64_t requests = std::ssize(data.validation().members) * config.integer("validation.draws");
        requests > mostValidationVisits) {
        config.reject("validation.draws",
                      fmt::format("comes to {} over all the validation clips, but the limit is {}",
                                  formatCount(requests), formatCount(mostValidationVisits)));
    }
    if (const int64_t size = config.integer("parallel.shard_size");
        config.text("parallel.strategy") == "hybrid" && size > 0 && size < world.size &&
        world.size % size != 0)
        config.reject("parallel.shard_size", fmt::format("must divide the {} ranks", world.size));
    if (!retention.pinned.empty() && *retention.pinned.rbegin() > plan.totalSteps())
        log.warn(fmt::format("checkpoint.at lists step {}, but the run ends at {}",
                             *retention.pinned.rbegin(), plan.totalSteps()));
    if (config.real("ema.decay") > 0 && plan.steps(config.span("ema.start")) >= plan.totalSteps())
        log.warn("ema.start is not before the end of the run, so nothing will be averaged");
}

std::vector<std::pair<std::string, std::string>> Job::describe() const {
    const Tally tally = countParameters(*this);
    const int64_t saved = 4 * (tally.trained + tally.averaged) + tally.stateBytes;

    const char* sample = takesPrompts(config.schema()) ? "prompt" : "clip";
    std::string clips = pluralize(std::ssize(data.training().members), sample);
    if (hasPerNodeData(config)) clips += " on this machine";
    if (const auto held = std::ssize(data.validation().members); held > 0)
        clips += fmt::format(", and {} for validation", held);
    const double peak = LrSchedule::from(config, plan).peak;
    std::string rate = fmt::format("{:.3g}", peak * tally.highestRatio);
    if (tally.lowestRatio < tally.highestRatio)
        rate.insert(0, fmt::format("{:.3g} to ", peak * tally.lowestRatio));

    return {{"Recipe", config.schema().title},
            {"Device", compute.description},
            {"Data", clips},
            {"Epoch", describeBuckets(data.training())},
            {"Cache", describeCaching(*this)},
            {"Length", fmt::format("{} of {}, {:.1f} epochs", pluralize(plan.totalSteps(), "step"),
                                   pluralize(plan.samplesPerStep(), sample),
                                   plan.epochsIn(plan.totalSteps() * plan.samplesPerStep()))},
            {"Peak rate", rate},
            {"Parameters",
             fmt::format("{} trained, {} frozen", formatCount(tally.trained), formatCount(tally.frozen))},
            {"Memory", describeMemory(tally, compute.world)},
            {"Checkpoint", formatBytes(saved) + " each"}};
}

}  // namespace reelsmith
