#include "trainer/estimate/advice.h"

#include <fmt/ranges.h>

#include "trainer/base/text/strings.h"
#include "trainer/estimate/disk.h"
#include "trainer/estimate/memory_fit.h"
#include "trainer/optim/optimizer_options.h"

namespace reelsmith {
namespace {

constexpr auto residentBlocks = "train.resident_blocks";

std::string asTyped(const Value& value) {
    return replaceAll(formatValue(value), "\"", "");
}

/// A change of settings that may take less memory.
struct Remedy {
    std::vector<std::pair<std::string, Value>> settings;
    std::string tradeoff;

    bool swapsBlocks() const { return settings.front().first == residentBlocks; }
    bool usesHostMemory() const {
        return swapsBlocks() || settings.front().first.starts_with("parallel.offload");
    }

    Config appliedTo(Config config) const {
        for (const auto& [key, value] : settings) config = config.with(key, value);
        return config;
    }

    std::string text() const {
        TextList parts;
        for (const auto& [key, value] : settings)
            parts.push_back(fmt::format("{} to {}", key, asTyped(value)));
        return fmt::format("{}", fmt::join(parts, " and "));
    }
};

/// Those that leave the result alone come first.
std::vector<Remedy> remediesFor(const Job& job) {
    const Config& config = job.config;
    std::vector<Remedy> remedies;
    const auto offer = [&](const std::string& key, const Value& value, const char* tradeoff) {
        if (config.has(key) && formatValue(config.value(key)) != formatValue(value))
            remedies.push_back({{{key, value}}, tradeoff});
    };
    if (const int64_t size = config.integer("train.batch_size"); size > 1) {
        remedies.push_back({{{"train.batch_size", int64_t{1}},
                             {"train.accumulate", size * config.integer("train.accumulate")}},
                            "the global batch stays the same"});
    }
    if (!MemoryPlan::choosesCheckpointing(config)) {
        offer("train.activation_checkpointing", true, "steps take longer");
        offer("train.checkpointed_blocks", int64_t{0}, "steps take longer");
    }
    offer("preview.batch_size", int64_t{1}, "previews take longer");
    if (constexpr int64_t usualTile = 256; config.has("preview.tile")) {
        if (const int64_t tile = config.integer("preview.tile"); tile == 0 || tile > usualTile)
            offer("preview.tile", usualTile, "previews are decoded in tiles");
    }
    offer("cache.mode", std::string("ahead"), "encoding comes before the first step");
    const bool storesFp32 = config.text("train.frozen_precision") == "fp32";
    const bool computesFp32 = job.compute.precision == at::kFloat;
    if (storesFp32 && !computesFp32)
        offer("train.frozen_precision", std::string("bf16"), "they are read in 16 bits anyway");
    if (job.compute.world.size > 1 && OptimizerOptions::from(config).canShard())
        offer("parallel.strategy", std::string("full"), "ranks exchange more");
    if (!job.compute.device.is_cpu()) {
        if (!MemoryPlan::choosesResidentBlocks(config))
            offer(residentBlocks, FrozenStorage::blocksInFlight,
                  "the other blocks wait in the host's memory");
        offer("parallel.offload_frozen", true, "the host needs that memory instead");
        offer("parallel.offload_ema", true, "the host needs that memory instead");
    }
    if (storesFp32 && computesFp32)
        offer("train.frozen_precision", std::string("bf16"), "frozen weights are rounded to 16 bits");
    if (config.text("train.frozen_precision") != "nf4")
        offer("train.frozen_precision", std::string("int8"), "frozen weights are rounded to 8 bits");
    if (config.text("optimizer.kind") == "adamw")  // the others take other rates
        offer("optimizer.kind", std::string("adamw8bit"), "only for a run that has not begun");
    offer("train.frozen_precision", std::string("nf4"), "frozen weights are rounded to 4 bits");
    offer("ema.decay", 0.0, "there is then no moving average");
    offer("preview.every", Span{}, "there are then no previews");
    return remedies;
}

std::string furtherAdvice(const Job& job) {
    TextList sizes;
    for (const char* key : {"data.frames", "data.width", "data.height"}) {
        if (job.config.has(key)) sizes.emplace_back(key);
    }
    const char* hardware = job.compute.device.is_cpu() ? "a machine with more memory"
                                                       : "more devices, with parallel.strategy set to full";
    if (sizes.empty()) return fmt::format("List more in optimizer.freeze; or use {}.", hardware);
    return fmt::format("Lower {}; or list more in optimizer.freeze; or use {}.", fmt::join(sizes, " or "),
                       hardware);
}

/// Looks for remedies that together make a job fit.
class RemedySearch {
public:
    using Remedies = std::vector<Remedy>;

