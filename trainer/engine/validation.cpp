#include "trainer/engine/validation.h"

#include "trainer/engine/step/validation_step.h"

namespace reelsmith {

std::vector<SampleRequest> validationRequests(const Job& job) {
    const Subset& clips = job.data.validation();
    std::set<std::pair<int, int64_t>> byBucket;
    for (const int64_t index : clips.members) byBucket.emplace(clips.source->bucket(index), index);
    const int64_t draws = job.dataOptions.validationDraws;
    std::vector<SampleRequest> requests;
    for (const auto& clip : byBucket) {
        for (int64_t draw = 0; draw < draws; ++draw)
            requests.push_back({clip.second, Seed() / "validation" / std::ssize(requests)});
    }
    return requests;
}

std::string validationSetup(const Job& job) {
    std::string inputs;
    for (const Setting& setting : job.config.schema().settings) {
        // What the last five of these change shows in the clips and captions below.
        constexpr std::array<std::string_view, 10> others{
            "data.workers",        "data.decoder",  "data.max_broken",     "data.shuffle_caption",
            "data.keep_tokens",    "data.encoding", "data.source_columns", "data.pictures",
            "data.folder_repeats", "data.scan"};
        if (setting.key == "data.caption_lines" && job.config.text(setting.key) != "alternatives") continue;
        const bool affectsLoss = setting.section() == "data" && !setting.fixedInRun &&
                                 std::ranges::count(others, setting.key) == 0;
        if (affectsLoss) inputs += formatValue(job.config.value(setting.key)) + " ";
    }
    const SampleSource* source = job.data.validation().source;
    for (const SampleRequest& request : validationRequests(job))
        inputs +=
            source->contentKey(request) + source->caption(request.index) + source->sourceKey(request.index);
    return digest(inputs);
}

Validator::Validator(const RunContext& run, EncoderRunner& encoderRunner)
    : run_(&run),
      encoderRunner_(&encoderRunner),
      brokenClips_(run.job.data.validation(), run.job.dataOptions.maxBrokenFraction, run.log()),
      baseline_(run.job.recipe->baseline()),
      batchSize_(run.job.dataOptions.batchSize),
      numWorkers_(run.job.dataOptions.numWorkers),
      hasPerNodeClips_(run.job.dataOptions.perNode && run.job.config.text("validation.path").empty()) {}

Validator::Metrics Validator::validate(const TrainState& state) {
    if (run_->job.data.validation().members.empty()) return {};
    run_->setState(RunState::Validating);
    const Stopwatch watch;
    MetricMeans local;
    // The swap is outermost, as other ranks may still need this one's shards when it is done.
    state.withEmaWeights([&] { run_->runRecoverably(Activity::Validating, [&] { local = localMeans(); }); });
    std::map<std::string, double> means = local.overRanks(run_->dist().worldGroup());
    const double loss = means.at("loss");
    latest_ = {state.position().step, loss};
    run_->recordDuration(RunState::Validating, watch);

    Metrics metrics{{"val_loss", loss}};
    std::string line = fmt::format("Validation loss at step {}: {:.4f}", state.position().step, loss);
    if (const double baseline = baseline_ ? means[baseline_->metric] : 0; baseline > 0) {
        metrics.emplace_back("val_" + baseline_->metric, baseline);
        line += fmt::format(" ({:.4f} for {})", baseline, baseline_->description);
    }
    for (const auto& [name, mean] : means) {
        if (!name.starts_with("loss_")) continue;
        metrics.emplace_back("val_" + name, mean);
        line += fmt::format("; {} {:.4f}", name, mean);
    }
    run_->log().info(line);
    return metrics;
}

std::optional<double> Validator::lossAt(int64_t step) const {
    return latest_ && latest_->first == step ? std::optional(latest_->second) : std::nullopt;
}

MetricMeans Validator::localMeans() {
    const Job& job = run_->job;
    const SampleSource& source = *job.data.validation().source;
    const std::vector<SampleRequest> requests = validationRequests(job);
    // A node's own clips are split among its ranks, and its mean is weighted by their number.
    const WorldInfo& world = job.compute.world;
    const WorldInfo group =
        hasPerNodeClips_ ? WorldInfo{.rank = world.localRank, .size = world.localSize} : world;
    const auto [first, end] = group.share(std::ssize(requests));
    BatchLoader loader(source, [&](int64_t position) { return requests[position]; }, *encoderRunner_,
                       brokenClips_,
                       {.loader = {.position = first,
                                   .end = end,
                                   .workers = numWorkers_,
                                   .prefetch = std::max(batchSize_, numWorkers_)},
                        .device = job.compute.device});

    const ValidationStep validationStep(*job.recipe, job.compute);
    const auto count = static_cast<double>(requests.size()) * world.size / group.size;
    MetricMeans means;
    for (int64_t done = first; done < end;) {
        run_->throwIfInterrupted();
        int64_t size = 1;
        while (size < batchSize_ && done + size < end &&
               source.bucket(requests[done + size].index) == source.bucket(requests[done].index))
            ++size;
        const double weight = static_cast<double>(size) / count;
        for (const auto& [name, value] : validationStep(loader.next(size)))
            means.add(name, value.item<double>() * weight, weight);
        done += size;
    }
    return means;
}

}  // namespace reelsmith
