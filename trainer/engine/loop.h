#pragma once

#include "trainer/engine/checkpoint_saver.h"
#include "trainer/engine/feed.h"
#include "trainer/engine/learner.h"
#include "trainer/engine/memory.h"

namespace reelsmith {

/// The one training loop.
class Loop {
public:
    struct Parts {
        const Job& job;
        const Config& recorded;  ///< the job's config as the run stores it, with a definite seed
        const Manifest& inputs;
        const RunFolder& folder;
        Learner& learner;
        Reporter& reporter;
        Log& log;
        const std::function<bool()>& interrupted;
    };

    explicit Loop(const Parts& parts);

    Exit run();

private:
    int64_t step() const { return run_.learner.position().step; }
    bool isLastStep() const { return step() == run_.job.plan.totalSteps(); }
    Cadence cadence(std::string_view key) const { return run_.job.plan.cadence(run_.job.config.span(key)); }
    bool isSaveDue() const;
    bool isPreviewDue() const;

    /// For work that leaves the weights alone, so that they can still be saved if it fails.
    void harmlessly(Activity activity, const std::function<void()>& work) const;

    /// Returns false to stop.
    bool trainToTheEnd();
    /// What comes before the first step of this start. Returns false to stop.
    bool prepare();
    /// Returns false if the update was skipped.
    bool trainStep();
    void addMeasures(MetricsRow& row, double seconds, double dataSeconds) const;
    void showFirstBatch(std::vector<Batch> batches);
    void validate();
    void preview();
    /// Throws, to leave a preview or a validation, once the run has been asked to end.
    void mayStop() const;
    /// Returns false to stop. Does not return while the run is paused.
    bool answerRequests(RunState doing = RunState::Training);
    void startSaving();
    void saveNow();
    Exit end(RunState state);

    Parts run_;
    Encodings encodings_;
    BrokenClips brokenInTraining_;
    BrokenClips brokenInValidation_;
    std::optional<Feed> feed_;  // made once the cache is built, so that it reads ahead from that
    CheckpointSaver saver_;
    std::optional<double> validationLoss_;  // of the current step
};

}  // namespace reelsmith
