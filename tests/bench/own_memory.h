#pragma once

#include "trainer/base/io/files.h"

namespace reelsmith {

/// Bytes, for "VmRSS:" or its peak "VmHWM:". getrusage() would count the peak of the parent process too.
inline int64_t ownMemory(std::string_view label) {
    const std::string status = readText("/proc/self/status");
    const size_t place = status.find(label);
    if (place == std::string::npos) throw std::runtime_error("the process's memory cannot be read");
    return std::stoll(status.substr(place + label.size())) * 1024;
}

}  // namespace reelsmith
