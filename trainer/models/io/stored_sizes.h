#pragma once

// For telling a network's sizes from the index of a file that comes with no config.

#include "trainer/weights/files/tensor_file.h"

namespace reelsmith {

bool hasKeyUnder(const TensorFile& file, const std::string& prefix);

/// How many of "list.0", "list.1"... there are.
int64_t moduleListSize(const TensorFile& file, const std::string& list);

/// Throws BadInput if the tensor is missing, or lacks that dimension.
int64_t dimOf(const TensorFile& file, const std::string& name, size_t dimension);

}  // namespace reelsmith
