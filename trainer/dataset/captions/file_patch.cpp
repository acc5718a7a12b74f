#include "trainer/dataset/captions/file_patch.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <deque>
#include <map>
#include <set>

#include "trainer/base/text/strings.h"
#include "trainer/dataset/lists/text_lines.h"
#include "trainer/dataset/scan/locate.h"

namespace reelsmith {
namespace {

/// Beyond this many files, one syncfs() is quicker than an fsync() for each.
constexpr size_t maxFsyncs = 16;

std::optional<size_t> hashOfContent(const std::optional<std::string_view>& content) {
    return content ? std::optional(std::hash<std::string_view>()(*content)) : std::nullopt;
}

std::string spliced(std::string_view content, const std::vector<FilePatch::Splice>& splices) {
    std::string result;
    size_t done = 0;
    for (const auto& [offset, removed, inserted] : splices) {
        result.append(content.substr(done, offset - done)).append(inserted);
        done = offset + removed.size();
    }
    return result.append(content.substr(done));
}

std::optional<uint64_t> stampOf(const fs::path& file) {
    const auto status = FileStatus::of(file);
    return status ? std::optional(status->stamp) : std::nullopt;
}

[[noreturn]] void throwErrno() {
    throw std::system_error(errno, std::generic_category());
}

/// A file's new content, in a hidden file beside it that is then renamed over it.
class TempFile {
public:
    TempFile(const FilePatch& patch, const fs::path& target)
        : patch_(&patch),
          target_(target),
          path_(target.parent_path() / (".edit-" + uniqueName() + fs::path(patch.file).extension().string())),
          stamp_(stampOf(target)) {}
    TempFile(const TempFile&) = delete;
    TempFile& operator=(const TempFile&) = delete;
    ~TempFile() { ::unlink(path_.c_str()); }

    const FilePatch& patch() const { return *patch_; }
    const fs::path& path() const { return path_; }

    void write(bool sync) const {
        const auto content = readForEditing(patch_->file);
        if (hashOfContent(content) != patch_->before) throw ChangedOnDisk(patch_->file);
        // Replacing a file asks only for its folder's permission, but a read-only file is meant to stay.
        if (content && ::access(target_.c_str(), W_OK) != 0) throwErrno();
        if (!patch_->after) return;
        const File out(path_, O_WRONLY | O_CREAT | O_EXCL);
        out.write(spliced(content.value_or(""), patch_->splices));
        if (struct stat old{}; ::stat(target_.c_str(), &old) == 0) {
            // Only root may change a file's owner; others can at most keep its group.
            if (::fchown(out.descriptor(), old.st_uid, old.st_gid) != 0)
                std::ignore = ::fchown(out.descriptor(), -1, old.st_gid);
            fs::permissions(path_, fs::status(target_).permissions());
        }
        if (sync) out.sync();
    }

    void commit() const {
        if (stampOf(target_) != stamp_) throw ChangedOnDisk(patch_->file);
        if ((patch_->after ? ::rename(path_.c_str(), target_.c_str()) : ::unlink(target_.c_str())) != 0)
            throwErrno();
    }

private:
    const FilePatch* patch_;
    fs::path target_;
    fs::path path_;
    std::optional<uint64_t> stamp_;
};

template <typename Work>
void withFileInErrors(const FilePatch& patch, const Work& work) {
    try {
        work();
    } catch (const std::system_error& error) {
        throw BadInput("cannot write {}: {}", patch.file, error.code().message());
    }
}

void syncDisks(const std::deque<TempFile>& tempFiles) {
    std::set<dev_t> synced;
    for (const TempFile& tempFile : tempFiles) {
        struct stat status{};
        if (::stat(tempFile.path().c_str(), &status) != 0 || !synced.insert(status.st_dev).second) continue;
        withFileInErrors(tempFile.patch(), [&] {
            if (::syncfs(File(tempFile.path(), O_RDONLY).descriptor()) != 0) throwErrno();
        });
    }
}

/// Undoes the first `count` renames, after `cause` has stopped the rest.
void rollBack(const std::deque<TempFile>& tempFiles, size_t count, const BadInput& cause) {
    std::vector<std::string> stuck;
    for (size_t i = 0; i < count; ++i) {
        const FilePatch back = tempFiles[i].patch().reversed();
        try {
            const TempFile tempFile(back, fs::weakly_canonical(back.file));
            tempFile.write(false);
            tempFile.commit();
        } catch (const std::exception&) {
            stuck.push_back(back.file);
        }
    }
    if (!stuck.empty())
        throw BadInput("{}; these were already changed, and stay so: {}", cause.what(), joinTruncated(stuck));
}

}  // namespace

FilePatch::FilePatch(std::string path, const std::optional<std::string_view>& content,
                     std::vector<Splice> changes)
    : file(std::move(path)),
      splices(std::move(changes)),
      before(hashOfContent(content)),
      after(hashOfContent(spliced(content.value_or(""), splices))) {}

FilePatch FilePatch::reversed() const {
    FilePatch back = *this;
    std::swap(back.before, back.after);
    size_t growth = 0;  // wraps around where the file shrinks
    for (auto& [offset, removed, inserted] : back.splices) {
        offset += growth;
        growth += inserted.size() - removed.size();
        std::swap(removed, inserted);
    }
    return back;
}

std::optional<std::string> readForEditing(const std::string& file) {
    if (!FileStatus::of(file) && errno == ENOENT) return std::nullopt;
    try {
        const LocalFile source(file);
        if (source.size() > maxInMemoryListBytes)
            throw BadInput("it is larger than {} GiB", maxInMemoryListBytes >> 30U);
        return source.bytes(0, source.size());
    } catch (const BadInput& error) {
        throw BadInput("cannot edit {}: {}", file, error.what());
    }
}

void applyPatches(std::span<const FilePatch> patches, const TempFileCheck& check,
                  const WriteProgress& progress) {
    auto report = [&, steps = 0.0]() mutable {
        if (progress) progress(++steps / 2 / static_cast<double>(patches.size()));
    };
    const bool few = patches.size() <= maxFsyncs;
    std::deque<TempFile> tempFiles;
    std::map<std::string, const FilePatch*> byTarget;
    for (const FilePatch& patch : patches) {
        withFileInErrors(patch, [&] {
            const fs::path target = fs::weakly_canonical(patch.file);
            if (const auto [other, isNew] = byTarget.try_emplace(target, &patch); !isNew) {
                if (other->second->after == patch.after) return;
                throw BadInput("{} serves several clips, and cannot take a different edit for each",
                               patch.file);
            }
            const TempFile& tempFile = tempFiles.emplace_back(patch, target);
            tempFile.write(few);
            if (check) check(patch, tempFile.path());
        });
        report();
    }
    if (!few) syncDisks(tempFiles);
    for (size_t done = 0; done < tempFiles.size(); ++done) {
        try {
            withFileInErrors(tempFiles[done].patch(), [&] { tempFiles[done].commit(); });
        } catch (const BadInput& error) {
            rollBack(tempFiles, done, error);
            throw;
        }
        report();
    }
}

}  // namespace reelsmith
