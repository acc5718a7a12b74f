#include "trainer/models/io/stored_sizes.h"

#include "trainer/base/errors.h"

namespace reelsmith {

bool hasKeyUnder(const TensorFile& file, const std::string& prefix) {
    const auto next = file.entries().lower_bound(prefix);
    return next != file.entries().end() && next->first.starts_with(prefix);
}

int64_t moduleListSize(const TensorFile& file, const std::string& list) {
    int64_t length = 0;
    while (hasKeyUnder(file, fmt::format("{}.{}.", list, length))) ++length;
    return length;
}

int64_t dimOf(const TensorFile& file, const std::string& name, size_t dimension) {
    const auto found = file.entries().find(name);
    if (found == file.entries().end() || found->second.shape.size() <= dimension ||
        found->second.shape[dimension] < 1)
        throw BadInput("{} is not the expected network: it has nothing to serve as {}", file.path().string(),
                       name);
    return found->second.shape[dimension];
}

}  // namespace reelsmith
