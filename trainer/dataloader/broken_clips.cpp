#include "trainer/dataloader/broken_clips.h"

#include <fmt/format.h>

#include "trainer/base/text/strings.h"
#include "trainer/dataset/clip_dataset.h"

namespace reelsmith {

void BrokenClips::record(int64_t index, const std::string& reason) {
    if (!broken_.insert(index).second) return;
    const int64_t total = std::ssize(clips_->members);
    if (static_cast<double>(broken_.size()) > maxFraction_ * static_cast<double>(total)) {
        throw std::runtime_error(
            fmt::format("{}. That makes {} of {}, more than data.max_broken allows; restore or remove them, "
                        "then continue the run",
                        reason, broken_.size(), pluralize(total, "clip")));
    }
    log_->warn(reason + "; other clips take its place");
}

void BrokenClips::recordDamage(int64_t index, const std::string& reason) {
    if (maxFraction_ == 0) record(index, reason);
    if (damaged_.insert(index).second) log_->warn(reason + "; other clips take its place");
}

void BrokenClips::recordWholePart(int64_t index) {
    if (!usedInPart_.insert(index).second) return;
    log_->warn(
        fmt::format("no other clip was found to take the place of {}, so its frames before the damage are "
                    "used, slowed down if they are too few",
                    clips_->source->name(index)));
}

std::optional<SampleRequest> BrokenClips::replacement(const SampleRequest& wanted,
                                                      const std::set<int64_t>& failed) const {
    const SampleSource& source = *clips_->source;
    std::vector<int64_t> candidates;
    for (const int64_t index : clips_->members) {
        if (source.bucket(index) == source.bucket(wanted.index) && !failed.contains(index))
            candidates.push_back(index);
    }
    if (candidates.empty()) return std::nullopt;
    return SampleRequest{
        candidates[(wanted.seed / "replacement" / std::ssize(failed)).randint(std::ssize(candidates))],
        wanted.seed, wanted.globalBatchSeed};
}

NamedTensors loadWholePart(SampleRequest& request,
                           const std::function<NamedTensors(const SampleRequest&)>& load) {
    for (;;) {
        try {
            return load(request);
        } catch (const DamagedClip& damage) {
            request.wholeFrames = std::min(damage.wholeFrames(),
                                           request.wholeFrames.value_or(std::numeric_limits<int>::max()) - 1);
        }
    }
}

NamedTensors loadWholePart(SampleRequest request, const SampleSource& source) {
    return loadWholePart(request, std::bind_front(&SampleSource::load, &source));
}

}  // namespace reelsmith
