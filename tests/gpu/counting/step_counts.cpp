#include "tests/gpu/counting/step_counts.h"

#include <unistd.h>

#include <fstream>
#include <numeric>

#include "tests/gpu/null/null_gpu.h"
#include "trainer/cli/devices/gpu_setup.h"
#include "trainer/cli/devices/memory_planning.h"
#include "trainer/distributed/thread_ranks.h"
#include "trainer/engine/run_training.h"
#include "trainer/recipes/registry.h"
#include "trainer/run/control/requests.h"

namespace reelsmith::gpu {
namespace {

/// A plan for the memory that this machine has free would change with the tests that run beside this one.
constexpr int64_t plannedHostBytes = int64_t{1} << 40U;

struct Reading {
    null_gpu::Counters device = null_gpu::counters(0);
    Profile profile = profileSoFar();
};

/// Follows rank 0's progress.
class StepMeter {
public:
    StepMeter(const Job& job, RunFolder folder, std::function<void(const StepCounts&)> measured)
        : folder_(std::move(folder)), measured_(std::move(measured)) {
        for (const Update& update : job.recipe->updates()) {
            steps_ = std::lcm(steps_, update.every);
            counts_.updates += 1 / static_cast<double>(update.every);
        }
    }

    bool isDone() const { return isDone_; }

    /// The state is set to Training before each step, with the number of those that are done.
    void operator()(const Progress& progress) {
        if (progress.state == RunState::Failed || isDone_) return;
        if (progress.state == RunState::Sampling && isCounted_) isPreviewed_ = true;
        if (progress.state != RunState::Training) return;
        awaitIdleThreads();  // as on a real GPU, whose steps take longer than reading
        if (progress.step == steps_) first_.emplace();
        if (progress.step == 2 * steps_ && !std::exchange(isCounted_, true)) {
            takeMeans(first_.value(), Reading());
            sendRequest(folder_, Request::Sample);
        } else if (isPreviewed_) {
            isDone_ = true;
            measured_(counts_);
        }
    }

private:
    void takeMeans(const Reading& first, const Reading& last) {
        const auto mean = [&](int64_t null_gpu::Counters::* counter) {
            return static_cast<double>(last.device.*counter - first.device.*counter) /
                   static_cast<double>(steps_);
        };
        counts_.waits = mean(&null_gpu::Counters::waits);
        counts_.launches = mean(&null_gpu::Counters::launches);
        counts_.copiedBytes =
            mean(&null_gpu::Counters::uploadedBytes) + mean(&null_gpu::Counters::downloadedBytes);
        counts_.pageableBytes = mean(&null_gpu::Counters::pageableBytes);
        for (const auto& [name, work] : last.profile) {
            const Work before = first.profile.contains(name) ? first.profile.at(name) : Work();
            for (double Work::* amount : {&Work::launches, &Work::bytes, &Work::flops})
                counts_.profile[name].*amount = (work.*amount - before.*amount) / static_cast<double>(steps_);
        }
    }

    RunFolder folder_;
    std::function<void(const StepCounts&)> measured_;
    int64_t steps_ = 2;  // that warm up, and again that are counted
    std::optional<Reading> first_;
    StepCounts counts_;
    bool isCounted_ = false;
    bool isPreviewed_ = false;
    bool isDone_ = false;
};

bool isAnotherThreadBusy() {
    return std::ranges::any_of(fs::directory_iterator("/proc/self/task"), [](const fs::path& thread) {
        std::string line;
        std::getline(std::ifstream(thread / "stat"), line);  // "ID (NAME) STATE ..."
        return thread.filename() != std::to_string(::gettid()) && !line.empty() &&
               line.at(line.rfind(')') + 2) != 'S';
    });
}

}  // namespace

Work StepCounts::total() const {
    Work sum{.launches = launches};
    for (const auto& entry : profile) {
        sum.bytes += entry.second.bytes;
        sum.flops += entry.second.flops;
    }
    return sum;
}

void awaitIdleThreads() {
    for (int idleInARow = 0; idleInARow < 3;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        idleInARow = isAnotherThreadBusy() ? 0 : idleInARow + 1;
    }
}

void countSteps(const Config& config, const RunFolder& folder,
                const std::function<void(const StepCounts&)>& measured) {
    prepareGpus(config);
    initDistributed(/*isSingleNode=*/true);
    profileSoFar();  // before any thread is within an operator
    Log log([](Log::Level level, const std::string& message) {
        if (level == Log::Level::Error) fmt::print(stderr, "error: {}\n", message);
    });
    const auto ranks = static_cast<int>(listDevices(config).size());
    const std::optional<MemoryPlan> plan = planMemoryForThreads(config, ranks, log, plannedHostBytes);
    bool wasCounted = false;
    spawnThreadRanks(ranks, Seconds(600), log, [&](DistributedContext& dist) {
        Job job(config, makeRecipe, dist.log(), dist.world());
        if (plan) job.memoryPlan = *plan;
        StepMeter meter(job, folder, measured);
        train(job, folder, dist,
              {.onProgress = std::ref(meter), .interrupted = [&] { return meter.isDone(); }});
        if (dist.isMainRank()) wasCounted = meter.isDone();
    });
    if (!wasCounted) throw std::runtime_error("the run ended before its steps were counted");
}

}  // namespace reelsmith::gpu
