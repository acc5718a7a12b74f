#include "trainer/engine/trainer.h"

#include "trainer/engine/setup/data_loading.h"
#include "trainer/engine/setup/model_loading.h"
#include "trainer/engine/step/step_batches.h"

namespace reelsmith {
namespace {

TrainStep::Options stepOptions(const RunContext& run) {
    TrainStep::Options options = TrainStep::Options::from(run.job.plannedConfig(), run.job.compute.device);
    options.mayRecomputeMore = MemoryPlan::choosesCheckpointing(run.job.config);
    options.countsFlops = run.dist().isMainRank();
    return options;
}

}  // namespace

Trainer::Trainer(const RunContext& run)
    : run_(run),
      seed_(run.recordedConfig.integer("seed")),
      schedule_(TaskSchedule::of(run.job)),
      trainStep_(run.job.compute, stepOptions(run)),
      encoderRunner_(makeEncoderRunner(*run.job.recipe, run.job.config, run.job.compute, run.log())),
      brokenClips_(run.job.data.training(), run.job.dataOptions.maxBrokenFraction, run.log()),
      validator_(run_, encoderRunner_),
      previewer_(run_, encoderRunner_),
      checkpointer_(run_),
      requests_(run_),
      throughput_(run.job, run.log()) {}

ExitCode Trainer::run() {
    bool isComplete = false;
    try {
        isComplete = train();
    } catch (const Interrupted&) {
        isComplete = false;
    } catch (const std::exception& failure) {
        saveAfterFailure(failure);
        throw;
    }
    return finish(isComplete);
}

bool Trainer::train() {
    const Job& job = run_.job;
    for (const StartupTask task : startupTasks(encodesBeforeLoading(job.config, job.compute))) {
        if (!runStartupTask(task)) return false;
    }
    // After the cache is built, so that it prefetches from there.
    loader_ = makeTrainingLoader(job, run_.dist(), seed_, position().samples, encoderRunner_, brokenClips_);
    while (step() < schedule_.totalSteps) {
        if (!handleRequests(RunState::Training)) return false;
        std::optional<MetricsRow> metrics = trainStep();
        if (!metrics) continue;
        for (const PeriodicTask task : periodicTasks) {
            if (schedule_.isDue(task, step())) runPeriodicTask(task, *metrics);
        }
    }
    return true;
}

bool Trainer::runStartupTask(StartupTask task) {
    switch (task) {
        case StartupTask::BuildCache:
            return buildCache(run_.job, seed_, position().samples, schedule_.totalSteps - step(),
                              encoderRunner_, run_.strategy, [this] {
                                  run_.setState(RunState::Encoding);
                                  return handleRequests(RunState::Encoding);
                              });
        case StartupTask::LoadModel: loadedState(); break;
        case StartupTask::Preview:
            if (schedule_.isDue(PeriodicTask::Preview, step()) && !run_.exists(run_.folder.sample(step())))
                previewer_.render(loadedState());
            break;
        case StartupTask::Validate:
            if (step() == 0) validator_.validate(loadedState());
            break;
    }
    return true;
}

std::optional<MetricsRow> Trainer::trainStep() {
    run_.setState(RunState::Training);
    const bool isFirst = position().samples == 0;
    StepBatches batches(run_, *loader_, run_.job.dataOptions.batchSize);
    const Stopwatch watch;
    std::optional<TrainStep::Result> result =
        trainStep_(loadedState(), {.count = run_.job.dataOptions.accumulationSteps,
                                   .batchAt = std::bind_front(&StepBatches::at, &batches),
                                   .prefetch = std::bind_front(&StepBatches::prefetch, &batches)});
    const double seconds = watch.seconds();
    batches.release();
    if (isFirst) previewer_.writeFirstBatch(batches.drawn());
    if (!result) return std::nullopt;
    run_.write([&](RunWriter&) {
        throughput_.addMetrics(result->metrics, position().samples,
                               {seconds, batches.waitSeconds(), result->flops});
    });
    return std::move(result->metrics);
}

void Trainer::runPeriodicTask(PeriodicTask task, MetricsRow& metrics) {
    const auto logMetrics = [&] { run_.write([&](RunWriter& w) { w.reporter.logMetrics(metrics); }); };
    switch (task) {
        case PeriodicTask::Validate:
            try {
                std::ranges::move(validator_.validate(loadedState()), std::back_inserter(metrics.values));
            } catch (const std::exception&) {
                logMetrics();  // the step is about to be saved
                throw;
            }
            break;
        case PeriodicTask::Log:
            logMetrics();
            run_.write([&](RunWriter& w) { w.saver.confirmStep(step()); });
            break;
        case PeriodicTask::Save: saveAsync(); break;
        case PeriodicTask::Preview: previewer_.render(loadedState()); break;
    }
}

bool Trainer::handleRequests(RunState activity) {
    for (bool paused = false;;) {
        run_.write([](RunWriter& w) {
            w.lock.expectHeld();
            w.saver.poll();
        });
        const std::optional<RequestFile> pending = requests_.next();
        if (!pending && !paused) return true;
        if (!pending) {
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
            continue;
        }
        const Request request = pending->request;
        if (request == Request::Save || (request == Request::Stop && position().samples > 0)) save();
        if (request == Request::Save) checkpointer_.pin(step());
        if (request == Request::Sample) previewer_.render(loadedState());
        if (request == (paused ? Request::Continue : Request::Pause)) {
            paused = !paused;
            run_.log().info(fmt::format("{} at step {}", paused ? "Paused" : "Continuing", step()));
        }
        if (request != Request::Stop) run_.setState(paused ? RunState::Paused : activity);
        requests_.acknowledge(*pending);
        if (request == Request::Stop) return false;
    }
}

Position Trainer::position() const {
    if (state_) return state_->position();
    return run_.checkpoint ? Position{run_.checkpoint->step, run_.checkpoint->samples} : Position();
}

TrainState& Trainer::loadedState() {
    if (state_) return *state_;
    run_.setState(RunState::Starting);
    const Job& job = run_.job;
    run_.dist().runOnAllRanksWithoutTimeout([&] {
        withMemoryAdvice(Activity::Loading, job.plannedConfig(), [&] {
            loadModel(*job.recipe);
            state_.emplace(*job.recipe, job.config, job.plan, run_.strategy);
            if (const auto& saved = run_.checkpoint)
                state_->restore(run_.folder.checkpoint(saved->step), *saved);
            for (const Network& network : job.recipe->networks())
                network.parameters->loader().closeCheckpoint();
        });
    });
    return state_.value();
}

void Trainer::saveAsync() {
    checkpointer_.saveAsync(step(), std::bind_front(&Trainer::loadedState, this), validator_.lossAt(step()));
}

void Trainer::save() {
    saveAsync();
    checkpointer_.wait();
}

void Trainer::saveAfterFailure(const std::exception& failure) {
    try {
        if (dynamic_cast<const CollectiveFailure*>(&failure) != nullptr) {
            checkpointer_.wait();
        } else {  // the other ranks do not know of it, so no collective can be used
            run_.write([](RunWriter& w) { w.saver.finish(); });
        }
        if (dynamic_cast<const StepAborted*>(&failure) != nullptr && step() > 0) save();
        if (dynamic_cast<const Diverged*>(&failure) != nullptr)
            run_.write([&](RunWriter& w) { w.saver.quarantine(step()); });
    } catch (const std::exception& error) {
        run_.log().warn("could not save: " + run_.folder.withUserPaths(messageOf(error)));
    }
}

ExitCode Trainer::finish(bool isComplete) {
    if (position().samples > 0) save();
    if (std::ranges::count(pendingRequests(run_.folder), Request::Save, &RequestFile::request) > 0)
        checkpointer_.pin(step());
    if (isComplete) run_.write([](RunWriter& w) { w.saver.prune(); });
    run_.log().info(fmt::format("{} at step {} of {}", isComplete ? "Finished" : "Stopped", step(),
                                schedule_.totalSteps));
    run_.setState(isComplete ? RunState::Finished : RunState::Stopped);
    return isComplete ? ExitCode::Done : ExitCode::Unfinished;
}

}  // namespace reelsmith
