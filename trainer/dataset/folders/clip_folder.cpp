#include "trainer/dataset/folders/clip_folder.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "trainer/base/errors.h"
#include "trainer/base/io/local_file.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/captions/sidecars.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/folders/companions.h"
#include "trainer/dataset/folders/folder_list.h"
#include "trainer/dataset/pose/control_layout.h"

namespace reelsmith {
namespace {

std::string withoutDigits(std::string name) {
    std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
    return name;
}

bool isTableName(const std::string& path) {
    const std::string extension = lowerExtensionOf(path);
    return extension == ".csv" || extension == ".tsv" || extension == ".jsonl";
}

/// Tells a download that has lost its extension from a README.
bool isBinary(const std::string& path) {
    try {
        return LocalFile(path).bytes(0, 256).find('\0') != std::string::npos;
    } catch (const BadInput&) {
        return false;
    }
}

/// A folder, and what the walk needs to know of its files.
struct WalkedFolder {
    WalkedFolder(const std::string& folder, bool isChosen)
        : names(folder), companions(folder, names, isChosen) {
        for (const std::string& name : names.files) {
            if (fileKindOf(name) == FileKind::Video) videoStems.insert(withoutExtension(name));
        }
    }

    FolderNames names;
    CompanionFinder companions;
    std::set<std::string_view> videoStems;
};

/// What a folder takes from those above it.
struct WalkState {
    FolderList::Reach reach = FolderList::Reach::None;
    std::optional<Companion> companion;  ///< if all that it holds is another clip's
};

class FolderWalker {
public:
    FolderWalker(const ScanOptions& options, const ListEntrySink& sink)
        : options_(options), sink_(sink), sidecars_(options) {}

    void enter(const std::string& folder, WalkState state) {
        std::error_code unreadable;
        const std::string canonical = fs::canonical(folder, unreadable);
        if (!visited_.insert(canonical).second && !unreadable) return;
        const bool isChosen = visited_.size() == 1;
        if (!isChosen && std::ranges::count(options_.reservedFolders, canonical) > 0) return;
        std::optional<WalkedFolder> walked;
        try {
            walked.emplace(folder, isChosen);
        } catch (const BadInput& error) {
            return sink_({.path = folder, .error = error.what()});
        }
        const FolderNames& names = walked->names;
        if (state.reach != FolderList::Reach::Everything && !isListedWithin(folder) &&
            holdsFrames(folder, names, options_)) {
            if (!state.companion) state.companion = walked->companions.find(frameNames(names).front());
            return take({.path = folder}, state, /*isFolder=*/true);
        }

        const FolderList list =
            state.companion ? FolderList() : takeList(folder, names, isChosen, state.reach);
        state.reach = std::max(state.reach, list.reach);
        // Files and folders go in one order of names.
        std::vector<std::string> all;
        std::ranges::merge(names.files, names.folders, std::back_inserter(all));
        for (const std::string& name : all) {
            const std::string path = fmt::format("{}/{}", folder, name);
            if (path == list.path || (!named_.empty() && named_.contains(fs::path(path).lexically_normal())))
                continue;
            if (!std::ranges::binary_search(names.folders, name)) {
                takeFile(path, name, *walked, state);
            } else if (!holdsControls(names, name) &&
                       !fs::exists(fs::path(path) / notDataMarker, unreadable)) {
                enter(path, {state.reach, state.companion ? state.companion : walked->companions.find(name)});
            }
        }
    }

private:
    /// Whether a list above names something in the folder, which is then no clip itself.
    bool isListedWithin(const std::string& folder) const {
        const std::string start = (fs::path(folder) / "").lexically_normal();
        const auto next = named_.lower_bound(start);
        return next != named_.end() && next->starts_with(start);
    }

    FolderList takeList(const std::string& folder, const FolderNames& names, bool isChosen,
                        FolderList::Reach reach) {
        FolderList list = findFolderList(folder, names, options_, isChosen, {reach, &named_}, sink_);
        named_.merge(list.named);
        if (!list.path.empty())
            sink_({.path = list.path, .wasFound = list.reach != FolderList::Reach::Everything});
        return list;
    }

