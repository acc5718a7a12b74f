#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace reelsmith {

/// How a network's parameters are grouped, by the prefixes of their keys: into blocks, which are sharded and
/// offloaded as one, and into layers, for layer-wise learning-rate decay.
class ModuleLayout {
public:
    void addBlock(const std::string& prefix);
    /// Those that lie in no other, in the order of declaration.
    const std::vector<std::string>& blocks() const { return blocks_; }
    /// The prefix of the outermost block that holds `name`, or else that of its module.
    std::string blockOf(const std::string& name) const;

    /// The parameters under `prefixes` come next on the way from input to output.
    void addLayer(const std::vector<std::string>& prefixes) { layers_.push_back(prefixes); }
    /// How many layers follow the one that holds `name`. What is in none comes before them all.
    int64_t layersAfter(const std::string& name) const;

private:
    std::vector<std::string> blocks_;
    std::vector<std::vector<std::string>> layers_;
};

}  // namespace reelsmith
