#pragma once

#include "trainer/engine/recipe.h"
#include "trainer/run/checkpoints.h"

namespace reelsmith {

enum class WeightKind : uint8_t { Trained, Averaged };

// The names of the files in a checkpoint.
std::string weightsFile(const std::string& network, WeightKind kind);
std::string optimizerFile(const std::string& update);

/// A checkpoint in the host's memory, which training can no longer change.
class Snapshot {
public:
    /// Copies the tensors.
    Snapshot(Manifest description, std::map<std::string, NamedTensors> files);

    int64_t bytes() const;
    /// Into an existing, empty folder.
    void write(const fs::path& folder) const;

    Manifest manifest;
    std::string config;

private:
    std::map<std::string, NamedTensors> files_;
};

/// Copies a checkpoint's file into `tensors`. Throws BadInput unless it has exactly those.
void fillFrom(const fs::path& file, const NamedTensors& tensors);

bool hasAverages(const Manifest& manifest);

/// Makes the networks load from a checkpoint the tensors that it has, which are those that trained.
void bindCheckpoint(Recipe& recipe, const fs::path& folder, const Manifest& manifest, WeightKind kind);

/// Reads or initialises the networks' tensors, but for the encoders', which are read when needed.
void loadNetworks(Recipe& recipe, Seed seed, Device device);

/// The run's seed. One that is still `random` gives a new one at each call.
int64_t chooseSeed(const Config& config);

}  // namespace reelsmith
