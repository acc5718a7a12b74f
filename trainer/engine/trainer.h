#pragma once

#include "trainer/engine/batch_loader.h"
#include "trainer/engine/device/memory.h"
#include "trainer/engine/run_writer.h"
#include "trainer/engine/step/train_state.h"
#include "trainer/run/control/requests.h"

namespace reelsmith {

/// The one training loop. Every rank runs it, and takes the same turns: whatever could differ between them
/// is agreed first.
class Trainer {
public:
    struct Parts {
        const Job& job;
        const Config& recorded;  ///< the job's config as the run stores it, with a definite seed
        const Manifest& inputs;
        const RunFolder& folder;
        const std::optional<Manifest>& checkpoint;  ///< that the run continues from
        ParallelStrategy& strategy;
        RunWriter* writer;  ///< null but on rank 0
        const std::function<bool()>& interrupted;
    };

    /// The networks must be placed, and know where they will be loaded.
    explicit Trainer(const Parts& parts);

    ExitCode run();

private:
    Position position() const;
    int64_t step() const { return position().step; }
    bool isLastStep() const { return step() == run_.job.plan.totalSteps(); }
    Interval interval(std::string_view key) const {
        return run_.job.plan.interval(run_.job.config.span(key));
    }
    bool isSaveDue() const;
    bool isPreviewDue() const;

    /// For work that leaves the weights alone, so that they can still be saved if it fails. It may differ
    /// between ranks.
    void harmlessly(Activity activity, const std::function<void()>& work) const;
    /// On rank 0 only. It may wait for disk space.
    void record(const std::function<void(RunWriter&)>& work) const;
    void setState(RunState state) const;
    void recordDuration(RunState activity, const Stopwatch& watch) const;
    /// As rank 0 sees it.
    bool exists(const fs::path& path) const;

    /// Returns false to stop.
    bool trainToTheEnd();
    /// What comes before the first step of this start. Returns false to stop.
    bool prepare();
    /// The model, its optimizers and the checkpoint's state, unless they are there already.
    void load();
    /// Returns false to stop.
    bool encodeAhead();
    /// Returns false if the update was skipped.
    bool trainStep();
    void addMeasures(MetricsRow& row, double seconds, double dataSeconds) const;
    /// For recipes that count their `operations`, which are those of this rank.
    void addUtilisation(MetricsRow& row, double operations);
    void showFirstBatch(const std::vector<Batch>& drawn) const;
    void validate();
    void preview();
    /// Throws, to leave a preview or a validation, once the run has been asked to end.
    void throwIfInterrupted() const;
    /// Returns false to stop. Does not return while the run is paused.
    bool answerRequests(RunState doing = RunState::Training);
    /// The oldest, on all ranks, though only rank 0 has its file. A signal to any rank is a stop.
    std::optional<RequestFile> nextRequest() const;
    void startSaving();
    void finishSaving() const;
    void saveNow();
    /// For a checkpoint that the user has asked for.
    void keepSaved() const;
    ExitCode end(RunState state);

    Parts run_;
    DistributedContext* dist_;
    Log* log_;
    std::optional<TrainState> learner_;
    Encodings encodings_;
    BrokenClips brokenInTraining_;
    BrokenClips brokenInValidation_;
    std::optional<BatchLoader> loader_;     // made once the cache is built, so that it reads ahead from that
    std::set<fs::path> answered_;           // in case a request's file cannot be removed
    std::optional<int64_t> savedStep_;      // of the checkpoint that this engine began with or last wrote
    std::optional<double> validationLoss_;  // of the current step
    double validationZeroLoss_ = 0;
    std::optional<double> peakTeraflops_;
};

}  // namespace reelsmith
