#include "trainer/dataset/scan/locate.h"

#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <utility>

#include "trainer/base/io/path_hints.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/config.h"
#include "trainer/dataset/file_kind.h"

namespace reelsmith {
namespace {

std::string below(const std::string& root, std::string_view path) {
    if (path.starts_with("~/")) return resolvePath(std::string(path), root);
    while (path.starts_with("./")) path.remove_prefix(2);
    while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
    return path.starts_with('/') ? std::string(path) : (root + '/').append(path);
}

/// What else the author of a list may have meant by `path`.
std::vector<std::string> otherSpellings(const std::string& path, const std::string& page) {
    std::vector<std::string> spellings{replaceAll(path, "\\", "/")};
    spellings.push_back(replaceAll(spellings[0], ",", ", "));  // as cells are trimmed
    if (!page.empty()) spellings.push_back(page + "/" + spellings[0]);
    if (fileKindOf(path) == FileKind::Other) {
        for (size_t i = 0, count = spellings.size(); i < count; ++i)
            spellings.push_back(spellings[i] + ".mp4");
    }
    std::erase(spellings, path);
    return spellings;
}

}  // namespace

std::optional<FileStatus> FileStatus::of(const std::string& path) {
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0) return std::nullopt;
    const bool isLink = S_ISLNK(status.st_mode);
    if (isLink && ::stat(path.c_str(), &status) != 0) return std::nullopt;
    const std::array<int64_t, 7> facts{status.st_size,
                                       status.st_mtim.tv_sec,
                                       status.st_mtim.tv_nsec,
                                       status.st_ctim.tv_sec,
                                       status.st_ctim.tv_nsec,
                                       static_cast<int64_t>(status.st_dev),
                                       static_cast<int64_t>(status.st_ino)};
    // Device and inode differ between hosts and mounts, so they stay out of what is kept.
    const uint64_t version = XXH3_64bits(facts.data(), 5 * sizeof(int64_t));
    const uint64_t stamp = XXH3_64bits_withSeed(path.data(), path.size(), version);
    return FileStatus{S_ISDIR(status.st_mode), isLink, version, stamp,
                      status.st_ino == 0 ? stamp : XXH3_64bits(facts.data(), sizeof facts)};
}

std::optional<FileStatus> locate(ListEntry& entry, const std::string& root, LoosePaths& loosePaths) {
    const auto fail = [&](std::string reason) {
        if (entry.error.empty()) entry.error = std::move(reason);
        return std::nullopt;
    };
    if (entry.path.empty() || entry.path.find('\0') != std::string::npos) return fail("it is not a path");
    if (hasScheme(entry.path)) return fail("it is a URL, and only local files are read; download it first");

    const std::string written = std::exchange(entry.path, below(root, entry.path));
    std::optional<FileStatus> status;
    const auto exists = [&](std::string_view spelling) {
        std::string path = below(root, spelling);
        status = FileStatus::of(path);
        if (status) entry.path = std::move(path);
        return status.has_value();
    };
    // The likeliest first: in a long list, asking for files that are not there would take most of the time.
    if (entry.isVideoId && !entry.page.empty() && exists(entry.page + "/" + written + ".mp4")) return status;
    if ((entry.isVideoId && exists(written + ".mp4")) || exists(written)) return status;
    if (errno != ENOENT)
        return fail(fmt::format("it cannot be read ({})", std::generic_category().message(errno)));
    if (std::ranges::any_of(otherSpellings(written, entry.page), exists)) return status;
    if (const std::string found = loosePaths.find(below(root, replaceAll(written, "\\", "/")));
        !found.empty() && exists(found))
        return status;
    if (written.size() > 2 && written[1] == ':' && (written[2] == '\\' || written[2] == '/')) {
        entry.path = written;
        return fail("it is on a Windows drive; give the path from the list's folder, or from data.root");
    }
    const std::string reason =
        extensionOf(written).empty() ? "it does not exist, with or without .mp4" : "it does not exist";
    // Backslashes between folders are understood here, and a list may have millions of rows that are missing.
    const bool mayHaveHint = written.find_first_of("$%") != std::string::npos || written.starts_with(R"(\\)");
    return fail(mayHaveHint ? withPathHint(reason, entry.path) : reason);
}

}  // namespace reelsmith
