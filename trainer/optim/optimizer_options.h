#pragma once

// From the settings to an Optimizer.

#include "trainer/base/log.h"
#include "trainer/optim/adamw.h"
#include "trainer/optim/prodigy.h"

namespace reelsmith {

struct OptimizerOptions {
    enum class Kind : uint8_t { AdamW, Prodigy, Adafactor };

    Kind kind = Kind::AdamW;
    AdamWOptions adamW;
    ProdigyOptions prodigy;

    static OptimizerOptions from(const Config& config);

    /// Whether a step writes the WeightCopies. The optimizers that do not are chosen when memory is short.
    bool writesCopies() const { return kind != Kind::Adafactor && !adamW.eightBit; }
    bool canShard() const { return kind != Kind::Adafactor; }
    /// The size of the state for one parameter, and the number of its tensors.
    int64_t stateBytes(const Shape& shape) const;
    int64_t stateTensors(const Shape& shape) const;
};

std::unique_ptr<Optimizer> makeOptimizer(const std::vector<Optimizer::Member>& members,
                                         const OptimizerOptions& options,
                                         Prodigy::SumOverShards sumOverShards = {});

/// Throws ConfigError if the optimizer could not train, and warns of settings that it has no use for.
/// `section` has an update's rate and betas.
void checkOptimizerSettings(const Config& config, const std::string& section, bool isSharded, Log& log);

}  // namespace reelsmith
