#include "trainer/engine/step/step_batches.h"

namespace reelsmith {

const Batch& StepBatches::at(int64_t index) {
    if (holds(index)) return current_;
    current_ = {};
    const bool isNew = index == std::ssize(drawn_);
    current_ = isNew ? loader_->next(batchSize_) : loader_->reload(drawn_.at(index));
    if (isNew) drawn_.emplace_back(current_).tensors.clear();
    index_ = index;
    return current_;
}

}  // namespace reelsmith
