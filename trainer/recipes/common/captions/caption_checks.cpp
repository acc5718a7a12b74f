#include "trainer/recipes/common/captions/caption_checks.h"

#include "trainer/base/text/strings.h"
#include "trainer/config/limits.h"
#include "trainer/dataloader/encoder_runner.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/dataset/scan/scan_notices.h"

namespace reelsmith {
namespace {

/// Tokenizing a list of millions would delay every start.
constexpr int64_t maxClipsTokenized = 20'000;

void checkPrecomputedEmbeddings(const ClipDataset& dataset, const CaptionLimits& limits,
                                const TriggerWord& trigger, bool takesEmbeddings) {
    for (int64_t i = 0; i < dataset.size(); ++i) {
        const Clip clip = dataset.clip(i);
        if (!clip.hasTextEmbedding) continue;
        if (!takesEmbeddings || trigger.of(*dataset.scanned(i).source).isEnforced()) {
            if (clip.caption) continue;
            throw BadInput("{} has a text embedding but no caption, which {}", clip.path,
                           takesEmbeddings ? "data.trigger_word needs; give it one, or set train.text to "
                                             "as_given if the embedding has the word already"
                                           : "model.train_text_encoder needs");
        }
        const int64_t tokens = TensorFile(clip.path).entries().at(textEmbeddingName).shape.at(0);
        if (tokens != limits.embeddingLength)
            throw BadInput("the text embedding in {} has {} tokens, and this model's have {}", clip.path,
                           tokens, limits.embeddingLength);
    }
}

void warnAboutTruncation(const ClipDataset& dataset, const CaptionLimits& limits, const TriggerWord& trigger,
                         bool takesEmbeddings, Log& log) {
    const int64_t checked = std::min(dataset.size(), maxClipsTokenized);
    TextList names;
    int64_t clips = 0;
    for (int64_t i = 0; i < checked; ++i) {
        const Clip clip = dataset.clip(i);
        clips += dataset.scanned(i).isCopy() ? 0 : 1;
        const TriggerWord own = trigger.of(*dataset.scanned(i).source);
        const bool usesEmbedding = clip.hasTextEmbedding && takesEmbeddings && !own.isEnforced();
        if (!clip.caption || usesEmbedding || dataset.scanned(i).isCopy()) continue;
        const auto isCutShort = [&](const std::string& caption) {
            return limits.truncates(own.applyTo(caption));
        };
        if (std::ranges::any_of(clip.alternatives(), isCutShort))
            names.push_back(fs::path(clip.name()).filename());
    }
    if (names.empty()) return;
    log.warn(fmt::format("the text encoder takes {}, so it cuts short the captions of {} of {}{}: {}",
                         pluralize(limits.maxTokens, "token"), formatCount(std::ssize(names)),
                         checked < dataset.size() ? "the first " : "", pluralize(clips, "clip"),
                         joinTruncated(names)));
}

/// As checkLimits() does for the settings, which a source's own resolutions and lengths replace.
void expectBatchWithinLimit(const Config& config, const Bucket& bucket) {
    const int64_t clipPixels = int64_t{bucket.frames} * bucket.size.width * bucket.size.height;
    if (clipPixels <= maxBatchPixels / config.integer("train.batch_size")) return;
    config.reject(
        "data.path",
        fmt::format("a batch of its clips of {}×{}×{} has more than {} pixels, the limit", bucket.size.width,
                    bucket.size.height, bucket.frames, formatCount(maxBatchPixels)));
}

}  // namespace

void checkCaptions(const Config& config, const ClipDataset& dataset, const CaptionLimits& limits,
                   bool takesEmbeddings, Log& log) {
    const TriggerWord trigger = TriggerWord::from(config);
    if (const auto problem = missingTriggerWord(dataset.scan(), trigger))
        config.reject("data.trigger_word", *problem);
    if (const CaptionShuffle& shuffle = dataset.captionShuffle(); shuffle.keptParts > 0 && !shuffle.isEnabled)
        log.warn("data.keep_tokens does nothing without data.shuffle_caption");
    config.blame("data.path", [&] {
        checkPrecomputedEmbeddings(dataset, limits, trigger, takesEmbeddings);
        warnAboutTruncation(dataset, limits, trigger, takesEmbeddings, log);
    });
    dataset.warnAboutMissingCaptions(trigger, log);
}

std::unique_ptr<ClipSource> openCaptionedClips(const Config& config, const ClipRequirements& clips,
                                               const CaptionLimits& captions, bool takesEmbeddings, Log& log,
                                               int64_t maxFrames) {
    ClipDataset dataset(config, log, clips);
    for (const Bucket& bucket : dataset.buckets()) {
        expectBatchWithinLimit(config, bucket);
        if (maxFrames == 0 || bucket.frames <= maxFrames) continue;
        config.reject("data.path",
                      fmt::format("{} has {} frames, and the model takes at most {}",
                                  dataset.clip(bucket.members.front()).name(), bucket.frames, maxFrames));
    }
    checkCaptions(config, dataset, captions, takesEmbeddings, log);
    return std::make_unique<ClipSource>(std::move(dataset));
}

}  // namespace reelsmith
