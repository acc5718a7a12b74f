#include "trainer/dataloader/cache/cache_builder.h"

#include <unordered_set>

#include "trainer/base/stopwatch.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/clip_dataset.h"

namespace reelsmith {
namespace {

constexpr double secondsBetweenProgressLines = 10;

/// One rank's part of the entries that the cache lacks. Keys are assigned to ranks by their hash.
class MissingEntries {
public:
    MissingEntries(const EncoderRunner& encoderRunner, size_t rank, size_t ranks)
        : encoderRunner_(&encoderRunner), rank_(rank), ranks_(ranks) {}

    void addText(const std::string& encoder, const std::string& text) {
        if (textsSeen_.insert(std::hash<std::string>()(encoder + '\n' + text)).second &&
            isMissing({encoderRunner_->textKey(text, encoder)}))
            texts.emplace_back(encoder, text);
    }

    void addSample(const CacheWorkload::Samples& samples, int64_t index) {
        const SampleSource& source = *samples.source;
        const SampleRequest request = samples.sampler(index);
        if (isMissing(encoderRunner_->clipKeys(source, request))) clips.emplace_back(&source, request);
        for (const auto& [encoder, text] :
             encoderRunner_->textsOf(source, request.index, source.drawCaption(request)))
            addText(encoder, text);
    }

    /// This rank's entries, cached or not.
    int64_t total() const { return std::ssize(keysSeen_); }

    std::vector<std::pair<std::string, std::string>> texts;  // an encoder's name, and a text for it
    std::vector<std::pair<const SampleSource*, SampleRequest>> clips;

private:
    /// `keys` are those of one text, or of one clip variant.
    bool isMissing(const std::vector<std::string>& keys) {
        if (keys.empty() || keys.front().empty()) return false;
        const size_t hash = std::hash<std::string>()(keys.front());
        return hash % ranks_ == rank_ && keysSeen_.insert(hash).second &&
               !std::ranges::all_of(keys, std::bind_front(&EncodingCache::has, encoderRunner_->cache()));
    }

    const EncoderRunner* encoderRunner_;
    size_t rank_;
    size_t ranks_;
    std::unordered_set<size_t> keysSeen_;
    std::unordered_set<size_t> textsSeen_;
};

class CacheBuilder {
public:
    /// `total` counts the items of all ranks.
    CacheBuilder(EncoderRunner& encoderRunner, int64_t total, ParallelStrategy& strategy,
                 const std::function<bool()>& shouldContinue)
        : encoderRunner_(&encoderRunner),
          total_(total),
          strategy_(&strategy),
          shouldContinue_(&shouldContinue) {}

    void encodeTexts(const decltype(MissingEntries::texts)& texts) {
        inRounds(texts.size(), [&](size_t i) { encoderRunner_->embed(texts[i].second, texts[i].first); });
    }

    void encodeClips(const decltype(MissingEntries::clips)& clips, int64_t workers) {
        Prefetcher prefetcher([](int64_t i) { return SampleRequest{i}; },
                              [&](const SampleRequest& item) {
                                  return encoderRunner_->load(*clips[item.index].first,
                                                              clips[item.index].second);
                              },
                              {.end = std::ssize(clips), .workers = workers, .prefetch = 2 * workers});
        inRounds(clips.size(), [&](size_t i) {
            try {
                NamedTensors tensors = prefetcher.next().tensors.get();
                encoderRunner_->addLatents(tensors, *clips[i].first, clips[i].second);
            } catch (const BrokenClip&) {
                return;  // training reports and replaces it
            }
        });
    }

    bool wasStopped() const { return stopped_; }

private:
    /// In each round, every rank that has an item left encodes one. A run can be stopped between rounds.
    void inRounds(size_t count, const std::function<void(size_t)>& encode) {
        encoderRunner_->withTemporaryEncoders([&] {
            for (size_t i = 0; !stopped_; ++i) {
                const bool hasItem = i < count && !encoderRunner_->cache()->isFull();
                const auto items = strategy_->dist().worldGroup().sum<int64_t>(hasItem ? 1 : 0);
                if (items == 0) break;
                stopped_ = !(*shouldContinue_)();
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
        if (sinceLine_.seconds() < secondsBetweenProgressLines) return;
        sinceLine_ = {};
        const double left =
            sinceStart_.seconds() * static_cast<double>(total_ - done_) / static_cast<double>(done_);
        strategy_->dist().log().info(fmt::format("Encoded {} of {}, {} left", formatCount(done_),
                                                 formatCount(total_), formatDuration(left)));
    }

    EncoderRunner* encoderRunner_;
    int64_t total_;
    ParallelStrategy* strategy_;
    const std::function<bool()>* shouldContinue_;
    int64_t done_ = 0;
    bool stopped_ = false;
    Stopwatch sinceStart_;
    Stopwatch sinceLine_;
};

}  // namespace

bool fillCache(const CacheWorkload& workload, EncoderRunner& encoderRunner, ParallelStrategy& strategy,
               const std::function<bool()>& shouldContinue) {
    DistributedContext& dist = strategy.dist();
    const auto fill = [&](int rank, int ranks, bool isFirstPass) {
        MissingEntries missing(encoderRunner, rank, ranks);
        for (const auto& [encoder, text] : workload.texts) missing.addText(encoder, text);
        for (int64_t i = 0; i < workload.validation.count; ++i) missing.addSample(workload.validation, i);
        for (int64_t i = 0; i < workload.training.count; ++i) {
            missing.addSample(workload.training, i);
            if (i % 10'000 == 9'999 && !shouldContinue()) return false;
        }

        const int64_t clips = dist.worldGroup().sum(std::ssize(missing.clips));
        const int64_t texts = dist.worldGroup().sum(std::ssize(missing.texts));
        const int64_t cached = dist.worldGroup().sum(missing.total()) - clips - texts;
        if (isFirstPass || clips + texts > 0) {
            dist.log().info(fmt::format("Encoding {} and {}{}; {} already cached in {}",
                                        pluralize(clips, "clip variant"), pluralize(texts, "caption"),
                                        isFirstPass ? "" : " for machines with a cache of their own",
                                        formatCount(cached), encoderRunner.cache()->folder().string()));
        }
        CacheBuilder builder(encoderRunner, clips + texts, strategy, shouldContinue);
        builder.encodeTexts(missing.texts);
        builder.encodeClips(missing.clips, workload.numWorkers);
        return !builder.wasStopped();
    };
    // The second pass finds nothing to do if the machines share the cache's folder.
    const WorldInfo& world = dist.world();
    if (!fill(world.rank, world.size, /*isFirstPass=*/true)) return false;
    return world.localSize == world.size || fill(world.localRank, world.localSize, /*isFirstPass=*/false);
}

}  // namespace reelsmith
