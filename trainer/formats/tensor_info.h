#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reelsmith {

/// A dtype, with its name in each format.
struct DTypeInfo {
    std::string_view torch;         ///< "float32", for torch.float32
    std::string_view torchStorage;  ///< empty for types that came after PyTorch's typed storages
    std::string_view safetensors;
    int64_t bytes;
};

inline constexpr auto dtypeTable = std::to_array<DTypeInfo>({
    {"float64", "DoubleStorage", "F64", 8},
    {"float32", "FloatStorage", "F32", 4},
    {"float16", "HalfStorage", "F16", 2},
    {"bfloat16", "BFloat16Storage", "BF16", 2},
    {"float8_e4m3fn", "", "F8_E4M3", 1},
    {"float8_e5m2", "", "F8_E5M2", 1},
    {"int64", "LongStorage", "I64", 8},
    {"int32", "IntStorage", "I32", 4},
    {"int16", "ShortStorage", "I16", 2},
    {"int8", "CharStorage", "I8", 1},
    {"uint8", "ByteStorage", "U8", 1},
    {"bool", "BoolStorage", "BOOL", 1},
});

/// The dtype that has `name` in one column of the table, or null.
const DTypeInfo* findDType(std::string_view DTypeInfo::* column, std::string_view name);

/// A tensor's dtype, layout and location in a file.
struct TensorInfo {
    const DTypeInfo* type;
    std::vector<int64_t> shape;
    std::vector<int64_t> strides;  ///< in elements, and never negative
    int64_t offset;                ///< of the first element, in bytes from the start of the file
};

using TensorIndex = std::map<std::string, TensorInfo>;

/// Throws BadInput for a negative size, too many dimensions, or overflow.
int64_t checkedNumel(std::span<const int64_t> shape);

/// The strides of a row-major tensor, whose shape has passed checkedNumel().
std::vector<int64_t> contiguousStrides(std::span<const int64_t> shape);

/// How many storage elements a tensor spans, from its first to its last. Throws BadInput for strides that are
/// negative, overflow or overlap. A stride of 0, as expand() gives, is allowed.
int64_t checkedStorageExtent(std::span<const int64_t> shape, std::span<const int64_t> strides);

}  // namespace reelsmith
