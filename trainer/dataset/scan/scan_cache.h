#pragma once

#include <chrono>
#include <memory_resource>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "trainer/base/log.h"
#include "trainer/dataset/scan/media_info.h"

namespace reelsmith {

/// A Probe stored in a ScanCache, which must outlive it.
class ProbeRecord {
public:
    explicit ProbeRecord(const char* bytes) : bytes_(bytes) {}

    uint64_t stamp() const;
    MediaInfo media() const;
    std::string_view details() const;

private:
    const char* bytes_;
};

/// The probes of the clips that belong to one folder, by FileStatus::stamp, kept under cacheFolder().
/// The file only grows, by records with checksums, so processes can share it and an interrupted scan keeps
/// its work. From a damaged record on, it is discarded. If it cannot be written, there is one warning.
class ScanCache {
public:
    ScanCache(const std::string& folder, Log& log);

    // These two are safe to call from several threads.
    std::optional<ProbeRecord> find(uint64_t stamp);
    ProbeRecord add(uint64_t stamp, const MediaInfo& media, std::string_view details);

    /// Writes what is new, and frees what only find() needs.
    void close();

private:
    void load();
    const char*& slotFor(uint64_t stamp);
    void flush();

    Log* log_;
    fs::path file_;  // empty if there is none to write
    std::string loaded_;
    // The records of loaded_, each in the first free slot from its stamp on. Stamps are hashes already, and
    // this takes a third of the memory of an unordered_map.
    std::vector<const char*> index_{nullptr};
    std::mutex mutex_;
    std::pmr::monotonic_buffer_resource added_;
    std::unordered_map<uint64_t, const char*> addedIndex_;
    std::string unwritten_;
    std::chrono::steady_clock::time_point lastFlush_ = std::chrono::steady_clock::now();
};

}  // namespace reelsmith
