// Compares what runs on a GPU with the CPU: the parts in this process, and each recipe through `reelsmith`.
// On the device `cpu` it tests only the checks themselves.

#include <CLI/CLI.hpp>
#include <c10/core/DeviceGuard.h>
#include <c10/util/ScopeExit.h>

#include <csignal>
#include <iostream>
#include <thread>

#include "engine_process.h"
#include "engine_runs.h"

#ifdef REELSMITH_CUDA
#include <ATen/cuda/CUDAContextLight.h>
#endif

using namespace reelsmith;
using namespace reelsmith::gpu;

namespace {

constexpr int skipped = 77;

struct Options {
    std::string device;
    std::string clips;
    TextList only;
    double minutes = 8.5;
    bool isDryRun = false;

    bool selects(const std::string& group) const {
        return only.empty() || std::ranges::any_of(only, [&](const std::string& part) {
                   return group.find(part) != std::string::npos;
               });
    }
};

struct CheckGroup {
    std::string name;
    std::function<void(Checks&)> run;
};

std::vector<CheckGroup> partGroups() {
    return {{"Parts: transfers", checkTransfers},
            {"Parts: attention", checkAttention},
            {"Parts: models", checkModels},
            {"Parts: optimizers", checkOptimizers},
            {"Parts: frozen weights", checkFrozenWeights},
            {"Parts: ranks", checkRanks}};
}

std::vector<CheckGroup> engineGroups(const Options& options, const fs::path& folder, int gpus) {
    std::vector<CheckGroup> groups;
    for (const testing::RecipeCase& recipe : testing::recipeCases()) {
        if (!recipe.hasOwnNetworks) continue;
        const EngineCase engineCase{recipe, folder / std::to_string(groups.size()),
                                    options.clips.empty() ? fs::path() : fs::absolute(options.clips), gpus};
        fs::create_directories(engineCase.folder);
        groups.push_back(
            {"Engine: " + recipe.name, [engineCase](Checks& checks) { checkEngine(checks, engineCase); }});
    }
    return groups;
}

/// Makes it this thread's. 0 for the CPU.
int capabilityOf(Device device) {
    if (device.is_cpu()) return 0;
#ifdef REELSMITH_CUDA
    if (device.is_cuda() && device.index() < c10::cuda::device_count()) {
        c10::cuda::set_device(device.index());
        const cudaDeviceProp* properties = at::cuda::getDeviceProperties(device.index());
        fmt::print("On {}, compute capability {}.{}\n", properties->name, properties->major,
                   properties->minor);
        return 10 * properties->major + properties->minor;
    }
#endif
    throw std::runtime_error(
        fmt::format("LibTorch sees no {}; `reelsmith doctor` may say why", device.str()));
}

void runGroups(const std::vector<CheckGroup>& groups, Checks& checks, unsigned atOnce) {
    std::atomic<size_t> next = 0;
    const auto work = [&] {
        const c10::DeviceGuard onDevice(checks.device());
        for (size_t i = next++; i < groups.size(); i = next++) {
            fmt::print("{}\n", groups[i].name);
            try {
                groups[i].run(checks);
            } catch (const std::exception& error) {
                checks.expect("the rest of " + groups[i].name, false, messageOf(error));
            }
        }
    };
    std::vector<std::jthread> workers(atOnce);
    for (std::jthread& worker : workers) worker = std::jthread(work);
}

sigset_t endingSignals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
    return signals;
}

/// Ends the program, with the engines that it has started, on a signal or when the time is up, even if a
/// kernel hangs. The verdicts so far have been printed.
void endInTime(double minutes, const fs::path& folder) {
    const sigset_t signals = endingSignals();
    const timespec limit{.tv_sec = std::lround(60 * minutes)};
    int signal = 0;
    do {
        signal = ::sigtimedwait(&signals, nullptr, &limit);
    } while (signal < 0 && errno == EINTR);
    EngineProcess::killAll();
    std::error_code busy;
    fs::remove_all(folder, busy);
    fmt::print("\n{}, so the rest was not checked.\n", signal < 0 ? "The time is up" : "Interrupted");
    std::fflush(stdout);
    std::_Exit(1);
}

int check(const Options& options) {
    const fs::path folder = fs::temp_directory_path() / ("gpu-checks-" + uniqueName());
    const sigset_t signals = endingSignals();
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);  // before CUDA starts any thread
    std::thread(endInTime, options.minutes, folder).detach();
    if (options.device.empty() && !at::hasCUDA()) {
        std::cout << "Skipped: LibTorch sees no GPU.\n";
        return skipped;
    }

    const Device device(options.device.empty() || options.device == "cuda" ? "cuda:0" : options.device);
    Checks checks(device, capabilityOf(device), options.isDryRun);
    at::globalContext().setAllowTF32CuDNN(false);
    const auto cleanUp = c10::make_scope_exit([&] { fs::remove_all(folder); });
    std::vector<CheckGroup> parts = partGroups();
    parts.push_back({"Parts: decoding", [&](Checks& own) { checkDecoding(own, folder); }});
    std::vector<CheckGroup> engines =
        engineGroups(options, folder, device.is_cuda() ? at::detail::getCUDAHooks().getNumGPUs() : 0);
    for (auto* groups : {&parts, &engines})
        std::erase_if(*groups, [&](const CheckGroup& group) { return !options.selects(group.name); });
    if (parts.empty() && engines.empty()) throw std::runtime_error("--only matches no group");

    if (device.is_cuda()) runGroups({{"Kernels", checkKernels}}, checks, 1);  // which the parts then use
    runGroups(parts, checks, 1);
    // Each engine takes a context, about a gigabyte of the GPU.
    runGroups(engines, checks, std::clamp(std::thread::hardware_concurrency() / 2, 1U, 5U));
    fmt::print("\n{} failed{}.\n", checks.failures(),
               options.isDryRun ? " in this rehearsal, which has judged no value" : "");
    return checks.failures() == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
    Options options;
    CLI::App app("Compares a GPU with the CPU.");
    app.add_option("DEVICE", options.device, "cuda:0 by default; without a GPU the status is then 77");
    app.add_option("--clips", options.clips, "Train on these in place of the demos' clips")
        ->check(CLI::ExistingPath);
    app.add_option("--only", options.only, "Run the groups whose names have this in them; may be repeated")
        ->allow_extra_args(false);
    app.add_option("--minutes", options.minutes, "End after this long, with the verdicts so far")
        ->check(CLI::Range(0.01, 1e4))
        ->capture_default_str();
    app.add_flag("--rehearse", options.isDryRun, "Judge no value, as the null GPU computes none");
    CLI11_PARSE(app, argc, argv);
    return check(options);
} catch (const std::exception& error) {
    std::cerr << "error: " << messageOf(error) << '\n';
    return 1;
}
