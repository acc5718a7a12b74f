#include "trainer/parallel/portions.h"

#include <ATen/core/grad_mode.h>

namespace reelsmith {

int64_t pieceSize(int64_t elements, int ranks) {
    const int64_t grain = elements >= 4096 ? 256 : 8;
    return (elements + grain * ranks - 1) / (grain * ranks) * grain;
}

void fillPortion(const Tensor& held, const Tensor& whole, const Group& holders) {
    const at::NoGradGuard noGrad;
    if (held.dim() == 0) {
        held.copy_(whole);
        return;
    }
    const int64_t first = holders.rank() * held.numel();
    const Tensor part = whole.flatten().slice(0, first, first + held.numel());
    held.view(-1).narrow(0, 0, part.numel()).copy_(part);
}

Tensor joinPortions(const Portion& portion, const Group& holders) {
    Tensor held = portion.held.detach();
    if (held.dim() == 0) return held;
    const Tensor whole = at::empty({holders.size() * held.numel()}, held.options());
    holders.allGather(whole, held.flatten())();
    return whole.narrow(0, 0, c10::multiply_integers(portion.shape)).view(portion.shape);
}

void offerToFirst(const std::vector<Portion>& portions, const Group& holders,
                  const std::function<void(const FetchWhole&)>& work) {
    constexpr int64_t noMore = -1;
    if (holders.rank() != 0) {
        for (int64_t index = holders.broadcast(noMore); index != noMore; index = holders.broadcast(noMore))
            joinPortions(portions.at(index), holders);
        return;
    }
    try {
        work([&](size_t index) {
            Tensor whole = joinPortions(portions.at(holders.broadcast(static_cast<int64_t>(index))), holders);
            holders.waitIn([&] { whole = whole.cpu(); });  // with NCCL, this is where the host waits
            return whole;
        });
    } catch (...) {
        holders.broadcast(noMore);
        throw;
    }
    holders.broadcast(noMore);
}

}  // namespace reelsmith
