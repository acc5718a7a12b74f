#include "trainer/engine/step/step_batches.h"

namespace reelsmith {

const Batch& StepBatches::at(int64_t index) {
    if (index == index_) return current_;
    const Stopwatch watch;
    release();
    const bool isNew = index == std::ssize(drawn_);
    run_->runRecoverably(Activity::Training, [&] {
        current_ = isNew ? loader_->next(batchSize_) : loader_->reload(drawn_.at(index));
    });
    if (isNew) drawn_.emplace_back(current_).tensors.clear();
    index_ = index;
    waitSeconds_ += watch.seconds();
    return current_;
}

void StepBatches::release() {
    current_ = {};
    index_ = -1;
}

void StepBatches::prefetch() {
    if (run_->job.compute.device.is_cuda()) loader_->prefetch(batchSize_);
}

}  // namespace reelsmith
