#include "trainer/estimate/disk.h"

#include <sys/stat.h>

#include <cmath>
#include <unordered_map>

#include "trainer/base/text/strings.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/dataset/clip_reader.h"
#include "trainer/engine/schedule.h"
#include "trainer/engine/step/train_state.h"

namespace reelsmith {
namespace {

/// A tensor's type, shape and offsets in a file's header.
constexpr int64_t entryBytes = 70;

/// With its header, in whole blocks of the disk.
double asCacheFile(int64_t bytes) {
    constexpr int64_t block = 4096;
    const int64_t blocks = bytes == 0 ? 0 : (bytes + 1024) / block + 1;
    return static_cast<double>(blocks * block);
}

/// How many of `variants` are met in `samples` draws.
double distinct(double variants, double samples) {
    return samples <= 1 ? samples : variants * (1 - std::pow(1 - 1 / variants, samples));
}

/// Counts the distinct texts of samples, and what their embeddings take in the cache.
class TextCounter {
public:
    TextCounter(const Job& job, const DryRun& dryRun)
        : dryRun_(&dryRun),
          encoders_(job.recipe->encoders()),
          encoderRunner_(uncachedEncoderRunner(*job.recipe, job.config, job.compute, silent_)) {}

    /// `chance` is the probability that the run draws the sample. It is then taken to draw all its captions.
    void add(const SampleSource& source, int64_t index, double chance) {
        for (const std::string& caption : source.alternatives(index)) {
            for (const auto& [name, text] : encoderRunner_.textsOf(source, index, caption))
                addText(name, text, chance);
        }
    }

    /// Returns their bytes.
    double fill(CacheNeeds& needs) const {
        double bytes = 0;
        for (const auto& [name, kind] : kinds_) {
            needs.texts[name] = kind.count;
            bytes += kind.count * kind.measuredBytes / kind.measured;
        }
        return bytes;
    }

private:
    static constexpr int maxMeasured = 1000;  // a list of prompts may have millions
    struct Kind {
        std::unordered_map<size_t, double> chances;  // by the text's hash
        double count = 0;
        int measured = 0;
        double measuredBytes = 0;
    };

    void addText(const std::string& name, const std::string& text, double chance) {
        Kind& kind = kinds_[name];
        const auto [seen, isNew] = kind.chances.try_emplace(std::hash<std::string>()(text));
        const double added = std::min(chance, 1 - seen->second);
        seen->second += added;
        kind.count += added;
        if (!isNew || kind.measured == maxMeasured) return;
        ++kind.measured;
        kind.measuredBytes += asCacheFile(bytesOf(name, text));
    }

    int64_t bytesOf(const std::string& name, const std::string& text) const {
        const DryRun::TextEmbedding& embedding = dryRun_->texts.at(name);
        if (embedding.rowBytes == 0) return embedding.bytes;
        const Tokenize& tokenize = encoders_.at(name).text->tokenize;
        return std::min(embedding.bytes, embedding.rowBytes * std::ssize(tokenize(text)));
    }

