#include "trainer/estimate/memory/host_memory.h"

#include <fstream>

#include "trainer/base/cores.h"
#include "trainer/engine/device/memory.h"

namespace reelsmith {
namespace {

/// The number after `key` at the start of a line, or with no key the file's first; 0 if there is none.
int64_t numberIn(const fs::path& file, std::string_view key = "") {
    std::ifstream stream(file);
    for (std::string line; std::getline(stream, line);) {
        if (line.starts_with(key)) return std::strtoll(line.c_str() + key.size(), nullptr, 10);
    }
    return 0;
}

/// The lowest limit on this process's control group and those above it, as Slurm and systemd set; 0 if none.
int64_t controlGroupLimit(const fs::path& root) {
    int64_t lowest = 0;
    for (const fs::path& group : controlGroupFolders("memory", root)) {
        for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
            const int64_t limit = numberIn(group / name);
            if (limit > 0 && (lowest == 0 || limit < lowest)) lowest = limit;
        }
    }
    return lowest;
}

}  // namespace

HostMemory HostMemory::read(const fs::path& root) {
    HostMemory memory{.totalBytes = 1024 * numberIn(root / "proc/meminfo", "MemTotal:")};
    if (const int64_t free = 1024 * numberIn(root / "proc/meminfo", "MemAvailable:"); free > 0)
        memory.freeBytes = free;
    const int64_t limit = controlGroupLimit(root);
    if (limit == 0 || (memory.totalBytes > 0 && limit >= memory.totalBytes)) return memory;
    return {limit, std::clamp<int64_t>(limit - residentBytes(), 0, memory.freeBytes.value_or(limit))};
}

}  // namespace reelsmith
