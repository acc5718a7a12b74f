#pragma once

#include <c10/core/impl/LocalDispatchKeySet.h>

namespace reelsmith {

/// Suspends autocast on this thread for as long as it lives. Unlike Autocast, it keeps the casts of weights.
class NoAutocastGuard {
private:
    c10::impl::ExcludeDispatchKeyGuard excluded_{c10::autocast_dispatch_keyset};
};

}  // namespace reelsmith
