#include "trainer/engine/reporting/previewer.h"

#include "trainer/dataloader/broken_clips.h"
#include "trainer/engine/reporting/preview_writer.h"

namespace reelsmith {
namespace {

/// Read again, since a batch of cached latents has no pixels.
Batch withPixels(Batch batch, const SampleSource& source) {
    std::vector<Sample> samples;
    std::vector<SampleRequest> requests;
    samples.reserve(batch.indices.size());
    for (size_t i = 0; i < batch.indices.size(); ++i)
        samples.push_back({loadWholePart(
            requests.emplace_back(batch.indices[i], batch.seeds[i], batch.globalBatchSeed), source)});
    batch.tensors = collate(std::move(samples), requests, at::kCPU).tensors;
    return batch;
}

}  // namespace

Previewer::Previewer(const RunContext& run, EncoderRunner& encoderRunner)
    : run_(&run),
      encoderRunner_(&encoderRunner),
      fps_(run.job.recipe->withModelDefaults(run.job.config).real("preview.fps")) {}

void Previewer::render(const TrainState& state) const {
    const Job& job = run_->job;
    run_->setState(RunState::Sampling);
    const Stopwatch watch;
    Videos videos;
    const auto add = [&](const std::string& caption, const Frames& frames) {
        videos.emplace_back(caption, frames);
    };
    const auto append = [&](const Frames& more) {
        Frames& frames = videos.back().second;
        frames.count += more.count;
        frames.rgb.insert(frames.rgb.end(), more.rgb.begin(), more.rgb.end());
    };
    std::vector<Network> onlyForPreviews = job.recipe->networks();
    std::erase_if(onlyForPreviews, std::mem_fn(&Network::usedInTraining));
    const auto sample = [&] {
        for (const Network& network : onlyForPreviews) network.parameters->residency().ensureLoaded();
        const auto examples = [&]() -> const Subset& { return job.data.examples(); };
        renderPreviews(
            *job.recipe, job.compute, *encoderRunner_, examples, add, [this] { run_->throwIfInterrupted(); },
            append);
    };
    state.withEmaWeights([&] {
        encoderRunner_->withTemporaryEncoders([&] { run_->runRecoverably(Activity::Sampling, sample); });
    });
    for (const Network& network : onlyForPreviews) network.parameters->residency().unload();

    videos = gatherVideos(std::move(videos), run_->dist().worldGroup());
    const fs::path folder = run_->folder.sample(state.position().step);
    const auto write = [&] {
        replaceVideos(folder, fps_, [&](const PreviewSink& sink) {
            for (const auto& [caption, frames] : videos) sink(caption, frames);
        });
    };
    run_->runRecoverably(Activity::Sampling,
                         [&] { run_->write([&](RunWriter& w) { w.reporter.retryOnDiskFull(write); }); });
    run_->recordDuration(RunState::Sampling, watch);
    run_->log().info(
        fmt::format("Rendered samples/{} in {:.1f} s", folder.filename().string(), watch.seconds()));
}

void Previewer::writeFirstBatch(const std::vector<Batch>& batches) const {
    constexpr size_t maxClips = 64;
    const Job& job = run_->job;
    const auto visualize = [&](const PreviewSink& sink) {
        for (size_t i = 0; i < batches.size() && i * batches[0].seeds.size() < maxClips; ++i)
            job.recipe->visualizeBatch(withPixels(batches[i], *job.data.training().source), sink);
    };
    run_->write([&](RunWriter&) {
        try {
            replaceVideos(run_->folder.firstBatch(), fps_, visualize);
        } catch (const std::exception& error) {
            run_->log().warn("could not write the first batch as videos: " +
                             run_->folder.withUserPaths(messageOf(error)));
        }
    });
}

}  // namespace reelsmith
