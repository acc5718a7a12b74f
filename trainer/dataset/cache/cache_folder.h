#pragma once

#include <atomic>

#include "trainer/base/log.h"

namespace reelsmith {

/// A 128-bit hash, as 32 hex digits.
std::string digest(std::string_view text);

/// A folder of bounded size with a file for each key, which any number of threads and processes share. Files
/// appear whole, but are not synced, so a reader must check them.
class CacheFolder {
public:
    struct Options {
        fs::path folder;
        std::string extension;
        int64_t limitBytes = 0;
        int writers = 1;          ///< the run's ranks, which together may exceed the limit by a twentieth
        std::string contents;     ///< for messages: "encodings"
        std::string consequence;  ///< likewise, what happens at each use of what is missing: "encoded"
    };

    /// Never throws: a cache that fails only warns.
    CacheFolder(Options options, Log& log);

    const fs::path& path() const { return options_.folder; }
    /// `key` is a digest().
    fs::path fileFor(const std::string& key) const;
    /// Counts as a use of the entry.
    bool has(const std::string& key) const;

    /// Has `write` make a file of about `bytes`. Evicts the least recently used entries, but none that has
    /// been used since the folder was opened, or a dataset larger than the cache would evict itself. Does
    /// nothing once isFull().
    void put(const std::string& key, int64_t bytes, const std::function<void(const fs::path&)>& write);
    bool isFull() const { return full_; }

private:
    bool reserve(int64_t bytes);
    void evict(int64_t bytes);
    void disableWrites(const std::string& reason);

    Options options_;
    Log* log_;
    fs::file_time_type opened_;
    std::mutex mutex_;
    int64_t writeBudget_ = 0;             // bytes that may be written before the folder is measured again
    std::atomic<int64_t> unwritten_ = 0;  // bytes that are reserved, and that a measurement may miss
    std::atomic<bool> full_ = false;
};

}  // namespace reelsmith
