#pragma once

// What the importers of ai-toolkit, diffusion-pipe and musubi-tuner share, besides their datasets.

#include "trainer/config/import/config_converter.h"
#include "trainer/models/spec/experts.h"

namespace reelsmith::wan_keys {

/// A value, and the foreign keys that it comes from.
template <typename T>
struct FromKeys {
    T value{};
    TextList keys;
};

/// Each of the space-separated `names`, after `prefix`.
TextList keys(const std::string& prefix, std::string_view names);
/// Without the noise of binary fractions.
std::string formatNumber(double value);
/// The value of `key`, with / between folders and none at its end, and absolute if it is found.
std::string pathOf(const ConfigConverter& t, const std::string& key);
bool exists(const std::string& path);
/// Rounded down to 4n + 1.
int64_t wholeLatentFrames(int64_t frames);

/// bf16, fp16 or fp32, for any of their usual names.
std::string precisionOf(const ConfigConverter& t, const std::string& key, const std::string& defaultValue);

/// Nothing but its name, or its folder's, tells which expert a file is.
Expert expertNamedBy(const std::string& path);
/// The folder of the release that `path` is an expert's folder or a shard of, or else empty.
std::string releaseOf(const std::string& path);
/// Sets the model's path from one transformer.
void translateTransformer(ConfigConverter& t, const std::string& key);
/// Sets the model's paths and the experts to train. One of the keys may be empty.
void translateExperts(ConfigConverter& t, const std::string& highKey, const std::string& lowKey);

/// A LoRA to train further, for the expert or experts that train. Call it once those are set.
void translateStart(ConfigConverter& t, const std::string& key);

/// The noise levels that train, after the shift.
struct NoiseRange {
    std::string minKey;
    std::string maxKey;
    double min = 0;
    double max = 1;

    /// The expert that it lies nearest to, unless it is the whole range.
    Expert expert() const;
};

void translateRange(ConfigConverter& t, const NoiseRange& range);
/// For a run of one expert, whose file is at `key`: refuses a range that has none of its levels, and reports
/// one that goes beyond them. Sets the model's paths too.
void translateOneExpert(ConfigConverter& t, const std::string& key, const NoiseRange& range, double boundary);

/// The pictures that some or all of the `prompts` start or end with.
void translatePictures(ConfigConverter& t, const std::string& to, const FromKeys<TextList>& pictures,
                       size_t prompts);

/// Where a program keeps its optimizer.
struct OptimizerKeys {
    std::string type;
    std::string arguments;  ///< the prefix of those that go to its constructor
    std::string epsilon = "1e-8";
    bool hasRelativeStep = true;  ///< Adafactor's default, as is scale_parameter
};

/// Returns our kind of optimizer. The rate is left to the caller.
std::string translateOptimizer(ConfigConverter& t, const OptimizerKeys& names);

}  // namespace reelsmith::wan_keys
