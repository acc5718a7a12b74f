#pragma once

#include <optional>

#include "trainer/formats/pickle/pickle.h"
#include "trainer/formats/tensor_info.h"

namespace reelsmith {

/// A range of a file, in bytes.
struct ByteRange {
    int64_t start;
    int64_t size;
};

/// The blocks of data that the tensors of a PyTorch file are views of, by key.
using Storages = std::map<std::string_view, ByteRange>;

/// The key in a storage's persistent id, which is ("storage", class, key, device, length).
std::string_view storageKey(const PickleValue& id);

/// The elements of a class such as torch.FloatStorage. Throws BadInput if they are not supported.
const DTypeInfo& storageType(const PickleValue& storageClass);

/// The tensor or parameter that `value` would make, or nothing if it would make something else.
/// Throws BadInput unless all of it lies within its storage.
std::optional<TensorInfo> locateTensor(const PickleValue& value, const Storages& storages);

}  // namespace reelsmith
