#include "trainer/base/cores.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

std::optional<int> coreQuotaOf(const fs::path& group) {
    int64_t quota = 0;  // both in microseconds; no limit is "max", or in version 1 is -1
    int64_t period = 0;
    if (std::ifstream both(group / "cpu.max"); both) {
        both >> quota >> period;
    } else {
        std::ifstream(group / "cpu.cfs_quota_us") >> quota;
        std::ifstream(group / "cpu.cfs_period_us") >> period;
    }
    if (quota <= 0 || period <= 0) return std::nullopt;
    return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, INT32_MAX));
}

}  // namespace

std::vector<fs::path> controlGroupFolders(std::string_view controller, const fs::path& root) {
    const fs::path top = root / "sys/fs/cgroup";
    // A container may have its own group mounted at the top, whatever the group is called outside.
    std::vector<fs::path> folders{top, top / controller};
    std::ifstream groups(root / "proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {  // "4:cpu,cpuacct:/job", or "0::/job"
        const size_t first = line.find(':');
        const size_t second = line.find(':', first + 1);
        if (second == std::string::npos) continue;
        const std::string names = line.substr(first + 1, second - first - 1);
        if (!names.empty() && std::ranges::count(split(names, ','), controller) == 0) continue;
        for (fs::path group = fs::path(line.substr(second + 1)).relative_path(); !group.empty();
             group = group.parent_path())
            folders.push_back((names.empty() ? top : top / controller) / group);
    }
    return folders;
}

Cores Cores::read(const fs::path& root) {
    cpu_set_t allowed{};
    const bool isKnown = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    Cores cores{isKnown ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U))};
    for (const fs::path& group : controlGroupFolders("cpu", root)) {
        if (const auto quota = coreQuotaOf(group))
            cores.quota = std::min(*quota, cores.quota.value_or(*quota));
    }
    return cores;
}

}  // namespace reelsmith
