#include "trainer/dataset/lists/paired_lists.h"

#include <algorithm>
#include <array>

#include "trainer/base/text/strings.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/lists/text_lines.h"
#include "trainer/dataset/scan/folder_names.h"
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

    std::vector<Line> lines;
    int64_t total = 0;  ///< with the blank ones
};

/// Windows' "Copy as path" adds the quotes.
std::string unquotedPath(const std::string& line) {
    return line.size() > 1 && line.starts_with('"') && line.ends_with('"') ? line.substr(1, line.size() - 2)
                                                                           : line;
}

/// Whether the blank lines among the captions stand for clips that have none.
bool pairByLine(const FilledLines& paths, const FilledLines& captions) {
    return captions.total >= paths.lines.back().number &&
           std::ranges::includes(paths.lines, captions.lines, {}, &FilledLines::Line::number,
                                 &FilledLines::Line::number);
}

}  // namespace

bool isPathListName(std::string_view name) {
    return std::ranges::count(pathListNames, asciiLower(std::string(name))) > 0;
}

std::optional<PairedLists> findPairedLists(const fs::path& file, const std::string& encoding) {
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
        // It may be the caption of videos.mp4, or a table with captions of its own.
        const auto paths = FilledLines(lists.paths, encoding).lines;
        const auto isPath = [](const FilledLines::Line& line) {
            return isMediaFileName(unquotedPath(line.text));
        };
        if (2 * std::ranges::count_if(paths, isPath) >= std::max<ptrdiff_t>(std::ssize(paths), 1))
            return lists;
    }
    return std::nullopt;
}

void readPairedLists(const PairedLists& lists, const std::string& encoding, const ListEntrySink& sink) {
    const FilledLines paths(lists.paths, encoding);
    const FilledLines captions(lists.captions, encoding);
    if (paths.lines.empty()) throw BadInput("it is empty");
    const bool inOrder = paths.lines.size() == captions.lines.size();
    if (!inOrder && !pairByLine(paths, captions)) {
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
}

}  // namespace reelsmith
