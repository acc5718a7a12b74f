#pragma once

#include <memory>
#include <vector>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// Prompts with latent videos in LMDB databases, as Self-Forcing and LongSANA store them. Entries are
/// numbered through all shards. The const functions are safe to call from several threads.
class LatentShards {
public:
    struct FrameShape {
        int64_t channels, height, width;

        int64_t values() const { return channels * height * width; }
        bool operator==(const FrameShape&) const = default;
    };

    /// Whether `path` is a database, or a folder with some in it. Throws BadInput.
    static bool areAt(const fs::path& path);

    /// Checks every entry without reading its latents, and adds its prompt to `prompts`. Writes nothing and
    /// takes no lock. Throws BadInput, naming the shard.
    LatentShards(const fs::path& path, std::vector<std::string>& prompts);
    ~LatentShards();

    FrameShape frameShape() const { return frameShape_; }
    /// "shard_3 entry 12"
    std::string name(int64_t index) const;
    /// The fp16 bits [C,H,W] of the last step's first frame. Throws BadInput, not naming the entry.
    std::vector<uint16_t> firstFrame(int64_t index) const;

private:
    class Database;
    struct Entry {
        const Database* database;
        int64_t number;     ///< within the shard
        const char* frame;  ///< in the database's mapping
    };

    void add(const Database& database, std::vector<std::string>& prompts);

    std::vector<std::unique_ptr<Database>> databases_;
    std::vector<Entry> entries_;
    FrameShape frameShape_{};
};

}  // namespace reelsmith
