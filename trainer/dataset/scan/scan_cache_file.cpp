#include "trainer/dataset/scan/scan_cache_file.h"

#include <fcntl.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "trainer/base/io/local_file.h"

namespace reelsmith {
namespace {

struct RecordHeader {
    uint32_t checksum;  // of the rest, and of the details that follow
    uint32_t detailBytes;
    uint64_t key;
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

}  // namespace

MediaInfo ProbeRecord::media() const {
    return recordHeaderOf(bytes_).media;
}

std::string_view ProbeRecord::details() const {
    return {bytes_ + sizeof(RecordHeader), recordHeaderOf(bytes_).detailBytes};
}

void ScanCacheFile::load() {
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
    for (const char* record : records) slotFor(recordHeaderOf(record).key) = record;
    if (!rest.empty())
        writeAtomically(file_, std::string_view(loaded_).substr(0, loaded_.size() - rest.size()),
                        Durability::Cached);
    std::error_code readOnly;
    fs::last_write_time(file_, fs::file_time_type::clock::now(), readOnly);
}

const char*& ScanCacheFile::slotFor(uint64_t key) {
    size_t slot = key % index_.size();
    while (index_[slot] != nullptr && recordHeaderOf(index_[slot]).key != key)
        slot = (slot + 1) % index_.size();
    return index_[slot];
}

const char* ScanCacheFile::find(uint64_t key) {
    if (const char* old = slotFor(key)) return old;
    const std::scoped_lock lock(mutex_);
    const auto added = addedIndex_.find(key);
    return added == addedIndex_.end() ? nullptr : added->second;
}

const char* ScanCacheFile::add(uint64_t key, const MediaInfo& media, std::string_view details) {
    const std::scoped_lock lock(mutex_);
    const auto [known, isNew] = addedIndex_.try_emplace(key);
    if (!isNew) return known->second;

    const RecordHeader head{0, static_cast<uint32_t>(details.size()), key, media};
    const size_t length = sizeof head + details.size();
    auto* record = static_cast<char*>(added_.allocate(length, 1));
    std::memcpy(record, &head, sizeof head);
    std::ranges::copy(details, record + sizeof head);
    const uint32_t checksum = checksumOf({record, length});
    std::memcpy(record, &checksum, sizeof checksum);
    known->second = record;

    unwritten_.append(record, length);
    return record;
}

void ScanCacheFile::flush() {
    const std::scoped_lock lock(mutex_);
    const std::string records = std::exchange(unwritten_, {});
    fs::create_directories(file_.parent_path());
    File(file_, O_WRONLY | O_CREAT | O_APPEND).write(records);
}

void ScanCacheFile::dropIndex() {
    index_ = decltype(index_){nullptr};
    addedIndex_ = decltype(addedIndex_)();
}

}  // namespace reelsmith
