#include "operator_log.h"

#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>

#include <mutex>

namespace reelsmith::gpu {
namespace {

// LibTorch's callbacks cannot capture, and a GPU's backward pass calls them on a thread of its own.
std::mutex mutex;
std::vector<OperatorCall> loggedCalls;

std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& call) {
    const auto inputs = call.inputs();
    const bool hasShape = !inputs.empty() && inputs[0].isTensor() && inputs[0].toTensor().defined();
    const std::scoped_lock lock(mutex);
    loggedCalls.push_back({call.name(), hasShape ? inputs[0].toTensor().sizes().vec() : Shape()});
    return nullptr;
}

}  // namespace

std::vector<OperatorCall> operatorsCalledBy(const std::function<void()>& work) {
    loggedCalls.clear();
    const at::CallbackHandle handle = at::addThreadLocalCallback(
        at::RecordFunctionCallback(enter).needsInputs(true).scopes({at::RecordScope::FUNCTION}));
    const auto removal = c10::make_scope_exit([handle] { at::removeCallback(handle); });
    work();
    return loggedCalls;
}

}  // namespace reelsmith::gpu
