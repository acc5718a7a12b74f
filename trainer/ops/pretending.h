#pragma once

#include <c10/core/impl/LocalDispatchKeySet.h>

namespace reelsmith {

/// Whether this thread is rehearsing for an estimate, where tensors have shapes but no values.
inline bool isPretending() {
    return c10::impl::tls_is_dispatch_key_included(c10::DispatchKey::Fake);
}

}  // namespace reelsmith
