#include "trainer/dataset/lists/paired_lists.h"

#include <algorithm>
#include <array>

#include "trainer/base/text/strings.h"
#include "trainer/dataset/captions/sidecars.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/folders/folder_names.h"
#include "trainer/dataset/lists/text_lines.h"
#include "trainer/dataset/scan/locate.h"
#include "trainer/dataset/undecodable.h"

namespace reelsmith {
namespace {

// Both in order of preference: where there are videos, the images are their first frames.
constexpr auto pathListNames =
    std::to_array<std::string_view>({"videos.txt", "video_paths.txt", "video.txt", "images.txt"});
constexpr auto captionListNames =
    std::to_array<std::string_view>({"prompt.txt", "prompts.txt", "captions.txt"});

/// The lines of a file that are not blank.
struct FilledLines {
    struct Line {
        int64_t number;
        std::string text;
    };

    FilledLines(const std::string& file, const std::string& encoding) {
        try {
            LineReader reader(file, encoding);
            for (std::string line; reader.next(line);) {
                if (!isFiller(line)) lines.push_back({reader.number(), trimmed(line)});
            }
            total = reader.number();
        } catch (const UndecodableText&) {
            throw UndecodableFiles({file}, encoding);
        } catch (const BadInput& error) {
            throw BadInput("{}: {}", fs::path(file).filename().string(), error.what());
        }
    }

    template <typename Predicate>
    bool mostly(const Predicate& holds) const {
        return 2 * std::ranges::count_if(lines, holds, &Line::text) >=
               std::max<ptrdiff_t>(std::ssize(lines), 1);
    }

    std::vector<Line> lines;
    int64_t total = 0;  ///< with the blank ones
};

/// Windows' "Copy as path" adds the quotes.
std::string unquotedPath(const std::string& line) {
    return line.size() > 1 && line.starts_with('"') && line.ends_with('"') ? line.substr(1, line.size() - 2)
                                                                           : line;
}

bool isPath(const std::string& line) {
    return isMediaFileName(unquotedPath(line));
}

/// As a row of a table does.
bool startsWithPath(const std::string& line) {
    return isPath(trimmed(line.substr(0, line.find_first_of("\t,;|")))) ||
           isPath(line.substr(0, line.find_first_of(" :")));
}

/// Whether the blank lines among the captions stand for clips that have none.
bool pairByLine(const FilledLines& paths, const FilledLines& captions) {
    return captions.total >= paths.lines.back().number &&
           std::ranges::includes(paths.lines, captions.lines, {}, &FilledLines::Line::number,
                                 &FilledLines::Line::number);
}

bool canPair(const FilledLines& paths, const FilledLines& captions) {
    return paths.lines.size() == captions.lines.size() || pairByLine(paths, captions);
}

bool allHaveCaptionFiles(const FilledLines& paths, const fs::path& folder, const ScanOptions& options) {
    const std::string root = options.root.empty() ? folder.string() : resolvePath(options.root, folder);
    LoosePaths loosePaths;
    SidecarReader sidecars(options);
    int64_t found = 0;
    for (const FilledLines::Line& line : paths.lines) {
        ListEntry entry{.path = unquotedPath(line.text)};
        if (!locate(entry, root, loosePaths)) continue;
        ++found;
        try {
            if (!sidecars.ofFile(entry.path)) return false;
        } catch (const BadInput&) {
            continue;  // it is reported when it is read
        }
    }
    return found > 0;
}

/// A blank line for a clip without a caption, and another caption on two lines, leave as many captions as
/// paths. Gives the first blank line that could be such a one: not where every caption has one after it, or
/// the paths do.
std::optional<int64_t> findStrayBlankLine(const FilledLines& paths, const FilledLines& captions) {
    using Line = FilledLines::Line;
    const auto areApart = [](const Line& a, const Line& b) { return b.number > a.number + 1; };
    const auto before = std::ranges::adjacent_find(captions.lines, areApart);
    if (before == captions.lines.end() ||
        std::ranges::adjacent_find(captions.lines, std::not_fn(areApart)) == captions.lines.end() ||
        std::ranges::equal(paths.lines, captions.lines, {}, &Line::number, &Line::number))
        return std::nullopt;
    return before->number + 1;
}

}  // namespace

bool isPathListName(std::string_view name) {
    return std::ranges::count(pathListNames, asciiLower(std::string(name))) > 0;
}

std::optional<PairedLists> findPairedLists(const fs::path& file, const ScanOptions& options) {
    const std::string own = file.filename();
    const bool hasPaths = isPathListName(own);
    if (!hasPaths && std::ranges::count(captionListNames, asciiLower(own)) == 0) return std::nullopt;
    const FolderNames names(file.parent_path());
    for (const std::string_view wanted : hasPaths ? std::span<const std::string_view>(captionListNames)
                                                  : std::span<const std::string_view>(pathListNames)) {
        const auto other = std::ranges::find(names.files, wanted, asciiLower);
        if (other == names.files.end()) continue;
        PairedLists lists{file, file.parent_path() / *other};
        if (!hasPaths) std::swap(lists.paths, lists.captions);
        // Either may be a clip's caption, or a table with both paths and captions.
        const FilledLines paths(lists.paths, options.encoding);
        if (!paths.mostly(isPath)) continue;
        const FilledLines captions(lists.captions, options.encoding);
        if (captions.mostly(startsWithPath)) continue;
        if (!hasPaths || canPair(paths, captions) ||
            (options.usesCaptions && !allHaveCaptionFiles(paths, file.parent_path(), options)))
            return lists;
    }
    return std::nullopt;
}

std::vector<std::string> readPairedLists(const PairedLists& lists, const std::string& encoding,
                                         const ListEntrySink& sink) {
    const FilledLines paths(lists.paths, encoding);
    const FilledLines captions(lists.captions, encoding);
    if (paths.lines.empty()) throw BadInput("it is empty");
    const bool inOrder = paths.lines.size() == captions.lines.size();
    if (!canPair(paths, captions)) {
        throw BadInput("{} has {} and {} has {}, so they cannot be paired; give each clip one line in both",
                       fs::path(lists.paths).filename().string(), pluralize(std::ssize(paths.lines), "path"),
                       fs::path(lists.captions).filename().string(),
                       pluralize(std::ssize(captions.lines), "caption"));
    }
    auto caption = captions.lines.begin();
    for (const auto& [number, path] : paths.lines) {
        ListEntry entry{.path = unquotedPath(path), .line = number, .captionLine = number};
        if (caption != captions.lines.end() && (inOrder || caption->number == number)) {
            entry.caption = caption->text;
            entry.captionLine = caption++->number;
        }
        sink(std::move(entry));
    }
    const auto blank = inOrder ? findStrayBlankLine(paths, captions) : std::nullopt;
    if (!blank) return {};
    return {
        fmt::format("line {} of {} is blank, and is passed over; if it stands for a clip without a caption, "
                    "another caption has two lines, and those between are on the wrong clips",
                    *blank, fs::path(lists.captions).filename().string())};
}

}  // namespace reelsmith
