#include "trainer/engine/validation.h"

#include <ATen/core/grad_mode.h>

namespace reelsmith {

std::vector<SampleRequest> validationRequests(const Job& job) {
    const Subset& clips = job.data.validation();
    std::set<std::pair<int, int64_t>> byBucket;
    for (const int64_t index : clips.members) byBucket.emplace(clips.source->bucket(index), index);
    std::vector<SampleRequest> requests;
    for (const auto& clip : byBucket) {
        for (int64_t draw = 0; draw < job.config.integer("validation.draws"); ++draw)
            requests.push_back({clip.second, Seed() / "validation" / std::ssize(requests)});
    }
    return requests;
}

std::string validationSetup(const Job& job) {
    std::string facts;
    for (const Setting& setting : job.config.schema().settings) {
        const bool counts = setting.section() == "data" && !setting.fixedInRun &&
                            setting.key != "data.workers" && setting.key != "data.max_broken";
        if (counts) facts += formatValue(job.config.value(setting.key)) + " ";
    }
    const SampleSource* source = job.data.validation().source;
    for (const SampleRequest& request : validationRequests(job))
        facts += source->contentKey(request) + source->caption(request.index);
    return digest(facts);
}

ValidationLoss validationLoss(const Job& job, Encodings& encodings, BrokenClips& broken,
                              const std::function<void()>& throwIfInterrupted) {
    const SampleSource& source = *job.data.validation().source;
    const std::vector<SampleRequest> requests = validationRequests(job);
    // Clips that only one machine has are shared among its ranks, and its mean counts by their number.
    const WorldInfo& everyone = job.compute.world;
    const bool isLocal = hasPerNodeData(job.config) && job.config.text("validation.path").empty();
    const WorldInfo sharers =
        isLocal ? WorldInfo{.rank = everyone.localRank, .size = everyone.localSize} : everyone;
    const auto [first, end] = sharers.share(std::ssize(requests));
    const int64_t batchSize = job.config.integer("train.batch_size");
    const int64_t workers = job.config.integer("data.workers");
    BatchLoader loader(source, [&](int64_t position) { return requests[position]; }, encodings, broken,
                       {.loader = {.position = first,
                                   .end = end,
                                   .workers = workers,
                                   .prefetch = std::max(batchSize, workers)},
                        .device = job.compute.device});

    const at::NoGradGuard noGrad;
    const Autocast autocast = job.compute.autocast(Autocast::Casts::Keep);
    const Update update = job.recipe->updates().at(0);
    ValidationLoss sum;
    for (int64_t done = first; done < end;) {
        throwIfInterrupted();
        int64_t size = 1;
        while (size < batchSize && done + size < end &&
               source.bucket(requests[done + size].index) == source.bucket(requests[done].index))
            ++size;
        Batch batch = loader.next(size);
        batch.isTraining = false;
        const Losses losses = update.losses(batch);
        sum.loss += losses.at("loss").item<double>() * static_cast<double>(size);
        if (losses.contains("zero_loss"))
            sum.ofZeros += losses.at("zero_loss").item<double>() * static_cast<double>(size);
        done += size;
    }
    const auto count = static_cast<double>(requests.size()) * everyone.size / sharers.size;
    return {sum.loss / count, sum.ofZeros / count};
}

}  // namespace reelsmith
