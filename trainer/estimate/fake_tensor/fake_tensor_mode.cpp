#include "trainer/estimate/fake_tensor/fake_tensor_mode.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <c10/util/ScopeExit.h>
#include <sys/mman.h>

#include <cstring>
#include <unordered_map>

#include "trainer/estimate/fake_tensor/fallback.h"
#include "trainer/estimate/fake_tensor/meta_kernels.h"
#include "trainer/ops/cuda/self_check.h"

namespace reelsmith {
namespace {

/// Smaller tensors have real memory, since a mapping costs two system calls.
constexpr size_t minMappedBytes = 8192;

thread_local at::DeviceType simulatedDevice = at::kCPU;

class FakeAllocator final : public c10::Allocator {
public:
    struct Record {
        size_t bytes = 0;
        int64_t traceId = 0;    ///< the trace that it was made in, or 0
        size_t allocation = 0;  ///< its index in that trace
        ParameterIndex weight;
    };

    static FakeAllocator& instance() {
        static auto* allocator = new FakeAllocator;  // never freed: tensors point to it
        return *allocator;
    }

    c10::DataPtr allocate(size_t bytes) override {
        if (bytes == 0) return {nullptr, nullptr, release, at::kCPU};
        void* data = zeros(bytes);
        TORCH_CHECK_WITH(OutOfMemoryError, data != nullptr, "no address space for ", bytes, " bytes");
        Record& record = records_[data] = {.bytes = bytes};
        if (trace_ != nullptr) {
            record = {bytes, traceId_, trace_->allocations.size()};
            trace_->events.push_back(record.allocation);
            trace_->allocations.push_back({.bytes = static_cast<int64_t>(bytes)});
        }
        return {data, data, release, at::kCPU};
    }

    c10::DeleterFnPtr raw_deleter() const override { return release; }
    void copy_data(void* /*to*/, const void* /*from*/, size_t /*bytes*/) const override {}

    void setTrace(AllocationTrace* trace) {
        trace_ = trace;
        ++traceId_;
        workMultiplier = 1;
    }
    AllocationTrace* suspend() { return std::exchange(trace_, nullptr); }
    void resume(AllocationTrace* trace) { trace_ = trace; }
    AllocationTrace* trace() const { return trace_; }

    /// Null for memory from elsewhere.
    Record* recordOf(const Tensor& tensor) {
        const auto record = records_.find(tensor.storage().data());
        return record == records_.end() ? nullptr : &record->second;
    }
    bool isTraced(const Record& record) const { return trace_ != nullptr && record.traceId == traceId_; }

    double workMultiplier = 1;

private:
    static void* zeros(size_t bytes) {
        if (bytes < minMappedBytes) {
            void* data = std::aligned_alloc(c10::gAlignment, (bytes / c10::gAlignment + 1) * c10::gAlignment);
            return data == nullptr ? nullptr : std::memset(data, 0, bytes);
        }
        void* data = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        return data == MAP_FAILED ? nullptr : data;
    }

    static void release(void* data) {
        FakeAllocator& self = instance();
        const auto entry = self.records_.extract(data);
        if (!entry) return;
        const Record& record = entry.mapped();
        if (self.isTraced(record)) self.trace_->events.push_back(record.allocation);
        if (record.bytes < minMappedBytes) return std::free(data);
        ::munmap(data, record.bytes);
    }

    std::unordered_map<const void*, Record> records_;
    AllocationTrace* trace_ = nullptr;
    int64_t traceId_ = 0;
};

/// Our CUDA kernels allocate nothing, and are bound by memory.
class FakeKernelRunner final : public ops::cuda::KernelRunner {
public:
    FakeKernelRunner() { enabled = ops::cuda::fusionsFor(capability()); }

    void run(const ops::cuda::LaunchRequest& request) override {
        size_t bytes = 0;
        for (const Tensor& tensor : request.tensors)
            bytes += std::min(tensor.nbytes(), tensor.storage().nbytes());
        traceMemoryTraffic(bytes);
    }
    int capability() const override { return ops::cuda::fp8Capability; }
};

/// Null unless the tensor was made during the current trace.
AllocationTrace::Allocation* tracedAllocation(const Tensor& tensor) {
    FakeAllocator& allocator = FakeAllocator::instance();
    const auto* record = allocator.recordOf(tensor);
    return record != nullptr && allocator.isTraced(*record)
               ? &allocator.trace()->allocations.at(record->allocation)
               : nullptr;
}

}  // namespace

FakeTensorMode::FakeTensorMode(at::DeviceType device)
    : allocatorBefore_(c10::GetCPUAllocator()),
      deviceBefore_(std::exchange(simulatedDevice, device)),
      kernels_(std::make_unique<FakeKernelRunner>()) {
    registerFakeFallback();
    c10::SetCPUAllocator(&FakeAllocator::instance(), /*priority=*/1);
}

FakeTensorMode::~FakeTensorMode() {
    c10::SetCPUAllocator(allocatorBefore_, /*priority=*/1);
    simulatedDevice = deviceBefore_;
}

bool FakeTensorMode::simulatesCuda() {
    return simulatedDevice == at::kCUDA;
}

AllocationTrace traceAllocations(const std::function<void()>& activity) {
    AllocationTrace trace;
    const auto stop = c10::make_scope_exit([] { FakeAllocator::instance().setTrace(nullptr); });
    FakeAllocator::instance().setTrace(&trace);
    activity();
    return trace;
}

void withoutTracing(const std::function<void()>& work) {
    FakeAllocator& allocator = FakeAllocator::instance();
    const auto resume = c10::make_scope_exit([&, trace = allocator.suspend()] { allocator.resume(trace); });
    work();
}

void traceWork(const KernelClass& kernel, double amount) {
    const FakeAllocator& allocator = FakeAllocator::instance();
    if (AllocationTrace* trace = allocator.trace())
        trace->workload[kernel] += amount * allocator.workMultiplier;
}

void traceCategory(const Tensor& tensor, MemoryCategory category) {
    if (AllocationTrace::Allocation* allocation = tracedAllocation(tensor)) allocation->category = category;
}

Workload tracedWorkload() {
    const AllocationTrace* trace = FakeAllocator::instance().trace();
    return trace == nullptr ? Workload() : trace->workload;
}

void setWorkMultiplier(double times) {
    FakeAllocator::instance().workMultiplier = times;
}

void traceParameter(const Tensor& weight, ParameterIndex parameter) {
    if (auto* record = FakeAllocator::instance().recordOf(weight)) record->weight = parameter;
}

void traceCast(const Tensor& cast, const Tensor& source) {
    const auto* record = FakeAllocator::instance().recordOf(source);
    AllocationTrace::Allocation* allocation = tracedAllocation(cast);
    if (record != nullptr && record->traceId == 0 && allocation != nullptr)
        *allocation = {allocation->bytes, MemoryCategory::WeightCasts, record->weight};
}

std::optional<size_t> traceUnshard(ParameterIndex first) {
    AllocationTrace* trace = FakeAllocator::instance().trace();
    if (trace == nullptr) return std::nullopt;
    trace->events.push_back(trace->allocations.size());
    trace->allocations.push_back({0, MemoryCategory::Unsharded, first});
    return trace->events.back();
}

void traceReshard(size_t allocation) {
    if (AllocationTrace* trace = FakeAllocator::instance().trace()) trace->events.push_back(allocation);
}

}  // namespace reelsmith
