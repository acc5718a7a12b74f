#include "trainer/dataset/scan/folder_list.h"

#include <algorithm>

#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/lists/clip_list.h"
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

/// Fills in `list.named`. Returns why a file that only has the name of a list is not one, if it is not.
std::optional<std::string> readFolderList(FolderList& list, const std::string& folder,
                                          const ScanOptions& options) {
    LoosePaths loosePaths;
    bool namesAClip = false;
    bool hasCaptions = false;
    std::string firstError = "it is empty";
    try {
        readClipList(list.path, options, [&](ListEntry row) {
            hasCaptions = hasCaptions || row.caption;
            namesAClip = locate(row, folder, loosePaths).has_value() || namesAClip;
            if (list.named.empty()) firstError = fmt::format("{}: {}", row.path, row.error);
            list.named.insert(fs::path(row.path).lexically_normal());
        });
    } catch (const UndecodableFiles&) {
        return std::nullopt;  // the scan reads it again, and gathers such files
    } catch (const BadInput& error) {
        if (list.reach == Reach::Everything || !isValidJson(list.path, options)) throw;
        return error.what();
    }
    if (list.reach == Reach::Everything || (namesAClip && hasCaptions)) return std::nullopt;
    return namesAClip ? "it has no captions"
                      : fmt::format("it names no clip that is there ({:.300})", firstError);
}

bool isHalfOfPair(const FolderList& list, const ScanOptions& options) {
    try {
        return findPairedLists(list.path, options.encoding).has_value();
    } catch (const UndecodableFiles&) {
        return true;
    }
}

}  // namespace

FolderList findFolderList(const std::string& folder, const FolderNames& names, const ScanOptions& options,
                          bool isChosen, const ListEntrySink& sink) {
    FolderList found;
    for (FolderList& list : candidateLists(folder, names)) {
        const bool isText = asciiLower(list.path).ends_with(".txt");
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
            } else if (const auto reason = readFolderList(list, folder, options)) {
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
    try {
        return !findFolderList(folder, names, options, /*isChosen=*/true, [](const ListEntry&) {
                }).path.empty();
    } catch (const BadInput&) {
        return true;
    }
}

}  // namespace reelsmith
