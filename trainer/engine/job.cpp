#include "trainer/engine/job.h"

#include <fmt/ranges.h>

#include "trainer/base/strings.h"
#include "trainer/engine/cache_builder.h"
#include "trainer/engine/learner.h"

namespace reelsmith {
namespace {

Config withPathsChecked(Config config) {
    if (auto missing = config.missingPaths(); !missing.empty()) throw ConfigError(std::move(missing));
    return config;
}

Retention readRetention(const Config& config, const Plan& plan) {
    Retention keep{.last = config.integer("checkpoint.keep"), .best = config.integer("checkpoint.keep_best")};
    for (const std::string& item : config.list("checkpoint.at")) {
        const Value when =
            config.blame("checkpoint.at", [&] { return Setting{.type = Type::Span}.parse(item); });
        keep.listed.insert(plan.steps(std::get<Span>(when)));
    }
    return keep;
}

/// An epoch's visits to each bucket, unless the config says how long an epoch is.
std::vector<int64_t> epochOf(const Config& config, const Subset& clips) {
    if (constexpr auto key = "data.epoch_clips"; config.schema().find(key) != nullptr) {
        if (config.integer(key) > 0) return {config.integer(key)};
        if (hasClipsPerMachine(config))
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
        parts.push_back(fmt::format("{} of {}", withCommas(size), clips.source->bucketName(bucket)));
    return fmt::format("{}", fmt::join(parts, ", "));
}

/// In elements, but for the optimizer's state.
struct Tally {
    int64_t trained = 0;
    int64_t frozen = 0;
    int64_t stateBytes = 0;
    double lowestRatio = INFINITY;
    double highestRatio = 0;
};

Tally countParameters(Recipe& recipe, const Config& config) {
    const AdamWOptions optimizer = AdamWOptions::from(config);
    auto treatments = chooseTrained(recipe, config);
    Tally tally;
    for (const Network& network : recipe.networks()) {
        for (const auto& [name, shape] : network.parameters->shapes()) {
            const int64_t elements = c10::multiply_integers(shape);
            const auto treatment = treatments[network.name].find(name);
            if (treatment == treatments[network.name].end()) {
                tally.frozen += elements;
                continue;
            }
            tally.trained += elements;
            tally.stateBytes += optimizer.stateBytes(elements);
            tally.lowestRatio = std::min(tally.lowestRatio, treatment->second.rateRatio);
            tally.highestRatio = std::max(tally.highestRatio, treatment->second.rateRatio);
        }
    }
    return tally;
}

/// What stays on one device between steps, with the gradients.
int64_t deviceBytes(const Tally& tally, const Config& config, const Placement& placement) {
    const auto kind = Strategy::kindNamed(config.text("parallel.strategy"));
    int64_t holders = kind == Strategy::Kind::Ddp ? 1 : placement.size;
    if (const int64_t size = config.integer("parallel.shard_size"); kind == Strategy::Kind::Hybrid)
        holders = std::min<int64_t>(size == 0 ? placement.localSize : size, placement.size);
    const bool averages = config.real("ema.decay") > 0 && !config.flag("parallel.offload_ema");
    const int64_t trained = ((averages ? 12 : 8) * tally.trained + tally.stateBytes) / holders;
    const int64_t frozen = config.flag("parallel.offload_frozen") ? 0 : 4 * tally.frozen;
    if (kind == Strategy::Kind::Zero2 && holders > 1) return trained + 4 * tally.trained + frozen;
    return trained + frozen / holders;
}

}  // namespace

Job::Job(Config checked, const RecipeFactory& makeRecipe, Log& log, const Placement& placement)
    : config(withPathsChecked(std::move(checked))),
      compute(Compute::choose(config, placement)),
      recipe(makeRecipe(config, log)),
      data(*recipe, config, log),
      plan(config, epochOf(config, data.training()), placement.size),
      retention(readRetention(config, plan)) {
    chooseTrained(*recipe, config);
    RateSchedule::from(config, plan);
    if (const int64_t size = config.integer("parallel.shard_size");
        config.text("parallel.strategy") == "hybrid" && size > 0 && size < placement.size &&
        placement.size % size != 0)
        config.reject("parallel.shard_size", fmt::format("must divide the {} ranks", placement.size));
    if (!retention.listed.empty() && *retention.listed.rbegin() > plan.totalSteps())
        log.warn(fmt::format("checkpoint.at lists step {}, but the run ends at {}",
                             *retention.listed.rbegin(), plan.totalSteps()));
    if (config.real("ema.decay") > 0 && plan.steps(config.span("ema.start")) >= plan.totalSteps())
        log.warn("ema.start is not before the end of the run, so nothing will be averaged");
}

std::vector<std::pair<std::string, std::string>> Job::describe() const {
    const Tally tally = countParameters(*recipe, config);
    const int64_t saved = (config.real("ema.decay") > 0 ? 8 : 4) * tally.trained + tally.stateBytes;

    std::string clips = counted(std::ssize(data.training().members), "clip");
    if (hasClipsPerMachine(config)) clips += " on this machine";
    if (const auto held = std::ssize(data.validation().members); held > 0)
        clips += fmt::format(", and {} for validation", held);
    const double peak = RateSchedule::from(config, plan).peak;
    std::string rate = fmt::format("{:.3g}", peak * tally.highestRatio);
    if (tally.lowestRatio < tally.highestRatio)
        rate.insert(0, fmt::format("{:.3g} to ", peak * tally.lowestRatio));

    return {{"Recipe", config.schema().title},
            {"Device", compute.description},
            {"Data", clips},
            {"Epoch", describeBuckets(data.training())},
            {"Cache", describeCaching(*this)},
            {"Length", fmt::format("{} of {}, {:.1f} epochs", counted(plan.totalSteps(), "step"),
                                   counted(plan.samplesPerStep(), "clip"),
                                   plan.epochsIn(plan.totalSteps() * plan.samplesPerStep()))},
            {"Peak rate", rate},
            {"Parameters",
             fmt::format("{} trained, {} frozen", withCommas(tally.trained), withCommas(tally.frozen))},
            {"Memory", fmt::format("{}{} before activations",
                                   formatBytes(deviceBytes(tally, config, compute.placement)),
                                   compute.placement.size > 1 ? " a rank" : "")},
            {"Checkpoint", formatBytes(saved) + " each"}};
}

}  // namespace reelsmith
