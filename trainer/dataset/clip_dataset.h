#pragma once

#include "trainer/base/seed.h"
#include "trainer/dataset/sampling/bucket_shapes.h"
#include "trainer/dataset/sampling/window_sampler.h"
#include "trainer/dataset/scan/scan.h"
#include "trainer/media/transform/framing.h"

namespace reelsmith {

/// Clips of one shape, which can share a batch. Never empty.
struct Bucket {
    Size size;  ///< with `frames`, that of the latent if the clips are pre-encoded
    int frames = 0;
    bool encoded = false;
    std::vector<int32_t> members;  ///< indices of clips, ascending, each once whatever its repeats
};

/// One clip of a dataset. The views last as long as the dataset.
struct Clip {
    std::string_view path;
    std::optional<std::string_view> caption;
    int repeats = 1;  ///< times sampled in an epoch
    int bucket = 0;
    bool encoded = false;  ///< a safetensors file: see encoded_clip.h
    bool hasTextEmbedding = false;
    int firstFrame = 0;
    int frames = 0;
    uint64_t fingerprint = 0;  ///< of the file's content

    /// For messages.
    std::string name() const;
};

/// The temporal window, crop and flip that one sample takes from a clip. Empty for a pre-encoded clip.
struct ClipView {
    std::vector<int> frames;  ///< numbers in the file
    Framing framing;
    /// For a crop of `data.crop_scales`: the same part of the picture, not yet scaled.
    std::optional<Framing> region;

    bool operator==(const ClipView&) const = default;
};

/// How many views of each clip a run uses, since each takes a cache entry.
struct VariantLimit {
    int64_t count = 0;    ///< 0 is all
    bool covers = false;  ///< more than `count`, where that many windows would leave gaps

    static VariantLimit from(const Config& config);
};

/// A clip that passed the scan has since been changed, removed or damaged. The message names it.
class BrokenClip : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Whether the config's recipe trains on clips with controls.
bool takesControls(const Config& config);

/// Scans the path in the setting `pathKey` as the other `data` settings say. Throws ConfigError.
Scan scanDataset(const Config& config, std::string_view pathKey, Log& log,
                 const ScanCallbacks& callbacks = {});

/// The clips that a config names and that can give a shape that it asks for. All const functions are safe
/// to call from several threads.
class ClipDataset {
public:
    /// `pathKey` is the setting that holds the path. Logs what is left out and why. Throws ConfigError if
    /// nothing is left.
    ClipDataset(const Config& config, Log& log, const ClipRequirements& requirements = {},
                std::string_view pathKey = "data.path");

    /// Called with the scan index of each clip that fits no bucket, and the reason.
    using SkipCallback = std::function<void(size_t index, ScanIssue issue)>;
    /// For a viewer, which has to show a dataset even if nothing is left of it.
    ClipDataset(const Config& config, Scan scan, const BucketShapes& shapes,
                const ClipRequirements& requirements, const SkipCallback& onSkip);

    int64_t size() const { return std::ssize(scan_.clips); }
    Clip clip(int64_t index) const;
    const ScannedClip& scanned(int64_t index) const { return scan_.clips.at(index); }
    const std::vector<Bucket>& buckets() const { return buckets_; }
    const FrameSampling& frameSampling() const { return frameSampling_; }

    /// One warning for all the clips without a caption, for recipes that use captions.
    void warnAboutMissingCaptions(Log& log) const;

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

    /// Not for pre-encoded clips. Throws BrokenClip.
    Frames read(int64_t index, const ClipView& view) const;
    /// Several parts of the same frames, from one decoding.
    std::vector<Frames> read(int64_t index, std::span<const int> frames,
                             std::span<const Framing> framings) const;
    /// Throws BrokenClip unless the clip has the content that was scanned. read() checks this itself.
    void checkUnchanged(int64_t index) const;
    /// 32 hex digits that change whenever what read() gives would, and not when the file is renamed.
    /// Touches no file.
    std::string contentKey(int64_t index, const ClipView& view) const;

private:
    struct Choices;

    explicit ClipDataset(const Config& config);

    /// Removes the clips that fit none.
    void fillBuckets(const BucketShapes& shapes, const ClipRequirements& requirements,
                     const SkipCallback& onSkip);
    Bucket shapeFor(const ScannedClip& clip, const BucketShapes& shapes,
                    const ClipRequirements& requirements) const;
    Choices choicesFor(int64_t index, int stride = 0) const;

    FrameSampling frameSampling_;
    bool randomStart_;
    bool randomCrop_;
    bool randomFlip_;
    bool requiresControls_;
    VariantLimit limit_;
    std::vector<double> cropScales_;
    Scan scan_;
    std::vector<Bucket> buckets_;
    std::vector<int32_t> bucketOf_;
};

}  // namespace reelsmith
