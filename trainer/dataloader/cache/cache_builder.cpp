#include "trainer/dataloader/cache/cache_builder.h"

#include <unordered_set>

#include "trainer/base/stopwatch.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataloader/bucket_sampler.h"
#include "trainer/dataset/clip_dataset.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/engine/validation.h"

namespace reelsmith {
namespace {

/// Bounds the time and memory that looking ahead takes. What lies beyond is cached when it is first used.
constexpr int64_t mostVisitsAhead = 2'000'000;
constexpr double secondsBetweenCounts = 10;

/// What is wanted from the cache, as far as it falls to one of some workers, and what of that it lacks.
class Wants {
public:
    Wants(const Encodings& encodings, size_t worker, size_t workers)
        : encodings_(&encodings), worker_(worker), workers_(workers) {}

    void addCaption(const std::string& text, const std::string& name = textEmbeddingName) {
        if (captionsSeen_.insert(std::hash<std::string>()(name + '\n' + text)).second &&
            isMissing({encodings_->textKey(text, name)}))
            captions.emplace_back(name, text);
    }

    void addVisit(const SampleSource& source, const SampleRequest& request) {
        if (isMissing(encodings_->clipKeys(source, request))) clips.emplace_back(&source, request);
        for (const auto& [name, text] : encodings_->textsOf(source, request.index)) addCaption(text, name);
    }

    int64_t wanted() const { return std::ssize(keysSeen_); }

    std::vector<std::pair<std::string, std::string>> captions;  // the embedding's name, and the text
    std::vector<std::pair<const SampleSource*, SampleRequest>> clips;

private:
    /// `keys` are those of one text, or of one clip variant.
    bool isMissing(const std::vector<std::string>& keys) {
        if (keys.empty() || keys.front().empty()) return false;
        const size_t hash = std::hash<std::string>()(keys.front());
        return hash % workers_ == worker_ && keysSeen_.insert(hash).second &&
               !std::ranges::all_of(keys, std::bind_front(&EncodingCache::has, encodings_->cache()));
    }

    const Encodings* encodings_;
    size_t worker_;
    size_t workers_;
    std::unordered_set<size_t> keysSeen_;
    std::unordered_set<size_t> captionsSeen_;
};

class Builder {
public:
    Builder(Encodings& encodings, int64_t total, ParallelStrategy& strategy,
            const std::function<bool()>& goOn)
        : encodings_(&encodings), total_(total), strategy_(&strategy), goOn_(&goOn) {}

    void encodeCaptions(const decltype(Wants::captions)& captions) {
        inRounds(captions.size(),
                 [&](size_t i) { encodings_->embed(captions[i].second, captions[i].first); });
    }

    void encodeClips(const decltype(Wants::clips)& clips, int64_t workers) {
        Prefetcher loader([](int64_t i) { return SampleRequest{i}; },
                          [&](const SampleRequest& place) {
                              return encodings_->load(*clips[place.index].first, clips[place.index].second);
                          },
                          {.end = std::ssize(clips), .workers = workers, .prefetch = 2 * workers});
        inRounds(clips.size(), [&](size_t i) {
            try {
                NamedTensors tensors = loader.next().tensors.get();
                encodings_->addLatents(tensors, *clips[i].first, clips[i].second);
            } catch (const BrokenClip&) {
                return;  // training will meet it, say so and replace it
            }
        });
    }

    bool wasStopped() const { return stopped_; }

private:
    /// In each round every rank that has an item left does one, and between rounds they answer requests.
    void inRounds(size_t count, const std::function<void(size_t)>& encode) {
        encodings_->withTemporaryEncoders([&] {
            for (size_t i = 0; !stopped_; ++i) {
                const bool hasItem = i < count && !encodings_->cache()->isFull();
                const auto items = strategy_->dist().worldGroup().sum<int64_t>(hasItem ? 1 : 0);
                if (items == 0) break;
                stopped_ = !(*goOn_)();
                if (stopped_) break;
                strategy_->runIndependently([&] {
                    if (hasItem) encode(i);
                });
                advance(items);
            }
        });
    }

    void advance(int64_t items) {
        done_ += items;
        if (sinceLine_.seconds() < secondsBetweenCounts) return;
        sinceLine_ = {};
        const double left =
            sinceStart_.seconds() * static_cast<double>(total_ - done_) / static_cast<double>(done_);
        strategy_->dist().log().info(fmt::format("Encoded {} of {}, {} left", formatCount(done_),
                                                 formatCount(total_), formatDuration(left)));
    }

