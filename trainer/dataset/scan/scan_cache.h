#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <set>
#include <shared_mutex>

#include "trainer/base/log.h"
#include "trainer/dataset/scan/locate.h"
#include "trainer/dataset/scan/scan_cache_file.h"

namespace reelsmith {

/// Probes by a file's real path, size and times, whichever folder, list or link leads to it. They are kept
/// under cacheFolder(), with those of one folder in one file, so a scan loads little that it does not need.
/// If they cannot be kept, there is one warning.
class ScanCache {
public:
    struct Key {
        uint64_t folder = 0;
        uint64_t entry = 0;
        uint64_t stamp = 0;  ///< for the ProbeRecord
    };

    explicit ScanCache(Log& log) : log_(&log) {}

    // These three are safe to call from several threads.
    /// `kind` tells several probes of one file apart.
    Key keyOf(const std::string& path, const FileStatus& status, std::string_view kind);
    std::optional<ProbeRecord> find(const Key& key);
    ProbeRecord add(const Key& key, const MediaInfo& media, std::string_view details);

    /// Writes what is new. After this only the records may be used.
    void close();

private:
    struct Shard {
        std::once_flag isLoaded;
        std::unique_ptr<ScanCacheFile> file;
    };

    uint64_t realFolderOf(std::string_view folder);
    ScanCacheFile& fileFor(const Key& key);
    void flush();
    void giveUpWriting(const std::string& warning);

    Log* log_;
    /// Folders share files, since some datasets have a folder for each clip.
    std::vector<Shard> shards_{4096};
    std::shared_mutex foldersMutex_;
    std::unordered_map<uint64_t, uint64_t> realFolders_;  // the hashes of both paths
    std::atomic<bool> isWritable_ = true;
    std::mutex flushMutex_;  // guards the rest
    std::set<ScanCacheFile*> unflushed_;
    bool hasRemovedUnused_ = false;
    std::chrono::steady_clock::time_point lastFlush_ = std::chrono::steady_clock::now();
};

}  // namespace reelsmith
