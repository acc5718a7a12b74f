#include "state.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>

namespace reelsmith::null_gpu {
namespace {

constexpr size_t mebibyte = size_t{1} << 20U;
/// What the driver, a context and the libraries' kernels take of a real card, at most.
constexpr size_t contextBytes = 1024 * mebibyte;
/// Pinned blocks from this size on all share their pages, so that a small host can pin a 14B model.
constexpr size_t smallestSharedBlock = 4 * mebibyte;
constexpr size_t largestSharedBlock = 16'384 * mebibyte;

struct Block {
    int device = 0;
    size_t bytes = 0;
};

struct Ledger {
    std::mutex mutex;
    std::map<int, Counters> counters;
    std::map<void*, Block> blocks;
    std::map<const void*, size_t> pinned;
    size_t pinnedBytes = 0;
    size_t peakPinnedBytes = 0;
};

Ledger& ledger() {
    static auto* instance = new Ledger;  // never freed: LibTorch calls us from its own destructors
    return *instance;
}

thread_local int64_t threadLaunches = 0;

double variable(const char* name, double otherwise) {
    const char* text = std::getenv(name);
    return text == nullptr ? otherwise : std::strtod(text, nullptr);
}

size_t freeBytes(const Counters& device) {
    return cards().totalBytes - contextBytes - static_cast<size_t>(device.reservedBytes);
}

void* mapPages(size_t bytes, int protection, int flags, int file = -1) {
    void* start = ::mmap(nullptr, bytes, protection, flags | MAP_NORESERVE, file, 0);
    return start == MAP_FAILED ? nullptr : start;
}

int sharedPages() {
    static const int file = [] {
        const int made = ::memfd_create("pinned", MFD_CLOEXEC);
        return ::ftruncate(made, largestSharedBlock) == 0 ? made : -1;
    }();
    return file;
}

}  // namespace

const Cards& cards() {
    static const Cards chosen{
        .count = static_cast<int>(variable("NULL_GPU_COUNT", 1)),
        .capability = static_cast<int>(variable("NULL_GPU_CAPABILITY", 90)),
        .totalBytes =
            std::max(static_cast<size_t>(1024 * variable("NULL_GPU_GB", 80)) * mebibyte, contextBytes)};
    return chosen;
}

int& currentDevice() {
    thread_local int device = 0;
    return device;
}

Counters counters(int device) {
    const std::scoped_lock lock(ledger().mutex);
    return ledger().counters[device];
}

void count(const std::function<void(Counters&)>& change) {
    const std::scoped_lock lock(ledger().mutex);
    change(ledger().counters[currentDevice()]);
}

void countLaunch() {
    ++threadLaunches;
    count([](Counters& device) { ++device.launches; });
}

int64_t launchesOfThisThread() {
    return threadLaunches;
}

size_t freeBytes(int device) {
    return freeBytes(counters(device));
}

void* reserveAddresses(size_t bytes) {
    return mapPages(bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS);
}

void* allocate(int device, size_t bytes) {
    const std::scoped_lock lock(ledger().mutex);
    Counters& own = ledger().counters[device];
    void* block = bytes <= freeBytes(own) ? reserveAddresses(bytes) : nullptr;
    if (block == nullptr) return nullptr;
    ledger().blocks[block] = {device, bytes};
    own.reservedBytes += static_cast<int64_t>(bytes);
    own.peakReservedBytes = std::max(own.peakReservedBytes, own.reservedBytes);
    return block;
}

void release(void* block) {
    const std::scoped_lock lock(ledger().mutex);
    const auto entry = ledger().blocks.extract(block);
    if (!entry) return;
    ledger().counters[entry.mapped().device].reservedBytes -= static_cast<int64_t>(entry.mapped().bytes);
    ::munmap(block, entry.mapped().bytes);
}

void* allocatePinned(size_t bytes) {
    void* block = bytes < smallestSharedBlock
                      ? mapPages(bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS)
                      : mapPages(bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, sharedPages());
    if (block == nullptr) return nullptr;
    const std::scoped_lock lock(ledger().mutex);
    ledger().pinned[block] = bytes;
    ledger().pinnedBytes += bytes;
    ledger().peakPinnedBytes = std::max(ledger().peakPinnedBytes, ledger().pinnedBytes);
    return block;
}

void releasePinned(void* block) {
    const std::scoped_lock lock(ledger().mutex);
    const auto entry = ledger().pinned.extract(block);
    if (!entry) return;
    ledger().pinnedBytes -= entry.mapped();
    ::munmap(block, entry.mapped());
}

bool isPinned(const void* address) {
    const std::scoped_lock lock(ledger().mutex);
    const auto after = ledger().pinned.upper_bound(address);
    if (after == ledger().pinned.begin()) return false;
    const auto [start, bytes] = *std::prev(after);
    return std::less<>()(address, static_cast<const char*>(start) + bytes);
}

int64_t peakPinnedBytes() {
    const std::scoped_lock lock(ledger().mutex);
    return static_cast<int64_t>(ledger().peakPinnedBytes);
}

void* newHandle() {
    static std::atomic<uintptr_t> latest = 4096;
    return reinterpret_cast<void*>(latest += 16);  // NOLINT(performance-no-int-to-ptr): never followed
}

}  // namespace reelsmith::null_gpu
