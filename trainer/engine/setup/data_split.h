#pragma once

#include "trainer/engine/recipe.h"

namespace reelsmith {

/// A job's samples, divided into those that it trains on and those that it is only measured on.
class DataSplit {
public:
    /// Throws ConfigError.
    DataSplit(const Recipe& recipe, const Config& config, Log& log);

    const Subset& training() const { return training_; }
    /// Has no members if there is no validation.
    const Subset& validation() const { return validation_; }
    /// For previews: the validation clips that have the controls of training, or without any those that
    /// train. None is for regularisation, and each is there at one resolution.
    const Subset& examples() const { return examples_.members.empty() ? training_ : examples_; }

    // Subset::digest(), which hashes every caption, and so is computed only once and only when it is needed.
    const std::string& trainingDigest() const;
    const std::string& validationDigest() const;

    /// `config` with the settings that are detected from the training clips, which a run records.
    Config withDetectedSettings(const Config& config) const;

private:
    void holdOut(const Recipe& recipe, const Config& config, Log& log);

    std::unique_ptr<SampleSource> main_;
    std::unique_ptr<SampleSource> separate_;
    Subset training_;
    Subset validation_;
    Subset examples_;
    mutable std::string trainingDigest_;
    mutable std::string validationDigest_;
};

}  // namespace reelsmith
