#include "trainer/engine/cache_builder.h"

#include <unordered_set>

#include "trainer/base/strings.h"
#include "trainer/data/sample_order.h"
#include "trainer/dataset/clip_dataset.h"
#include "trainer/dataset/encoded_clip.h"
#include "trainer/engine/time_estimate.h"
#include "trainer/engine/validation.h"

namespace reelsmith {
namespace {

/// Bounds the time and memory that looking ahead takes. What lies beyond is cached when it is first used.
constexpr int64_t mostVisitsAhead = 2'000'000;
constexpr double secondsBetweenLines = 10;

/// What is wanted from the cache, and what of that it lacks.
class Wants {
public:
    explicit Wants(const Encodings& encodings) : encodings_(&encodings) {}

    void addCaption(const std::string& caption) {
        if (captionsSeen_.insert(std::hash<std::string>()(caption)).second &&
            isMissing(encodings_->textKey(caption)))
            captions.push_back(caption);
    }

    void addVisit(const SampleSource& source, const Visit& visit) {
        if (isMissing(encodings_->clipKey(source, visit))) clips[&source].push_back(visit);
        addCaption(source.caption(visit.index));
    }

    int64_t wanted() const { return std::ssize(keysSeen_); }

    std::vector<std::string> captions;
    std::map<const SampleSource*, std::vector<Visit>> clips;

private:
    bool isMissing(const std::string& key) {
        return !key.empty() && keysSeen_.insert(std::hash<std::string>()(key)).second &&
               !encodings_->cache()->has(key);
    }

    const Encodings* encodings_;
    std::unordered_set<size_t> keysSeen_;
    std::unordered_set<size_t> captionsSeen_;
};

class Builder {
public:
    Builder(Encodings& encodings, int64_t total, Log& log, const std::function<bool()>& goOn)
        : encodings_(&encodings), total_(total), log_(&log), goOn_(&goOn) {}

    void encodeCaptions(const std::vector<std::string>& captions) {
        for (size_t i = 0; i < captions.size() && advance(); ++i) encodings_->embed(captions[i]);
    }

    void encodeClips(const SampleSource& source, const std::vector<Visit>& visits, int64_t workers) {
        Loader loader([&](int64_t i) { return visits[i]; },
                      [&](const Visit& visit) { return encodings_->load(source, visit); },
                      {.end = std::ssize(visits), .workers = workers, .prefetch = 2 * workers});
        for (size_t i = 0; i < visits.size() && advance(); ++i) {
            try {
                NamedTensors tensors = loader.next().tensors.get();
                encodings_->addLatents(tensors, source, visits[i]);
            } catch (const BrokenClip&) {
                continue;  // training will meet it, say so and replace it
            }
        }
    }

    bool wasStopped() const { return stopped_; }

private:
    bool advance() {
        stopped_ = stopped_ || !(*goOn_)();
        if (sinceLine_.seconds() >= secondsBetweenLines && done_ > 0) {
            sinceLine_ = {};
            const double left =
                sinceStart_.seconds() * static_cast<double>(total_ - done_) / static_cast<double>(done_);
            log_->info(fmt::format("Encoded {} of {}, {} left", withCommas(done_), withCommas(total_),
                                   formatDuration(left)));
        }
        ++done_;
        return !stopped_ && !encodings_->cache()->isFull();
    }

    Encodings* encodings_;
    int64_t total_;
    Log* log_;
    const std::function<bool()>* goOn_;
    int64_t done_ = 0;
    bool stopped_ = false;
    Stopwatch sinceStart_;
    Stopwatch sinceLine_;
};

}  // namespace

bool buildCache(const Job& job, Seed seed, int64_t position, int64_t stepsLeft, Encodings& encodings,
                Log& log, const std::function<bool()>& goOn) {
    if (encodings.cache() == nullptr || job.config.text("cache.mode") != "ahead" || stepsLeft == 0)
        return true;
    Wants wants(encodings);
    if (captionDropout(job.config) > 0) wants.addCaption("");
    for (const Visit& visit : validationVisits(job)) wants.addVisit(*job.data.validation().source, visit);
    SampleOrder order(job.data.training(), seed, job.plan.samplesPerStep(), position);
    for (int64_t ahead = 0; ahead < std::min(stepsLeft * job.plan.samplesPerStep(), mostVisitsAhead);
         ++ahead) {
        wants.addVisit(*job.data.training().source, order(position + ahead));
        if (ahead % 10'000 == 9'999 && !goOn()) return false;
    }

    int64_t clips = 0;
    for (const auto& missing : wants.clips) clips += std::ssize(missing.second);
    const int64_t total = clips + std::ssize(wants.captions);
    log.info(fmt::format("Encoding {} and {}; {} already cached in {}", counted(clips, "clip variant"),
                         counted(std::ssize(wants.captions), "caption"), withCommas(wants.wanted() - total),
                         encodings.cache()->folder().string()));
    Builder builder(encodings, total, log, goOn);
    encodings.withPassingNeeds([&] { builder.encodeCaptions(wants.captions); });
    encodings.withPassingNeeds([&] {
        for (const auto& [source, visits] : wants.clips)
            builder.encodeClips(*source, visits, job.config.integer("data.workers"));
    });
    return !builder.wasStopped();
}

std::string describeCaching(const Job& job) {
    const Encoders encoders = job.recipe->encoders();
    if ((!encoders.clips && !encoders.text) || job.config.text("cache.mode") == "off") return "off";
    const Subset& clips = job.data.training();
    int64_t limited = 0;
    int64_t mostPossible = 0;
    int64_t mostUsed = 0;
    for (const int64_t index : clips.members) {
        const auto [possible, used] = clips.source->variety(index);
        limited += used < possible ? 1 : 0;
        mostPossible = std::max(mostPossible, possible);
        mostUsed = std::max(mostUsed, used);
    }
    const std::string what =
        fmt::format("latents' means and deviations{}", encoders.text ? ", and text embeddings" : "");
    if (limited == 0)
        return fmt::format("{}; every window, crop and flip stays in use, up to {} a clip", what,
                           withCommas(mostUsed));
    return fmt::format("{}; cache.variants keeps {} to {} of up to {} windows, crops and flips", what,
                       counted(limited, "clip"), withCommas(mostUsed), withCommas(mostPossible));
}

}  // namespace reelsmith
