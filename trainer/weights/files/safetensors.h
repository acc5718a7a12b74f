#pragma once

#include "trainer/weights/files/tensor_file.h"

namespace reelsmith {

/// The texts in the header of a file that TensorFile has opened. None if it is of another format.
std::map<std::string, std::string> safetensorsMetadata(const fs::path& path);

void writeSafetensors(const fs::path& path, const NamedTensors& tensors,
                      const std::map<std::string, std::string>& metadata = {});

/// Holds one tensor at a time: `layout` gives only names, shapes and types, and `fetch` each one's values.
void writeSafetensors(const fs::path& path, const NamedTensors& layout,
                      const std::function<Tensor(const std::string&)>& fetch,
                      const std::map<std::string, std::string>& metadata);

}  // namespace reelsmith
