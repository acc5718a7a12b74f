#pragma once

#include <optional>

#include "trainer/dataset/sources/source_options.h"
#include "trainer/weights/tensor.h"

namespace reelsmith {

class ClipReader;

/// One draw of a sample: its index in the source, and the seeds of its augmentation and noise.
struct SampleRequest {
    int64_t index = 0;
    Seed seed;  ///< for every random draw of this sample
    /// For draws that the whole global batch must share, such as a length. Only in training.
    std::optional<Seed> globalBatchSeed;
    ClipReader* reader = nullptr;    ///< a faster way to read videos, which only the training loader may have
    std::optional<int> wholeFrames;  ///< of a damaged file, which the sample must keep to
};

/// The frames that a sample is taken from, identified by the file's content and not its path.
struct FrameRange {
    uint64_t content = 0;
    int first = 0;
    int end = 1;  ///< one past the last frame

    auto operator<=>(const FrameRange&) const = default;
};

struct Sample {
    NamedTensors tensors;
    std::string caption;
    std::string source;  ///< names it in messages
};

/// Samples with their tensors stacked along a new first dimension.
struct Batch {
    /// "video" [B,F,H,W,3] or, with frozen encoders, their outputs by the names in encoded_clip.h.
    NamedTensors tensors;
    std::vector<std::string> captions;
    std::vector<std::string> sources;
    std::vector<Seed> seeds;
    std::vector<int64_t> indices;
    Seed globalBatchSeed;    ///< for draws that all ranks must make alike
    bool isTraining = true;  ///< false in validation, where a recipe leaves out dropout and loss weighting
    /// In a dry run: where a recipe draws how much work to do, such as a length, it takes the most.
    bool isWorstCase = false;
};

/// A map-style dataset, like torch.utils.data.Dataset. All methods are called from several workers at once.
class SampleSource {
public:
    SampleSource() = default;
    SampleSource(const SampleSource&) = delete;
    SampleSource& operator=(const SampleSource&) = delete;
    virtual ~SampleSource() = default;

    virtual int64_t size() const = 0;
    /// For messages.
    virtual std::string name(int64_t index) const = 0;
    virtual FrameRange frameRange(int64_t index) const = 0;
    virtual std::string caption(int64_t /*index*/) const { return {}; }
    /// The captions that caption() stands for, of which each request draws one. Never empty.
    virtual std::vector<std::string> alternatives(int64_t index) const { return {caption(index)}; }
    virtual std::string drawCaption(const SampleRequest& request) const;
    /// Those of the folder or list that the sample is from.
    virtual const SourceOptions& sourceOptions(int64_t /*index*/) const { return defaultSourceOptions; }
    /// Changes with what those make of the sample, and with its mask. Empty if they are the defaults.
    virtual std::string sourceKey(int64_t /*index*/) const { return {}; }
    /// Whether it is the sample before it, at another resolution.
    virtual bool isCopy(int64_t /*index*/) const { return false; }
    /// How often the sample is drawn in an epoch.
    virtual int64_t repeats(int64_t /*index*/) const { return 1; }
    /// Samples can share a batch if they have the same one.
    virtual int bucket(int64_t /*index*/) const { return 0; }
    virtual std::string bucketName(int /*bucket*/) const { return {}; }

    virtual NamedTensors load(const SampleRequest& request) const = 0;
    /// Its `lossMaskKey` and `lossWeightKey`, if it has them. They are never cached.
    virtual NamedTensors loadLossWeighting(const SampleRequest& /*request*/) const { return {}; }
    /// Equal for two requests only if load() gives the same pixels. Empty if there are none to encode.
    virtual std::string contentKey(const SampleRequest& /*request*/) const { return {}; }

    struct VariantCounts {
        int64_t possible = 1;
        int64_t used = 1;
    };
    /// How many windows, crops and flips of a clip there are, and how many of them are drawn.
    virtual VariantCounts variantCounts(int64_t /*index*/) const { return {}; }

protected:
    static std::string drawOne(std::vector<std::string> captions, const SampleRequest& request);
};

/// Some of a source's samples.
struct Subset {
    const SampleSource* source = nullptr;
    std::vector<int64_t> members;  ///< ascending

    /// The samples that an epoch draws from each bucket.
    std::map<int, int64_t> bucketSizes() const;
    /// The members, without their copies.
    int64_t clipCount() const;
    /// Changes with the members' frames, captions, repeats, sources' options or order.
    std::string digest() const;
};

/// In a sample: the height and width, as two ints, that its "video" has yet to be scaled to.
inline constexpr auto targetSizeKey = "wanted_size";
/// Where the loss counts: bytes [F,H,W] or [1,H,W] as it is loaded, and [B,f,h,w] from 0 to 1 in a batch.
inline constexpr auto lossMaskKey = "loss_mask";
/// What multiplies a sample's loss in training: [1], and [B,1] in a batch.
inline constexpr auto lossWeightKey = "loss_weight";

/// Moves a sample's tensors to `device`, floating-point ones as fp32, and resizes its video there if it has a
/// target size.
void upload(NamedTensors& tensors, Device device);

/// Uploads the samples, and keeps the tensors that all of them have.
Batch collate(std::vector<Sample> samples, const std::vector<SampleRequest>& requests, Device device);

}  // namespace reelsmith
