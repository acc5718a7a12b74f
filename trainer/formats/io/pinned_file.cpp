#include "trainer/formats/io/pinned_file.h"

#include <fcntl.h>
#include <xxhash.h>

#include "trainer/base/errors.h"

namespace reelsmith {

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
PinnedFile::PinnedFile(const fs::path& path, Checked checked)
    : path_(path), file_(path, O_RDONLY | O_NONBLOCK), checked_(checked) {
    if (::fstat(file_.descriptor(), &opened_) != 0) throw std::system_error(errno, std::generic_category());
}

void PinnedFile::read(int64_t offset, std::span<char> into) const {
    const int64_t done = file_.readAt(offset, into);
    if (done < 0)
        throw BadInput("cannot read {}: {}", path_.string(), std::generic_category().message(errno));
    if (done < std::ssize(into) || (checked_ == Checked::AtEachRead && !isUnmodified(offset, into)))
        throw BadInput("{} has been modified since it was opened", path_.string());
}

// Ranges that were read before are compared by hash and not by mtime, as users touch files to protect them
// from a cluster's purge.
bool PinnedFile::isUnmodified(int64_t offset, std::span<const char> bytes) const {
    const uint64_t hash = XXH3_64bits(bytes.data(), bytes.size());
    const std::pair range(offset, bytes.size());
    const std::scoped_lock lock(mutex_);
    if (hashes_.contains(range)) return hashes_.at(range) == hash;
    Status now{};
    if (::fstat(file_.descriptor(), &now) != 0 || now.st_size != opened_.st_size ||
        now.st_mtim.tv_sec != opened_.st_mtim.tv_sec || now.st_mtim.tv_nsec != opened_.st_mtim.tv_nsec)
        return false;
    hashes_[range] = hash;
    return true;
}

}  // namespace reelsmith
