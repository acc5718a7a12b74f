#pragma once

#include <set>

#include "trainer/base/log.h"
#include "trainer/dataloader/batch.h"

namespace reelsmith {

/// The clips of a subset that passed the scan and have failed since.
class BrokenClips {
public:
    BrokenClips(const Subset& clips, double maxFraction, Log& log)
        : clips_(&clips), maxFraction_(maxFraction), log_(&log) {}

    /// Logs a clip's first failure. Throws once more than `maxFraction` of the clips have failed.
    void record(int64_t index, const std::string& reason);

    /// The same for damage that the scan left to be found, which counts only if no clip at all may fail.
    void recordDamage(int64_t index, const std::string& reason);
    /// Logs, once, that a damaged clip is read with loadWholePart().
    void recordWholePart(int64_t index);

    /// A substitute for `wanted`, when the clips in `failed` cannot be read: another of the same bucket,
    /// chosen by the request's seed alone. Nothing if none is left.
    std::optional<SampleRequest> replacement(const SampleRequest& wanted,
                                             const std::set<int64_t>& failed) const;

private:
    const Subset* clips_;
    double maxFraction_;
    Log* log_;
    std::set<int64_t> broken_;
    std::set<int64_t> damaged_;
    std::set<int64_t> usedInPart_;
};

/// Calls `load`, and while that throws DamagedClip, again with `request` kept to fewer frames.
NamedTensors loadWholePart(SampleRequest& request,
                           const std::function<NamedTensors(const SampleRequest&)>& load);
NamedTensors loadWholePart(SampleRequest request, const SampleSource& source);

}  // namespace reelsmith
