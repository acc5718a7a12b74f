#include "trainer/engine/loop.h"

#include "trainer/data/sample_order.h"
#include "trainer/engine/cache_builder.h"
#include "trainer/engine/preview_writer.h"
#include "trainer/engine/validation.h"
#include "trainer/run/requests.h"

namespace reelsmith {
namespace {

/// Leaves a preview or a validation, which can take longer than a scheduler gives a job to end.
class Interrupted : public std::exception {};

}  // namespace

Loop::Loop(const Parts& parts)
    : run_(parts),
      encodings_(*parts.job.recipe, parts.job.config, parts.job.compute, parts.log),
      brokenInTraining_(parts.job.data.training(), parts.job.config.real("data.max_broken"), parts.log),
      brokenInValidation_(parts.job.data.validation(), parts.job.config.real("data.max_broken"), parts.log),
      saver_(parts.folder, parts.job.retention, parts.reporter, parts.log) {}

Exit Loop::run() {
    bool finished = false;
    try {
        finished = trainToTheEnd();
    } catch (const Interrupted&) {
        finished = false;
    } catch (const std::exception& failure) {
        try {
            saver_.finish();
            if (dynamic_cast<const StepAbandoned*>(&failure) != nullptr && step() > 0) saveNow();
            if (dynamic_cast<const Diverged*>(&failure) != nullptr) saver_.distrust(step());
        } catch (const std::exception& error) {
            run_.log.warn("could not save: " + describeFailure(error));
        }
        throw;
    }
    return end(finished ? RunState::Finished : RunState::Stopped);
}

bool Loop::trainToTheEnd() {
    if (!prepare()) return false;
    while (!isLastStep()) {
        if (!answerRequests()) return false;
        if (!trainStep()) continue;
        saver_.noteSoundStep(step());
        if (isSaveDue()) startSaving();
        if (isPreviewDue()) preview();
    }
    return true;
}

void Loop::mayStop() const {
    if (run_.interrupted()) throw Interrupted();
}

bool Loop::prepare() {
    if (isPreviewDue() && !fs::exists(run_.folder.sample(step()))) preview();

    const Job& job = run_.job;
    const Seed seed(run_.recorded.integer("seed"));
    const int64_t position = run_.learner.position().samples;
    const auto goOn = [&] {
        run_.reporter.announce(RunState::Encoding);
        return answerRequests(RunState::Encoding);
    };
    if (!buildCache(job, seed, position, job.plan.totalSteps() - step(), encodings_, run_.log, goOn))
        return false;
    if (step() == 0) validate();

    const int64_t workers = job.config.integer("data.workers");
    feed_.emplace(*job.data.training().source,
                  SampleOrder(job.data.training(), seed, job.plan.samplesPerStep(), position), encodings_,
                  brokenInTraining_,
                  Feed::Options{.loader = {.position = position,
                                           .workers = workers,
                                           .prefetch = 2 * std::max(job.plan.samplesPerStep(), workers)},
                                .captionDropout = captionDropout(job.config),
                                .device = job.compute.device});
    return true;
}

bool Loop::isSaveDue() const {
    return isLastStep() || cadence("checkpoint.every").isDue(step()) ||
           run_.job.retention.listed.contains(step());
}

bool Loop::isPreviewDue() const {
    const Cadence every = cadence("preview.every");
    return every.period > 0 && (step() == 0 || isLastStep() || every.isDue(step()));
}

void Loop::harmlessly(Activity activity, const std::function<void()>& work) const {
    try {
        work();
    } catch (const Interrupted&) {
        throw;
    } catch (const std::exception& error) {
        throw StepAbandoned(describeFailure(error, run_.job.config, activity));
    }
}

bool Loop::trainStep() {
    const Config& config = run_.job.config;
    run_.reporter.announce(RunState::Training);
    const Stopwatch waiting;
    std::vector<Batch> batches(config.integer("train.accumulate"));
    harmlessly(Activity::Training, [&] {
        for (Batch& batch : batches) batch = feed_->next(config.integer("train.batch_size"));
    });
    const double dataSeconds = waiting.seconds();
    if (run_.learner.position().samples == 0) showFirstBatch(batches);

    const Stopwatch computing;
    std::optional<MetricsRow> row = run_.learner.step(batches);
    if (!row) return false;
    addMeasures(*row, dataSeconds + computing.seconds(), dataSeconds);
    batches.clear();

    validationLoss_.reset();
    try {
        if (isSaveDue() || cadence("validation.every").isDue(step())) validate();
    } catch (const std::exception&) {
        run_.reporter.record(*row);  // the step is about to be saved
        throw;
    }
    if (validationLoss_) row->values.emplace_back("val_loss", *validationLoss_);
    run_.reporter.record(*row);
    return true;
}

void Loop::addMeasures(MetricsRow& row, double seconds, double dataSeconds) const {
    const Plan& plan = run_.job.plan;
    const auto megabytes = [](int64_t bytes) { return std::round(static_cast<double>(bytes) / 1e5) / 10; };
    row.values.insert(row.values.end(),
                      {{"epoch", plan.epochsIn(run_.learner.position().samples)},
                       {"step_seconds", seconds},
                       {"data_seconds", dataSeconds},
                       {"samples_per_second", static_cast<double>(plan.samplesPerStep()) / seconds},
                       {"memory_mb", megabytes(residentBytes())}});
    if (const auto peak = peakDeviceBytes(run_.job.compute.device))
        row.values.emplace_back("device_memory_mb", megabytes(*peak));
}

void Loop::showFirstBatch(std::vector<Batch> batches) {
    const int64_t mostClips = 64;
    const int64_t batchSize = run_.job.config.integer("train.batch_size");
    batches.resize(std::min(std::ssize(batches), (mostClips + batchSize - 1) / batchSize));
    try {
        for (Batch& batch : batches) {  // cached latents came without their pixels
            std::vector<Sample> samples;
            std::vector<Visit> visits;
            samples.reserve(batch.indices.size());
            for (size_t i = 0; i < batch.indices.size(); ++i)
                samples.push_back({run_.job.data.training().source->load(
                    visits.emplace_back(batch.indices[i], batch.seeds[i]))});
            batch.tensors.merge(collate(std::move(samples), visits, at::kCPU).tensors);
        }
        replaceVideos(run_.folder.firstBatch(), run_.job.config, [&](const PreviewSink& sink) {
            for (const Batch& batch : batches) run_.job.recipe->show(batch, sink);
        });
    } catch (const std::exception& error) {
        run_.log.warn("could not write the first batch as videos: " + describeFailure(error));
    }
}

void Loop::validate() {
    if (run_.job.data.validation().members.empty()) return;
    run_.reporter.announce(RunState::Validating);
    const Stopwatch watch;
    harmlessly(Activity::Training, [&] {
        run_.learner.withJudgedWeights([&] {
            validationLoss_ =
                validationLoss(run_.job, encodings_, brokenInValidation_, [this] { mayStop(); });
        });
    });
    run_.reporter.noteDuration(RunState::Validating, watch.seconds());
    run_.log.info(fmt::format("Validation loss at step {}: {:.4f}", step(), *validationLoss_));
}

// Previews are only there already when asked for twice, or when a crash sent the run back to an earlier
// checkpoint. They are made again, since the weights or the prompts may differ.
void Loop::preview() {
    run_.reporter.announce(RunState::Sampling);
    const Stopwatch watch;
    const fs::path folder = run_.folder.sample(step());
    const auto render = [&](const PreviewSink& sink) {
        run_.learner.withJudgedWeights([&] {
            renderPreviews(*run_.job.recipe, run_.job.compute, encodings_, sink, [this] { mayStop(); });
        });
    };
    harmlessly(Activity::Sampling, [&] {
        run_.reporter.whenThereIsSpace([&] { replaceVideos(folder, run_.job.config, render); });
    });
    run_.reporter.noteDuration(RunState::Sampling, watch.seconds());
    run_.log.info(
        fmt::format("Rendered samples/{} in {:.1f} s", folder.filename().string(), watch.seconds()));
}

bool Loop::answerRequests(RunState doing) {
    for (bool paused = false;; std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
        saver_.poll();
        if (run_.interrupted()) return false;
        for (const RequestFile& pending : pendingRequests(run_.folder)) {
            const Request request = pending.request;
            if (request == Request::Save || (request == Request::Stop && run_.learner.position().samples > 0))
                saveNow();
            if (request == Request::Sample) preview();
            if (request == (paused ? Request::Continue : Request::Pause)) {
                paused = !paused;
                run_.log.info(fmt::format("{} at step {}", paused ? "Paused" : "Continuing", step()));
            }
            if (request != Request::Stop) run_.reporter.announce(paused ? RunState::Paused : doing);
            pending.remove();
            if (request == Request::Stop) return false;
        }
        if (!paused) return true;
    }
}

void Loop::startSaving() {
    run_.reporter.announce(RunState::Saving);
    const Stopwatch watch;
    saver_.finish();
    if (fs::exists(run_.folder.checkpoint(step()))) return;
    Snapshot snapshot = run_.learner.snapshot(run_.inputs);
    snapshot.config = run_.recorded.toYaml();
    snapshot.manifest.listed = run_.job.retention.listed.contains(step());
    snapshot.manifest.validationLoss = validationLoss_;
    if (validationLoss_) snapshot.manifest.validationSetup = validationSetup(run_.job);
    saver_.start(std::move(snapshot));
    run_.reporter.noteDuration(RunState::Saving, watch.seconds());
}

void Loop::saveNow() {
    startSaving();
    saver_.finish();
}

Exit Loop::end(RunState state) {
    const bool finished = state == RunState::Finished;
    if (run_.learner.position().samples > 0) saveNow();
    if (finished) saver_.prune();
    run_.log.info(fmt::format("{} at step {} of {}", finished ? "Finished" : "Stopped", step(),
                              run_.job.plan.totalSteps()));
    run_.reporter.announce(state);
    return finished ? Exit::Done : Exit::Unfinished;
}

}  // namespace reelsmith
