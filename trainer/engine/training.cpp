#include "trainer/engine/training.h"

#include "trainer/base/strings.h"
#include "trainer/data/loader.h"
#include "trainer/engine/learner.h"
#include "trainer/engine/preview_writer.h"
#include "trainer/engine/run_setup.h"
#include "trainer/engine/time_estimate.h"
#include "trainer/run/liveness.h"
#include "trainer/run/requests.h"

namespace reelsmith {
namespace {

using Clock = std::chrono::steady_clock;

double secondsSince(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

/// The one training loop.
class Loop {
public:
    struct Parts {
        const Job& job;
        const RunFolder& folder;
        Learner& learner;
        const MetricsWriter& metrics;
        StatusPublisher& status;
        Log& log;
        const TrainingHooks& hooks;
    };

    explicit Loop(const Parts& parts)
        : run_(parts),
          totalSteps_(setting("train.steps")),
          loader_(*parts.job.data,
                  {.seed = Seed(setting("seed")),
                   .position = parts.learner.position().samples,
                   .workers = setting("data.workers"),
                   .prefetch = 2 * std::max(parts.job.samplesPerStep(), setting("data.workers"))}) {}

    Exit run() {
        try {
            if (isDue("preview.every") && !fs::exists(run_.folder.sample(step()))) preview();
            while (step() < totalSteps_) {
                if (!answerRequests()) return end(RunState::Stopped, "Stopped", Exit::Unfinished);
                trainStep();
                if (isDue("checkpoint.every") || step() == totalSteps_) save();
                if (isDue("preview.every")) preview();
            }
        } catch (const StepAbandoned&) {
            saveBeforeFailing();
            throw;
        }
        return end(RunState::Finished, "Finished", Exit::Done);
    }

private:
    int64_t setting(std::string_view key) const { return run_.job.config.integer(key); }
    int64_t step() const { return run_.learner.position().step; }

    bool isDue(std::string_view interval) const {
        return setting(interval) > 0 && (step() % setting(interval) == 0 || step() == totalSteps_);
    }

    std::optional<double> secondsLeft() const {
        if (!loss_) return std::nullopt;
        return stepTime_.remaining(step(), totalSteps_, 1) +
               previewTime_.remaining(step(), totalSteps_, setting("preview.every")) +
               saveTime_.remaining(step(), totalSteps_, setting("checkpoint.every"));
    }

    void announce(RunState state) const {
        run_.status.setProgress(step(), secondsLeft());
        run_.status.setState(state);
        run_.hooks.onProgress({state, step(), totalSteps_, loss_, secondsLeft()});
    }

    /// For work that leaves the weights alone, so that they can still be saved if it fails.
    template <typename Work>
    static auto harmlessly(const Work& work) {
        try {
            return work();
        } catch (const std::exception& error) {
            throw StepAbandoned(describeFailure(error));
        }
    }

    void trainStep() {
        announce(RunState::Training);
        const auto start = Clock::now();
        std::vector<Batch> batches(setting("train.accumulate"));
        for (Batch& batch : batches) {
            batch = harmlessly(
                [&] { return loader_.next(setting("train.batch_size"), run_.job.compute.device); });
        }
        MetricsRow row = run_.learner.step(batches);
        row.values.emplace_back("step_seconds", secondsSince(start));
        run_.metrics.append(row);
        stepTime_.add(row["step_seconds"]);

        const bool first = !std::exchange(loss_, row["loss"]);
        if (!first && step() < totalSteps_ && secondsSince(lastLine_) < secondsBetweenLines) return;
        lastLine_ = Clock::now();
        run_.log.write(Log::Level::Progress,
                       fmt::format("Step {} of {}: loss {:.4f}, lr {:.2e}, gradient norm {:.3f}, {} left",
                                   step(), totalSteps_, row["loss"], row["lr"], row["grad_norm"],
                                   formatDuration(secondsLeft().value_or(0))));
    }

    /// Returns false to stop. Does not return while the run is paused.
    bool answerRequests() {
        for (bool paused = false;; std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
            if (run_.hooks.interrupted()) return false;
            for (const RequestFile& pending : pendingRequests(run_.folder)) {
                const Request request = pending.request;
                if (request == Request::Save || request == Request::Stop) save();
                if (request == Request::Sample) preview();
                if (request == (paused ? Request::Continue : Request::Pause)) {
                    paused = !paused;
                    run_.log.info(fmt::format("{} at step {}", paused ? "Paused" : "Continuing", step()));
                }
                if (request != Request::Stop) announce(paused ? RunState::Paused : RunState::Training);
                pending.remove();
                if (request == Request::Stop) return false;
            }
            if (!paused) return true;
        }
    }

    void save() {
        const fs::path folder = run_.folder.checkpoint(step());
        if (fs::exists(folder)) return;
        announce(RunState::Saving);
        const auto start = Clock::now();
        run_.metrics.sync();
        publishFolder(folder, [&](const fs::path& partial) { run_.learner.save(partial); });
        saveTime_.add(secondsSince(start));
        run_.log.info(fmt::format("Saved checkpoints/{}", folder.filename().string()));
    }

    void saveBeforeFailing() {
        try {
            if (step() > 0) save();
        } catch (const std::exception& error) {
            run_.log.warn("could not save: " + describeFailure(error));
        }
    }

    // Previews are only there already when asked for twice, or when a crash sent the run back to an earlier
    // checkpoint. They are made again, since the weights or the prompts may differ.
    void preview() {
        announce(RunState::Sampling);
        const auto start = Clock::now();
        const fs::path folder = run_.folder.sample(step());
        harmlessly([&] {
            return publishFolder(folder, [&](const fs::path& partial) {
                writePreviews(*run_.job.recipe, run_.job.config, run_.job.compute, partial);
                fs::remove_all(folder);
            });
        });
        previewTime_.add(secondsSince(start));
        run_.log.info(
            fmt::format("Rendered samples/{} in {:.1f} s", folder.filename().string(), secondsSince(start)));
    }

    Exit end(RunState state, std::string_view verb, Exit exit) {
        save();
        run_.log.info(fmt::format("{} at step {} of {}", verb, step(), totalSteps_));
        announce(state);
        return exit;
    }

    static constexpr double secondsBetweenLines = 10;

    Parts run_;
    int64_t totalSteps_;
    Loader loader_;
    std::optional<double> loss_;
    RunningDuration stepTime_;
    RunningDuration previewTime_;
    RunningDuration saveTime_;
    Clock::time_point lastLine_;
};

}  // namespace

Exit train(const Job& job, const RunFolder& folder, Log& log, const TrainingHooks& hooks) {
    expectWritable(job.config, folder);
    folder.expectRunOrFree();
    fs::create_directories(folder.root());
    const RunLock lock(folder);
    const auto [checkpoint, start, changes] = findStartingPoint(job, folder);
    const RunStatus previous = readStatus(folder).value_or(RunStatus{});

    prepareRunFolder(job.config, folder);
    log.appendTo(folder.log());
    const MetricsWriter metrics(folder, start.step);  // rewound before the new generation is announced
    StatusPublisher status(folder, {.step = start.step,
                                    .totalSteps = job.config.integer("train.steps"),
                                    .heartbeat = previous.heartbeat,
                                    .generation = previous.generation + 1,
                                    .device = job.compute.description,
                                    .host = hostName()});
    try {
        log.info(!checkpoint ? "Starting a run in " + folder.root().string()
                             : fmt::format("Continuing the run in {} from step {}", folder.root().string(),
                                           start.step));
        for (const auto& change : changes) log.info(change);
        for (const auto& [name, value] : job.describe()) log.info(fmt::format("{}: {}", name, value));

        loadNetworks(*job.recipe, job.config, job.compute.device);
        Learner learner(*job.recipe, job.config, job.compute);
        if (checkpoint) learner.restore(*checkpoint);
        return Loop({job, folder, learner, metrics, status, log, hooks}).run();
    } catch (const std::exception& error) {
        log.write(Log::Level::Error, describeFailure(error));
        status.setState(RunState::Failed, describeFailure(error));
        return Exit::Failed;
    }
}

}  // namespace reelsmith
