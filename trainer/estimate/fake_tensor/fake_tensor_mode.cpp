#include "trainer/estimate/fake_tensor/fake_tensor_mode.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <c10/util/ScopeExit.h>
#include <sys/mman.h>

#include <cstring>
#include <unordered_map>

#include "trainer/estimate/fake_tensor/fallback.h"

namespace reelsmith {
namespace {

/// Smaller tensors have real memory, since a mapping costs two system calls.
constexpr size_t minMappedBytes = 8192;

class PhantomAllocator final : public c10::Allocator {
public:
    struct Loan {
        size_t bytes = 0;
        int64_t take = 0;  ///< the recording that it was made in, or 0
        size_t block = 0;  ///< in that recording's scene
        ParameterIndex weight;
    };

    static PhantomAllocator& instance() {
        static auto* allocator = new PhantomAllocator;  // never freed: tensors point to it
        return *allocator;
    }

    c10::DataPtr allocate(size_t bytes) override {
        if (bytes == 0) return {nullptr, nullptr, release, at::kCPU};
        void* data = zeros(bytes);
        TORCH_CHECK_WITH(OutOfMemoryError, data != nullptr, "no address space for ", bytes, " bytes");
        Loan& loan = loans_[data] = {.bytes = bytes};
        if (scene_ != nullptr) {
            loan = {bytes, take_, scene_->allocations.size()};
            scene_->events.push_back(loan.block);
            scene_->allocations.push_back({.bytes = static_cast<int64_t>(bytes)});
        }
        return {data, data, release, at::kCPU};
    }

    c10::DeleterFnPtr raw_deleter() const override { return release; }
    void copy_data(void* /*to*/, const void* /*from*/, size_t /*bytes*/) const override {}

    void recordInto(AllocationTrace* scene) {
        scene_ = scene;
        ++take_;
        workWeight = 1;
    }
    AllocationTrace* suspend() { return std::exchange(scene_, nullptr); }
    void resume(AllocationTrace* scene) { scene_ = scene; }
    AllocationTrace* scene() const { return scene_; }

    /// Null for memory from elsewhere.
    Loan* loanOf(const Tensor& tensor) {
        const auto loan = loans_.find(tensor.storage().data());
        return loan == loans_.end() ? nullptr : &loan->second;
    }
    bool isInScene(const Loan& loan) const { return scene_ != nullptr && loan.take == take_; }

    double workWeight = 1;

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
        PhantomAllocator& self = instance();
        const auto entry = self.loans_.extract(data);
        if (!entry) return;
        const Loan& loan = entry.mapped();
        if (self.isInScene(loan)) self.scene_->events.push_back(loan.block);
        if (loan.bytes < minMappedBytes) return std::free(data);
        ::munmap(data, loan.bytes);
    }

    std::unordered_map<const void*, Loan> loans_;
    AllocationTrace* scene_ = nullptr;
    int64_t take_ = 0;
};

/// Null unless the tensor was made in the scene that is being recorded.
AllocationTrace::Allocation* blockOf(const Tensor& tensor) {
    PhantomAllocator& allocator = PhantomAllocator::instance();
    const auto* loan = allocator.loanOf(tensor);
    return loan != nullptr && allocator.isInScene(*loan) ? &allocator.scene()->allocations.at(loan->block)
                                                         : nullptr;
}

}  // namespace

void withFakeTensors(const std::function<void()>& play) {
    registerFakeFallback();
    c10::Allocator* real = c10::GetCPUAllocator();
    const auto restore = c10::make_scope_exit([&] { c10::SetCPUAllocator(real, /*priority=*/1); });
    c10::SetCPUAllocator(&PhantomAllocator::instance(), /*priority=*/1);
    const c10::impl::IncludeDispatchKeyGuard pretending(c10::DispatchKey::Fake);
    play();
}

AllocationTrace traceAllocations(const std::function<void()>& activity) {
    AllocationTrace scene;
    const auto stop = c10::make_scope_exit([] { PhantomAllocator::instance().recordInto(nullptr); });
    PhantomAllocator::instance().recordInto(&scene);
    activity();
    return scene;
}

void withoutTracing(const std::function<void()>& work) {
    PhantomAllocator& allocator = PhantomAllocator::instance();
    const auto resume = c10::make_scope_exit([&, scene = allocator.suspend()] { allocator.resume(scene); });
    work();
}

void traceWork(const KernelClass& kernel, double amount) {
    const PhantomAllocator& allocator = PhantomAllocator::instance();
    if (AllocationTrace* scene = allocator.scene()) scene->workload[kernel] += amount * allocator.workWeight;
}

void traceCategory(const Tensor& tensor, MemoryCategory category) {
    if (AllocationTrace::Allocation* block = blockOf(tensor)) block->category = category;
}

Workload tracedWorkload() {
    const AllocationTrace* scene = PhantomAllocator::instance().scene();
    return scene == nullptr ? Workload() : scene->workload;
}

void setWorkMultiplier(double times) {
    PhantomAllocator::instance().workWeight = times;
}

void traceParameter(const Tensor& weight, ParameterIndex parameter) {
    if (auto* loan = PhantomAllocator::instance().loanOf(weight)) loan->weight = parameter;
}

void traceCast(const Tensor& cast, const Tensor& source) {
    const auto* loan = PhantomAllocator::instance().loanOf(source);
    AllocationTrace::Allocation* block = blockOf(cast);
    if (loan != nullptr && loan->take == 0 && block != nullptr)
        *block = {block->bytes, MemoryCategory::WeightCasts, loan->weight};
}

std::optional<size_t> traceUnshard(ParameterIndex first) {
    AllocationTrace* scene = PhantomAllocator::instance().scene();
    if (scene == nullptr) return std::nullopt;
    scene->events.push_back(scene->allocations.size());
    scene->allocations.push_back({0, MemoryCategory::Unsharded, first});
    return scene->events.back();
}

void traceReshard(size_t block) {
    if (AllocationTrace* scene = PhantomAllocator::instance().scene()) scene->events.push_back(block);
}

}  // namespace reelsmith
