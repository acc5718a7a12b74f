#include "trainer/dataset/folders/folder_names.h"

#include <dirent.h>

#include <algorithm>
#include <array>
#include <memory>

#include "trainer/base/errors.h"
#include "trainer/base/io/files.h"
#include "trainer/dataset/file_kind.h"

namespace reelsmith {
namespace {

constexpr std::array<std::string_view, 6> systemFileNames{"lost+found", "__MACOSX",    "@eaDir",
                                                          "Thumbs.db",  "desktop.ini", "$RECYCLE.BIN"};
constexpr std::string_view digits = "0123456789";

/// With every number padded to one width.
std::string sortKey(std::string_view name) {
    constexpr size_t width = 24;
    std::string key;
    while (!name.empty()) {
        const size_t length = std::min(name.find_first_not_of(digits), name.size());
        if (length > 0) key.append(width - std::min(width, length), '0');
        key += name.substr(0, std::max<size_t>(length, 1));
        name.remove_prefix(std::max<size_t>(length, 1));
    }
    return key;
}

}  // namespace

// Not fs::directory_iterator, whose paths take several times as long to make as the listing itself.
void forEachName(const std::string& folder, const std::function<void(std::string_view, bool)>& visit) {
    const auto close = [](DIR* open) { ::closedir(open); };
    const std::unique_ptr<DIR, decltype(close)> listing(::opendir(folder.c_str()));
    while (listing) {
        errno = 0;
        const dirent* entry = ::readdir(listing.get());
        if (entry == nullptr && errno == 0) return;
        if (entry == nullptr) break;
        const std::string_view name = entry->d_name;
        if (name.starts_with('.') || std::ranges::count(systemFileNames, name) > 0) continue;
        std::error_code brokenLink;
        const bool unsure = entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN;
        visit(name, unsure ? fs::is_directory(fs::path(folder) / name, brokenLink) : entry->d_type == DT_DIR);
    }
    throw BadInput("the folder cannot be listed ({})", std::generic_category().message(errno));
}

FolderNames::FolderNames(const std::string& folder) {
    forEachName(folder, [&](std::string_view name, bool isFolder) {
        (isFolder ? folders : files).emplace_back(name);
    });
    std::ranges::sort(files);
    std::ranges::sort(folders);
}

std::vector<std::string> FolderNames::pictures() const {
    return inOrder([](std::string_view name) { return fileKindOf(name) == FileKind::Picture; });
}

std::vector<std::string> FolderNames::inOrder(bool (*chosen)(std::string_view)) const {
    std::vector<std::pair<std::string, std::string>> keyed;
    for (const std::string& name : files) {
        if (chosen(name)) keyed.emplace_back(sortKey(name), name);
    }
    std::ranges::sort(keyed);
    std::vector<std::string> names;
    names.reserve(keyed.size());
    for (auto& [key, name] : keyed) names.push_back(std::move(name));
    return names;
}

}  // namespace reelsmith
