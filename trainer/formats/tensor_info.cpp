#include "trainer/formats/tensor_info.h"

#include <algorithm>

#include "trainer/base/errors.h"

namespace reelsmith {
namespace {

constexpr size_t maxDims = 16;
constexpr int64_t maxNumel = int64_t{1} << 56U;  // so that a count of bytes cannot overflow

}  // namespace

const DTypeInfo* findDType(std::string_view DTypeInfo::* column, std::string_view name) {
    const auto* found = std::ranges::find(dtypeTable, name, column);
    return name.empty() || found == dtypeTable.end() ? nullptr : found;
}

int64_t checkedNumel(std::span<const int64_t> shape) {
    if (shape.size() > maxDims) throw BadInput("it has more than {} dimensions", maxDims);
    int64_t count = 1;  // sizes of 0 count as 1: the strides of an empty tensor must not overflow either
    for (const int64_t size : shape) {
        if (size < 0 || size > maxNumel / count) throw BadInput("its shape does not fit its data");
        count *= std::max<int64_t>(size, 1);
    }
    return std::ranges::count(shape, 0) > 0 ? 0 : count;
}

std::vector<int64_t> contiguousStrides(std::span<const int64_t> shape) {
    std::vector<int64_t> strides(shape.size(), 1);
    for (size_t i = shape.size(); i > 1; --i)
        strides[i - 2] = strides[i - 1] * std::max<int64_t>(shape[i - 1], 1);
    return strides;
}

int64_t checkedStorageExtent(std::span<const int64_t> shape, std::span<const int64_t> strides) {
    const auto isPossible = [](int64_t stride) { return stride >= 0 && stride <= maxNumel; };
    if (strides.size() != shape.size() || !std::ranges::all_of(strides, isPossible))
        throw BadInput("its strides do not fit its shape");
    if (checkedNumel(shape) == 0) return 0;

    std::vector<std::pair<int64_t, int64_t>> byStride;  // stride and steps
    for (size_t i = 0; i < shape.size(); ++i) {
        if (shape[i] > 1 && strides[i] > 0) byStride.emplace_back(strides[i], shape[i] - 1);
    }
    std::ranges::sort(byStride);
    int64_t span = 1;
    for (const auto& [stride, steps] : byStride) {
        if (stride < span) throw BadInput("its strides overlap");
        if (steps > (maxNumel - span) / stride) throw BadInput("its strides do not fit its shape");
        span += stride * steps;
    }
    return span;
}

}  // namespace reelsmith