    const DryRun* dryRun_;
    Log silent_;
    Encoders encoders_;
    EncoderRunner encoderRunner_;
    std::map<std::string, Kind> kinds_;
};

double cachedPixels(const ClipDataset& clips, int64_t index) {
    const Size size = clips.cachedSize(index);
    return 1.0 * size.width * size.height;
}

/// In the cache of clips. It depends so much on the content that a few of `videos` are measured.
double cachedBytesPerPixel(const ClipDataset& clips, const std::vector<int64_t>& videos) {
    const size_t count = std::min<size_t>(videos.size(), 8);
    double bytes = 0;
    double pixels = 0;
    for (size_t i = 0; i < count; ++i) {
        const int64_t index = videos[i * videos.size() / count];
        try {
            bytes += clips.measureCachedFrame(index);
            pixels += cachedPixels(clips, index);
        } catch (const BrokenClip&) {  // NOLINT(bugprone-empty-catch): training reports it
        }
    }
    return pixels > 0 ? bytes / pixels : 0;
}

double preparedClipBytes(const Job& job, const ClipDataset& clips) {
    std::vector<int64_t> videos = job.data.training().members;
    std::erase_if(videos, [&](int64_t index) {
        return clips.scanned(index).probe.media().mediaType != MediaType::Video;
    });
    const double perPixel = cachedBytesPerPixel(clips, videos);
    const double epochs = job.plan.epochsIn(job.plan.totalSteps() * job.plan.samplesPerStep());
    const bool startsAtRandom = job.config.valueOr<bool>("data.random_start", true);
    std::unordered_map<uint64_t, double> framesKept;  // by file, of which a list may name several parts
    double bytes = 0;
    for (const int64_t index : videos) {
        const ScannedClip& clip = clips.scanned(index);
        const MediaInfo media = clip.probe.media();
        const int entryFrames = std::min(media.frames, ClipCache::minEntryFrames);
        const double entries = startsAtRandom ? std::max(1.0 * clip.frames / entryFrames, 1.0) : 1;
        double& kept = framesKept[media.fingerprint];
        const double added =
            std::min(distinct(entries, epochs * clip.repeats) * entryFrames, media.frames - kept);
        kept += added;
        bytes += added / entryFrames *
                 asCacheFile(std::llround(entryFrames * cachedPixels(clips, index) * perPixel));
    }
    return bytes;
}

}  // namespace

int64_t checkpointBytes(const Config& config, const DryRun& dryRun) {
    const OptimizerOptions optimizer = OptimizerOptions::from(config);
    const bool hasEma = EmaOptions::from(config).isEnabled();
    int64_t bytes = std::ssize(config.toYaml());
    for (const auto& [name, elements, usesEma, updates, shape] : dryRun.trained) {
        const int64_t copies = usesEma && hasEma ? 2 : 1;
        const int64_t entries = copies + optimizer.stateTensors(shape);
        bytes +=
            4 * copies * elements + optimizer.stateBytes(shape) + entries * (std::ssize(name) + entryBytes);
    }
    return bytes;
}

int64_t countSaves(const Job& job) {
    const int64_t last = job.plan.totalSteps();
    const Interval every = TaskSchedule::of(job).checkpoint;
    const auto isExtra = [&](int64_t step) { return step > 0 && step < last && !every.isDue(step); };
    return every.countThrough(last - 1) + 1 + std::ranges::count_if(job.retention.pinned, isExtra);
}

int64_t countKept(const Job& job) {
    const RetentionPolicy& keep = job.retention;
    if (keep.last == 0) return countSaves(job);
    const auto isReached = [&](int64_t step) { return step > 0 && step < job.plan.totalSteps(); };
    const int64_t best = job.data.validation().members.empty() ? 0 : keep.best;
    return std::min(countSaves(job), keep.last + best + std::ranges::count_if(keep.pinned, isReached));
}

CacheNeeds cacheNeeds(const Job& job, const DryRun& dryRun) {
    if (job.cacheOptions.mode == CacheOptions::Mode::Off) return {};
    int64_t maxLatentBytes = 0;
    for (const auto& entry : dryRun.latentBytes) maxLatentBytes = std::max(maxLatentBytes, entry.second);

    CacheNeeds needs;
    double bytes = 0;
    TextCounter texts(job, dryRun);
    const auto add = [&](const SampleSource& source, int64_t index, double samples, int64_t latents) {
        const double variants =
            latents == 0 ? 0 : distinct(static_cast<double>(source.variantCounts(index).used), samples);
        needs.clips += variants;
        bytes += variants * asCacheFile(latents);
        texts.add(source, index, std::min(samples, 1.0));
    };
    const double epochs = job.plan.epochsIn(job.plan.totalSteps() * job.plan.samplesPerStep());
    const Subset& training = job.data.training();
    for (const int64_t index : training.members) {
        const auto latents = dryRun.latentBytes.find(training.source->bucket(index));
        add(*training.source, index, epochs * static_cast<double>(training.source->repeats(index)),
            latents == dryRun.latentBytes.end() ? 0 : latents->second);
    }
    const Subset& validation = job.data.validation();
    for (const int64_t index : validation.members)
        add(*validation.source, index, static_cast<double>(job.dataOptions.validationDraws), maxLatentBytes);
    needs.bytes = std::llround(bytes + texts.fill(needs));
    return needs;
}

int64_t clipCacheBytes(const Job& job, Log& log) {
    const auto options = ClipReader::Options::from(job.config);
    const auto* source = dynamic_cast<const ClipSource*>(job.data.training().source);
    if (!options.cachesClips || source == nullptr) return 0;
    const int64_t needed = std::llround(preparedClipBytes(job, source->dataset()));
    if (needed > options.cacheBytes) {
        log.warn(fmt::format(
            "the prepared clips take about {}, more than cache.max_gb, so the rest will be re-encoded at "
            "each use, which is slower than no cache; raise cache.max_gb, or turn cache.clips off",
            formatBytes(needed)));
    }
    return std::min(needed, options.cacheBytes);
}

Disk Disk::of(const fs::path& folder) {
    fs::path place = fs::absolute(folder);
    struct stat info{};
    while (::stat(place.c_str(), &info) != 0 && place.has_relative_path()) place = place.parent_path();
    std::error_code unknown;
    const fs::space_info space = fs::space(place, unknown);
    return {unknown ? 0 : static_cast<int64_t>(space.available), info.st_dev};
}

}  // namespace reelsmith
