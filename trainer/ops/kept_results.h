#pragma once

// Selective checkpointing: results that a checkpointed block keeps from its first run, so that the second
// need not compute them. Both runs make the same calls in the same order, which is how a call finds its own.

#include <deque>
#include <functional>

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// Those of one block.
class KeptResults {
public:
    struct Slot {
        std::string operation;
        std::vector<c10::IValue> results;
    };

    /// Empty in the first run.
    Slot& next() { return next_ < slots_.size() ? slots_[next_++] : (++next_, slots_.emplace_back()); }
    void rewind() { next_ = 0; }

private:
    std::deque<Slot> slots_;
    size_t next_ = 0;
};

namespace ops {

/// `compute()`, kept if the running block has KeptResults. It must record no gradient.
Tensor keepResult(const std::function<Tensor()>& compute);

/// `attend()`, which makes one call to ATen's attention. Likewise, the kernel's output
/// and log-sum-exp are kept. That happens below autograd, which so records its usual backward pass.
Tensor keepAttention(const std::function<Tensor()>& attend);

}  // namespace ops
}  // namespace reelsmith
