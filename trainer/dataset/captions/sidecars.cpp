#include "trainer/dataset/captions/sidecars.h"

#include <unistd.h>

#include <algorithm>

#include "trainer/base/io/files.h"
#include "trainer/base/io/local_file.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/folders/folder_names.h"
#include "trainer/dataset/lists/json_rows.h"
#include "trainer/dataset/undecodable.h"

namespace reelsmith {
namespace {

/// A larger one holds something else, such as keypoints.
constexpr size_t maxJsonSidecarBytes = size_t{1} << 20U;

size_t hashOfName(std::string_view name) {
    return std::hash<std::string_view>()(name);
}

/// The folder and the name.
std::pair<std::string, std::string> splitPath(const std::string& path) {
    return {std::string(parentPathOf(path)), std::string(fileNameOf(path))};
}

}  // namespace

bool isSidecarExtension(std::string_view extension) {
    return extension == ".txt" || extension == ".caption" || extension == ".json";
}

bool isJsonFileName(std::string_view path) {
    return lowerExtensionOf(path) == ".json";
}

std::optional<std::string> captionFolderBeside(const std::string& folder) {
    const auto [parent, name] = splitPath(folder);
    if (name != "videos" && name != "images" && name != "clips") return std::nullopt;
    return parent + "/captions";
}

std::string usualSidecarPath(std::string_view file) {
    return std::string(withoutExtension(file)) + ".txt";
}

std::optional<Caption> readSidecar(const std::string& file, const ScanOptions& options) {
    std::error_code absent;
    if (!fs::is_regular_file(file, absent)) return std::nullopt;
    const bool isJson = isJsonFileName(file);
    if (isJson && (!options.usesCaptions || fs::file_size(file, absent) > maxJsonSidecarBytes))
        return std::nullopt;
    std::string text;
    try {
        text = readText(file, isJson ? maxJsonSidecarBytes : maxCaptionBytes, options.encoding);
    } catch (const UndecodableText&) {
        if (!options.usesCaptions ||
            (isJson && !mayHoldJsonCaption(LocalFile(file).bytes(0, maxJsonSidecarBytes), options)))
            return std::nullopt;
        throw UndecodableFiles({file}, options.encoding);
    }
    if (text.starts_with("{\\rtf")) throw BadInput("{} is rich text; save it as plain text", file);
    try {
        auto caption = isJson ? readJsonCaption(text, options) : Caption{std::move(text)};
        if (caption) caption->text = normalizeCaption(caption->text);
        return caption;
    } catch (const BadInput& error) {
        throw BadInput("cannot read {}: {}", file, error.what());
    }
}

SidecarReader::Listing::Listing(const std::string& folder) {
    if (std::error_code absent; !fs::is_directory(folder + "/", absent)) return;
    std::vector<size_t> clips;  // their names and stems
    std::vector<std::string> texts;
    forEachName(folder + "/", [&](std::string_view name, bool isFolder) {
        if (isFolder || isMediaFileName(name)) {
            clips.push_back(hashOfName(name));
            if (!isFolder) clips.push_back(hashOfName(withoutExtension(name)));
        } else if (isSidecarExtension(asciiLower(trimmed(extensionOf(name))))) {
            texts.emplace_back(name);
        }
    });
    if (texts.empty()) return;
    std::ranges::sort(clips);
    for (const std::string& name : texts) hashes.push_back(hashOfName(name));
    std::ranges::sort(hashes);
    std::erase_if(texts, [&](const std::string& name) {
        return (isSidecarExtension(extensionOf(name)) || name.ends_with(".TXT")) &&
               std::ranges::binary_search(clips, hashOfName(withoutExtension(name)));
    });
    unclaimed = LooseNames(std::move(texts));
}

bool SidecarReader::isMeantFor(const std::string& file, const ClipName& clip) {
    const std::string folded = foldedName(file);
    std::string_view named = folded;
    while (fileKindOf(named) == FileKind::Text) named = trimmedView(withoutExtension(named));
    if (isMediaFileName(named) && extensionOf(named) != extensionOf(foldedName(clip.name))) return false;
    return std::ranges::all_of(clips_.like(clip.folder, clip.name), [&](const std::string& other) {
        return other == clip.stem || withoutExtension(other) == clip.stem;
    });
}

std::optional<Sidecar> SidecarReader::search(const std::string& folder, const ClipName& clip) {
    const std::string& name = clip.name;
    const std::string& stem = clip.stem;
    const auto listing = listings_.get(folder);
    if (listing->hashes.empty()) return std::nullopt;
    const auto read = [&](const std::string& candidate) -> std::optional<Sidecar> {
        if (!std::ranges::binary_search(listing->hashes, hashOfName(candidate))) return std::nullopt;
        std::string file = fmt::format("{}/{}", folder, candidate);
        auto caption = readSidecar(file, options_);
        return caption ? std::optional(Sidecar{std::move(file), *std::move(caption)}) : std::nullopt;
    };
    const auto readLoosely = [&](bool json) {
        std::optional<Sidecar> found;
        for (const std::string& candidate : listing->unclaimed.like(name)) {
            auto sidecar = isJsonFileName(candidate) == json && isMeantFor(candidate, clip) ? read(candidate)
                                                                                            : std::nullopt;
            if (sidecar && found && sidecar->caption.text != found->caption.text) {
                throw BadInput("its caption could be {} or {}; rename one of them to {}.txt",
                               fileNameOf(found->file), candidate, stem);
            }
            if (!found) found = std::move(sidecar);
        }
        return found;
    };
    for (const std::string& exact : {stem + ".txt", stem + ".TXT", name + ".txt", stem + ".caption"}) {
        if (auto sidecar = read(exact)) return sidecar;
    }
    if (auto sidecar = readLoosely(/*json=*/false)) return sidecar;
    for (const std::string& exact : {stem + ".json", name + ".json"}) {
        if (auto sidecar = read(exact)) return sidecar;
    }
    return readLoosely(/*json=*/true);
}

std::optional<Sidecar> SidecarReader::ofFile(const std::string& file) {
    const auto [folder, name] = splitPath(file);
    const ClipName clip{folder, name, std::string(withoutExtension(name))};
    if (auto sidecar = search(folder, clip)) return sidecar;
    if (auto sidecar = search(folder + "/captions", clip)) return sidecar;
    const auto beside = captionFolderBeside(folder);
    return beside ? search(*beside, clip) : std::nullopt;
}

std::optional<Sidecar> SidecarReader::ofFrameFolder(const std::string& folder) {
    const auto [parent, name] = splitPath(folder);
    const auto read = [&](const std::string& file) -> std::optional<Sidecar> {
        auto caption = readSidecar(file, options_);
        return caption ? std::optional(Sidecar{file, *std::move(caption)}) : std::nullopt;
    };
    if (auto sidecar = read(folder + ".txt")) return sidecar;
    if (auto sidecar = read(folder + "/caption.txt")) return sidecar;
    if (const auto [above, parentName] = splitPath(parent); parentName == "frames") {
        if (auto sidecar = search(above + "/text", {parent, name, name})) return sidecar;
    }
    return ::access(parent.c_str(), R_OK) == 0 ? search(parent, {parent, name, name}) : std::nullopt;
}

}  // namespace reelsmith
