#include "trainer/hub/cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <thread>
#include <utility>

#include "trainer/base/text/strings.h"
#include "trainer/hub/uri.h"

namespace reelsmith {
namespace {

bool isStillAt(const File& file, const fs::path& path) {
    struct stat opened{};
    struct stat named{};
    return ::fstat(file.descriptor(), &opened) == 0 && ::stat(path.c_str(), &named) == 0 &&
           opened.st_ino == named.st_ino;
}

/// Held until the file is closed. Where a file system has no locks, the checksum is the only guard.
std::unique_ptr<File> lock(const fs::path& path, Log& log) {
    for (bool waited = false;; waited = true) {
        auto file = std::make_unique<File>(path, O_RDWR | O_CREAT);
        if (::flock(file->descriptor(), LOCK_EX | LOCK_NB) == 0) {
            if (isStillAt(*file, path)) return file;  // some versions of Python's filelock remove it
        } else if (errno != EWOULDBLOCK) {
            return file;
        }
        if (!waited) log.info(fmt::format("Waiting for another download, which holds {}", path.string()));
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
}

bool hasSize(const fs::path& file, int64_t size) {
    std::error_code absent;
    return std::cmp_equal(fs::file_size(file, absent), size);
}

}  // namespace

RepositoryCache::RepositoryCache(const fs::path& cache, const std::string& repoId)
    : folder_(cache / ("models--" + replaceAll(repoId, "/", "--"))),
      locks_(cache / ".locks" / folder_.filename()) {}

std::optional<std::string> RepositoryCache::commitOf(const std::string& revision) const {
    if (isCommit(revision)) return revision;
    const fs::path ref = folder_ / "refs" / revision;
    const std::string commit = fs::is_regular_file(ref) ? trimmed(readText(ref)) : "";
    return isCommit(commit) ? std::optional(commit) : std::nullopt;
}

void RepositoryCache::setCommit(const std::string& revision, const std::string& commit) const {
    if (commitOf(revision) == commit) return;
    const fs::path ref = folder_ / "refs" / revision;
    fs::create_directories(ref.parent_path());
    writeAtomically(ref, commit);  // huggingface_hub does not strip a line feed
}

std::set<std::string> RepositoryCache::filesOf(const std::string& commit) const {
    const fs::path folder = snapshot(commit);
    std::set<std::string> names;
    std::error_code absent;
    for (const auto& entry : fs::recursive_directory_iterator(folder, absent)) {
        if (fs::is_regular_file(entry.path(), absent)) names.insert(entry.path().lexically_relative(folder));
    }
    return names;
}

int64_t RepositoryCache::missingBytes(const Blob& blob) const {
    const fs::path file = folder_ / "blobs" / blob.hash;
    if (hasSize(file, blob.size)) return 0;
    std::error_code absent;
    const auto had = fs::file_size(file.string() + ".incomplete", absent);
    return absent || std::cmp_greater(had, blob.size) ? blob.size : blob.size - static_cast<int64_t>(had);
}

fs::path RepositoryCache::getOrDownload(const Blob& blob, Log& log,
                                        const std::function<void(const fs::path&)>& complete) const {
    fs::path file = folder_ / "blobs" / blob.hash;
    if (hasSize(file, blob.size)) return file;
    fs::create_directories(file.parent_path());
    fs::create_directories(locks_);
    const auto held = lock(locks_ / (blob.hash + ".lock"), log);
    if (hasSize(file, blob.size)) return file;
    const fs::path partial = file.string() + ".incomplete";
    complete(partial);
    File(partial, O_RDONLY).sync();
    fs::rename(partial, file);
    return file;
}

void RepositoryCache::link(const std::string& commit, const std::string& name,
                           const fs::path& blobFile) const {
    const fs::path target = snapshot(commit) / name;
    fs::create_directories(target.parent_path());
    const fs::path fresh = folder_ / "blobs" / (uniqueName() + ".incomplete");
    std::error_code noLinks;
    fs::create_symlink(blobFile.lexically_relative(target.parent_path()), fresh, noLinks);
    if (noLinks) fs::copy_file(blobFile, fresh);
    fs::rename(fresh, target);
}

}  // namespace reelsmith
