#include "trainer/cli/doctor/report.h"

#include <fmt/ranges.h>

#include "trainer/base/text/strings.h"

namespace reelsmith::doctor {
namespace {

struct Version {
    std::string library;
    std::string number;
};

std::vector<Version> versionsOf(const Libraries& libraries) {
    return {{"LibTorch", libraries.libtorch}, {"CUDA", libraries.cuda == 0 ? "" : cudaName(libraries.cuda)},
            {"cuDNN", libraries.cudnn},       {"NCCL", libraries.nccl},
            {"NVRTC", libraries.nvrtc},       {"FFmpeg", libraries.ffmpeg}};
}

std::string describeDriver(const Facts& facts) {
    if (!facts.driver) return "none";
    return fmt::format("{}, for CUDA up to {}",
                       facts.driverVersion.empty() ? "installed" : facts.driverVersion,
                       cudaName(facts.driver->cuda));
}

Json orNull(const std::optional<int64_t>& number) {
    return number ? Json(*number) : Json();
}

/// "24 GB (3 GB free)"
std::string describeMemory(int64_t bytes, const std::optional<int64_t>& free) {
    return formatBytes(bytes) + (free ? fmt::format(" ({} free)", formatBytes(*free)) : "");
}

Json orNull(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

}  // namespace

std::string reportAsText(const Facts& facts, const std::vector<Finding>& findings) {
    std::string text;
    const auto row = [&](std::string_view label, std::string_view value) {
        text += fmt::format("{:<10}{}\n", label, value);
    };
    const std::vector<Gpu> gpus = facts.gpus();
    if (gpus.empty()) row("GPUs", facts.cards == 0 ? "none" : fmt::format("{}, out of reach", facts.cards));
    for (size_t i = 0; i < gpus.size(); ++i) {
        row(fmt::format("cuda:{}", i), fmt::format("{}, {}, compute capability {}", gpus[i].name,
                                                   describeMemory(gpus[i].memoryBytes, gpus[i].freeBytes),
                                                   capabilityName(gpus[i].capability)));
    }
    row("Driver", describeDriver(facts));
    for (const auto& [library, number] : versionsOf(facts.libraries))
        row(library, number.empty() ? "none" : number);
    if (const auto& compiled = facts.libraries.architectures.compiled; !compiled.empty())
        row("Kernels", fmt::format("sm_{}", fmt::join(compiled, ", sm_")));

    const Host& host = facts.host;
    row("CPU", fmt::format("{}, {}, {}", host.cpu, pluralize(host.cores, "core"), host.instructions));
    row("Memory",
        fmt::format("{}, with {} free in /dev/shm", describeMemory(host.memoryBytes, host.freeBytes),
                    formatBytes(host.sharedMemoryBytes)));
    const Cache& cache = facts.cache;
    row("Cache", cache.folder.empty()
                     ? "none"
                     : fmt::format("{}, {} free", cache.folder.string(), formatBytes(cache.freeBytes)));

    for (const Finding& finding : findings) {
        text += '\n';
        row(finding.kind == Finding::Kind::Problem ? "Problem:" : "Note:", finding.what);
        if (!finding.fix.empty()) row("", finding.fix);
    }
    return hasProblem(findings) ? text : text + "\nThere is nothing to fix.\n";
}

Json reportAsJson(const Facts& facts, const std::vector<Finding>& findings) {
    Json report{{"ok", !hasProblem(findings)}, {"gpus", Json::array()}, {"driver", nullptr}};
    for (const Gpu& gpu : facts.gpus()) {
        report["gpus"].push_back({{"device", fmt::format("cuda:{}", report["gpus"].size())},
                                  {"name", gpu.name},
                                  {"uuid", gpu.identity},
                                  {"memory_bytes", gpu.memoryBytes},
                                  {"free_bytes", orNull(gpu.freeBytes)},
                                  {"capability", capabilityName(gpu.capability)}});
    }
    if (facts.driver)
        report["driver"] = {{"version", orNull(facts.driverVersion)}, {"cuda", cudaName(facts.driver->cuda)}};
    for (const auto& [library, number] : versionsOf(facts.libraries))
        report["libraries"][asciiLower(library)] = orNull(number);
    report["kernels"] = Json::array();
    for (const int capability : facts.libraries.architectures.compiled)
        report["kernels"].push_back(capabilityName(capability));

    const Host& host = facts.host;
    report["cpu"] = {{"name", host.cpu}, {"cores", host.cores}, {"instructions", host.instructions}};
    report["memory"] = {{"bytes", host.memoryBytes},
                        {"free_bytes", orNull(host.freeBytes)},
                        {"shared_free_bytes", host.sharedMemoryBytes}};
    report["cache"] = {{"path", orNull(facts.cache.folder.string())},
                       {"writable", facts.cache.fault.empty()},
                       {"free_bytes", facts.cache.freeBytes}};
    report["findings"] = Json::array();
    for (const Finding& finding : findings) {
        report["findings"].push_back({{"kind", finding.kind == Finding::Kind::Problem ? "problem" : "note"},
                                      {"id", finding.id},
                                      {"what", finding.what},
                                      {"fix", orNull(finding.fix)}});
    }
    return report;
}

}  // namespace reelsmith::doctor
