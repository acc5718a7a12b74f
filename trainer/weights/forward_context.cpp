#include "trainer/weights/forward_context.h"

#include <utility>

namespace reelsmith {
namespace {

thread_local const ForwardContext::State* innermost = nullptr;

}  // namespace

ForwardContext::ForwardContext(State state)
    : state_(std::move(state)), outer_(std::exchange(innermost, &state_)) {}

ForwardContext::~ForwardContext() {
    innermost = outer_;
}

const ForwardContext::State& ForwardContext::current() {
    static const State defaults;
    return innermost == nullptr ? defaults : *innermost;
}

}  // namespace reelsmith
