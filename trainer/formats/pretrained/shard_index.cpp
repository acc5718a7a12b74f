#include "trainer/formats/pretrained/shard_index.h"

#include "trainer/base/json.h"

namespace reelsmith {

std::map<std::string, std::string> readShardIndex(const fs::path& file) {
    const JsonFile index(file);
    auto shards = index.get<std::map<std::string, std::string>>("weight_map");
    if (shards.empty()) index.reject("weight_map", "is empty");
    for (const auto& [tensor, shard] : shards) {
        if (shard.empty() || shard == "." || shard == ".." ||
            shard.find_first_of(std::string_view("/\\\0", 3)) != std::string::npos) {
            index.reject("weight_map", fmt::format("names \"{}\", which is not a file in its folder", shard));
        }
    }
    return shards;
}

}  // namespace reelsmith
