#include "trainer/engine/checkpoint_saver.h"

#include "trainer/base/strings.h"

namespace reelsmith {

void CheckpointSaver::write() const {
    // Failing at once keeps a checkpoint that cannot fit from filling the disk for everyone else.
    std::error_code unknown;
    const fs::space_info space = fs::space(folder_->checkpoints(), unknown);
    if (!unknown && space.capacity > 0 && std::cmp_less(space.available, snapshot_->bytes())) {
        throw std::system_error(ENOSPC, std::generic_category(),
                                "a checkpoint takes " + formatBytes(snapshot_->bytes()));
    }
    reporter_->sync();
    publishFolder(folder_->checkpoint(snapshot_->manifest.step),
                  [&](const fs::path& partial) { snapshot_->write(partial); });
}

void CheckpointSaver::start(Snapshot snapshot) {
    finish();
    snapshot_ = std::move(snapshot);
    writing_ = std::async(std::launch::async, [this] { write(); });
}

void CheckpointSaver::finish() {
    if (!writing_.valid()) return;
    reporter_->whenThereIsSpace([&] { writing_.valid() ? writing_.get() : write(); });
    log_->info("Saved checkpoints/" + folder_->checkpoint(snapshot_->manifest.step).filename().string());
    snapshot_.reset();
    prune();
}

void CheckpointSaver::poll() {
    if (writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) finish();
}

void CheckpointSaver::prune() {
    try {
        for (const int64_t step : pruneCheckpoints(*folder_, retention_))
            log_->info("Removed checkpoints/" + folder_->checkpoint(step).filename().string());
    } catch (const std::exception& error) {
        log_->warn(fmt::format("could not remove an old checkpoint: {}", error.what()));
    }
}

}  // namespace reelsmith
