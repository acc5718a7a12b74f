#include "trainer/dataset/clip_folder.h"

#include <algorithm>
#include <set>

#include "trainer/base/errors.h"
#include "trainer/base/strings.h"
#include "trainer/dataset/captions.h"
#include "trainer/dataset/clip_list.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/locate.h"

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

class Walk {
public:
    Walk(const ScanOptions& options, const ListingSink& sink) : options_(options), sink_(sink) {}

    /// `inMetadata`: a folder above has a metadata list, which alone decides what is used.
    void enter(const std::string& folder, bool inMetadata) {
        std::error_code unreadable;
        if (!visited_.insert(fs::canonical(folder, unreadable)).second && !unreadable) return;
        std::optional<FolderNames> names;
        try {
            names.emplace(folder);
        } catch (const BadInput& error) {
            return sink_({.path = folder, .fault = error.what()});
        }
        if (holdsFrames(*names, options_) && !inMetadata) return sink_({.path = folder});

        if (const auto list = std::ranges::find_if(names->files, isMetadataName);
            list != names->files.end()) {
            takeMetadata(folder, folder + "/" + *list);
            inMetadata = true;
        }
        // Files and folders go in one order of names.
        std::vector<std::string> all;
        std::ranges::merge(names->files, names->folders, std::back_inserter(all));
        for (const std::string& name : all) {
            const std::string path = fmt::format("{}/{}", folder, name);
            if (inMetadata && named_.contains(fs::path(path).lexically_normal())) continue;
            if (!std::ranges::binary_search(names->folders, name)) {
                takeFile(path, inMetadata);
            } else if (!fs::exists(fs::path(path) / notDataMarker, unreadable)) {
                enter(path, inMetadata);
            }
        }
    }

private:
    void takeMetadata(const std::string& folder, const std::string& list) {
        readClipList(list, options_, [&](Listing row) {
            locate(row, folder);
            named_.insert(fs::path(row.path).lexically_normal());
        });
        sink_({.path = list});
    }

    void takeFile(const std::string& path, bool inMetadata) {
        const FileKind kind = kindOf(path);
        if (kind == FileKind::Text || extensionOf(path).empty()) return;
        const bool mayMove = asciiLower(path).ends_with(".webp");
        if (kind == FileKind::Picture && options_.pictures == "ignore" && !mayMove) return;
        Listing listing{.path = path};
        if (inMetadata) listing.fault = "the folder's metadata list does not name it";
        if (kind == FileKind::Other)
            listing.fault =
                fmt::format("{} is not a kind of video or picture that is read", extensionOf(path));
        sink_(std::move(listing));
    }

    const ScanOptions& options_;
    const ListingSink& sink_;
    std::set<std::string> visited_;
    std::set<std::string> named_;
};

}  // namespace

bool holdsFrames(const FolderNames& names, const ScanOptions& options) {
    if (options.pictures == "stills" || options.pictures == "ignore" || !names.folders.empty()) return false;
    std::vector<std::string> pictures;
    for (const std::string& name : names.files) {
        if (kindOf(name) == FileKind::Picture) {
            pictures.push_back(name);
        } else if (isFootageName(name) || isMetadataName(name)) {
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
                      std::ranges::none_of(sidecarsOf(name), isThere);
           });
}

void walkFolder(const std::string& folder, const ScanOptions& options, const ListingSink& sink) {
    Walk(options, sink).enter(folder, false);
}

}  // namespace reelsmith
