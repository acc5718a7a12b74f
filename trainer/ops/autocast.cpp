#include "trainer/ops/autocast.h"

#include <ATen/autocast_mode.h>

namespace reelsmith {
namespace {

void apply(at::DeviceType device, at::ScalarType precision, bool keepCasts) {
    at::autocast::set_autocast_enabled(device, precision != at::kFloat);
    if (precision != at::kFloat) at::autocast::set_autocast_dtype(device, precision);
    at::autocast::set_autocast_cache_enabled(keepCasts);
    // LibTorch holds on to its casts even with autocast off, which would hide the next update from the model.
    at::autocast::clear_cache();
}

}  // namespace

Autocast::Autocast(at::DeviceType device, at::ScalarType precision, Casts casts)
    : device_(device),
      precisionBefore_(current(device)),
      keptBefore_(at::autocast::is_autocast_cache_enabled()) {
    apply(device, precision, casts == Casts::Keep);
}

Autocast::~Autocast() {
    apply(device_, precisionBefore_, keptBefore_);
}

at::ScalarType Autocast::current(at::DeviceType device) {
    const bool enabled =
        at::autocast::is_autocast_available(device) && at::autocast::is_autocast_enabled(device);
    return enabled ? at::autocast::get_autocast_dtype(device) : at::kFloat;
}

}  // namespace reelsmith
