#pragma once

#include "trainer/dataset/captions/caption_shuffle.h"
#include "trainer/dataset/captions/captions.h"
#include "trainer/dataset/sampling/bucket_shapes.h"
#include "trainer/dataset/sampling/clip_views.h"
#include "trainer/dataset/scan/scan.h"
#include "trainer/dataset/sources/loss_masks.h"

namespace reelsmith {

class ClipReader;

/// Clips of one shape, which can share a batch. Never empty.
struct Bucket {
    Size size;  ///< with `frames`, that of the latent if the clips are pre-encoded
    int frames = 0;
    bool encoded = false;
    std::vector<int32_t> members;  ///< indices of clips, ascending, each once whatever its repeats
};

/// One clip of a dataset. The string views last as long as the dataset.
struct Clip {
    std::string_view path;
    std::optional<std::string_view> caption;
    bool hasAlternatives = false;  ///< each line of the caption is one
    int repeats = 1;               ///< times sampled in an epoch
    int bucket = 0;
    bool encoded = false;  ///< a safetensors file: see encoded_clip.h
    bool hasTextEmbedding = false;
    int firstFrame = 0;
    int frames = 0;
    uint64_t fingerprint = 0;  ///< of the file's content

    /// For messages.
    std::string name() const;
    /// The captions that it may train with: at least one, which is empty if it has none.
    std::vector<std::string> alternatives() const {
        return alternativesOf(caption.value_or(""), hasAlternatives);
    }
};

/// A clip that passed the scan has since been changed, removed or damaged. The message names it.
class BrokenClip : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A clip that is as it was scanned, and has HiddenDamage in the frames that were asked for.
class DamagedClip : public BrokenClip {
public:
    DamagedClip(const std::string& message, int wholeFrames)
        : BrokenClip(message), wholeFrames_(wholeFrames) {}

    /// Counted from the file's start.
    int wholeFrames() const { return wholeFrames_; }

private:
    int wholeFrames_;
};

/// Scans the path in the setting `pathKey` as the other `data` settings say. Throws ConfigError.
Scan scanDataset(const Config& config, std::string_view pathKey, Log& log,
                 const ScanCallbacks& callbacks = {});

/// The clips that a config names and that can give a shape that it asks for. All const functions are safe
/// to call from several threads.
class ClipDataset {
public:
    /// `pathKey` is the setting that holds the path. Logs what it skips and why. Throws ConfigError if
    /// nothing is left.
    ClipDataset(const Config& config, Log& log, const ClipRequirements& requirements = {},
                std::string_view pathKey = "data.path");

    /// Called with each clip that fits no bucket, its index in the scan, and the reason.
    using SkipCallback =
        std::function<void(const ScannedClip& clip, size_t index, const std::string& reason)>;
    /// For a viewer, which has to show a dataset even if nothing is left of it.
    ClipDataset(const Config& config, Scan scan, SourceShapes& shapes, const ClipRequirements& requirements,
                const SkipCallback& onSkip);

    /// A clip counts once for each of its resolutions.
    int64_t size() const { return std::ssize(scan_.clips); }
    Clip clip(int64_t index) const;
    const ScannedClip& scanned(int64_t index) const { return scan_.clips.at(index); }
    const Scan& scan() const { return scan_; }
    const std::vector<Bucket>& buckets() const { return buckets_; }
    const FrameSampling& frameSampling() const { return options_.frameSampling; }
    const CaptionShuffle& captionShuffle() const { return captionShuffle_; }

    /// One warning for all the clips without a caption, for recipes that use captions.
    void warnAboutMissingCaptions(const TriggerWord& trigger, Log& log) const;

    /// A uniformly random view. A `stride` above 0 overrides data.stride.
    ClipView randomView(int64_t index, Seed seed, int stride = 0) const;
    /// Starts × crops × flips.
    int64_t viewCount(int64_t index) const;
    /// The views for `number` from 0 up to viewCount() all differ. Neighbouring numbers have neighbouring
    /// starts, so draw a few at random rather than take the first few.
    ClipView viewAt(int64_t index, int64_t number) const;
    /// A random one of the views that VariantLimit allows. That subset is the same in every run.
    ClipView variant(int64_t index, Seed seed) const;
    int64_t variantCount(int64_t index) const;

    /// Moves a window back until it ends before the file's frame `end`, if given, and slows it down if it is
    /// too long for that. Throws BrokenClip if the clip has no frame before `end`.
    void keepBefore(int64_t index, std::optional<int> end, std::span<int> frames) const;

    /// The size at which the cache of clips keeps a video.
    Size cachedSize(int64_t index) const;
    /// What one of its frames takes there, found by preparing a few. Throws BrokenClip.
    double measureCachedFrame(int64_t index) const;

    /// Not for pre-encoded clips. A video goes through `reader`, if given. Throws BrokenClip.
    Frames read(int64_t index, const ClipView& view, ClipReader* reader = nullptr) const;
    /// Several parts of the same frames, from one decoding.
    std::vector<Frames> read(int64_t index, std::span<const int> frames,
                             std::span<const Framing> framings) const;
    /// For a clip that has a mask. That of a pre-encoded clip has the size of its latent. Throws BrokenClip.
    MaskFrames readMask(int64_t index, const ClipView& view) const;
    /// Throws BrokenClip unless the clip has the content that was scanned. read() checks this itself.
    void checkUnchanged(int64_t index) const;
    /// 32 hex digits that change whenever what read() gives would, and not when the file is renamed.
    /// Touches no file.
    std::string contentKey(int64_t index, const ClipView& view) const;

private:
    ClipDataset(const Config& config, const ClipRequirements& requirements);

    /// Removes the clips that fit none.
    void fillBuckets(SourceShapes& shapes, const ClipRequirements& requirements, const SkipCallback& onSkip);
    Bucket shapeFor(const ScannedClip& clip, const BucketShapes& shapes,
                    const ClipRequirements& requirements) const;
    ClipViews viewsOf(int64_t index, int stride = 0) const;
    int cachedStride() const { return frameSampling().fps == 0 ? frameSampling().stride : 1; }

    ViewOptions options_;
    CaptionShuffle captionShuffle_;
    bool requiresControls_;
    Scan scan_;
    std::vector<Bucket> buckets_;
    std::vector<int32_t> bucketOf_;
};

}  // namespace reelsmith
