#include "trainer/jobs/scripts/resolved_job.h"

#include <algorithm>

#include "trainer/config/limits.h"
#include "trainer/config/values/device_names.h"

namespace reelsmith {
namespace {

/// data.root is declared as an output only so that it may be empty.
bool isInput(const Setting& setting) {
    return setting.type != SettingType::OutputPath || setting.key == "data.root";
}

void placePaths(ResolvedJob& job, const Config& local) {
    const PathMap& map = job.spec.paths;
    const auto place = [&](const std::string& what, const fs::path& path) {
        const auto mapped = map.find(path);
        if (!mapped && !map.empty())
            job.warnings.push_back(fmt::format("no mapping covers {}, so it stays {}", what, path.string()));
        return mapped.value_or(path);
    };
    Config unmapped = local;  // with only the paths that are the same where the script runs
    for (const Setting& setting : local.schema().settings) {
        if (!setting.hasPaths()) continue;
        const auto placeFile = [&](const std::string& path) {
            if (path.empty() || hasScheme(path)) return path;
            std::string placed = place(setting.key, path);
            if (isInput(setting)) job.inputs.emplace_back(setting.key, placed);
            return placed;
        };
        const auto unlessMapped = [&](const std::string& path) { return map.find(path) ? "" : path; };
        job.config = job.config.with(setting.key, mapPaths(local.value(setting.key), placeFile));
        unmapped = unmapped.with(setting.key, mapPaths(local.value(setting.key), unlessMapped));
    }
    job.runFolder = place("the run folder", job.runFolder);
    job.engine = job.spec.engine.empty() ? place("the engine", job.engine).string() : job.spec.engine;

    // Only a warning: it may exist where the script runs.
    for (const Problem& missing : unmapped.missingPaths()) job.warnings.push_back(missing.text());
}

void assignRanks(ResolvedJob& job) {
    const JobSpec& spec = job.spec;
    const bool chosen = spec.gpus || spec.cpuRanks;
    if (!chosen && spec.kind == JobKind::Shell) return;
    if (chosen) {
        job.onGpus = spec.gpus.value_or(0) > 0;
        job.ranksPerNode = job.onGpus ? *spec.gpus : spec.cpuRanks.value_or(1);
    } else {
        const TextList& devices = job.config.list("devices");
        const auto cpus = std::ranges::count(devices, "cpu", canonicalDeviceName);
        if (cpus > 0 && cpus < std::ssize(devices)) job.config.reject("devices", "mixes the CPU with GPUs");
        job.onGpus = cpus == 0;
        job.ranksPerNode = std::max<int64_t>(1, std::ssize(devices));
    }
    if (!job.onGpus && !spec.gpuType.empty())
        job.warnings.push_back(fmt::format("the job trains on CPUs, so it asks for no {}", spec.gpuType));

    // GPUs that were asked for are named, since auto would fall back to the CPU where the driver is too old.
    const TextList given = job.config.list("devices");
    if (!chosen && (given.empty() || canonicalDeviceName(given.front()) == "auto")) return;
    TextList devices;
    devices.reserve(job.ranksPerNode);
    for (int64_t rank = 0; rank < job.ranksPerNode; ++rank)
        devices.push_back(job.onGpus ? fmt::format("cuda:{}", rank) : "cpu");
    job.config = job.config.with("devices", devices);
}

}  // namespace

ResolvedJob resolveJob(const Config& config, const RunFolder& folder, const fs::path& engine,
                       const JobSpec& spec) {
    ResolvedJob job{.spec = spec, .config = config, .runFolder = folder.root(), .engine = engine};
    placePaths(job, config);
    assignRanks(job);
    checkLimits(job.config, spec.nodes * job.ranksPerNode);
    return job;
}

}  // namespace reelsmith