    void takeFile(const std::string& path, const std::string& name, WalkedFolder& folder, WalkState state) {
        const FileKind kind = fileKindOf(name);
        if (isTableName(name))
            return sink_({.path = path,
                          .error = "a list in a folder is not read; to use it, name it as data.path",
                          .isWarning = true});
        if (kind == FileKind::Text) return;
        if (extensionOf(name).empty()) {
            if (isBinary(path))
                sink_({.path = path, .error = "it has no extension; if it is a video, give it one"});
            return;
        }
        const std::string extension = lowerExtensionOf(name);
        const bool mayMove = extension == ".webp" || extension == ".avif";
        if (kind == FileKind::Picture && options_.pictures == "ignore" && !mayMove) return;
        ListEntry entry{.path = path};
        if (kind == FileKind::Picture && folder.videoStems.contains(withoutExtension(name)))
            entry.error = "it has the name of a video beside it, so is taken for its thumbnail";
        if (kind == FileKind::Other)
            entry.error = fmt::format("{} is not a kind of video or picture that is read", extensionOf(name));
        if (kind <= FileKind::Picture && !state.companion) state.companion = folder.companions.find(name);
        take(std::move(entry), state, /*isFolder=*/false);
    }

    void take(ListEntry entry, const WalkState& state, bool isFolder) {
        const auto isCaptioned = [&] {
            try {
                return (isFolder ? sidecars_.ofFrameFolder(entry.path) : sidecars_.ofFile(entry.path))
                    .has_value();
            } catch (const BadInput&) {
                return true;  // it is reported when it is read
            }
        };
        if (!entry.error.empty()) return sink_(std::move(entry));
        if (state.reach == FolderList::Reach::Everything) {
            entry.error = "the folder's metadata list does not name it";
        } else if (state.companion && !(state.companion->isAmbiguous && isCaptioned())) {
            entry.error = state.companion->reason();
        } else if (state.companion) {
            sink_({.path = entry.path,
                   .error = fmt::format(
                       "it is named as the {} of another clip would be, but has a caption, so it trains",
                       state.companion->role),
                   .isWarning = true});
        } else if (state.reach == FolderList::Reach::Uncaptioned && !isCaptioned()) {
            entry.error = "the folder's list does not name it, and it has no caption file";
        }
        sink_(std::move(entry));
    }

    const ScanOptions& options_;
    const ListEntrySink& sink_;
    SidecarReader sidecars_;
    std::set<std::string> visited_;
    std::set<std::string> named_;
};

/// Whether any of the pictures has a caption file in `folder`.
bool hasCaptions(const std::string& folder, const FolderNames& names,
                 const std::vector<std::string>& pictures, const ScanOptions& options) {
    std::optional<LooseNames> byStem;
    bool hasTriedJson = false;  // keypoints come in a file for each frame, so one stands for all
    for (const std::string& name : names.files) {
        if (fileKindOf(name) != FileKind::Text) continue;
        if (!byStem) byStem.emplace(pictures);
        if (byStem->like(name).empty()) continue;
        if (!isJsonFileName(name)) return true;
        try {
            if (!std::exchange(hasTriedJson, true) &&
                readSidecar(fmt::format("{}/{}", folder, name), options))
                return true;
        } catch (const BadInput&) {
            return true;  // it is reported when it is read
        }
    }
    return false;
}

}  // namespace

bool holdsFrames(const std::string& folder, const FolderNames& names, const ScanOptions& options) {
    if (options.pictures == "stills" || options.pictures == "ignore") return false;
    if (!std::ranges::all_of(names.folders, isCompanionFolderName)) return false;
    const auto isOtherClip = [](const std::string& name) {
        return isMediaFileName(name) && fileKindOf(name) != FileKind::Picture;
    };
    if (std::ranges::any_of(names.files, isOtherClip)) return false;
    const std::vector<std::string> pictures = frameNames(names);
    if (pictures.size() < 2 || hasFolderList(folder, names, options)) return false;
    if (options.pictures == "frames") return true;
    const std::string pattern = withoutDigits(pictures.front());
    const auto isNumbered = [&](const std::string& name) {
        return name != pattern && withoutDigits(name) == pattern;
    };
    if (!std::ranges::all_of(pictures, isNumbered) || hasCaptions(folder, names, pictures, options))
        return false;
    const auto beside = captionFolderBeside(folder);
    return !beside || ::access((*beside + "/").c_str(), R_OK) != 0 ||
           !hasCaptions(*beside, FolderNames(*beside), pictures, options);
}

void walkFolder(const std::string& folder, const ScanOptions& options, const ListEntrySink& sink) {
    FolderWalker(options, sink).enter(folder, {});
}

}  // namespace reelsmith
