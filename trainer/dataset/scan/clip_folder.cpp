#include "trainer/dataset/scan/clip_folder.h"

#include <algorithm>
#include <set>

#include "trainer/base/errors.h"
#include "trainer/base/io/local_file.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/captions/captions.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/lists/clip_list.h"
#include "trainer/dataset/pose/control_layout.h"
#include "trainer/dataset/scan/locate.h"

namespace reelsmith {
namespace {

bool isMetadataName(const std::string& name) {
    const std::string lower = asciiLower(name);
    return lower == "metadata.csv" || lower == "metadata.jsonl";
}

std::string withoutDigits(std::string name) {
    std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
    return name;
}

std::string_view stemOf(std::string_view name) {
    return name.substr(0, name.size() - extensionOf(name).size());
}

bool isTableName(const std::string& path) {
    const std::string extension = asciiLower(std::string(extensionOf(path)));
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

class FolderWalker {
public:
    FolderWalker(const ScanOptions& options, const ListEntrySink& sink) : options_(options), sink_(sink) {}

    /// `inMetadata`: a folder above has a metadata list, which alone decides what is used.
    void enter(const std::string& folder, bool inMetadata) {
        std::error_code unreadable;
        if (!visited_.insert(fs::canonical(folder, unreadable)).second && !unreadable) return;
        std::optional<FolderNames> names;
        try {
            names.emplace(folder);
        } catch (const BadInput& error) {
            return sink_({.path = folder, .error = error.what()});
        }
        if (holdsFrames(*names, options_) && !inMetadata) return sink_({.path = folder});

        const auto list = std::ranges::find_if(names->files, isMetadataName);
        const std::string metadata = list == names->files.end() ? "" : folder + "/" + *list;
        if (!metadata.empty() && takeMetadata(folder, metadata)) inMetadata = true;
        std::set<std::string_view> videoStems;
        for (const std::string& name : names->files) {
            if (fileKindOf(name) == FileKind::Video) videoStems.insert(stemOf(name));
        }
        // Files and folders go in one order of names.
        std::vector<std::string> all;
        std::ranges::merge(names->files, names->folders, std::back_inserter(all));
        for (const std::string& name : all) {
            const std::string path = fmt::format("{}/{}", folder, name);
            if (path == metadata || (inMetadata && named_.contains(fs::path(path).lexically_normal())))
                continue;
            if (!std::ranges::binary_search(names->folders, name)) {
                takeFile(path, inMetadata, videoStems.contains(stemOf(name)));
            } else if (!holdsControls(*names, name) &&
                       !fs::exists(fs::path(path) / notDataMarker, unreadable)) {
                enter(path, inMetadata);
            }
        }
    }

private:
    /// Returns false if `list` is not a list of clips, which stops the scan only in the folder that was
    /// named.
    bool takeMetadata(const std::string& folder, const std::string& list) {
        try {
            readClipList(list, options_, [&](ListEntry row) {
                locate(row, folder);
                named_.insert(fs::path(row.path).lexically_normal());
            });
        } catch (const BadInput& error) {
            if (visited_.size() == 1) throw;
            sink_({.path = list, .error = error.what()});
            return false;
        }
        sink_({.path = list});
        return true;
    }

    void takeFile(const std::string& path, bool inMetadata, bool sharesAVideosName) {
        const FileKind kind = fileKindOf(path);
        if (isTableName(path))
            return sink_({.path = path,
                          .error = "a list in a folder is not read; to use it, name it as data.path",
                          .isWarning = true});
        if (kind == FileKind::Text) return;
        if (extensionOf(path).empty()) {
            if (isBinary(path))
                sink_({.path = path, .error = "it has no extension; if it is a video, give it one"});
            return;
        }
        const bool mayMove = asciiLower(path).ends_with(".webp");
        if (kind == FileKind::Picture && options_.pictures == "ignore" && !mayMove) return;
        ListEntry entry{.path = path};
        if (kind == FileKind::Picture && sharesAVideosName)
            entry.error = "it has the name of a video beside it, so is taken for its thumbnail";
        if (inMetadata) entry.error = "the folder's metadata list does not name it";
        if (kind == FileKind::Other)
            entry.error = fmt::format("{} is not a kind of video or picture that is read", extensionOf(path));
        sink_(std::move(entry));
    }

    const ScanOptions& options_;
    const ListEntrySink& sink_;
    std::set<std::string> visited_;
    std::set<std::string> named_;
};

}  // namespace

bool holdsFrames(const FolderNames& names, const ScanOptions& options) {
    if (options.pictures == "stills" || options.pictures == "ignore" || !names.folders.empty()) return false;
    std::vector<std::string> pictures;
    for (const std::string& name : names.files) {
        if (fileKindOf(name) == FileKind::Picture) {
            pictures.push_back(name);
        } else if (isMediaFileName(name) || isMetadataName(name)) {
            return false;
        }
    }
    if (pictures.size() < 2) return false;
    const auto isThere = [&](const std::string& name) {
        return std::ranges::binary_search(names.files, name);
    };
    const std::string pattern = withoutDigits(pictures.front());
    return options.pictures == "frames" || std::ranges::all_of(pictures, [&](const std::string& name) {
               return name != pattern && withoutDigits(name) == pattern &&
                      std::ranges::none_of(sidecarPaths(name), isThere);
           });
}

void walkFolder(const std::string& folder, const ScanOptions& options, const ListEntrySink& sink) {
    FolderWalker(options, sink).enter(folder, false);
}

}  // namespace reelsmith
