#include "trainer/engine/request_queue.h"

namespace reelsmith {

std::optional<RequestFile> RequestQueue::next() const {
    std::optional<RequestFile> pending;
    if (run_->dist().isMainRank()) {
        for (const RequestFile& file : pendingRequests(run_->folder)) {
            if (!pending && !acknowledged_.contains(file.file)) pending = file;
        }
    }
    if (run_->interrupted()) pending = {Request::Stop};
    const int64_t code =  // Stop has the highest
        std::ranges::max(
            run_->dist().worldGroup().allGatherObject(pending ? static_cast<int64_t>(pending->request) : -1));
    if (code < 0) return std::nullopt;
    const auto agreed = static_cast<Request>(code);
    return pending && pending->request == agreed ? pending : RequestFile{agreed};
}

void RequestQueue::acknowledge(const RequestFile& request) {
    request.remove();
    acknowledged_.insert(request.file);
}

}  // namespace reelsmith