    RemedySearch(const Job& job, int64_t available, const WhatIf& whatIf)
        : job_(&job), available_(available), whatIf_(&whatIf) {}

    int64_t bytesWith(const Remedies& chosen) {
        const int64_t bytes = whatIf_->peak(configWith(chosen)).bytes;
        least_ = std::min(least_, bytes);
        return bytes;
    }
    /// Of all that have been tried.
    int64_t least() const { return least_; }

    /// Takes remedies in their order until the job fits, and then drops those that it can do without. None
    /// can be judged alone: it may only help once another has lowered a peak that is as high.
    std::optional<Remedies> find(const Remedies& remedies, bool mustFitHost) {
        const auto fits = [&](const Remedies& chosen) {
            return bytesWith(chosen) <= available_ &&
                   (!mustFitHost || whatIf_->hostShare(configWith(withMaxResidentBlocks(chosen))) <= 1);
        };
        Remedies taken;
        while (!fits(taken)) {
            if (taken.size() == remedies.size()) return std::nullopt;
            taken.push_back(remedies[taken.size()]);
        }
        for (auto i = std::ssize(taken) - 1; i >= 0; --i) {
            Remedies fewer = taken;
            fewer.erase(fewer.begin() + i);
            if (fits(fewer)) {
                taken = std::move(fewer);
            } else if (taken[i].swapsBlocks()) {  // now, or more swapping would replace the cheaper remedies
                taken = withMaxResidentBlocks(taken);
            }
        }
        return withMaxResidentBlocks(taken);
    }

private:
    Config configWith(const Remedies& chosen) const {
        Config config = job_->config;
        for (const Remedy& remedy : chosen) config = remedy.appliedTo(config);
        return config;
    }

    /// For remedies that fit: the same, with no more blocks swapped than have to be.
    Remedies withMaxResidentBlocks(Remedies chosen) {
        const auto swap = std::ranges::find_if(chosen, &Remedy::swapsBlocks);
        if (swap == chosen.end()) return chosen;
        auto& blocks = std::get<int64_t>(swap->settings.front().second);
        const int64_t fewest = blocks;
        blocks = furthestFitting(fewest, std::max(whatIf_->maxBlocks, fewest), [&](int64_t count) {
            blocks = count;
            return bytesWith(chosen) <= available_;
        });
        return chosen;
    }