    Encodings* encodings_;
    int64_t total_;
    ParallelStrategy* strategy_;
    const std::function<bool()>* goOn_;
    int64_t done_ = 0;
    bool stopped_ = false;
    Stopwatch sinceStart_;
    Stopwatch sinceLine_;
};

}  // namespace

bool buildCache(const Job& job, Seed seed, int64_t position, int64_t stepsLeft, Encodings& encodings,
                ParallelStrategy& strategy, const std::function<bool()>& goOn) {
    if (encodings.cache() == nullptr || job.config.text("cache.mode") != "ahead" || stepsLeft == 0)
        return true;
    DistributedContext& dist = strategy.dist();
    const auto noTimeout = dist.suspendTimeout();
    const auto build = [&](int worker, int workers, bool isFirstPass) {
        Wants wants(encodings, worker, workers);
        if (captionDropout(job.config) > 0) wants.addCaption("");
        if (encodesBeforeLoading(job.config, job.compute) && job.config.span("preview.every").amount > 0) {
            for (const auto& [name, text] : job.recipe->encoders().previewTexts) wants.addCaption(text, name);
        }
        for (const SampleRequest& request : validationRequests(job))
            wants.addVisit(*job.data.validation().source, request);
        BucketSampler order(job.data.training(), seed, job.plan.samplesPerStep(), position);
        for (int64_t ahead = 0; ahead < std::min(stepsLeft * job.plan.samplesPerStep(), mostVisitsAhead);
             ++ahead) {
            wants.addVisit(*job.data.training().source, order(position + ahead));
            if (ahead % 10'000 == 9'999 && !goOn()) return false;
        }

        const int64_t clips = dist.worldGroup().sum(std::ssize(wants.clips));
        const int64_t captions = dist.worldGroup().sum(std::ssize(wants.captions));
        const int64_t cached = dist.worldGroup().sum(wants.wanted()) - clips - captions;
        if (isFirstPass || clips + captions > 0) {
            dist.log().info(fmt::format("Encoding {} and {}{}; {} already cached in {}",
                                        pluralize(clips, "clip variant"), pluralize(captions, "caption"),
                                        isFirstPass ? "" : " for machines with a cache of their own",
                                        formatCount(cached), encodings.cache()->folder().string()));
        }
        Builder builder(encodings, clips + captions, strategy, goOn);
        builder.encodeCaptions(wants.captions);
        builder.encodeClips(wants.clips, job.config.integer("data.workers"));
        return !builder.wasStopped();
    };
    const WorldInfo& place = job.compute.world;
    if (!build(place.rank, place.size, /*isFirstPass=*/true)) return false;
    return place.localSize == place.size || build(place.localRank, place.localSize, /*isFirstPass=*/false);
}

bool encodesBeforeLoading(const Config& config, const Compute& compute) {
    return compute.device.is_cuda() && config.schema().hasSection("cache") &&
           config.text("cache.mode") == "ahead";
}

std::string describeCaching(const Job& job) {
    const Encoders encoders = job.recipe->encoders();
    if (encoders.list.empty() || job.config.text("cache.mode") == "off") return "off";
    if (!encoders.readsPixels()) return "text embeddings";
    const Subset& clips = job.data.training();
    int64_t limited = 0;
    int64_t mostPossible = 0;
    int64_t mostUsed = 0;
    for (const int64_t index : clips.members) {
        const auto [possible, used] = clips.source->variantCounts(index);
        limited += used < possible ? 1 : 0;
        mostPossible = std::max(mostPossible, possible);
        mostUsed = std::max(mostUsed, used);
    }
    const std::string what = fmt::format("latents' means and deviations{}",
                                         encoders.contains(textEmbeddingName) ? ", and text embeddings" : "");
    if (limited == 0)
        return fmt::format("{}; every window, crop and flip stays in use, up to {} a clip", what,
                           formatCount(mostUsed));
    const bool covers = VariantLimit::from(job.config).covers;
    return fmt::format("{}; cache.variants keeps {} to {}{} of up to {} windows, crops and flips{}", what,
                       pluralize(limited, "clip"), covers ? "at most " : "", formatCount(mostUsed),
                       formatCount(mostPossible),
                       covers && job.config.flag("data.random_start") ? ", which cover each clip" : "");
}

}  // namespace reelsmith
