// Job::describe(): what `check` and the log say about a job.

#include <fmt/ranges.h>

#include "trainer/base/text/strings.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/engine/setup/job.h"
#include "trainer/engine/setup/parallelize.h"
#include "trainer/engine/setup/parameter_counts.h"
#include "trainer/optim/ema.h"
#include "trainer/plan/schedules.h"

namespace reelsmith {
namespace {

/// "12 of 256×256×16, 3 of 256×256×1", counting repeats.
std::string describeBuckets(const Subset& clips) {
    TextList parts;
    for (const auto& [bucket, size] : clips.bucketSizes())
        parts.push_back(fmt::format("{} of {}", formatCount(size), clips.source->bucketName(bucket)));
    return fmt::format("{}", fmt::join(parts, ", "));
}

/// " (4 masked, 8 for regularisation)", or nothing.
std::string describeSources(const Subset& clips) {
    const auto* source = dynamic_cast<const ClipSource*>(clips.source);
    if (source == nullptr) return {};
    TextList parts;
    const auto count = [&](const char* what, const auto& applies) {
        const auto found = std::ranges::count_if(clips.members, [&](int64_t index) {
            return !source->isCopy(index) && applies(source->dataset().scanned(index));
        });
        if (found > 0) parts.push_back(fmt::format("{} {}", formatCount(found), what));
    };
    count("at several resolutions",
          [](const ScannedClip& clip) { return clip.source->resolutions.size() > 1; });
    count("masked", [](const ScannedClip& clip) { return clip.mask != nullptr; });
    count("weighted", [](const ScannedClip& clip) { return clip.source->weight != 1; });
    count("for regularisation", [](const ScannedClip& clip) { return clip.source->isRegularisation; });
    return parts.empty() ? "" : fmt::format(" ({})", fmt::join(parts, ", "));
}

/// What one rank holds between steps, with the gradients.
std::string describeMemory(const Job& job, const ParameterCounts& counts) {
    const int64_t shards = storageRule(job.config, job.compute).trainedShardCount;
    int64_t device = counts.deviceWeightBytes + counts.unshardedBytes +
                     (4 * counts.trained + counts.optimizerBytes) / shards;
    int64_t host = counts.hostWeightBytes;
    (EmaOptions::from(job.config).offload ? host : device) += 4 * counts.ema / shards;
    std::string text = fmt::format("{}{} before activations", formatBytes(device),
                                   job.compute.world.size > 1 ? " a rank" : "");
    if (host > 0) text += fmt::format(", and {} on the host", formatBytes(host));
    return text;
}

/// What is cached, and what that means for random windows, crops and flips.
std::string describeCaching(const Job& job) {
    if (job.config.valueOr<bool>("cache.clips")) return "clips, re-encoded for cheap decoding";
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
    ParameterCounts counts;
    for (const ParameterCounts& network : countParameters(*this)) counts += network;
    const int64_t saved = 4 * (counts.trained + counts.ema) + counts.optimizerBytes;

    const char* sample = config.info().takesClips() ? "clip" : "prompt";
    std::string clips = pluralize(data.training().clipCount(), sample) + describeSources(data.training());
    if (dataOptions.perNode) clips += " on this machine";
    if (const auto held = data.validation().clipCount(); held > 0)
        clips += fmt::format(", and {} for validation", held);
    const double peak = LrSchedule::from(config, plan).peak;
    std::string rate = fmt::format("{:.3g}", peak * counts.maxLrRatio);
    if (counts.minLrRatio < counts.maxLrRatio)
        rate.insert(0, fmt::format("{:.3g} to ", peak * counts.minLrRatio));
    if (config.text("optimizer.kind") == "prodigy") rate += " times what Prodigy finds";

    return {
        {"Recipe", config.schema().title},
        {"Device", compute.description},
        {"Data", clips},
        {"Epoch", describeBuckets(data.training())},
        {"Loader", pluralize(dataOptions.numWorkers, "thread") + (compute.world.size > 1 ? " a rank" : "")},
        {"Cache", describeCaching(*this)},
        {"Length", fmt::format("{} of {}, {:.1f} epochs", pluralize(plan.totalSteps(), "step"),
                               pluralize(plan.samplesPerStep(), sample),
                               plan.epochsIn(plan.totalSteps() * plan.samplesPerStep()))},
        {"Peak rate", rate},
        {"Parameters",
         fmt::format("{} trained, {} frozen", formatCount(counts.trained), formatCount(counts.frozen))},
        {"Memory", describeMemory(*this, counts)},
        {"Checkpoint", formatBytes(saved) + " each"}};
}

}  // namespace reelsmith
