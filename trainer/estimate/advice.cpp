#include "trainer/estimate/advice.h"

#include <fmt/ranges.h>

#include "trainer/base/strings.h"
#include "trainer/estimate/disk.h"

namespace reelsmith {
namespace {

/// A change of settings that may take less memory.
struct Remedy {
    std::vector<std::pair<std::string, Value>> settings;
    std::string price;

    Config appliedTo(Config config) const {
        for (const auto& [key, value] : settings) config = config.with(key, value);
        return config;
    }

    std::string text() const {
        TextList parts;
        for (const auto& [key, value] : settings)
            parts.push_back(fmt::format("{} to {}", key, replaceAll(formatValue(value), "\"", "")));
        return fmt::format("{}", fmt::join(parts, " and "));
    }
};

/// Those that leave the result alone come first.
std::vector<Remedy> remediesFor(const Job& job) {
    const Config& config = job.config;
    std::vector<Remedy> remedies;
    const auto offer = [&](const std::string& key, const Value& value, const char* price) {
        if (hasSetting(config, key) && formatValue(config.value(key)) != formatValue(value))
            remedies.push_back({{{key, value}}, price});
    };
    if (const int64_t size = config.integer("train.batch_size"); size > 1) {
        remedies.push_back({{{"train.batch_size", int64_t{1}},
                             {"train.accumulate", size * config.integer("train.accumulate")}},
                            "the global batch stays the same"});
    }
    offer("train.activation_checkpointing", true, "steps take longer");
    offer("preview.batch_size", int64_t{1}, "previews take longer");
    offer("cache.mode", std::string("ahead"), "encoding comes before the first step");
    if (job.compute.placement.size > 1)
        offer("parallel.strategy", std::string("full"), "ranks exchange more");
    if (!job.compute.device.is_cpu()) {
        offer("parallel.offload_frozen", true, "the host needs that memory instead");
        offer("parallel.offload_ema", true, "the host needs that memory instead");
    }
    offer("optimizer.kind", std::string("adamw8bit"), "only for a run that has not begun");
    offer("ema.decay", 0.0, "there is then no moving average");
    offer("preview.every", Span{}, "there are then no previews");
    return remedies;
}

std::string whatElse(const Job& job) {
    TextList sizes;
    for (const char* key : {"data.frames", "data.width", "data.height"}) {
        if (hasSetting(job.config, key)) sizes.emplace_back(key);
    }
    return fmt::format("Lower {}; or list more in optimizer.freeze; or use {}.", fmt::join(sizes, " or "),
                       job.compute.device.is_cpu() ? "a machine with more memory"
                                                   : "more devices, with parallel.strategy set to full");
}

/// Takes remedies in their order until the job fits, and then drops those that it can do without. None can be
/// judged alone: it may only help once another has lowered a peak that is as high.
std::string combine(const Job& job, const std::vector<Remedy>& remedies, int64_t available,
                    const PeakWith& peakWith) {
    const auto bytesWith = [&](const std::vector<Remedy>& chosen) {
        Config config = job.config;
        for (const Remedy& remedy : chosen) config = remedy.appliedTo(config);
        return peakWith(config).bytes;
    };
    std::vector<Remedy> taken;
    int64_t least = bytesWith(taken);
    for (size_t i = 0; i < remedies.size() && least > available; ++i) {
        taken.push_back(remedies[i]);
        least = std::min(least, bytesWith(taken));
    }
    if (least > available)
        return fmt::format(
            "Settings that leave the clips and the model as they are bring it no lower than {}. {}",
            formatBytes(least), whatElse(job));

    TextList texts;
    for (auto i = std::ssize(taken) - 1; i >= 0; --i) {
        std::vector<Remedy> fewer = taken;
        fewer.erase(fewer.begin() + i);
        if (bytesWith(fewer) <= available) {
            taken = std::move(fewer);
        } else {
            texts.insert(texts.begin(), taken[i].text());
        }
    }
    return fmt::format("It fits, in {}, if you set {}.", formatBytes(bytesWith(taken)),
                       fmt::join(texts, ", "));
}

std::string adviseOnCheckpoints(const Job& job, const Rehearsal& rehearsal, int64_t free) {
    const int64_t each = checkpointBytes(job.config, rehearsal);
    const int64_t room = free / each - 1;  // an old one goes only once the new one is written
    TextList ways;
    if (room >= 1 && room < countKept(job)) {
        const auto spared = std::ssize(job.retention.listed) +
                            (job.data.validation().members.empty() ? 0 : job.retention.best);
        ways.push_back(room > spared
                           ? fmt::format("set checkpoint.keep to {}", room - spared)
                           : "set checkpoint.keep to 1, and lower checkpoint.keep_best or checkpoint.at");
    }
    if (job.config.text("optimizer.kind") == "adamw") {
        const int64_t smaller =
            checkpointBytes(job.config.with("optimizer.kind", std::string("adamw8bit")), rehearsal);
        ways.push_back(fmt::format("set optimizer.kind to adamw8bit, for {} each", formatBytes(smaller)));
    }
    ways.emplace_back("put output.path on another disk");
    return fmt::format("Each takes {}: {}.", formatBytes(each), fmt::join(ways, "; or "));
}

}  // namespace

TextList adviseOnMemory(const Job& job, const Peak& peak, int64_t available, const PeakWith& peakWith) {
    TextList advice{fmt::format("Memory will not fit: the peak is {}, during {}, and {} is available.",
                                formatBytes(peak.bytes), peak.during, formatBytes(available))};
    const std::vector<Remedy> remedies = remediesFor(job);
    for (const Remedy& remedy : remedies) {
        const int64_t saved = peak.bytes - peakWith(remedy.appliedTo(job.config)).bytes;
        if (saved >= peak.bytes / 100)
            advice.push_back(
                fmt::format("Setting {} saves {}; {}.", remedy.text(), formatBytes(saved), remedy.price));
    }
    advice.push_back(combine(job, remedies, available, peakWith));
    return advice;
}

std::string adviseOnHostMemory(int64_t needed, int64_t available) {
    return fmt::format(
        "The host's memory will not fit: what is offloaded and the copy for a checkpoint bring it to {}, and "
        "{} is available. Offload less, set optimizer.kind to adamw8bit, or shard with parallel.strategy, "
        "which saves without a copy.",
        formatBytes(needed), formatBytes(available));
}

TextList adviseOnDisk(const Job& job, const Rehearsal& rehearsal, const Estimate& estimate,
                      const DiskNeeds& needs) {
    TextList advice;
    const int64_t runFree = estimate.runDiskFreeBytes;
    if (runFree > 0 && needs.forCheckpoints > runFree) {
        advice.push_back(fmt::format("Checkpoints will not fit: they need {}, and {} is free. {}",
                                     formatBytes(needs.forCheckpoints), formatBytes(runFree),
                                     adviseOnCheckpoints(job, rehearsal, runFree)));
    }
    const int64_t cacheFree =
        estimate.cacheDiskFreeBytes - (needs.onOneDisk && advice.empty() ? needs.forCheckpoints : 0);
    if (estimate.cacheDiskFreeBytes > 0 && estimate.cacheBytes > cacheFree) {
        advice.push_back(
            fmt::format("The cache may not fit: it needs up to {}, and {} is free{}. Put cache.path on "
                        "another disk, or lower cache.max_gb{}.",
                        formatBytes(estimate.cacheBytes), formatBytes(cacheFree),
                        cacheFree < estimate.cacheDiskFreeBytes ? " beside the checkpoints" : "",
                        hasSetting(job.config, "cache.variants") ? " or cache.variants" : ""));
    }
    return advice;
}

}  // namespace reelsmith
