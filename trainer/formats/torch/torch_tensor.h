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

/// The storages of a PyTorch file, by key.
using Storages = std::map<std::string_view, ByteRange>;

/// The key in a storage's persistent id, which is ("storage", class, key, device, length).
std::string_view storageKey(const PickleValue& id);

/// The dtype of a storage class such as torch.FloatStorage. Throws BadInput if it is unsupported.
const DTypeInfo& storageType(const PickleValue& storageClass);

/// The tensor or parameter that `value` rebuilds, or nothing for any other object. Throws BadInput unless it
/// lies within its storage.
std::optional<TensorInfo> locateTensor(const PickleValue& value, const Storages& storages);

}  // namespace reelsmith
