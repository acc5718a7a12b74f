#include "trainer/dataset/folders/loose_names.h"

#include <algorithm>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/folders/folder_names.h"

namespace reelsmith {
namespace {

size_t hashOfStem(std::string_view name) {
    return std::hash<std::string>()(foldedStem(name));
}

}  // namespace

std::string foldedName(std::string_view name) {
    if (isAscii(name)) return asciiLower(trimmed(name));
    // macOS puts the narrow one into the names of screen recordings, before AM and PM.
    return trimmed(replaceAll(replaceAll(caseFolded(name), "\u00A0", " "), "\u202F", " "));
}

std::string foldedStem(std::string_view name) {
    const std::string folded = foldedName(name);
    std::string_view stem = folded;
    while (fileKindOf(stem) != FileKind::Other) stem = trimmedView(withoutExtension(stem));
    return std::string(stem);
}

LooseNames::LooseNames(std::vector<std::string> names) {
    byStem_.reserve(names.size());
    for (std::string& name : names) byStem_.emplace_back(hashOfStem(name), "").second = std::move(name);
    std::ranges::sort(byStem_);
}

std::vector<std::string> LooseNames::like(std::string_view name) const {
    std::vector<std::string> names;
    if (byStem_.empty()) return names;
    for (const auto& [hash, found] :
         std::ranges::equal_range(byStem_, hashOfStem(name), {}, &std::pair<size_t, std::string>::first))
        names.push_back(found);
    return names;
}

LoosePaths::Listing::Listing(const std::string& folder) {
    std::vector<std::string> all;
    try {
        forEachName(folder + "/", [&](std::string_view name, bool isFolder) {
            if (isFolder || isMediaFileName(name)) all.emplace_back(name);
        });
    } catch (const BadInput&) {
        return;
    }
    exists = true;
    names = LooseNames(std::move(all));
}

std::string LoosePaths::find(const std::string& path) {
    const size_t slash = path.rfind('/');
    if (slash == std::string::npos) return {};
    std::string folder = path.substr(0, slash);
    auto listing = listings_.get(folder);
    if (!listing->exists) {
        folder = find(folder);
        if (folder.empty()) return {};
        listing = listings_.get(folder);
    }
    const std::string_view name = std::string_view(path).substr(slash + 1);
    const std::vector<std::string> alike = listing->names.like(name);
    if (std::ranges::count(alike, name) > 0) return fmt::format("{}/{}", folder, name);
    const auto only = [&](const auto& matches) {
        return std::ranges::count_if(alike, matches) == 1
                   ? fmt::format("{}/{}", folder, *std::ranges::find_if(alike, matches))
                   : std::string();
    };
    std::string found = only([&](const std::string& other) { return foldedName(other) == foldedName(name); });
    if (!found.empty() || fileKindOf(name) != FileKind::Other) return found;
    return only([](const std::string& other) { return isMediaFileName(other); });
}

}  // namespace reelsmith
