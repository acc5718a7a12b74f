#include "trainer/dataset/folders/folder_list.h"

#include <algorithm>

#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/lists/clip_list.h"
#include "trainer/dataset/lists/list_columns.h"
#include "trainer/dataset/lists/paired_lists.h"
#include "trainer/dataset/scan/locate.h"
#include "trainer/dataset/undecodable.h"

namespace reelsmith {
namespace {

using Reach = FolderList::Reach;

/// In order of preference.
std::vector<FolderList> candidateLists(const std::string& folder, const FolderNames& names) {
    std::vector<FolderList> lists;
    for (const std::string& name : names.files) {
        if (fileKindOf(name) != FileKind::Text) continue;
        const std::string lower = asciiLower(name);
        const auto add = [&](Reach reach) { lists.push_back({fmt::format("{}/{}", folder, name), reach}); };
        if (lower == "metadata.csv" || lower == "metadata.jsonl") add(Reach::Everything);
        if (lower == "metadata.json" || isPathListName(lower)) add(Reach::Uncaptioned);
        if (lower == "captions.json") add(Reach::None);
    }
    const auto isFirstFrames = [](const FolderList& list) {
        return asciiLower(list.path).ends_with("/images.txt");
    };
    std::ranges::sort(lists, [&](const FolderList& a, const FolderList& b) {
        return std::tuple(b.reach, isFirstFrames(a), a.path) < std::tuple(a.reach, isFirstFrames(b), b.path);
    });
    return lists;
}

/// A metadata.json may describe anything.
bool isValidJson(const std::string& file, const ScanOptions& options) {
    try {
        return nlohmann::json::accept(readText(file, maxTextFileBytes, options.encoding));
    } catch (const BadInput&) {
        return false;
    }
}

/// The metadata.csv or metadata.jsonl of a subfolder that `list` reaches into, if there is one.
std::optional<std::string> findTableBelow(const FolderList& list, const std::string& folder) {
    const std::string top = (fs::path(folder) / "").lexically_normal();
    std::set<std::string_view> seen;
    for (std::string_view path : list.named) {
        while ((path = parentPathOf(path)).starts_with(top) && seen.insert(path).second) {
            for (const char* name : {"metadata.csv", "metadata.jsonl"}) {
                if (const std::string table = fmt::format("{}/{}", path, name); FileStatus::of(table))
                    return table.substr(top.size());
            }
        }
    }
    return std::nullopt;
}

/// What the rows of a list come to.
struct RowCounts {
    void add(const ListEntry& row, const std::optional<FileStatus>& status) {
        if (all++ == 0) firstError = fmt::format("{}: {}", row.path, row.error);
        if (!status) return;
        ++found;
        // Frame counts, labels and flags are listed by clip too.
        if (!row.caption || nlohmann::json::accept(*row.caption)) return;
        ++(status->isFolder ? captionedFolders : captionedFiles);
    }

    /// Why the file is no list of captions, if it is not.
    std::optional<std::string> objection() const {
        // A dataset's description may have a key such as "videos", which is a folder by chance.
        if (captionedFiles > 0 || (captionedFolders > 0 && 2 * found > all)) return std::nullopt;
        if (found == 0) return fmt::format("it names no clip that is there ({:.300})", firstError);
        return "it gives no clip a caption";
    }

    int64_t all = 0;
    int64_t found = 0;
    int64_t captionedFiles = 0;
    int64_t captionedFolders = 0;
    std::string firstError = "it is empty";
};

/// Fills in `list.named`. Returns why a file that only has the name of a list is not used as one, if it is
/// not.
std::optional<std::string> readFolderList(FolderList& list, const std::string& folder,
                                          const ScanOptions& options, const ListsAbove& above) {
    const bool isTable = list.reach == Reach::Everything;
    if (!isTable && above.reach == Reach::Everything) return "the metadata list of a folder above decides";
    LoosePaths loosePaths;
    RowCounts rows;
    ListLayout layout;
    try {
        const auto take = [&](ListEntry row) {
            const auto status = locate(row, folder, loosePaths);
            if (!isTable) rows.add(row, status);
            list.named.insert(fs::path(row.path).lexically_normal());
        };
        readClipList(list.path, options, take, &layout);
    } catch (const UndecodableFiles&) {
        return std::nullopt;  // the scan reads it again, and gathers such files
    } catch (const BadInput& error) {
        if (isTable || !isValidJson(list.path, options)) throw;
        return error.what();
    }
    if (isTable) return std::nullopt;
    if (auto objection = rows.objection()) return objection;
    if (options.captionColumn.empty() && normalizedColumnName(layout.captionName) == "name")
        return "it has names, not captions; data.caption_column names the key of those";
    // A clip in two lists would train twice.
    if (std::ranges::any_of(list.named, [&](const std::string& path) { return above.named->contains(path); }))
        return "the list of a folder above names the same clips";
    if (const auto table = findTableBelow(list, folder)) return *table + " decides for clips that it names";
    return std::nullopt;
}

bool isHalfOfPair(const FolderList& list, const ScanOptions& options) {
    try {
        return findPairedLists(list.path, options).has_value();
    } catch (const UndecodableFiles&) {
        return true;
    }
}

}  // namespace

FolderList findFolderList(const std::string& folder, const FolderNames& names, const ScanOptions& options,
                          bool isChosen, const ListsAbove& above, const ListEntrySink& sink) {
    FolderList found;
    for (FolderList& list : candidateLists(folder, names)) {
        const bool isText = lowerExtensionOf(list.path) == ".txt";
        const auto passOver = [&](const std::string& reason) {
            sink({.path = list.path,
                  .error = "it is not read as the folder's list: " + reason,
                  .isWarning = true});
        };
        try {
            if (isText && !isHalfOfPair(list, options)) continue;
            if (!found.path.empty()) {
                // The walk mentions tables.
                if (list.reach != Reach::Everything)
                    passOver(fs::path(found.path).filename().string() + " is");
            } else if (const auto reason = readFolderList(list, folder, options, above)) {
                passOver(*reason);
            } else {
                found = std::move(list);
            }
        } catch (const BadInput& error) {
            if (isChosen) throw;
            sink({.path = list.path, .error = error.what()});
        }
    }
    return found;
}

bool hasFolderList(const std::string& folder, const FolderNames& names, const ScanOptions& options) {
    const std::set<std::string> none;
    const auto ignore = [](const ListEntry&) {};
    try {
        return !findFolderList(folder, names, options, /*isChosen=*/true, {Reach::None, &none}, ignore)
                    .path.empty();
    } catch (const BadInput&) {
        return true;
    }
}

}  // namespace reelsmith
