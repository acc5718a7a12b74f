#pragma once

#include <memory>

#include "trainer/base/log.h"
#include "trainer/config/config.h"

namespace reelsmith {

class LatentShards;

/// The data of a recipe that trains on prompts and not on clips. All const functions are safe to call from
/// several threads.
class PromptDataset {
public:
    /// Reads data.path (a prompt list, or a folder of LMDB shards, or one LMDB) and data.later_prompts
    /// (empty, or a second list paired by line). Throws ConfigError.
    PromptDataset(const Config& config, Log& log, bool skipsBlanks = false);

    int64_t size() const { return std::ssize(prompts_); }
    /// For messages: "prompts.txt line 7", "shard_3 entry 12".
    std::string name(int64_t index) const;
    const std::string& prompt(int64_t index) const { return prompts_.at(index); }
    /// The indices that a run trains on: with `skipsBlanks`, those whose lines are blank in neither list.
    const std::vector<int64_t>& used() const { return used_; }

    bool hasLaterPrompts() const { return !laterPrompts_.empty(); }
    const std::string& laterPrompt(int64_t index) const { return laterPrompts_.at(index); }

    struct LatentShape {
        int64_t channels, height, width;
    };
    /// Only for LMDB.
    std::optional<LatentShape> firstFrameShape() const;
    /// The fp16 bits [C,H,W] of the last step's first frame. Throws BrokenClip if they are not finite.
    std::vector<uint16_t> firstFrame(int64_t index) const;

private:
    void readLaterPrompts(const Config& config);

    std::string listName_;
    std::vector<int64_t> used_;
    std::shared_ptr<const LatentShards> shards_;
    std::vector<std::string> prompts_;
    std::vector<std::string> laterPrompts_;
};

}  // namespace reelsmith
