#include "trainer/dataloader/cache/encoding_cache.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/folders/clip_folder.h"
#include "trainer/weights/files/safetensors.h"

namespace reelsmith {
namespace {

constexpr auto folderName = "encodings-1";  // the number is the format's
constexpr auto checksumName = "checksum";
constexpr int64_t diskBlock = 4096;

std::string describe(const std::string& name, const Tensor& tensor) {
    return fmt::format("{} {} {} {};", name, c10::toString(tensor.scalar_type()),
                       fmt::join(tensor.sizes(), "x"),
                       digest({static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()}));
}

int64_t checksumOf(const std::string& key, const NamedTensors& tensors) {
    std::string text = key;
    for (const auto& [name, tensor] : tensors) text += describe(name, tensor);
    return std::bit_cast<int64_t>(XXH3_64bits(text.data(), text.size()));
}

/// By the file system's own clock, which on a shared disk is not this machine's.
bool touch(const fs::path& file) {
    return ::utimensat(AT_FDCWD, file.c_str(), nullptr, 0) == 0;
}

int64_t onDisk(uintmax_t bytes) {
    return (static_cast<int64_t>(bytes) / diskBlock + 1) * diskBlock;
}

struct CacheEntry {
    fs::file_time_type used;
    fs::path file;
    int64_t bytes;
};

/// Other processes may be removing them meanwhile.
std::vector<CacheEntry> entriesIn(const fs::path& folder) {
    std::vector<CacheEntry> entries;
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
        std::error_code gone;
        const fs::path name = entry->path().filename();
        const bool isOwn = name.string().starts_with(".partial-") ||
                           (name.extension() == ".safetensors" && name.stem().string().size() == 32);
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

std::string digest(const ParameterSet& parameters, const std::function<bool(const std::string&)>& filter) {
    std::string text;
    for (const auto& entry : parameters.shapes()) {
        if (filter && !filter(entry.first)) continue;
        for (const Tensor& stored : parameters.loader().storedTensors(entry.first))
            text += describe(entry.first, stored);
    }
    return digest(text);
}

EncodingCache::EncodingCache(const fs::path& parent, int64_t limitBytes, Log& log)
    : folder_(parent / folderName), limit_(limitBytes), log_(&log) {
    try {
        fs::create_directories(folder_);
        writeAtomically(folder_ / notDataMarker, "", Durability::Cached);
        opened_ = fs::last_write_time(folder_ / notDataMarker);
    } catch (const std::system_error& error) {
        disableWrites(error.what());
    }
}

fs::path EncodingCache::fileFor(const std::string& key) const {
    return folder_ / key.substr(0, 2) / (key + ".safetensors");
}

bool EncodingCache::has(const std::string& key) const {
    std::error_code unreadable;
    return touch(fileFor(key)) || fs::exists(fileFor(key), unreadable);  // another user's cannot be touched
}

std::optional<NamedTensors> EncodingCache::get(const std::string& key) const {
    if (!has(key)) return std::nullopt;
    try {
        NamedTensors tensors = TensorFile(fileFor(key), PinnedFile::Checked::ByReader).readAll();
        const auto stored = tensors.extract(checksumName);
        if (stored && stored.mapped().scalar_type() == at::kLong && stored.mapped().numel() == 1 &&
            stored.mapped().item<int64_t>() == checksumOf(key, tensors))
            return tensors;
    } catch (const BadInput&) {
        return std::nullopt;
    }
    return std::nullopt;
}

void EncodingCache::disableWrites(const std::string& reason) {
    full_ = true;
    log_->warn(fmt::format("nothing more is cached, so what is missing is encoded at each use: {}", reason));
}

void EncodingCache::evict(int64_t bytes) {
    std::vector<CacheEntry> entries = entriesIn(folder_);
    std::ranges::sort(entries, {}, &CacheEntry::used);
    int64_t free = limit_;
    for (const CacheEntry& entry : entries) free -= entry.bytes;
    // Evicts in chunks. Each of several processes can exceed the limit by one chunk.
    const int64_t chunk = std::max(bytes, limit_ / 20);
    for (const CacheEntry& entry : entries) {
        std::error_code refused;
        if (free >= chunk || entry.used >= opened_) break;
        if (fs::remove(entry.file, refused)) free += entry.bytes;
    }
    if (free < bytes)
        return disableWrites(fmt::format("the run's encodings fill cache.max_gb ({})", formatBytes(limit_)));

    // Checkpoints may need the same disk.
    const fs::space_info disk = fs::space(folder_);
    const int64_t spare =
        disk.capacity == 0
            ? limit_
            : static_cast<int64_t>(disk.available) -
                  static_cast<int64_t>(std::min<uintmax_t>(disk.capacity / 10, 50'000'000'000));
    if (spare < bytes) return disableWrites(fmt::format("the disk of {} is nearly full", folder_.string()));
    writeBudget_ = std::min({free, chunk, spare});
}

void EncodingCache::put(const std::string& key, const NamedTensors& tensors) {
    if (full_) return;
    NamedTensors stored;
    uintmax_t payload = 1024;  // for the header
    for (const auto& [name, tensor] : tensors) payload += (stored[name] = tensor.cpu().contiguous()).nbytes();
    stored.emplace(checksumName, at::tensor(checksumOf(key, stored)));

    const fs::path file = fileFor(key);
    const fs::path partial = file.parent_path() / (".partial-" + uniqueName());
    try {
        if (writeBudget_ < onDisk(payload)) evict(onDisk(payload));
        if (full_) return;
        writeBudget_ -= onDisk(payload);
        fs::create_directories(file.parent_path());
        writeSafetensors(partial, stored);
        fs::rename(partial, file);
    } catch (const std::system_error& error) {
        std::error_code absent;
        fs::remove(partial, absent);
        disableWrites(error.what());
    }
}

}  // namespace reelsmith
