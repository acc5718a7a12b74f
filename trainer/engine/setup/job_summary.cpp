// Job::describe(): what `check` and the log say about a job.

#include <fmt/ranges.h>

#include "trainer/base/text/strings.h"
#include "trainer/dataset/clip_dataset.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/engine/setup/job.h"
#include "trainer/engine/setup/parallelize.h"
#include "trainer/engine/train_state.h"

namespace reelsmith {
namespace {

/// "12 of 256×256×16, 3 of 256×256×1", counting repeats.
std::string describeBuckets(const Subset& clips) {
    TextList parts;
    for (const auto& [bucket, size] : clips.bucketSizes())
        parts.push_back(fmt::format("{} of {}", formatCount(size), clips.source->bucketName(bucket)));
    return fmt::format("{}", fmt::join(parts, ", "));
}

struct ParameterCounts {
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

ParameterCounts countParameters(const Job& job) {
    const AdamWOptions optimizer = AdamWOptions::from(job.config);
    const StorageRule rule = storageRule(job.config, job.compute);
    const bool staysUnsharded = rule.trainedShardCount > rule.frozenShardCount;  // under zero2
    auto trainableByNetwork = selectTrainableParameters(*job.recipe, job.config);
    ParameterCounts counts;
    for (const Network& network : job.recipe->networks()) {
        const TrainableParams& trainable = trainableByNetwork[network.name];
        const std::vector<ParamInfo> tensors = paramInfos(
            *network.parameters, [&](const std::string& name) { return trainable.contains(name); });
        const std::vector<StoragePolicy> policies = rule(tensors);
        for (size_t i = 0; i < tensors.size(); ++i) {
            const ParamInfo& tensor = tensors[i];
            counts.deviceBytes += policies[i].deviceBytes(tensor);
            counts.hostBytes += policies[i].hostBytes(tensor);
            (tensor.trains ? counts.trained : counts.frozen) += tensor.elements();
            if (!tensor.trains) continue;
            if (staysUnsharded) counts.deviceBytes += policies[i].unshardedBytes(tensor);
            if (network.usesEma && job.config.real("ema.decay") > 0) counts.averaged += tensor.elements();
            counts.stateBytes += optimizer.stateBytes(tensor.elements());
            counts.lowestRatio = std::min(counts.lowestRatio, trainable.at(tensor.name).lrRatio);
            counts.highestRatio = std::max(counts.highestRatio, trainable.at(tensor.name).lrRatio);
        }
    }
    counts.deviceBytes += (4 * counts.trained + counts.stateBytes) / rule.trainedShardCount;
    (job.config.flag("parallel.offload_ema") ? counts.hostBytes : counts.deviceBytes) +=
        4 * counts.averaged / rule.trainedShardCount;
    return counts;
}

std::string describeMemory(const ParameterCounts& counts, const WorldInfo& world) {
    std::string text = fmt::format("{}{} before activations", formatBytes(counts.deviceBytes),
                                   world.size > 1 ? " a rank" : "");
    if (counts.hostBytes > 0) text += fmt::format(", and {} on the host", formatBytes(counts.hostBytes));
    return text;
}

/// What is cached, and what that means for random windows, crops and flips.
std::string describeCaching(const Job& job) {
    const Encoders encoders = job.recipe->encoders();
    if (encoders.list.empty() || job.cacheOptions.mode == CacheOptions::Mode::Off) return "off";
    if (!encoders.readsPixels()) return "text embeddings";
    const Subset& clips = job.data.training();
    int64_t limited = 0;
    int64_t maxPossible = 0;
    int64_t maxUsed = 0;
    for (const int64_t index : clips.members) {
        const auto [possible, used] = clips.source->variantCounts(index);
        limited += used < possible ? 1 : 0;
        maxPossible = std::max(maxPossible, possible);
        maxUsed = std::max(maxUsed, used);
    }
    const std::string what = fmt::format("latents' means and deviations{}",
                                         encoders.contains(textEmbeddingName) ? ", and text embeddings" : "");
    if (limited == 0)
        return fmt::format("{}; every window, crop and flip stays in use, up to {} a clip", what,
                           formatCount(maxUsed));
    const bool covers = VariantLimit::from(job.config).covers;
    return fmt::format("{}; cache.variants keeps {} to {}{} of up to {} windows, crops and flips{}", what,
                       pluralize(limited, "clip"), covers ? "at most " : "", formatCount(maxUsed),
                       formatCount(maxPossible),
                       covers && job.config.flag("data.random_start") ? ", which cover each clip" : "");
}

}  // namespace

std::vector<std::pair<std::string, std::string>> Job::describe() const {
    const ParameterCounts counts = countParameters(*this);
    const int64_t saved = 4 * (counts.trained + counts.averaged) + counts.stateBytes;

    const char* sample = config.info().takesClips() ? "clip" : "prompt";
    std::string clips = pluralize(std::ssize(data.training().members), sample);
    if (dataOptions.perNode) clips += " on this machine";
    if (const auto held = std::ssize(data.validation().members); held > 0)
        clips += fmt::format(", and {} for validation", held);
    const double peak = LrSchedule::from(config, plan).peak;
    std::string rate = fmt::format("{:.3g}", peak * counts.highestRatio);
    if (counts.lowestRatio < counts.highestRatio)
        rate.insert(0, fmt::format("{:.3g} to ", peak * counts.lowestRatio));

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
             fmt::format("{} trained, {} frozen", formatCount(counts.trained), formatCount(counts.frozen))},
            {"Memory", describeMemory(counts, compute.world)},
            {"Checkpoint", formatBytes(saved) + " each"}};
}

}  // namespace reelsmith
