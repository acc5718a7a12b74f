#include "trainer/engine/checkpoint/checkpointer.h"

#include "trainer/engine/validation.h"

namespace reelsmith {

Checkpointer::Checkpointer(const RunContext& run) : run_(&run) {
    if (run.checkpoint) savedStep_ = run.checkpoint->step;
}

void Checkpointer::saveAsync(int64_t step, const std::function<const TrainState&()>& state,
                             std::optional<double> validationLoss) {
    run_->setState(RunState::Saving);
    const Stopwatch watch;
    wait();
    if (savedStep_ == step && run_->exists(run_->folder.checkpoint(step))) return;
    const TrainState& loaded = state();
    run_->dist().runOnAllRanksWithoutTimeout([&] {
        loaded.snapshot(run_->inputs, [&](Snapshot snapshot) {
            snapshot.config = run_->recordedConfig.toYaml();
            snapshot.manifest.pinned = run_->job.retention.pinned.contains(step);
            snapshot.manifest.validationLoss = validationLoss;
            if (validationLoss) snapshot.manifest.validationSetup = validationSetup(run_->job);
            run_->writer->saver.start(std::move(snapshot));
        });
    });
    savedStep_ = step;
    run_->recordDuration(RunState::Saving, watch);
}

void Checkpointer::wait() const {
    run_->dist().runOnAllRanks([&] { run_->write([](RunWriter& w) { w.saver.finish(); }); });
}

void Checkpointer::pin(int64_t step) const {
    if (savedStep_ != step) return;
    run_->write([&](RunWriter& w) {
        w.reporter.retryOnDiskFull([&] { pinCheckpoint(run_->folder.checkpoint(step)); });
    });
}

}  // namespace reelsmith