    const Job* job_;
    int64_t available_;
    const WhatIf* whatIf_;
    int64_t least_ = std::numeric_limits<int64_t>::max();
};

std::string adviseOnCheckpoints(const Job& job, const DryRun& dryRun, int64_t free) {
    const int64_t each = checkpointBytes(job.config, dryRun);
    const int64_t fitting = free / each - 1;  // an old one goes only once the new one is written
    TextList ways;
    if (fitting >= 1 && fitting < countKept(job)) {
        const auto exempt = std::ssize(job.retention.pinned) +
                            (job.data.validation().members.empty() ? 0 : job.retention.best);
        ways.push_back(fitting > exempt
                           ? fmt::format("set checkpoint.keep to {}", fitting - exempt)
                           : "set checkpoint.keep to 1, and lower checkpoint.keep_best or checkpoint.at");
    }
    if (job.config.text("optimizer.kind") == "adamw") {
        const int64_t smaller =
            checkpointBytes(job.config.with("optimizer.kind", std::string("adamw8bit")), dryRun);
        ways.push_back(fmt::format("set optimizer.kind to adamw8bit, for {} each", formatBytes(smaller)));
    }
    ways.emplace_back("put output.path on another disk");
    return fmt::format("Each takes {}: {}.", formatBytes(each), fmt::join(ways, "; or "));
}

}  // namespace

MemoryAdvice adviseOnMemory(const Job& job, const Peak& peak, int64_t available, const WhatIf& whatIf) {
    MemoryAdvice advice{{fmt::format("Memory will not fit: the peak is {}, during {}, and {} is available.",
                                     formatBytes(peak.bytes), peak.during, formatBytes(available))}};
    const std::vector<Remedy> remedies = remediesFor(job);
    for (const Remedy& remedy : remedies) {
        const int64_t saved = peak.bytes - whatIf.peak(remedy.appliedTo(job.config)).bytes;
        if (saved >= peak.bytes / 100)
            advice.lines.push_back(
                fmt::format("Setting {} saves {}; {}.", remedy.text(), formatBytes(saved), remedy.tradeoff));
    }

    RemedySearch search(job, available, whatIf);
    auto chosen = search.find(remedies, /*mustFitHost=*/true);
    std::vector<Remedy> lighter = remedies;
    for (auto i = std::ssize(lighter) - 1; i >= 0 && !chosen && search.least() <= available; --i) {
        if (!lighter[i].usesHostMemory()) continue;
        lighter.erase(lighter.begin() + i);
        chosen = search.find(lighter, /*mustFitHost=*/true);
    }
    const bool overfillsHost = !chosen && search.least() <= available;
    if (overfillsHost) chosen = search.find(remedies, /*mustFitHost=*/false);
    if (!chosen) {
        advice.lines.push_back(fmt::format(
            "Settings that leave the clips and the model as they are bring it no lower than {}. {}",
            formatBytes(search.least()), furtherAdvice(job)));
        return advice;
    }
    TextList texts;
    for (const Remedy& remedy : *chosen) {
        texts.push_back(remedy.text());
        for (const auto& [key, value] : remedy.settings) advice.proposal.emplace_back(key, asTyped(value));
    }
    advice.lines.push_back(fmt::format(
        "It fits, in {}, if you set {}{}.", formatBytes(search.bytesWith(*chosen)), fmt::join(texts, ", "),
        overfillsHost ? "; but the host then needs more memory than it has" : ""));
    return advice;
}

std::string adviseOnHostMemory(const Config& config, int64_t needed, int64_t available) {
    TextList ways{"Offload less"};
    const std::string& stored = config.text("train.frozen_precision");
    if ((config.flag("parallel.offload_frozen") || MemoryPlan::from(config, at::kCUDA).residentBlocks > 0) &&
        stored != "nf4")
        ways.push_back(
            fmt::format("set train.frozen_precision to {}nf4", stored == "int8" ? "" : "int8 or "));
    if (config.text("optimizer.kind") == "adamw") ways.emplace_back("set optimizer.kind to adamw8bit");
    return fmt::format(
        "The host's memory will not fit: what is offloaded and the copy for a checkpoint bring it to {}, and "
        "{} is available. {}, or shard with parallel.strategy, which saves without a copy.",
        formatBytes(needed), formatBytes(available), fmt::join(ways, ", "));
}

TextList adviseOnDisk(const Job& job, const DryRun& dryRun, const Estimate& estimate,
                      const DiskNeeds& needs) {
    TextList advice;
    const int64_t runFree = estimate.runDiskFreeBytes;
    if (runFree > 0 && needs.forCheckpoints > runFree) {
        advice.push_back(fmt::format("Checkpoints will not fit: they need {}, and {} is free. {}",
                                     formatBytes(needs.forCheckpoints), formatBytes(runFree),
                                     adviseOnCheckpoints(job, dryRun, runFree)));
    }
    const int64_t cacheFree =
        estimate.cacheDiskFreeBytes - (needs.onOneDisk && advice.empty() ? needs.forCheckpoints : 0);
    if (estimate.cacheDiskFreeBytes > 0 && estimate.cacheBytes > cacheFree) {
        advice.push_back(
            fmt::format("The cache may not fit: it needs up to {}, and {} is free{}. Put cache.path on "
                        "another disk, or lower cache.max_gb{}.",
                        formatBytes(estimate.cacheBytes), formatBytes(cacheFree),
                        cacheFree < estimate.cacheDiskFreeBytes ? " beside the checkpoints" : "",
                        job.config.has("cache.variants") ? " or cache.variants" : ""));
    }
    return advice;
}

}  // namespace reelsmith
