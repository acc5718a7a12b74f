#include "trainer/base/text/printable.h"
#include "trainer/base/text/strings.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/devices/assumed_gpus.h"
#include "trainer/cli/devices/available_memory.h"
#include "trainer/cli/devices/gpu_setup.h"
#include "trainer/engine/setup/starting_point.h"
#include "trainer/estimate/estimate.h"
#include "trainer/hub/download_queue.h"
#include "trainer/plan/check_report.h"
#include "trainer/recipes/registry.h"

namespace reelsmith {
namespace {

Job localJob(const Config& config, Log& log) {
    prepareGpus(config);
    const auto ranks = static_cast<int>(listDevices(config).size());
    return {config, makeRecipe, log, {.size = ranks, .localSize = ranks}};
}

/// Nothing if the models are all here.
std::optional<Download> findDownload(const Config& config, Log& log) {
    config.checkPathsExist();
    DownloadQueue downloads(log);
    planDownloads(config, downloads);
    if (downloads.bytes() == 0) return std::nullopt;
    downloads.expectDiskSpace();
    return Download{downloads.bytes(), downloads.freeBytes(), downloads.cache()};
}

/// Reads the networks of up to 1 GiB in fp32, which throws for a value that is not finite. Larger ones would
/// take minutes, and are read when a run starts.
void readSmallNetworks(Recipe& recipe) {
    constexpr int64_t mostParameters = int64_t{1} << 28U;
    for (const Network& network : recipe.networks()) {
        if (network.parameters->numel() > mostParameters) continue;
        for (const std::string& name : network.parameters->names())
            network.parameters->loader().storedTensors(name);
    }
}

void fillReport(const Arguments& arguments, CheckReport& report, Log& log) {
    const auto cards = arguments.gpu ? std::optional(AssumedGpus::parse(*arguments.gpu)) : std::nullopt;
    const Config config = readConfig(arguments);
    if (arguments.noDownload) report.download = findDownload(config, log);
    if (const auto& download = report.download) {
        report.facts = {{"Download", fmt::format("{} into {}; {} free", formatBytes(download->bytes),
                                                 download->folder, formatBytes(download->freeBytes))}};
        report.verdict = Verdict::NeedsDownload;
        return;
    }
    const Job job = cards ? cards->jobFor(config, log) : localJob(config, log);
    report.facts = job.describe();
    const RunFolder folder = chooseRunFolder(arguments, job.config);
    if (!cards) expectWritable(job.config, folder);
    const StartingPoint start = findStartingPoint(job, folder);
    for (const auto& warning : start.warnings) log.warn(warning);
    for (const auto& change : start.changes) log.warn(change);
    if (start.step() >= job.plan.totalSteps()) {
        log.warn(fmt::format("the run in {} has finished, at step {}; raise train.steps to go on",
                             folder.root().string(), start.step()));
        report.verdict = Verdict::Finished;
        return;
    }
    if (start.step() > 0) {
        report.facts.emplace(
            report.facts.begin(), "Continues",
            fmt::format("{}, from step {}", folder.root().filename().string(), formatCount(start.step())));
    }
    const DeviceCapacity capacity = cards ? cards->capacity() : findAvailableMemory(job.config, log);
    if (arguments.quick) return checkMemoryFloor(report, job, capacity);
    readSmallNetworks(*job.recipe);
    addEstimate(report, {job, makeRecipe, folder, start.step(), capacity}, log);
}

std::string_view conclusion(Verdict verdict) {
    switch (verdict) {
        case Verdict::NeedsDownload:
            return "The rest cannot be checked until the models have been downloaded.";
        case Verdict::Finished: return "Nothing is left to train.";
        case Verdict::Valid: return "The config is valid. Peak memory, disk and time were not estimated.";
        case Verdict::Unknown: return "The config is valid, but it is not known whether the run will fit.";
        case Verdict::Ready: return "Ready to train.";
        case Verdict::Invalid:
        case Verdict::DoesNotFit: break;  // the problems or the advice have said it
    }
    return {};
}

}  // namespace

ExitCode checkCommand(const Arguments& arguments) {
    CheckReport report;
    Log log([&](Log::Level level, const std::string& message) {
        if (level == Log::Level::Warning) report.warnings.push_back(message);
        if (!arguments.json || level != Log::Level::Warning)
            fmt::print(stderr, "{}{}\n", Log::prefix(level), message);
    });
    try {
        fillReport(arguments, report, log);
    } catch (const ConfigError& error) {
        if (!arguments.json) throw;
        report.problems = error.problems();
    } catch (const BadInput& error) {
        if (!arguments.json) throw;
        report.problems = {{.message = error.what()}};
    }
    if (arguments.json) {
        fmt::print("{}\n", printableLines(report.toJson()));
    } else {
        for (const auto& [name, value] : report.facts) fmt::print("{:<12}{}\n", name, printableLines(value));
        for (const std::string& line : report.advice) fmt::print("{}\n", printableLines(line));
        if (const auto last = conclusion(report.verdict); !last.empty()) fmt::print("{}\n", last);
    }
    return report.problems.empty() ? ExitCode::Done : ExitCode::BadInput;
}

}  // namespace reelsmith
