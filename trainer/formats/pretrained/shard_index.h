#pragma once

#include <map>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// From the `*.index.json` of a sharded model, the file that holds each tensor. Throws BadInput unless each
/// is a bare name, so in the folder of the index.
std::map<std::string, std::string> readShardIndex(const fs::path& file);

}  // namespace reelsmith
