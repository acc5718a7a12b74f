#include "trainer/engine/setup/job.h"

#include "trainer/base/text/strings.h"
#include "trainer/dataloader/workers.h"
#include "trainer/dataset/sampling/bucket_shapes.h"
#include "trainer/engine/setup/parallelize.h"
#include "trainer/engine/trainable.h"
#include "trainer/ops/cuda/self_check.h"
#include "trainer/optim/ema.h"
#include "trainer/optim/optimizer_options.h"
#include "trainer/plan/schedules.h"

namespace reelsmith {
namespace {

/// The checks that need no model, and so come before any download.
Config withDataChecked(Config config) {
    config.checkPathsExist();
    if (Log silent; config.info().takesClips()) static_cast<void>(BucketShapes(config, {}, silent));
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

/// The samples that an epoch draws from each bucket, unless the config fixes an epoch's length.
std::vector<int64_t> epochSizes(const Config& config, const DataOptions& options, const Subset& clips) {
    if (options.epochSamples > 0) return {options.epochSamples};
    if (options.perNode) {
        config.reject("data.epoch_clips",
                      "must be given with data.per_machine, since no machine can count the others' clips");
    }
    std::vector<int64_t> sizes;
    for (const auto& bucket : clips.bucketSizes()) sizes.push_back(bucket.second);
    return sizes;
}

void expectFp8(const Config& config, const Compute& compute) {
    if (compute.capability < ops::cuda::fp8Capability) {
        config.reject("train.fp8_products",
                      (compute.device.is_cpu() ? "the CPU" : compute.hardware) +
                          " has no FP8, which needs a GPU of compute capability 8.9 or more; turn it off");
    }
    if (compute.precision == at::kFloat)
        config.reject("train.fp8_products", "needs a train.precision of bf16 or fp16");
}

}  // namespace

Job::Job(Config checked, const RecipeFactory& makeRecipe, Log& log, const WorldInfo& world,
         const std::optional<std::string>& assumedGpu)
    : factory(makeRecipe),
      config(withDataChecked(std::move(checked))),
      dataOptions(DataOptions::from(config, world)),
      cacheOptions(CacheOptions::from(config)),
      compute(assumedGpu ? Compute::assume(config, world, *assumedGpu) : Compute::choose(config, world)),
      recipe([&] {
          std::unique_ptr<Recipe> made;
          model = ModelDescription::of([&] { made = makeRecipe(config, log); });
          return made;
      }()),
      data(*recipe, config, log),
      plan(config, epochSizes(config, dataOptions, data.training()), world.size),
      retention(readRetention(config, plan)) {
    config = data.withDetectedSettings(config);
    dataOptions = DataOptions::from(
        config, world, std::max(decodingBytes(data.training()), decodingBytes(data.validation())));
    if (config.flag("train.fp8_products")) expectFp8(config, compute);
    selectTrainableParameters(*recipe, config);
    LrSchedule::from(config, plan);
    const ParallelStrategy::Options parallel = strategyOptions(config, compute);
    const bool isSharded = storageRule(config, compute).trainedShardCount > 1;
    for (const Update& update : recipe->updates())
        checkOptimizerSettings(config, update.section, isSharded, log);
    constexpr int64_t maxValidationSamples = 10'000'000;
    if (const int64_t requests = std::ssize(data.validation().members) * dataOptions.validationDraws;
        requests > maxValidationSamples) {
        config.reject("validation.draws",
                      fmt::format("comes to {} over all the validation clips, but the limit is {}",
                                  formatCount(requests), formatCount(maxValidationSamples)));
    }
    if (const int size = parallel.shardSize; parallel.kind == ParallelStrategy::Kind::Hybrid && size > 0 &&
                                             size < world.size && world.size % size != 0)
        config.reject("parallel.shard_size", fmt::format("must divide the {} ranks", world.size));
    if (!retention.pinned.empty() && *retention.pinned.rbegin() > plan.totalSteps())
        log.warn(fmt::format("checkpoint.at lists step {}, but the run ends at {}",
                             *retention.pinned.rbegin(), plan.totalSteps()));
    if (const auto ema = EmaOptions::from(config);
        ema.isEnabled() && plan.steps(ema.start) >= plan.totalSteps())
        log.warn("ema.start is not before the end of the run, so nothing will be averaged");
}

}  // namespace reelsmith
