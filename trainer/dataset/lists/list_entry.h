#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trainer/dataset/scan_options.h"
#include "trainer/dataset/sources/source_options.h"

namespace reelsmith {

struct ScanIssue {
    std::string path;
    std::string reason;
};

inline constexpr int maxRepeats = 1'000'000;

/// A row of a list, or something found in a folder, before any file is looked at. It may name a clip, or
/// a further folder or list.
struct ListEntry {
    std::string path;
    bool isVideoId = false;  ///< the name of an MP4 file, less its extension
    std::optional<std::string> caption;
    bool hasAlternatives = false;  ///< each line of the caption is one
    int firstFrame = 0;
    std::optional<int> endFrame;  ///< one past the last
    int repeats = 1;
    std::vector<std::string> album;              ///< pictures of one person, in the folder `path`
    std::string page;                            ///< a subfolder that the file may be in: WebVid's page_dir
    std::string root;                            ///< for a further list, where its paths start
    std::shared_ptr<const ScanOptions> options;  ///< for a further list or folder, if its row gives any
    std::shared_ptr<const SourceCells> cells;    ///< likewise
    int64_t line = 0;                            ///< in its list
    int64_t lastLine = 0;                        ///< of a table's row, whose cells may hold line ends
    int64_t captionLine = 0;                     ///< of paired lists, in the one with the captions
    bool wasFound = false;   ///< a list that nobody named, whose captions give way to caption files
    std::string error;       ///< why it is skipped, if it is
    bool isWarning = false;  ///< `error` is only a warning, as the path is no clip

    bool hasRange() const { return firstFrame > 0 || endFrame.has_value(); }
};

/// How a list is written.
struct ListLayout {
    enum class Form : uint8_t {
        Table,
        JsonLines,
        JsonArray,
        JsonObject,  ///< with paths for keys
        Paired,      ///< the captions of PairedLists
    };

    Form form = Form::Table;
    char separator = ',';
    int captionColumn = -1;  ///< -1 if it holds no captions
    std::string captionName;
    std::string pathsFile;  ///< if it is paired
};

using ListEntrySink = std::function<void(ListEntry)>;

}  // namespace reelsmith
