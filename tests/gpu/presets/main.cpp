// Trains each preset at its published size on the null GPU, with the memory of the card that it names. Fails
// if it does not fit, if `check` has another plan or is off by over a tenth, or if a step exceeds its budget.
// Usage: preset-memory [--record] [--profile] [--quiet] [NAME [KEY=VALUE]...]
// It runs those whose names begin with NAME. --record rewrites budgets.json, --profile lists a step's
// operators, and --quiet omits the checks that pass.

#include <malloc.h>

#include <QCoreApplication>

#include <regex>

#include "tests/gpu/counting/child_process.h"
#include "tests/gpu/counting/step_counts.h"
#include "tests/gpu/null/null_gpu.h"
#include "tests/gpu/presets/preset.h"
#include "tests/support/recipe_cases.h"
#include "tests/support/testing.h"
#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/loader.h"
#include "trainer/engine/device/host_allocator.h"
#include "trainer/jobs/host/launch.h"
#include "trainer/plan/check_report.h"
#include "trainer/recipes/catalog/catalog.h"

using namespace reelsmith;
using namespace reelsmith::gpu;
using namespace reelsmith::testing;

namespace {

constexpr double mostEstimateError = 0.1;
/// Over a budget, since another LibTorch launches a few kernels more or less.
constexpr double leeway = 1.02;
/// The loss and the other scalars of a step.
constexpr double mostPageableBytes = 256;

enum class Budgets : uint8_t { Check, Record, Ignore };

struct Options {
    Budgets budgets = Budgets::Check;
    bool printsProfile = false;
    bool isQuiet = false;
};

class Verdicts {
public:
    explicit Verdicts(bool isQuiet) : isQuiet_(isQuiet) {}

