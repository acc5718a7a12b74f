#pragma once

#include <unordered_map>

#include "trainer/dataset/captions/file_patch.h"
#include "trainer/dataset/captions/sidecars.h"
#include "trainer/dataset/clip_dataset.h"

namespace reelsmith {

/// A dataset's current captions, with edits written back to the lists and sidecar files that hold them. A
/// copy is a snapshot. Writes are atomic, and throw as applyPatches() does.
class CaptionStore {
public:
    /// Where a clip was found.
    struct Place {
        std::shared_ptr<const ClipOrigin> origin;
        int64_t row = 0;
        bool captionInRow = false;
    };
    struct Change {
        int64_t clip = 0;
        std::string caption;
    };

    /// `places` has one for each clip. `generated`: these are demo clips, which are read-only.
    CaptionStore(std::shared_ptr<const ClipDataset> clips, std::vector<Place> places, ScanOptions options,
                 bool generated);

    const ClipDataset& clips() const { return *clips_; }
    /// Empty if it has none.
    std::string_view caption(int64_t clip) const;
    bool lacksCaption(int64_t clip) const;
    const Place& place(int64_t clip) const { return places_->at(clip); }

    /// Why the clip's caption cannot be changed, or nothing.
    std::string_view readOnlyReason(int64_t clip) const;
    /// The list or the caption file that an edit would go to. Touches the disk.
    std::string fileFor(int64_t clip) const;

    /// Returns the patches applied: none if no caption changed.
    std::vector<FilePatch> write(const std::vector<Change>& changes, const WriteProgress& progress = {});
    /// Redoes a write, or undoes it if given the reversed patches.
    void apply(std::span<const FilePatch> patches, const WriteProgress& progress = {});

private:
    struct Edited {
        std::optional<std::string> caption;
        bool inRow = false;
    };

    bool isInRow(int64_t clip) const;
    std::optional<Sidecar> existingSidecar(int64_t clip, SidecarReader& sidecars) const;
    bool goesInRow(int64_t clip, const std::optional<Sidecar>& existing) const;
    std::string newSidecar(int64_t clip) const;
    std::optional<std::string> captionOutsideRow(int64_t clip, const std::optional<Sidecar>& existing) const;
    FilePatch patchSidecar(int64_t clip, const std::string& caption,
                           const std::optional<Sidecar>& existing) const;
    void commit(std::span<const FilePatch> patches, const WriteProgress& progress,
                const TempFileCheck& check);
    void checkUnchanged(const std::string& file) const;
    void reload(std::span<const FilePatch> patches);

    std::shared_ptr<const ClipDataset> clips_;
    std::shared_ptr<const std::vector<Place>> places_;
    std::vector<bool> sharesStem_;  // with another file, as a.mp4 does with a.mov
    ScanOptions options_;
    bool generated_;
    std::map<std::string, uint64_t> listStamps_;
    std::unordered_map<int64_t, Edited> edited_;  // what differs from the scan
};

}  // namespace reelsmith
