#pragma once

#include <optional>
#include <set>

#include "trainer/base/json.h"
#include "trainer/run/checkpoint/model_description.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

inline constexpr int checkpointFormat = 1;

/// The content of a checkpoint's manifest.json.
struct Manifest {
    struct Checksum {
        int64_t bytes = 0;
        std::string hash;
        bool operator==(const Checksum&) const = default;
    };

    std::string runId;  ///< see History; empty if it was not recorded
    std::string recipe;
    int64_t step = 0;
    int64_t samples = 0;  ///< samples consumed, including those of skipped updates
    int64_t clips = 0;    ///< the size of the dataset
    int64_t samplesPerStep = 0;
    std::string dataDigest;
    std::string validationDigest;
    bool pinned = false;       ///< never pruned: in `checkpoint.at`, requested, or used by another run
    std::string frozenDigest;  ///< of the frozen weights, which the checkpoint omits
    std::string startDigest;   ///< of the initial trainable weights; empty if not recorded
    ModelDescription model;
    /// The layers with an adapter whose weight is [out,in,1,1], as "NETWORK.LAYER."; none if not recorded.
    std::optional<std::set<std::string>> adaptedConvolutions;
    /// LoraConfig::metadata, by network.
    std::map<std::string, std::map<std::string, std::string>> loraMetadata;
    std::vector<std::string> previewPictures;  ///< Recipe::previewPictures()
    std::optional<double> validationLoss;
    std::string validationSetup;             ///< losses are comparable only if this is equal
    std::map<std::string, double> counters;  ///< the engine's state that is not in tensors
    std::map<std::string, Checksum> files;
};

class DamagedCheckpoint : public BadInput {
public:
    using BadInput::BadInput;
};

/// Writes the manifest, with a checksum of itself and of each file in `folder`.
void finalizeCheckpoint(const fs::path& folder, Manifest manifest);

/// Rewrites the manifest without recomputing the checksums of the files.
void writeManifest(const fs::path& folder, const Manifest& manifest, Durability durability);

/// Exempts a checkpoint from pruning.
void pinCheckpoint(const fs::path& folder);

/// Throws DamagedCheckpoint, or plain BadInput for a checkpoint from a newer Reelsmith.
Manifest readManifest(const fs::path& folder);

/// Sampling and export can do without the optimizer's files, which users delete to save space.
enum class CheckpointScope : uint8_t { Weights, Everything };
inline constexpr std::string_view optimizerFilePrefix = "optimizer-";

/// readManifest(), and verifies the checksum of every file in `scope`.
Manifest verifyCheckpoint(const fs::path& folder, CheckpointScope scope);

/// The same, for the checkpoint of `step` in `run`. Throws plain BadInput if another run wrote it.
Manifest verifyCheckpoint(const RunFolder& run, int64_t step, CheckpointScope scope);

struct LatestCheckpoint {
    std::optional<Manifest> manifest;        ///< none if the run has no checkpoint
    std::map<int64_t, std::string> damaged;  ///< the newer steps, each with its error
};

/// Throws BadInput if there are checkpoints and all are damaged.
LatestCheckpoint latestValidCheckpoint(const RunFolder& run, CheckpointScope scope);

/// Renames a checkpoint with `reason` as a prefix, so that the run ignores it, and returns the new path.
/// Nothing is deleted.
fs::path quarantineCheckpoint(const RunFolder& run, int64_t step, const std::string& reason);

/// The steps of the checkpoints with the same validation setup as the latest validated one, lowest loss
/// first.
std::vector<int64_t> bestCheckpoints(const RunFolder& run);

struct RetentionPolicy {
    int64_t last = 0;  ///< 0 keeps all
    int64_t best = 0;
    std::set<int64_t> pinned;
};

/// Removes the checkpoints that `keep` does not retain, and returns their steps. One with a missing or
/// truncated file, or from another run, is neither counted nor removed.
std::vector<int64_t> pruneCheckpoints(const RunFolder& run, const RetentionPolicy& keep);

}  // namespace reelsmith
