#pragma once

#include <ATen/core/grad_mode.h>

#include "trainer/engine/device/compute.h"
#include "trainer/engine/recipe.h"

namespace reelsmith {

/// Gives the losses of a recipe's first update, in evaluation mode. While it lives, this thread has no
/// gradients, and autocast keeps its casts of the weights.
class ValidationStep {
public:
    ValidationStep(const Recipe& recipe, const Compute& compute)
        : update_(recipe.updates().at(0)), autocast_(compute.autocast(Autocast::Casts::Keep)) {}

    Losses operator()(Batch batch) const {
        batch.isTraining = false;
        return update_.losses(batch);
    }

private:
    Update update_;
    at::NoGradGuard noGrad_;
    Autocast autocast_;
};

}  // namespace reelsmith
