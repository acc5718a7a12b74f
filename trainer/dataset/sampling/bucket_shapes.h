#pragma once

#include "trainer/base/log.h"
#include "trainer/config/config.h"
#include "trainer/dataset/sources/source_options.h"

namespace reelsmith {

/// The settings that decide the buckets. A recipe that trains on prompts has only a size and a length.
struct BucketOptions {
    enum class Orientation : uint8_t { Given, Turned };

    Size size;
    std::vector<Orientation> orientations;  ///< buckets of `size` itself
    std::vector<double> aspects;            ///< width / height of further buckets with its area
    std::vector<int> lengths;               ///< data.frames, then data.lengths
    bool addsShorterLengths = false;        ///< `data.short_clips: shorten`, without data.lengths

    /// Throws ConfigError.
    static BucketOptions from(const Config& config);
};

/// The sizes and lengths that a config asks for, rounded to the model's requirements.
struct BucketShapes {
    /// Logs each rounding. Throws ConfigError.
    BucketShapes(const Config& config, const ClipRequirements& requirements, Log& log);

    /// The size that crops the least from an image.
    Size sizeFor(Size picture) const;

    std::vector<Size> sizes;
    std::vector<int> lengths;  ///< longest first
};

/// The BucketShapes of each source: the config's, but for the resolutions and lengths that it has itself.
class SourceShapes {
public:
    /// Logs each rounding once. `log` must outlive this. Throws ConfigError.
    SourceShapes(const Config& config, const ClipRequirements& requirements, Log& log);

    /// At one of the source's resolutions, if it has any. Valid until the next call.
    const BucketShapes& of(const SourceOptions& source, size_t resolution = 0);

private:
    BucketOptions options_;
    ClipRequirements requirements_;
    Log* log_;
    BucketShapes configured_;
    std::map<std::pair<int, int>, std::vector<Size>> sizes_;  // by the width and height asked for
    std::map<std::vector<int>, std::vector<int>> lengths_;
    BucketShapes latest_;
};

}  // namespace reelsmith
