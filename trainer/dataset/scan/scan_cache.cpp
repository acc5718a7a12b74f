#include "trainer/dataset/scan/scan_cache.h"

#include <fcntl.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "trainer/base/errors.h"
#include "trainer/base/io/local_file.h"
#include "trainer/media/decode/video_reader.h"

namespace reelsmith {
namespace {

constexpr int format = 1;  // raise it when a record's layout, or what a probe finds, changes
constexpr auto flushEvery = std::chrono::seconds(2);
constexpr auto maxUnusedAge = std::chrono::days(180);

struct RecordHeader {
    uint32_t checksum;  // of the rest, and of the details that follow
    uint32_t detailBytes;
    uint64_t stamp;
    MediaInfo media;
};
static_assert(sizeof(RecordHeader) == 56, "a record must have no bytes that are left unset");

RecordHeader recordHeaderOf(const char* record) {
    RecordHeader head{};
    std::memcpy(&head, record, sizeof head);
    return head;
}

uint32_t checksumOf(std::string_view record) {
    record.remove_prefix(sizeof(RecordHeader::checksum));
    return static_cast<uint32_t>(XXH3_64bits(record.data(), record.size()));
}

void removeUnused(const fs::path& folder) {
    std::error_code gone;  // another process may be doing the same
    for (const auto& entry : fs::directory_iterator(folder, gone)) {
        const auto used = entry.last_write_time(gone);
        if (!gone && used < fs::file_time_type::clock::now() - maxUnusedAge) fs::remove(entry, gone);
    }
}

}  // namespace

uint64_t ProbeRecord::stamp() const {
    return recordHeaderOf(bytes_).stamp;
}

MediaInfo ProbeRecord::media() const {
    return recordHeaderOf(bytes_).media;
}

std::string_view ProbeRecord::details() const {
    return {bytes_ + sizeof(RecordHeader), recordHeaderOf(bytes_).detailBytes};
}

ScanCache::ScanCache(const std::string& folder, Log& log) : log_(&log) {
    try {
        const std::string key = fmt::format("{} {} {}", format, decoderVersion(), folder);
        file_ = cacheFolder() / "scans" / fmt::format("{:016x}", XXH3_64bits(key.data(), key.size()));
        if (fs::exists(file_)) load();
    } catch (const std::runtime_error& error) {
        log.warn(fmt::format("the scan cache {} cannot be used: {}", file_.string(), error.what()));
        file_.clear();
    }
}

void ScanCache::load() {
    const LocalFile file(file_);
    loaded_ = file.bytes(0, file.size());
    std::vector<const char*> records;
    std::string_view rest = loaded_;
    while (rest.size() >= sizeof(RecordHeader)) {
        const RecordHeader head = recordHeaderOf(&rest.front());
        const size_t length = sizeof head + head.detailBytes;
        if (length > rest.size() || checksumOf(rest.substr(0, length)) != head.checksum) break;
        records.push_back(&rest.front());
        rest.remove_prefix(length);
    }
    index_.resize(2 * records.size() + 1);
    for (const char* record : records) slotFor(recordHeaderOf(record).stamp) = record;
    if (!rest.empty())
        writeAtomically(file_, std::string_view(loaded_).substr(0, loaded_.size() - rest.size()),
                        Durability::Cached);
    std::error_code readOnly;
    fs::last_write_time(file_, fs::file_time_type::clock::now(), readOnly);
}

const char*& ScanCache::slotFor(uint64_t stamp) {
    size_t slot = stamp % index_.size();
    while (index_[slot] != nullptr && recordHeaderOf(index_[slot]).stamp != stamp)
        slot = (slot + 1) % index_.size();
    return index_[slot];
}

std::optional<ProbeRecord> ScanCache::find(uint64_t stamp) {
    if (const char* old = slotFor(stamp)) return ProbeRecord(old);
    const std::scoped_lock lock(mutex_);
    const auto added = addedIndex_.find(stamp);
    return added == addedIndex_.end() ? std::nullopt : std::optional(ProbeRecord(added->second));
}

ProbeRecord ScanCache::add(uint64_t stamp, const MediaInfo& media, std::string_view details) {
    const std::scoped_lock lock(mutex_);
    const auto [known, isNew] = addedIndex_.try_emplace(stamp);
    if (!isNew) return ProbeRecord(known->second);

    const RecordHeader head{0, static_cast<uint32_t>(details.size()), stamp, media};
    const size_t length = sizeof head + details.size();
    auto* record = static_cast<char*>(added_.allocate(length, 1));
    std::memcpy(record, &head, sizeof head);
    std::ranges::copy(details, record + sizeof head);
    const uint32_t checksum = checksumOf({record, length});
    std::memcpy(record, &checksum, sizeof checksum);
    known->second = record;

    unwritten_.append(record, length);
    if (unwritten_.size() > (1U << 20U) || std::chrono::steady_clock::now() - lastFlush_ > flushEvery)
        flush();
    return ProbeRecord(record);
}

void ScanCache::flush() {
    try {
        if (!file_.empty() && !unwritten_.empty()) {
            fs::create_directories(file_.parent_path());
            if (!fs::exists(file_)) removeUnused(file_.parent_path());
            File(file_, O_WRONLY | O_CREAT | O_APPEND).write(unwritten_);
        }
    } catch (const std::system_error& error) {
        log_->warn(fmt::format("the scan cannot be cached, and will be repeated: {}", error.what()));
        file_.clear();
    }
    unwritten_.clear();
    lastFlush_ = std::chrono::steady_clock::now();
}

void ScanCache::close() {
    flush();
    index_ = decltype(index_){nullptr};
    addedIndex_ = decltype(addedIndex_)();
}

}  // namespace reelsmith
