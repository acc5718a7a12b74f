#pragma once

#include "trainer/config/config.h"
#include "trainer/engine/checkpoint/snapshot.h"

namespace reelsmith {

/// Writes the LoRA files of the recipe that `config` names. `networks` are by their names in a checkpoint,
/// and need not be loaded.
void exportLora(const fs::path& folder, const Config& config,
                const std::map<std::string, ParameterSet*>& networks, at::ScalarType type);

/// The adapters in a checkpoint, without the model that they adapt.
class LoraCheckpoint {
public:
    /// Nothing unless `config` asks for a plain LoRA, and the checkpoint has all that it takes.
    static std::optional<LoraCheckpoint> open(const Config& config, const fs::path& checkpoint,
                                              const Manifest& manifest, WeightKind kind);

    void exportTo(const fs::path& folder, const Config& config, at::ScalarType type);

private:
    std::map<std::string, ParameterSet> networks_;
};

}  // namespace reelsmith