    void add(bool holds, const std::string& what) {
        if (!holds || !isQuiet_) fmt::print("  {:<8}{}\n", holds ? "ok" : "FAILED", what);
        allHold_ = allHold_ && holds;
    }
    bool allHold() const { return allHold_; }

private:
    bool isQuiet_;
    bool allHold_ = true;
};

CheckReport checkReportFor(const Preset& preset, const TextList& settings) {
    // What a run finds available on a null GPU, whose context is larger than availableBytes() assumes.
    const double gigabytes = preset.gigabytes - 0.5;
    TextList arguments{"check", preset.file, "--json", fmt::format("--gpu={}GB", gigabytes)};
    for (const std::string& setting : settings) arguments.push_back("--set=" + setting);
    const Outcome outcome = runProgram(enginePath(), arguments);
    CheckReport report = CheckReport::fromJson(outcome.out);
    if (!report.estimate) throw std::runtime_error("check gave no estimate: " + outcome.out + outcome.err);
    return report;
}

void judgePlan(const CheckReport& report, const RunFolder& run, Verdicts& verdicts) {
    const auto fact =
        std::ranges::find(report.facts, "Memory plan", [](const auto& each) { return each.first; });
    const std::string foreseen = fact == report.facts.end() ? "" : fact->second;
    const std::string log = readText(run.log());
    std::smatch taken;
    // Fixed settings have no plan on either side.
    if (!std::regex_search(log, taken, std::regex("Memory plan: (.*)")) && foreseen.empty()) return;
    fmt::print("  {}\n", taken.str(1));
    verdicts.add(taken.str(1) == foreseen, "check has the plan: " + foreseen);
}

void judgeMemory(const Estimate& estimate, Verdicts& verdicts) {
    const auto gigabytes = [](int64_t bytes) { return static_cast<double>(bytes) / 1e9; };
    const int64_t context = std::ranges::find(estimate.memory, "Program", &Estimate::Part::name)->bytes;
    const double estimated = gigabytes(estimate.peakBytes - context);
    const double reserved = gigabytes(null_gpu::counters(0).peakReservedBytes);
    verdicts.add(estimate.peakBytes <= estimate.availableBytes, "check says that it fits");
    verdicts.add(
        std::abs(estimated / reserved - 1) <= mostEstimateError,
        fmt::format("{:.2f} GB reserved; check estimates {:.2f} GB ({:+.1f}%), during {}; {:.1f} GB pinned",
                    reserved, estimated, 100 * (estimated / reserved - 1), estimate.peakDuring,
                    gigabytes(null_gpu::peakPinnedBytes())));
}

void printProfile(const Profile& profile) {
    std::vector<std::pair<std::string, Work>> rows(profile.begin(), profile.end());
    std::ranges::sort(rows, std::greater(), [](const auto& row) { return row.second.bytes; });
    for (const auto& [name, work] : rows) {
        if (work.bytes > 0 || work.flops > 0)
            fmt::print("  {:>8.0f} launches {:>8.2f} GB {:>8.2f} TFLOP  {}\n", work.launches,
                       work.bytes / 1e9, work.flops / 1e12, name);
    }
}

/// Of the tensors, during the last step that was logged.
double peakGigabytes(const RunFolder& run) {
    const TextList rows = split(trimmed(readText(run.metrics())), '\n');
    return nlohmann::json::parse(rows.back()).at("device_memory_mb").get<double>() / 1e3;
}

void judgeStep(const Preset& preset, const StepCounts& step, const RunFolder& run, Budgets budgets,
               Verdicts& verdicts) {
    verdicts.add(std::abs(step.waits - step.updates) < 1e-9 && step.pageableBytes <= mostPageableBytes,
                 fmt::format("{:.3g} waits a step, for {:.3g} updates; {:.0f} bytes copied unpinned",
                             step.waits, step.updates, step.pageableBytes));
    const fs::path file = inSource("tests/gpu/presets/budgets.json");
    nlohmann::json all = nlohmann::json::parse(readText(file));
    const Work total = step.total();
    const std::map<std::string, double> amounts{{"launches", total.launches},
                                                {"traffic_gb", total.bytes / 1e9},
                                                {"tflop", total.flops / 1e12},
                                                {"copied_mb", step.copiedBytes / 1e6},
                                                {"peak_gb", peakGigabytes(run)}};
    for (const auto& [name, amount] : amounts) {
        nlohmann::json& budget = all[preset.name][name];
        if (budgets == Budgets::Record) budget = std::ceil(10 * amount) / 10;
        verdicts.add(
            budgets == Budgets::Ignore || (budget.is_number() && amount <= leeway * budget.get<double>()),
            fmt::format("{} {:.1f}; the budget is {}", name, amount, budget.dump()));
        if (budgets != Budgets::Ignore && preset.targets.contains(name))
            verdicts.add(amount <= preset.targets.at(name),
                         fmt::format("its target is {:.4g}", preset.targets.at(name)));
    }
    if (budgets == Budgets::Record) writeAtomically(file, all.dump(2) + "\n");
}

bool tryPreset(const Preset& preset, const TextList& overrides, const fs::path& inputs,
               const Options& options) {
    fmt::print("{}, on {} × {} GB\n", preset.name, preset.ranks(), preset.gigabytes);
    const Scratch scratch;
    qputenv("XDG_CACHE_HOME", (scratch / "cache").c_str());  // empty, so that the encoders run
    const TextList settings = joined(preset.settings(inputs), overrides);
    const CheckReport report = checkReportFor(preset, settings);
    const auto train = [&] {
        installHostAllocator();
        // Weights pass through the heap, which is much quicker than fresh pages for each.
        ::mallopt(M_ARENA_MAX, 1);
        ::mallopt(M_MMAP_MAX, 0);
        const RunFolder run(scratch / "run");
        countSteps(loadConfig(recipeCatalog(), preset.file, settings), run, [&](const StepCounts& step) {
            Verdicts verdicts(options.isQuiet);
            judgePlan(report, run, verdicts);
            judgeMemory(report.estimate.value(), verdicts);
            judgeStep(preset, step, run, options.budgets, verdicts);
            if (options.printsProfile) printProfile(step.profile);
            exitChild(verdicts.allHold() ? 0 : 1);  // a checkpoint would take up to 50 GB
        });
        return 1;
    };
    return inChildProcess({{"NULL_GPU_COUNT", std::to_string(preset.ranks())},
                           {"NULL_GPU_GB", std::to_string(preset.gigabytes)},
                           {"NULL_GPU_CAPABILITY", std::to_string(preset.capability())}},
                          train) == 0;
}

}  // namespace

int main(int argc, char** argv) try {
    const QCoreApplication application(argc, argv);
    TextList arguments(argv + 1, argv + argc);
    Options options{.budgets = std::erase(arguments, "--record") > 0 ? Budgets::Record : Budgets::Check,
                    .printsProfile = std::erase(arguments, "--profile") > 0,
                    .isQuiet = std::erase(arguments, "--quiet") > 0};
    std::vector<Preset> presets = Preset::all();
    if (!arguments.empty())
        std::erase_if(presets, [&](const Preset& preset) { return !preset.name.starts_with(arguments[0]); });
    if (presets.empty()) throw std::runtime_error("no preset's name begins with " + arguments[0]);
    const TextList overrides(arguments.begin() + (arguments.empty() ? 0 : 1), arguments.end());
    if (!overrides.empty()) options.budgets = Budgets::Ignore;

    const Scratch onDisk;
    const QTemporaryDir inMemory(
        "/dev/shm/preset-memory-XXXXXX");  // whose holes are read without being cached
    const fs::path inputs = inMemory.isValid() ? fs::path(inMemory.path().toStdString()) : onDisk.path();
    writeInputs(inputs);
    int failures = 0;
    for (const Preset& preset : presets) {
        try {
            if (tryPreset(preset, overrides, inputs, options)) continue;
        } catch (const std::exception& error) {
            fmt::print("error: {}\n", messageOf(error));
        }
        fmt::print("  {} FAILED\n", preset.name);
        ++failures;
    }
    fmt::print("{} of {} failed.\n", failures, presets.size());
    return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", messageOf(error));
    return 1;
}
