#include "trainer/base/io/new_folder.h"

#include <fcntl.h>

#include <algorithm>
#include <vector>

#include "trainer/base/errors.h"
#include "trainer/base/io/staging_folder.h"

namespace reelsmith {
namespace {

[[noreturn]] void refuseInUse(const fs::path& folder) {
    throw BadInput("{} is in use; name a new or empty folder", folder.string());
}

bool isInUse(const fs::path& folder, const fs::path& ownStaging = {}) {
    if (!fs::exists(folder)) return false;
    const auto counts = [&](const fs::path& entry) {
        return entry != ownStaging && entry.filename() != "lost+found" && !StagingFolder::isAbandoned(entry);
    };
    return !fs::is_directory(folder) ||
           std::any_of(fs::directory_iterator(folder), fs::directory_iterator(), counts);
}

/// Moves all entries or none. Files go last, since they are what identifies a model or a run.
void moveEntries(const fs::path& from, const fs::path& to) {
    std::vector<fs::path> entries(fs::directory_iterator(from), {});
    std::ranges::partition(entries, [](const fs::path& entry) { return fs::is_directory(entry); });
    size_t moved = 0;
    try {
        for (; moved < entries.size(); ++moved) fs::rename(entries[moved], to / entries[moved].filename());
    } catch (const fs::filesystem_error&) {
        std::error_code ignored;
        while (moved-- > 0) fs::remove_all(to / entries[moved].filename(), ignored);
        throw;
    }
}

}  // namespace

void expectEmptyFolder(const fs::path& folder) {
    if (isInUse(folder)) refuseInUse(folder);
}

void publishNewFolder(const fs::path& folder, const std::function<void(const fs::path&)>& fill) try {
    expectEmptyFolder(folder);
    fs::path target = fs::weakly_canonical(fs::absolute(folder));
    if (!target.has_filename()) target = target.parent_path();
    // Stage inside an existing folder, which may be a mount point, private, or the only writable location.
    const StagingFolder staging(fs::exists(target) ? target : target.parent_path());
    const fs::path content = staging.path() / "content";
    publishFolder(content, fill);
    if (!staging.isIntact())
        throw std::runtime_error(fmt::format("the files for {} were removed meanwhile", folder.string()));
    if (isInUse(target, staging.path())) refuseInUse(folder);
    fs::exists(target) ? moveEntries(content, target) : fs::rename(content, target);
    File(staging.path().parent_path(), O_RDONLY).sync();
} catch (const fs::filesystem_error& error) {  // its message names the staging folder
    throw std::system_error(error.code(), "cannot write " + folder.string());
}

}  // namespace reelsmith
