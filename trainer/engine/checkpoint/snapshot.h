#pragma once

#include "trainer/distributed/parallel/local_shard.h"
#include "trainer/engine/recipe.h"
#include "trainer/run/checkpoint/checkpoints.h"

namespace reelsmith {

enum class WeightKind : uint8_t { Trained, Ema };

// The names of the files in a checkpoint.
std::string weightsFile(const std::string& network, WeightKind kind);
std::string optimizerFile(const std::string& update);

/// A checkpoint that is ready to be written.
class Snapshot {
public:
    /// Copies the tensors to the host's memory, where training can no longer change them.
    Snapshot(Manifest description, std::map<std::string, NamedTensors> files);

    using Fetch = std::function<Tensor(const std::string& file, const std::string& name)>;
    /// For sharded state, which no rank may have room for: each tensor is fetched as it is written.
    Snapshot(Manifest description, std::map<std::string, NamedTensors> layouts, Fetch fetch)
        : manifest(std::move(description)), files_(std::move(layouts)), fetch_(std::move(fetch)) {}

    /// If not, it must be written before training goes on, and by the thread that trains.
    bool isCopy() const { return !fetch_; }
    int64_t bytes() const;
    /// Into an existing, empty folder.
    void write(const fs::path& folder) const;

    Manifest manifest;
    std::string config;

private:
    std::map<std::string, NamedTensors> files_;
    Fetch fetch_;
};

/// Calls `use`, on rank 0 alone, with a snapshot of what all of `shardGroup` have of these files.
void takeSnapshot(const Manifest& manifest, const std::map<std::string, LocalShards>& files,
                  const ProcessGroup& shardGroup, const std::function<void(Snapshot)>& use);

/// Copies this rank's part of a checkpoint's file into `shards`. Throws BadInput unless it has exactly
/// those.
void loadShards(const fs::path& file, const LocalShards& shards, const ProcessGroup& shardGroup);

bool hasEma(const Manifest& manifest);

/// Makes the networks load from a checkpoint the tensors that it has, which are those that trained.
void bindCheckpoint(Recipe& recipe, const fs::path& folder, const Manifest& manifest, WeightKind kind);

}  // namespace reelsmith
