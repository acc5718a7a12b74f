#pragma once

#include <memory_resource>
#include <mutex>
#include <unordered_map>

#include "trainer/dataset/scan/media_info.h"

namespace reelsmith {

/// A ProbeResult stored in a ScanCacheFile, which must outlive it.
class ProbeRecord {
public:
    ProbeRecord(const char* bytes, uint64_t stamp) : bytes_(bytes), stamp_(stamp) {}

    /// The FileStatus::stamp of the path by which the file was reached.
    uint64_t stamp() const { return stamp_; }
    MediaInfo media() const;
    std::string_view details() const;

private:
    const char* bytes_;
    uint64_t stamp_;
};

/// One file of the ScanCache. It only grows, by records with checksums, so processes can share it and an
/// interrupted scan keeps its work. From a damaged record on, it is discarded.
class ScanCacheFile {
public:
    explicit ScanCacheFile(fs::path file) : file_(std::move(file)) {}

    /// Call before all else. Throws std::runtime_error.
    void load();

    // These are safe to call from several threads. The first two give a ProbeRecord's bytes.
    /// Null if there is none.
    const char* find(uint64_t key);
    const char* add(uint64_t key, const MediaInfo& media, std::string_view details);
    /// Writes what is new. Throws std::system_error, and does not try those records again.
    void flush();

    /// Frees what only find() needs.
    void dropIndex();

private:
    const char*& slotFor(uint64_t key);

    fs::path file_;
    std::string loaded_;
    // The records of loaded_, each in the first free slot from its key on. Keys are hashes already, and
    // this takes a third of the memory of an unordered_map.
    std::vector<const char*> index_{nullptr};
    std::mutex mutex_;
    std::pmr::monotonic_buffer_resource added_;
    std::unordered_map<uint64_t, const char*> addedIndex_;
    std::string unwritten_;
};

}  // namespace reelsmith
