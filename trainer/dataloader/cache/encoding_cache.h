#pragma once

#include <optional>

#include "trainer/base/log.h"
#include "trainer/weights/parameter_set.h"

namespace reelsmith {

/// A 128-bit hash, as 32 hex digits.
std::string digest(std::string_view text);

/// Likewise of the names, dtypes and values of the tensors that a network will load from its files, or of
/// those that pass `filter`. Reads one at a time.
std::string digest(const ParameterSet& parameters,
                   const std::function<bool(const std::string&)>& filter = {});

/// What frozen encoders have computed, a file for each key, in a folder that any number of processes share.
/// Entries appear whole and carry a checksum, so they need neither locks nor syncing.
class EncodingCache {
public:
    /// Touches nothing outside its own subfolder of `parent`. Never throws: a cache that fails only warns.
    EncodingCache(const fs::path& parent, int64_t limitBytes, Log& log);

    const fs::path& folder() const { return folder_; }

    // These two count as a use of the entry, and may be called from any thread.
    bool has(const std::string& key) const;
    /// Nothing for an entry that is missing or damaged.
    std::optional<NamedTensors> get(const std::string& key) const;

    /// Evicts the least recently used entries, but none that has been used since the cache was opened, or a
    /// dataset larger than the cache would evict itself. Does nothing once isFull().
    void put(const std::string& key, const NamedTensors& tensors);
    bool isFull() const { return full_; }

private:
    fs::path fileFor(const std::string& key) const;
    void evict(int64_t bytes);
    void disableWrites(const std::string& reason);

    fs::path folder_;
    int64_t limit_;
    Log* log_;
    fs::file_time_type opened_;
    int64_t writeBudget_ = 0;  // bytes that may be written before the folder is measured again
    bool full_ = false;
};

}  // namespace reelsmith
