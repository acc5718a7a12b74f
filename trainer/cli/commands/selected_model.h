#pragma once

#include "trainer/cli/commands/commands.h"
#include "trainer/engine/checkpoint/snapshot.h"
#include "trainer/recipes/common/lora/lora_export.h"

namespace reelsmith {

/// The SOURCE of `sample` and `export`: a run's config and one of its checkpoints, or a config alone with the
/// model that it starts from.
class SelectedModel {
public:
    SelectedModel(const Arguments& arguments, Log& log);

    const Config& config() const { return config_; }

    /// Lets open() do without the pictures and LoRAs of previews.
    void dropPreviewInputs();

    /// Opens the base model, which for a run must be the one that it was trained on.
    std::unique_ptr<Recipe> open() const;
    /// A run's LoRA, if it can be exported without the base model.
    std::optional<LoraCheckpoint> openLora() const;

private:
    std::optional<RunFolder> run_;
    Config config_;
    Log* log_;
    Manifest manifest_;  // if there is a run
    WeightKind kind_ = WeightKind::Trained;
};

}  // namespace reelsmith
