#include "trainer/engine/trainer.h"

#include "trainer/dataloader/bucket_sampler.h"
#include "trainer/engine/cache_builder.h"
#include "trainer/engine/reporting/preview_writer.h"
#include "trainer/engine/reporting/utilisation.h"
#include "trainer/engine/step/step_batches.h"
#include "trainer/engine/validation.h"
#include "trainer/engine/setup/model_loading.h"

namespace reelsmith {
namespace {

/// One rank's part of each update of `order`, as a sequence that begins at 0.
Prefetcher::Sampler shareOf(BucketSampler order, int64_t start, int64_t updateSize, const WorldInfo& place) {
    return [=, order = std::move(order), own = updateSize / place.size](int64_t position) mutable {
        return order(start + position / own * updateSize + place.rank * own + position % own);
    };
}

/// This rank's visits from `position` on. A machine with clips of its own orders them as a run by itself
/// would.
Prefetcher::Sampler orderFor(const Job& job, const DistributedContext& dist, Seed seed, int64_t position) {
    WorldInfo place = job.compute.world;
    int64_t updateSize = job.plan.samplesPerStep();
    if (hasPerNodeData(job.config)) {
        seed = seed / "machine" / dist.nodeLeaderRank();
        position = position / place.size * place.localSize;
        updateSize = updateSize / place.size * place.localSize;
        place = {.rank = place.localRank, .size = place.localSize};
    }
    return shareOf({job.data.training(), seed, updateSize, position}, position, updateSize, place);
}

}  // namespace

Trainer::Trainer(const Parts& parts)
    : run_(parts),
      dist_(&parts.strategy.dist()),
      log_(&dist_->log()),
      encodings_(*parts.job.recipe, parts.job.config, parts.job.compute, *log_),
      brokenInTraining_(parts.job.data.training(), parts.job.config.real("data.max_broken"), *log_),
      brokenInValidation_(parts.job.data.validation(), parts.job.config.real("data.max_broken"), *log_) {
    if (parts.checkpoint) savedStep_ = parts.checkpoint->step;
}

ExitCode Trainer::run() {
    bool finished = false;
    try {
        finished = trainToTheEnd();
    } catch (const Interrupted&) {
        finished = false;
    } catch (const std::exception& failure) {
        try {
            if (dynamic_cast<const CollectiveFailure*>(&failure) != nullptr) {
                finishSaving();
            } else {  // the other ranks are elsewhere
                record([](RunWriter& r) { r.saver.finish(); });
            }
            if (dynamic_cast<const StepAborted*>(&failure) != nullptr && step() > 0) saveNow();
            if (dynamic_cast<const Diverged*>(&failure) != nullptr)
                record([&](RunWriter& r) { r.saver.quarantine(step()); });
        } catch (const std::exception& error) {
            log_->warn("could not save: " + run_.folder.withUserPaths(messageOf(error)));
        }
        throw;
    }
    return end(finished ? RunState::Finished : RunState::Stopped);
}

bool Trainer::trainToTheEnd() {
    if (!prepare()) return false;
    while (!isLastStep()) {
        if (!answerRequests()) return false;
        if (!trainStep()) continue;
        record([&](RunWriter& r) { r.saver.confirmStep(step()); });
        if (isSaveDue()) startSaving();
        if (isPreviewDue()) preview();
    }
    return true;
}

void Trainer::throwIfInterrupted() const {
    dist_->reportProgress();
    if (run_.interrupted()) throw Interrupted();
}

Position Trainer::position() const {
    if (learner_) return learner_->position();
    return run_.checkpoint ? Position{run_.checkpoint->step, run_.checkpoint->samples} : Position();
}

void Trainer::load() {
    if (learner_) return;
    setState(RunState::Starting);
    const Job& job = run_.job;
    dist_->runOnAllRanksWithoutTimeout([&] {
        withMemoryAdvice(Activity::Loading, job.config, [&] {
            loadModel(*job.recipe);
            learner_.emplace(*job.recipe, job.config, job.compute, job.plan, run_.strategy);
            if (const auto& saved = run_.checkpoint)
                learner_->restore(run_.folder.checkpoint(saved->step), *saved);
            for (const Network& network : job.recipe->networks()) network.parameters->loader().closeOverlay();
        });
    });
}

bool Trainer::encodeAhead() {
    const auto goOn = [&] {
        setState(RunState::Encoding);
        return answerRequests(RunState::Encoding);
    };
    return buildCache(run_.job, Seed(run_.recorded.integer("seed")), position().samples,
                      run_.job.plan.totalSteps() - step(), encodings_, run_.strategy, goOn);
}

bool Trainer::prepare() {
    const Job& job = run_.job;
    const bool encodesFirst = encodesBeforeLoading(job.config, job.compute);
    if (encodesFirst && !encodeAhead()) return false;
    load();
    if (isPreviewDue() && !exists(run_.folder.sample(step()))) preview();
    if (!encodesFirst && !encodeAhead()) return false;
    if (step() == 0) validate();

    const Seed seed(run_.recorded.integer("seed"));
    const int64_t workers = job.config.integer("data.workers");
    const int64_t batchSize = job.config.integer("train.batch_size");
    loader_.emplace(
        *job.data.training().source, orderFor(job, *dist_, seed, position().samples), encodings_,
        brokenInTraining_,
        BatchLoader::Options{.loader = {.workers = workers, .prefetch = 2 * std::max(batchSize, workers)},
                             .captionDropout = captionDropout(job.config),
                             .device = job.compute.device});
    return true;
}

bool Trainer::isSaveDue() const {
    return isLastStep() || interval("checkpoint.every").isDue(step()) ||
           run_.job.retention.pinned.contains(step());
}

bool Trainer::isPreviewDue() const {
    const Interval every = interval("preview.every");
    return every.period > 0 && (step() == 0 || isLastStep() || every.isDue(step()));
}

void Trainer::harmlessly(Activity activity, const std::function<void()>& work) const {
    try {
        run_.strategy.runIndependently([&] {
            try {
                work();
            } catch (const Interrupted&) {
                throw;
            } catch (const std::exception& error) {
                throw CollectiveFailure(describeFailure(error, run_.job.config, activity));
            }
        });
    } catch (const CollectiveFailure& failure) {
        throw StepAborted(failure.what());
    }
}

void Trainer::record(const std::function<void(RunWriter&)>& work) const {
    if (run_.writer == nullptr) return;
    const auto noTimeout = dist_->suspendTimeout();
    work(*run_.writer);
}

void Trainer::setState(RunState state) const {
    record([&](RunWriter& r) { r.reporter.setState(state); });
}

void Trainer::recordDuration(RunState activity, const Stopwatch& watch) const {
    record([&](RunWriter& r) { r.reporter.recordDuration(activity, watch.seconds()); });
}

bool Trainer::exists(const fs::path& path) const {
    return dist_->worldGroup().broadcast(dist_->isMainRank() && fs::exists(path) ? 1 : 0) == 1;
}

bool Trainer::trainStep() {
    const Config& config = run_.job.config;
    setState(RunState::Training);
    const int64_t batchSize = config.integer("train.batch_size");
    const bool isFirst = position().samples == 0;
    std::optional<StepBatches> batches(std::in_place, loader_.value(), batchSize);
    double dataSeconds = 0;
    double operations = 0;
    const auto batchAt = [&](int64_t index) -> const Batch& {
        if (batches->holds(index)) return batches->at(index);
        const bool isNew = index == std::ssize(batches->drawn());
        const Stopwatch waiting;
        harmlessly(Activity::Training, [&] { batches->at(index); });
        dataSeconds += waiting.seconds();
        if (isNew) operations += run_.job.recipe->operations(batches->at(index));
        return batches->at(index);
    };
    const auto prefetch = [&] {
        if (run_.job.compute.device.is_cuda())
            loader_->prefetch(batchSize);  // the CPU has nothing to overlap
    };
    const Stopwatch watch;
    std::optional<MetricsRow> row = learner_->step({config.integer("train.accumulate"), batchAt, prefetch});
    const double seconds = watch.seconds();
    if (isFirst) record([&](RunWriter&) { showFirstBatch(batches->drawn()); });
    batches.reset();
    if (!row) return false;
    addMeasures(*row, seconds, dataSeconds);
    addUtilisation(*row, operations);

    const auto recordRow = [&] { record([&](RunWriter& r) { r.reporter.logMetrics(*row); }); };
    validationLoss_.reset();
    try {
        if (isSaveDue() || interval("validation.every").isDue(step())) validate();
    } catch (const std::exception&) {
        recordRow();  // the step is about to be saved
        throw;
    }
    if (validationLoss_) row->values.emplace_back("val_loss", *validationLoss_);
    if (validationLoss_ && validationZeroLoss_ > 0)
        row->values.emplace_back("val_zero_loss", validationZeroLoss_);
    recordRow();
    return true;
}

void Trainer::addMeasures(MetricsRow& row, double seconds, double dataSeconds) const {
    const Plan& plan = run_.job.plan;
    const auto megabytes = [](int64_t bytes) { return std::round(static_cast<double>(bytes) / 1e5) / 10; };
    row.values.insert(row.values.end(),
                      {{"epoch", plan.epochsIn(position().samples)},
                       {"step_seconds", seconds},
                       {"data_seconds", dataSeconds},
                       {"samples_per_second", static_cast<double>(plan.samplesPerStep()) / seconds},
                       {"memory_mb", megabytes(residentBytes())}});
    if (const auto peak = peakDeviceBytes(run_.job.compute.device))
        row.values.emplace_back("device_memory_mb", megabytes(*peak));
}

void Trainer::addUtilisation(MetricsRow& row, double operations) {
    if (operations == 0 || !dist_->isMainRank()) return;
    if (!peakTeraflops_) {
        const PeakFlops peak = PeakFlops::of(run_.job.config, run_.job.compute);
        peakTeraflops_ = peak.teraflops;
        const auto clips = static_cast<double>(run_.job.plan.samplesPerStep()) / run_.job.compute.world.size;
        log_->info(fmt::format("Utilisation counts {:.4g} GFLOP a clip, against a peak of {:.4g} TFLOPS ({})",
                               operations / clips / 1e9, peak.teraflops, peak.origin));
    }
    row.values.insert(row.values.end(),
                      {{"samples_per_device_second", row["samples_per_second"] / run_.job.compute.world.size},
                       {"mfu", operations / row["step_seconds"] / (1e12 * *peakTeraflops_)}});
}

// Read again, as cached latents came without their pixels.
void Trainer::showFirstBatch(const std::vector<Batch>& drawn) const {
    const size_t mostClips = 64;
    const auto visualizeBatch = [&](const PreviewSink& sink) {
        for (size_t index = 0; index < drawn.size() && index * drawn[0].seeds.size() < mostClips; ++index) {
            Batch batch = drawn[index];
            std::vector<Sample> samples;
            std::vector<SampleRequest> requests;
            samples.reserve(batch.indices.size());
            for (size_t i = 0; i < batch.indices.size(); ++i)
                samples.push_back({run_.job.data.training().source->load(
                    requests.emplace_back(batch.indices[i], batch.seeds[i], batch.globalBatchSeed))});
            batch.tensors = collate(std::move(samples), requests, at::kCPU).tensors;
            run_.job.recipe->visualizeBatch(batch, sink);
        }
    };
    try {
        replaceVideos(run_.folder.firstBatch(), run_.job.config, visualizeBatch);
    } catch (const std::exception& error) {
        log_->warn("could not write the first batch as videos: " +
                   run_.folder.withUserPaths(messageOf(error)));
    }
}

void Trainer::validate() {
    if (run_.job.data.validation().members.empty()) return;
    setState(RunState::Validating);
    const Stopwatch watch;
    ValidationLoss part;
    learner_->withEmaWeights([&] {  // outside, as other ranks may still need this one's pieces
        harmlessly(Activity::Validating, [&] {
            part =
                validationLoss(run_.job, encodings_, brokenInValidation_, [this] { throwIfInterrupted(); });
        });
    });
    validationLoss_ = dist_->worldGroup().sum(part.loss);
    validationZeroLoss_ = dist_->worldGroup().sum(part.ofZeros);
    recordDuration(RunState::Validating, watch);
    std::string line = fmt::format("Validation loss at step {}: {:.4f}", step(), *validationLoss_);
    if (validationZeroLoss_ > 0) line += fmt::format(" ({:.4f} for predicting zeros)", validationZeroLoss_);
    log_->info(line);
}

// Previews are only there already when asked for twice, or when a crash sent the run back to an earlier
// checkpoint. They are made again, since the weights or the prompts may differ.
void Trainer::preview() {
    load();
    setState(RunState::Sampling);
    const Stopwatch watch;
    const fs::path folder = run_.folder.sample(step());
    Videos videos;
    const auto keep = [&](const std::string& caption, const Frames& frames) {
        videos.emplace_back(caption, frames);
    };
    const auto extend = [&](const Frames& more) {
        Frames& frames = videos.back().second;
        frames.count += more.count;
        frames.rgb.insert(frames.rgb.end(), more.rgb.begin(), more.rgb.end());
    };
    const auto render = [&] {
        const auto examples = [&]() -> const Subset& { return run_.job.data.examples(); };
        renderPreviews(
            *run_.job.recipe, run_.job.compute, encodings_, examples, keep, [this] { throwIfInterrupted(); },
            extend);
    };
    learner_->withEmaWeights(
        [&] { encodings_.withTemporaryEncoders([&] { harmlessly(Activity::Sampling, render); }); });

    videos = gatherVideos(std::move(videos), dist_->worldGroup());
    const auto write = [&] {
        replaceVideos(folder, run_.job.config, [&](const PreviewSink& sink) {
            for (const auto& [caption, frames] : videos) sink(caption, frames);
        });
    };
    harmlessly(Activity::Sampling, [&] { record([&](RunWriter& r) { r.reporter.retryOnDiskFull(write); }); });
    recordDuration(RunState::Sampling, watch);
    log_->info(fmt::format("Rendered samples/{} in {:.1f} s", folder.filename().string(), watch.seconds()));
}

std::optional<RequestFile> Trainer::nextRequest() const {
    std::optional<RequestFile> pending;
    if (dist_->isMainRank()) {
        for (const RequestFile& file : pendingRequests(run_.folder)) {
            if (!pending && !answered_.contains(file.file)) pending = file;
        }
    }
    if (run_.interrupted()) pending = {Request::Stop};
    const int64_t code =
        std::ranges::max(dist_->worldGroup().exchange(pending ? static_cast<int64_t>(pending->request) : -1));
    if (code < 0) return std::nullopt;
    const auto agreed = static_cast<Request>(code);
    return pending && pending->request == agreed ? pending : RequestFile{agreed};
}

bool Trainer::answerRequests(RunState doing) {
    for (bool paused = false;;) {
        record([](RunWriter& r) {
            r.lock.expectHeld();
            r.saver.poll();
        });
        const std::optional<RequestFile> pending = nextRequest();
        if (!pending && !paused) return true;
        if (!pending) {
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
            continue;
        }
        const Request request = pending->request;
        if (request == Request::Save || (request == Request::Stop && position().samples > 0)) saveNow();
        if (request == Request::Save) keepSaved();
        if (request == Request::Sample) preview();
        if (request == (paused ? Request::Continue : Request::Pause)) {
            paused = !paused;
            log_->info(fmt::format("{} at step {}", paused ? "Paused" : "Continuing", step()));
        }
        if (request != Request::Stop) setState(paused ? RunState::Paused : doing);
        pending->remove();
        answered_.insert(pending->file);
        if (request == Request::Stop) return false;
    }
}

void Trainer::startSaving() {
    setState(RunState::Saving);
    const Stopwatch watch;
    finishSaving();
    if (savedStep_ == step() && exists(run_.folder.checkpoint(step()))) return;
    load();
    dist_->runOnAllRanksWithoutTimeout([&] {
        learner_->snapshot(run_.inputs, [&](Snapshot snapshot) {
            snapshot.config = run_.recorded.toYaml();
            snapshot.manifest.pinned = run_.job.retention.pinned.contains(step());
            snapshot.manifest.validationLoss = validationLoss_;
            if (validationLoss_) snapshot.manifest.validationSetup = validationSetup(run_.job);
            run_.writer->saver.start(std::move(snapshot));
        });
    });
    savedStep_ = step();
    recordDuration(RunState::Saving, watch);
}

void Trainer::finishSaving() const {
    dist_->runOnAllRanks([&] { record([](RunWriter& r) { r.saver.finish(); }); });
}

void Trainer::saveNow() {
    startSaving();
    finishSaving();
}

void Trainer::keepSaved() const {
    record([&](RunWriter& r) {
        r.reporter.retryOnDiskFull([&] { pinCheckpoint(run_.folder.checkpoint(step())); });
    });
}

ExitCode Trainer::end(RunState state) {
    const bool finished = state == RunState::Finished;
    if (position().samples > 0) saveNow();
    const bool wasAskedFor =
        std::ranges::count(pendingRequests(run_.folder), Request::Save, &RequestFile::request) > 0;
    if (wasAskedFor && savedStep_ == step()) keepSaved();
    if (finished) record([](RunWriter& r) { r.saver.prune(); });
    log_->info(fmt::format("{} at step {} of {}", finished ? "Finished" : "Stopped", step(),
                           run_.job.plan.totalSteps()));
    setState(state);
    return finished ? ExitCode::Done : ExitCode::Unfinished;
}

}  // namespace reelsmith
