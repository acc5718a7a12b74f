#include "trainer/estimate/memory/host_memory.h"

#include <fstream>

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
    const fs::path top = root / "sys/fs/cgroup";
    int64_t lowest = 0;
    const auto climb = [&](const fs::path& mount, fs::path group, const char* name) {
        for (;; group = group.parent_path()) {
            const int64_t limit = numberIn(mount / group / name);
            if (limit > 0 && (lowest == 0 || limit < lowest)) lowest = limit;
            if (group.empty()) return;
        }
    };
    climb(top, {}, "memory.max");
    std::ifstream groups(root / "proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        const fs::path group = fs::path(line.substr(line.rfind(':') + 1)).relative_path();
        if (line.starts_with("0::")) climb(top, group, "memory.max");
        if (line.find(":memory:") != std::string::npos) climb(top / "memory", group, "memory.limit_in_bytes");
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
