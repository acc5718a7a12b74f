#pragma once

#include <atomic>

#include "trainer/dataset/captions/sidecars.h"
#include "trainer/dataset/pose/control_layout.h"
#include "trainer/dataset/scan/prober.h"
#include "trainer/dataset/scan/scan.h"

namespace reelsmith {

/// The part of a scan that looks at the disk: it finds what an entry names, its caption and its controls, and
/// probes it. Safe to use from several threads.
class Examiner {
public:
    /// A folder or list whose entries are being added.
    struct Source {
        std::string root;
        std::string listName;  ///< empty unless it is a list
        int repeats = 1;
        std::string pictures;
        bool wasReadBefore = false;
        const SourceOptions* options = &defaultSourceOptions;
        std::shared_ptr<ClipOrigin> origin = std::make_shared<ClipOrigin>();

        /// The row's own `pictures` option, or else this source's.
        const std::string& picturesFor(const ListEntry& entry) const {
            return entry.options && !entry.options->pictures.empty() ? entry.options->pictures : pictures;
        }
    };

    /// An entry, and what it turned out to name.
    struct Item {
        enum class Kind : uint8_t {
            Clip,
            Folder,
            Stills,  ///< a folder whose pictures are numbered, but are not frames
            List,
        };

        ListEntry entry;
        int64_t row = 0;
        bool captionInRow = false;
        bool overridesRow = false;  ///< its caption file differs from its row, and is used
        Kind kind = Kind::Clip;
        bool isGuess = false;  ///< taken for frames or for stills by the look of its pictures
        std::optional<ProbeRecord> probe;
        std::unique_ptr<FoundTracks> found;
        std::vector<ScanIssue> companions;  ///< of its frames
        std::string undecodable;            ///< its caption file, if it is that
        /// Its own, if it has cells that apply.
        std::unique_ptr<SourceOptions> options;
        std::string refusal;     ///< why those cells cannot be followed, which stops the scan
        bool wantsMask = false;  ///< its source has masks
        std::string maskPath;    ///< even of one that cannot be used
        Track mask;
    };

    Examiner(const ScanOptions& options, ScanCache& cache)
        : options_(options), prober_(cache, options.isDeep), sidecars_(options) {}

    /// Fills in `item`, or sets the error of its entry.
    void examine(Item& item, const Source& source, const ProbeProgress& progress);
    /// From now on clips get no probe, and only their captions are read.
    void stopProbing() { probes_ = false; }

private:
    void examineFile(Item& item, const FileStatus& status, const Source& source,
                     const ProbeProgress& progress);
    void examineFolder(Item& item, const Source& source, const ProbeProgress& progress);
    void examineControls(Item& item, const ProbeProgress& progress);
    void examineCells(Item& item, const Source& source) const;
    void examineMask(Item& item, const SourceOptions& source, const ProbeProgress& progress);
    Track::ProbeFunction trackProbe(const ProbeProgress& progress);

    const ScanOptions& options_;
    Prober prober_;
    SidecarReader sidecars_;
    LoosePaths loosePaths_;
    std::atomic<bool> probes_ = true;
};

}  // namespace reelsmith
