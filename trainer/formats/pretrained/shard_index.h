#pragma once

#include <map>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// The weight_map of a sharded model's `*.index.json`: tensor name to shard file. Throws BadInput unless
/// every shard is a bare file name.
std::map<std::string, std::string> readShardIndex(const fs::path& file);

}  // namespace reelsmith
