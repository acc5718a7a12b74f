#pragma once

#include <deque>
#include <map>

#include "trainer/dataset/captions/captions.h"
#include "trainer/dataset/lists/list_entry.h"
#include "trainer/dataset/pose/tracks.h"
#include "trainer/dataset/scan/scan_cache.h"
#include "trainer/dataset/scan/scan_progress.h"

namespace reelsmith {

inline constexpr int64_t maxRows = 100'000'000;

/// A usable file or frame folder, or a range of its frames. The views last as long as their Scan.
struct ScannedClip {
    std::string_view path;
    std::string_view captionText;
    ProbeRecord probe;
    int firstFrame = 0;
    int frames = 0;  ///< from there on
    int repeats = 1;
    bool hasCaption = false;
    bool hasAlternatives = false;  ///< each line of the caption is one
    /// Which of its source's resolutions it trains at. A clip is listed once for each, in a row.
    uint8_t resolution = 0;
    /// Null if it has no controls. For an album, all else here is of its first picture.
    const ClipTracks* tracks = nullptr;
    const SourceOptions* source = &defaultSourceOptions;
    const Track* mask = nullptr;  ///< of its loss

    /// Whether it only repeats the clip before it, at another resolution.
    bool isCopy() const { return resolution > 0; }
    std::optional<std::string_view> caption() const {
        return hasCaption ? std::optional(captionText) : std::nullopt;
    }
    bool lacksCaption() const { return !hasCaption && tracks == nullptr && probe.media().textWidth == 0; }
};

struct Scan {
    std::deque<ScannedClip> clips;  ///< in the order of the list, or of names
    std::vector<ScanIssue> skipped;
    std::vector<ScanIssue> warnings;  ///< about clips that are used

    /// Without the copies.
    int64_t clipCount() const {
        return std::ssize(clips) - std::ranges::count_if(clips, &ScannedClip::isCopy);
    }

    /// What the clips' views point into.
    struct Storage {
        std::pmr::monotonic_buffer_resource text;
        std::optional<ScanCache> cache;
        std::deque<ClipTracks> tracks;
        std::deque<SourceOptions> sources;
        std::deque<Track> masks;
    };
    std::unique_ptr<Storage> storage = std::make_unique<Storage>();
};

/// A list or a folder that clips were found in.
struct ClipOrigin {
    std::string list;  ///< empty for a folder
    ScanOptions options;
    uint64_t stamp = 0;              ///< the list's FileStatus::stamp from before it was read
    ListLayout layout;               ///< known once the scan is over
    std::optional<Caption> caption;  ///< for clips without one
    bool prefersSidecars = false;    ///< a caption file is read in place of the list's row
    std::string topFolder;           ///< the outermost folder that was searched to find it, if one was

    /// The caption of a clip that has none of its own.
    std::optional<Caption> defaultCaption(std::string_view path) const;
};

/// Lets an editor follow a scan. Both are optional.
struct ScanCallbacks {
    ScanProgressCallback progress;
    /// Called for each of Scan::clips in turn. `row` counts a list's rows from 0, invalid ones included.
    std::function<void(const std::shared_ptr<const ClipOrigin>&, int64_t row, bool captionInRow)> added;
};

/// Finds the clips that `path` stands for: a folder, a list, one clip or a demo:// address. Those that have
/// not been seen before are indexed or decoded. Throws UndecodableFiles, or BadInput if `path` or a list
/// cannot be read.
Scan scanClips(const std::string& path, const ScanOptions& options, Log& log,
               const ScanCallbacks& callbacks = {});

}  // namespace reelsmith
