#pragma once

#include <optional>

#include "trainer/dataset/cache/cache_folder.h"
#include "trainer/weights/parameter_set.h"

namespace reelsmith {

/// A digest of the names, dtypes and values of the tensors that a network will load from its files, or of
/// those that pass `filter`. Reads one at a time.
std::string digest(const ParameterSet& parameters,
                   const std::function<bool(const std::string&)>& filter = {});

/// What frozen encoders have computed, a file for each key, in a folder that any number of processes share.
/// Entries appear whole and carry a checksum, so they need neither locks nor syncing.
class EncodingCache {
public:
    /// Touches nothing outside its own subfolder of `parent`. Never throws: a cache that fails only warns.
    EncodingCache(const fs::path& parent, int64_t limitBytes, Log& log);

    const fs::path& folder() const { return folder_.path(); }

    // These two count as a use of the entry, and may be called from any thread.
    bool has(const std::string& key) const { return folder_.has(key); }
    /// Nothing for an entry that is missing or damaged.
    std::optional<NamedTensors> get(const std::string& key) const;

    /// See CacheFolder::put().
    void put(const std::string& key, const NamedTensors& tensors);
    bool isFull() const { return folder_.isFull(); }

private:
    CacheFolder folder_;
};

}  // namespace reelsmith
