#pragma once

#include "trainer/engine/batch_loader.h"
#include "trainer/engine/setup/job.h"

namespace reelsmith {

/// Each held-out clip's draws, bucket by bucket. They are the same at every call and in every run, so that
/// only the weights make a difference to the loss.
std::vector<SampleRequest> validationRequests(const Job& job);

struct ValidationLoss {
    double loss = 0;
    double ofZeros = 0;  ///< the "zero_loss" of a recipe that gives one: what answering zeros would score
};

/// This rank's part of the mean loss over those. `throwIfInterrupted` is called between batches, and may
/// throw.
ValidationLoss validationLoss(const Job& job, Encodings& encodings, BrokenClips& broken,
                              const std::function<void()>& throwIfInterrupted);

/// A digest of what, apart from the weights, decides that loss and may change when a run is continued.
std::string validationSetup(const Job& job);

}  // namespace reelsmith
