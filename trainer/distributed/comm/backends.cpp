#define USE_C10D_GLOO
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#ifdef REELSMITH_CUDA
#define USE_C10D_NCCL
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
#endif

#include <pthread.h>

#include "trainer/base/io/files.h"
#include "trainer/base/text/strings.h"
#include "trainer/distributed/comm/native.h"

namespace reelsmith {
namespace {

/// Threads started during this object's lifetime get SCHED_BATCH, and so do not preempt others when they
/// wake. Gloo's would preempt the thread whose lock they need, and then spin for a time slice.
class BatchSchedulingGuard {
public:
    BatchSchedulingGuard() {
        ::pthread_getschedparam(::pthread_self(), &policy_, &priority_);
        if (policy_ == SCHED_OTHER) ::pthread_setschedparam(::pthread_self(), SCHED_BATCH, &priority_);
    }
    BatchSchedulingGuard(const BatchSchedulingGuard&) = delete;
    BatchSchedulingGuard& operator=(const BatchSchedulingGuard&) = delete;
    ~BatchSchedulingGuard() { ::pthread_setschedparam(::pthread_self(), policy_, &priority_); }

private:
    int policy_ = SCHED_OTHER;
    sched_param priority_{};
};

}  // namespace

Backend makeGloo(const Store& store, int rank, int size, const std::string& address) {
    using Gloo = c10d::ProcessGroupGloo;
    const BatchSchedulingGuard guard;
    auto options = Gloo::Options::create(noTimeLimit);
    if (const auto interfaces = environmentVariable("GLOO_SOCKET_IFNAME");
        interfaces && address != loopback) {
        for (const std::string& name : split(*interfaces, ','))
            options->devices.push_back(Gloo::createDeviceForInterface(name));
    } else {
        options->devices.push_back(Gloo::createDeviceForHostname(address));
    }
    options->threads = static_cast<int>(2 * options->devices.size());
    return c10::make_intrusive<Gloo>(store.under("gloo").native().store, rank, size, options);
}

#ifdef REELSMITH_CUDA
Backend makeNccl(const Store& store, int rank, int size) {
    auto options = c10d::ProcessGroupNCCL::Options::create();
    options->timeout = noTimeLimit;
    return c10::make_intrusive<c10d::ProcessGroupNCCL>(store.under("nccl").native().store, rank, size,
                                                       options);
}
#else
Backend makeNccl(const Store& /*store*/, int /*rank*/, int /*size*/) {
    throw std::logic_error("this build has no CUDA");
}
#endif

}  // namespace reelsmith
