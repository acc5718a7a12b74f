#include "trainer/dataset/captions/captions.h"

#include <algorithm>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/scan/folder_names.h"

namespace reelsmith {
namespace {

constexpr size_t maxCachedFolders = 1U << 16U;

std::string_view folderOf(std::string_view file) {
    return file.substr(0, file.rfind('/') + 1);
}

}  // namespace

std::optional<std::string> readSidecar(const std::string& file) {
    std::error_code absent;
    if (!fs::is_regular_file(file, absent)) return std::nullopt;
    const std::string text = readText(file, maxCaptionBytes);
    if (text.starts_with("{\\rtf")) throw BadInput("{} is rich text; save it as plain text", file);
    return normalizeCaption(text);
}

std::string normalizeCaption(std::string_view text) {
    if (text.size() > maxCaptionBytes)
        throw BadInput("its caption is larger than {} KiB", maxCaptionBytes / 1024);
    std::string caption = isAscii(text) ? std::string(text) : replaceAll(toNfc(text), "\u00A0", " ");
    if (caption.find('\r') != std::string::npos)
        caption = replaceAll(replaceAll(caption, "\r\n", "\n"), "\r", "\n");
    if (caption.find('\n') == std::string::npos) return trimmed(caption);
    std::string lines;
    for (const std::string& line : split(caption, '\n')) lines += trimmed(line) + '\n';
    return trimmed(lines);
}

int countWords(std::string_view caption) {
    enum class Run : uint8_t { Space, Marks, Letters };
    int count = 0;
    Run previous = Run::Space;
    for (const unsigned char byte : caption) {
        Run run = std::ispunct(byte) != 0 && byte != '\'' ? Run::Marks : Run::Letters;
        if (byte <= ' ') run = Run::Space;
        const bool isDigit = std::isdigit(byte) != 0;  // each is a token
        // From U+3000 on are scripts without spaces, which take a token or more for each character.
        if ((run != previous && run != Run::Space) || byte >= 0xE3 || isDigit) ++count;
        previous = isDigit ? Run::Space : run;
    }
    return count;
}

std::array<std::string, 4> sidecarPaths(std::string_view file) {
    const std::string stem(file.substr(0, file.size() - extensionOf(file).size()));
    return {stem + ".txt", stem + ".TXT", std::string(file) + ".txt", stem + ".caption"};
}

std::vector<std::string> frameFolderSidecarPaths(const std::string& folder) {
    std::vector<std::string> sidecars{folder + ".txt", folder + "/caption.txt"};
    if (const fs::path path(folder); path.parent_path().filename() == "frames")
        sidecars.push_back((path.parent_path().parent_path() / "text" / path.filename()).string() + ".txt");
    return sidecars;
}

std::optional<std::string> SidecarReader::ofFile(const std::string& file) {
    const auto names = textFilesIn(folderOf(file));
    if (names->empty()) return std::nullopt;
    for (const std::string& sidecar : sidecarPaths(file)) {
        if (!std::ranges::binary_search(*names, std::hash<std::string>()(sidecar))) continue;
        if (auto caption = readSidecar(sidecar)) return caption;
    }
    return std::nullopt;
}

std::optional<std::string> SidecarReader::ofFrameFolder(const std::string& folder) {
    for (const std::string& sidecar : frameFolderSidecarPaths(folder)) {
        if (auto caption = readSidecar(sidecar)) return caption;
    }
    return std::nullopt;
}

std::shared_ptr<const SidecarReader::NameHashes> SidecarReader::textFilesIn(std::string_view folder) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = folders_.find(folder); known != folders_.end()) return known->second;
    NameHashes hashes;
    forEachName(std::string(folder), [&](std::string_view name, bool) {
        if (fileKindOf(name) == FileKind::Text)
            hashes.push_back(std::hash<std::string>()(std::string(folder).append(name)));
    });
    std::ranges::sort(hashes);
    if (folders_.size() == maxCachedFolders) folders_.clear();
    return folders_[std::string(folder)] = std::make_shared<const NameHashes>(std::move(hashes));
}

}  // namespace reelsmith
