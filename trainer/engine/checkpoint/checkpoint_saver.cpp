#include "trainer/engine/checkpoint/checkpoint_saver.h"

#include "trainer/base/text/strings.h"

namespace reelsmith {

void CheckpointSaver::write() const {
    // Failing at once keeps a checkpoint that cannot fit from filling the disk for everyone else.
    std::error_code unknown;
    const fs::space_info space = fs::space(folder_->checkpoints(), unknown);
    if (!unknown && space.capacity > 0 && std::cmp_less(space.available, snapshot_->bytes())) {
        throw std::system_error(ENOSPC, std::generic_category(),
                                "a checkpoint takes " + formatBytes(snapshot_->bytes()));
    }
    std::unique_lock busy(busy_, std::defer_lock);
    if (snapshot_->isCopy()) busy.lock();  // a sharded one cannot be finished after a fault
    reporter_->sync();
    const int64_t step = snapshot_->manifest.step;
    const auto fill = [&](const fs::path& partial) {
        snapshot_->write(partial);
        lock_->expectHeld();
        if (!fs::exists(folder_->checkpoint(step))) return;
        log_->warn(
            fmt::format("this run did not write the checkpoint of step {} that was there, which is now "
                        "checkpoints/{}",
                        step, quarantineCheckpoint(*folder_, step, "foreign").filename().string()));
    };
    if (!publishFolder(folder_->checkpoint(step), fill))
        throw std::runtime_error("something else is writing " + folder_->checkpoint(step).string());
}

void CheckpointSaver::start(Snapshot snapshot) {
    finish();
    snapshot_ = std::move(snapshot);
    const bool canWait = snapshot_->isCopy();
    writing_ = std::async(canWait ? std::launch::async : std::launch::deferred, [this] { write(); });
    if (!canWait) finish();
}

void CheckpointSaver::finish() {
    if (!writing_.valid()) return;
    reporter_->retryOnDiskFull([&] { writing_.valid() ? writing_.get() : write(); });
    log_->info("Saved checkpoints/" + folder_->checkpoint(snapshot_->manifest.step).filename().string());
    reporter_->setSavedStep(snapshot_->manifest.step);
    snapshot_.reset();
    pruned_ = false;
    pruneIfConfirmed();
}

void CheckpointSaver::confirmStep(int64_t step) {
    confirmedStep_ = step;
    pruneIfConfirmed();
}

void CheckpointSaver::pruneIfConfirmed() {
    if (!pruned_ && !writing_.valid() && confirmedStep_ > 0 &&
        !fs::exists(folder_->checkpoint(confirmedStep_)))
        prune();
}

void CheckpointSaver::quarantine(int64_t step) {
    const std::vector<int64_t> steps = folder_->checkpointSteps();
    if (steps.size() < 2 || steps.back() != step) return;
    reporter_->setSavedStep(steps[steps.size() - 2]);
    log_->warn(
        fmt::format("the weights of step {} never gave a finite loss, so their checkpoint is now "
                    "checkpoints/{}; rename it to {} to use it after all",
                    step, quarantineCheckpoint(*folder_, step, "diverged").filename().string(),
                    folder_->checkpoint(step).filename().string()));
}

void CheckpointSaver::poll() {
    if (writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) finish();
}

void CheckpointSaver::prune() {
    pruned_ = true;
    try {
        for (const int64_t step : pruneCheckpoints(*folder_, retention_))
            log_->info("Removed checkpoints/" + folder_->checkpoint(step).filename().string());
    } catch (const std::exception& error) {
        log_->warn(
            fmt::format("could not remove an old checkpoint: {}", folder_->withUserPaths(error.what())));
    }
}

}  // namespace reelsmith
