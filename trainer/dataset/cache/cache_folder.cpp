#include "trainer/dataset/cache/cache_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>

#include "trainer/base/text/strings.h"
#include "trainer/dataset/folders/clip_folder.h"

namespace reelsmith {
namespace {

constexpr auto partialEntryPrefix = ".partial-";

int64_t onDisk(uintmax_t bytes) {
    constexpr int64_t block = 4096;
    return (static_cast<int64_t>(bytes) / block + 1) * block;
}

struct CacheEntry {
    fs::file_time_type used;
    fs::path file;
    int64_t bytes;
};

/// Other processes may be removing them meanwhile.
std::vector<CacheEntry> cacheEntriesIn(const fs::path& folder, const std::string& extension) {
    std::vector<CacheEntry> entries;
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
        std::error_code gone;
        const fs::path name = entry->path().filename();
        const bool isOwn = name.string().starts_with(partialEntryPrefix) ||
                           (name.extension() == extension && name.stem().string().size() == 32);
        if (entry.depth() != 1 || entry->path().parent_path().filename().string().size() != 2 || !isOwn)
            continue;
        const auto used = entry->last_write_time(gone);
        const auto bytes = entry->file_size(gone);
        if (!gone) entries.push_back({used, entry->path(), onDisk(bytes)});
    }
    return entries;
}

}  // namespace

std::string digest(std::string_view text) {
    const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

CacheFolder::CacheFolder(Options options, Log& log) : options_(std::move(options)), log_(&log) {
    try {
        fs::create_directories(path());
        writeAtomically(path() / notDataMarker, "", Durability::Cached);
        opened_ = fs::last_write_time(path() / notDataMarker);
    } catch (const std::system_error& error) {
        disableWrites(error.what());
    }
}

fs::path CacheFolder::fileFor(const std::string& key) const {
    return path() / key.substr(0, 2) / (key + options_.extension);
}

bool CacheFolder::has(const std::string& key) const {
    const fs::path file = fileFor(key);
    // By the file system's own clock, which on a shared disk is not this machine's.
    if (::utimensat(AT_FDCWD, file.c_str(), nullptr, 0) == 0) return true;
    std::error_code unreadable;
    return fs::exists(file, unreadable);  // another user's cannot be touched
}

void CacheFolder::disableWrites(const std::string& reason) {
    if (full_.exchange(true)) return;
    log_->warn(fmt::format("nothing more is cached, so what is missing is {} at each use: {}",
                           options_.consequence, reason));
}

void CacheFolder::evict(int64_t bytes) {
    const int64_t limit = options_.limitBytes;
    int64_t free = limit - unwritten_;
    std::vector<CacheEntry> entries = cacheEntriesIn(path(), options_.extension);
    std::ranges::sort(entries, {}, &CacheEntry::used);
    for (const CacheEntry& entry : entries) free -= entry.bytes;
    // Evicts in chunks. Each of several processes can exceed the limit by one chunk.
    const int64_t chunk = std::max(bytes, limit / 20 / options_.writers);
    for (const CacheEntry& entry : entries) {
        std::error_code refused;
        if (free >= chunk || entry.used >= opened_) break;
        fs::remove(entry.file, refused);  // it is no failure that another process has removed it first
        if (!refused) free += entry.bytes;
    }
    if (free < bytes) {
        return disableWrites(
            fmt::format("the run's {} fill cache.max_gb ({})", options_.contents, formatBytes(limit)));
    }

    // Checkpoints may need the same disk.
    const fs::space_info disk = fs::space(path());
    const int64_t spare =
        disk.capacity == 0
            ? limit
            : static_cast<int64_t>(disk.available) -
                  static_cast<int64_t>(std::min<uintmax_t>(disk.capacity / 10, 50'000'000'000));
    if (spare < bytes) return disableWrites(fmt::format("the disk of {} is nearly full", path().string()));
    writeBudget_ = std::min({free, chunk, spare});
}

bool CacheFolder::reserve(int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (!full_ && writeBudget_ < bytes) evict(bytes);
    if (full_) return false;
    writeBudget_ -= bytes;
    unwritten_ += bytes;
    return true;
}

void CacheFolder::put(const std::string& key, int64_t bytes,
                      const std::function<void(const fs::path&)>& write) {
    const fs::path file = fileFor(key);
    const fs::path partial = file.parent_path() / (partialEntryPrefix + uniqueName());
    try {
        if (!reserve(onDisk(bytes))) return;
        fs::create_directories(file.parent_path());
        write(partial);
        fs::rename(partial, file);
        unwritten_ -= onDisk(bytes);
    } catch (const std::system_error& error) {
        std::error_code absent;
        fs::remove(partial, absent);
        disableWrites(error.what());
    }
}

}  // namespace reelsmith
