#include "trainer/dataloader/broken_clips.h"

#include <fmt/format.h>

#include "trainer/base/text/strings.h"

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

SampleRequest BrokenClips::replacement(const SampleRequest& wanted, const std::set<int64_t>& failed) const {
    const SampleSource& source = *clips_->source;
    std::vector<int64_t> candidates;
    for (const int64_t index : clips_->members) {
        if (source.bucket(index) == source.bucket(wanted.index) && !failed.contains(index))
            candidates.push_back(index);
    }
    if (candidates.empty()) {
        throw std::runtime_error(
            fmt::format("cannot read {}, and no other clip of its shape can take its place; restore or "
                        "remove it, then continue the run",
                        source.name(wanted.index)));
    }
    return {candidates[(wanted.seed / "replacement" / std::ssize(failed)).randint(std::ssize(candidates))],
            wanted.seed, wanted.globalBatchSeed};
}

}  // namespace reelsmith
