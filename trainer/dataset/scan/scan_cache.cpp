#include "trainer/dataset/scan/scan_cache.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <utility>

#include "trainer/dataset/file_kind.h"
#include "trainer/media/decode/video_reader.h"

namespace reelsmith {
namespace {

constexpr int format = 2;  // raise it when a record's layout, or what a probe finds, changes
constexpr auto flushEvery = std::chrono::seconds(2);
constexpr auto maxUnusedAge = std::chrono::days(180);

uint64_t hashOfText(std::string_view text, uint64_t seed = 0) {
    return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

std::string realPathOf(std::string_view path) {
    std::error_code gone;
    const fs::path real = fs::canonical(path, gone);
    return gone ? std::string(path) : real.string();
}

void removeUnused(const fs::path& folder) {
    std::error_code gone;  // another process may be doing the same
    for (const auto& entry : fs::directory_iterator(folder, gone)) {
        const auto used = entry.last_write_time(gone);
        if (!gone && used < fs::file_time_type::clock::now() - maxUnusedAge) fs::remove(entry, gone);
    }
}

}  // namespace

ScanCache::Key ScanCache::keyOf(const std::string& path, const FileStatus& status, std::string_view kind) {
    const std::string target = status.isLink ? realPathOf(path) : "";
    const std::string& file = status.isLink ? target : path;
    const uint64_t folder = realFolderOf(parentPathOf(file));
    return {folder, hashOfText(kind, hashOfText(fileNameOf(file), folder ^ status.version)), status.stamp};
}

uint64_t ScanCache::realFolderOf(std::string_view folder) {
    const uint64_t written = hashOfText(folder);
    {
        const std::shared_lock lock(foldersMutex_);
        if (const auto known = realFolders_.find(written); known != realFolders_.end()) return known->second;
    }
    const uint64_t real = hashOfText(realPathOf(folder));
    const std::scoped_lock lock(foldersMutex_);
    return realFolders_[written] = real;
}

ScanCacheFile& ScanCache::fileFor(const Key& key) {
    const size_t number = key.folder % shards_.size();
    Shard& shard = shards_[number];
    std::call_once(shard.isLoaded, [&] {
        const uint64_t name = hashOfText(fmt::format("{} {} {}", format, decoderVersion(), number));
        fs::path file;
        try {
            file = cacheFolder() / "scans" / fmt::format("{:016x}", name);
            shard.file = std::make_unique<ScanCacheFile>(file);
            if (fs::exists(file)) shard.file->load();
        } catch (const std::runtime_error& error) {
            giveUpWriting(fmt::format("the scan cache {} cannot be used: {}", file.string(), error.what()));
            shard.file = std::make_unique<ScanCacheFile>(file);
        }
    });
    return *shard.file;
}

std::optional<ProbeRecord> ScanCache::find(const Key& key) {
    const char* record = fileFor(key).find(key.entry);
    return record == nullptr ? std::nullopt : std::optional(ProbeRecord(record, key.stamp));
}

ProbeRecord ScanCache::add(const Key& key, const MediaInfo& media, std::string_view details) {
    ScanCacheFile& file = fileFor(key);
    const char* record = file.add(key.entry, media, details);
    const std::scoped_lock lock(flushMutex_);
    unflushed_.insert(&file);
    if (std::chrono::steady_clock::now() - lastFlush_ > flushEvery) flush();
    return {record, key.stamp};
}

void ScanCache::flush() {
    if (!isWritable_ || unflushed_.empty()) return;
    try {
        if (!std::exchange(hasRemovedUnused_, true)) removeUnused(cacheFolder() / "scans");
        for (ScanCacheFile* file : std::exchange(unflushed_, {})) file->flush();
    } catch (const std::system_error& error) {
        giveUpWriting(fmt::format("the scan cannot be cached, and will be repeated: {}", error.what()));
    }
    lastFlush_ = std::chrono::steady_clock::now();
}

void ScanCache::giveUpWriting(const std::string& warning) {
    if (isWritable_.exchange(false)) log_->warn(warning);
}

void ScanCache::close() {
    flush();
    for (const Shard& shard : shards_) {
        if (shard.file) shard.file->dropIndex();
    }
    realFolders_ = decltype(realFolders_)();
}

}  // namespace reelsmith
