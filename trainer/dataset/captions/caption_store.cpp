#include "trainer/dataset/captions/caption_store.h"

#include <algorithm>
#include <unordered_set>

#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"
#include "trainer/dataset/captions/captions.h"
#include "trainer/dataset/captions/json_edit.h"
#include "trainer/dataset/captions/list_edit.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/lists/json_rows.h"
#include "trainer/dataset/lists/json_spans.h"
#include "trainer/dataset/scan/locate.h"

namespace reelsmith {
namespace {

std::vector<bool> findSharedStems(const ClipDataset& clips) {
    std::vector<std::pair<size_t, int64_t>> stems(clips.size());
    for (int64_t clip = 0; clip < clips.size(); ++clip) {
        const std::string_view path = clips.scanned(clip).path;
        stems[clip] = {std::hash<std::string_view>()(withoutExtension(path)), clip};
    }
    std::ranges::sort(stems);
    std::vector<bool> shared(stems.size());
    for (auto first = stems.begin(); first != stems.end();) {
        const auto last =
            std::find_if(first, stems.end(), [&](const auto& stem) { return stem.first != first->first; });
        const bool several = std::any_of(first, last, [&](const auto& stem) {
            return clips.scanned(stem.second).path != clips.scanned(first->second).path;
        });
        for (; first != last; ++first) shared[first->second] = several;
    }
    return shared;
}

uint64_t stampOfCaption(const std::string& file) {
    return FileStatus::of(file).value_or(FileStatus()).stamp;
}

}  // namespace

CaptionStore::CaptionStore(std::shared_ptr<const ClipDataset> clips, std::vector<Place> places,
                           ScanOptions options, bool generated)
    : clips_(std::move(clips)),
      places_(std::make_shared<const std::vector<Place>>(std::move(places))),
      sharesStem_(findSharedStems(*clips_)),
      options_(std::move(options)),
      generated_(generated) {
    for (const Place& place : *places_) {
        if (!place.origin->list.empty()) listStamps_.try_emplace(place.origin->list, place.origin->stamp);
    }
}

std::string_view CaptionStore::caption(int64_t clip) const {
    const auto edited = edited_.find(clip);
    if (edited == edited_.end()) return clips_->scanned(clip).captionText;
    const auto& text = edited->second.caption;
    return text ? std::string_view(*text) : std::string_view();
}

bool CaptionStore::lacksCaption(int64_t clip) const {
    const ScannedClip& scanned = clips_->scanned(clip);
    return caption(clip).empty() && scanned.tracks == nullptr && scanned.probe.media().textWidth == 0;
}

std::string_view CaptionStore::readOnlyReason(int64_t clip) const {
    if (generated_) return "the demo's clips are generated into a cache, where edits would not last";
    if (clips_->scanned(clip).probe.media().textWidth > 0)
        return "the clip holds its own text embedding, which an edit would not change";
    return {};
}

bool CaptionStore::isInRow(int64_t clip) const {
    const auto edited = edited_.find(clip);
    return edited == edited_.end() ? place(clip).captionInRow : edited->second.inRow;
}

std::optional<Sidecar> CaptionStore::existingSidecar(int64_t clip, SidecarReader& sidecars) const {
    const ScannedClip& scanned = clips_->scanned(clip);
    const std::string path(scanned.path);
    if (scanned.probe.media().mediaType == MediaType::FrameFolder) return sidecars.ofFrameFolder(path);
    // The usual file first, which spares a single edit the listing of a large folder.
    const std::string usual = usualSidecarPath(path);
    if (auto caption = readSidecar(usual, options_)) return Sidecar{usual, *std::move(caption)};
    return sidecars.ofFile(path);
}

bool CaptionStore::goesInRow(int64_t clip, const std::optional<Sidecar>& existing) const {
    return isInRow(clip) || (place(clip).origin->layout.captionColumn >= 0 && !existing);
}

// A sidecar path that only this clip reads, inside the dataset's folder.
std::string CaptionStore::newSidecar(int64_t clip) const {
    const ScannedClip& scanned = clips_->scanned(clip);
    if (scanned.probe.media().mediaType == MediaType::FrameFolder)
        return fmt::format("{}/caption.txt", scanned.path);
    return sharesStem_[clip] ? fmt::format("{}.txt", scanned.path) : usualSidecarPath(scanned.path);
}

std::string CaptionStore::fileFor(int64_t clip) const {
    SidecarReader sidecars(options_);
    const auto existing = isInRow(clip) ? std::nullopt : existingSidecar(clip, sidecars);
    if (goesInRow(clip, existing)) return place(clip).origin->list;
    return existing ? existing->file : newSidecar(clip);
}

std::optional<std::string> CaptionStore::captionOutsideRow(int64_t clip,
                                                           const std::optional<Sidecar>& existing) const {
    if (existing) return existing->caption.text;
    const ScannedClip& scanned = clips_->scanned(clip);
    if (scanned.probe.media().mediaType == MediaType::Encoded && !scanned.probe.details().empty())
        return normalizeCaption(scanned.probe.details());
    const auto shared = place(clip).origin->defaultCaption(scanned.path);
    return shared ? std::optional(shared->text) : std::nullopt;
}

FilePatch CaptionStore::patchSidecar(int64_t clip, const std::string& caption,
                                     const std::optional<Sidecar>& existing) const {
    TextEditor editor(existing ? existing->file : newSidecar(clip), options_.encoding);
    const bool isJson = existing && isJsonFileName(existing->file);
    const std::string_view old = isJson ? jsonBody(editor.text()) : trimmedView(editor.text());
    if (!isJson) {
        if (caption.starts_with("{\\rtf"))
            throw BadInput("a caption file that starts with {{\\rtf is taken for rich text");
        editor.replace(old, replaceAll(caption, "\n", editor.lineEnd(old)) + (existing ? "" : "\n"));
    } else if (old.starts_with('{')) {
        JsonEdit(editor).setField(old, jsonCaptionField(old, options_), "caption", caption);
    } else {
        JsonEdit(editor).setValue(old, caption);
    }
    return std::move(editor).patch();
}

std::vector<FilePatch> CaptionStore::write(const std::vector<Change>& changes,
                                           const WriteProgress& progress) {
    std::vector<FilePatch> patches;
    std::map<const ClipOrigin*, ListEdit::Changes> rows;
    SidecarReader sidecars(options_);
    for (const auto& [clip, typed] : changes) {
        const std::string text = normalizeCaption(typed);
        if (text == caption(clip)) continue;
        if (!readOnlyReason(clip).empty()) throw BadInput("{}", readOnlyReason(clip));
        if (text.find('\0') != std::string::npos || !isUtf8(text))
            throw BadInput("the caption of {} holds binary data, such as a NUL", clips_->clip(clip).name());
        const auto existing = isInRow(clip) ? std::nullopt : existingSidecar(clip, sidecars);
        if (!isInRow(clip) && captionOutsideRow(clip, existing).value_or("") != caption(clip))
            throw ChangedOnDisk(existing ? existing->file : newSidecar(clip));
        if (!goesInRow(clip, existing)) {
            patches.push_back(patchSidecar(clip, text, existing));
        } else {
            rows[place(clip).origin.get()][place(clip).row] = {
                isInRow(clip) ? std::optional<std::string>(caption(clip)) : std::nullopt, text};
        }
    }
    std::map<std::string, ListEdit> lists;
    for (const auto& [origin, inList] : rows) {
        checkUnchanged(origin->list);
        ListEdit edit(*origin, inList);
        patches.push_back(edit.patch());
        lists.try_emplace(origin->list, std::move(edit));
    }
    commit(patches, progress, [&](const FilePatch& patch, const fs::path& tempFile) {
        if (const auto list = lists.find(patch.file); list != lists.end())
            return list->second.expectOnlyCaptionsDiffer(tempFile);
        try {
            readSidecar(tempFile, options_);
        } catch (const BadInput&) {
            throw BadInput(
                "with this caption {} could not be read; keep it below {} KiB, and the file in UTF-8",
                patch.file, maxCaptionBytes / 1024);
        }
    });
    return patches;
}

void CaptionStore::apply(std::span<const FilePatch> patches, const WriteProgress& progress) {
    for (const FilePatch& patch : patches) checkUnchanged(patch.file);
    commit(patches, progress, {});
}

void CaptionStore::checkUnchanged(const std::string& file) const {
    const auto known = listStamps_.find(file);
    if (known != listStamps_.end() && known->second != stampOfCaption(file)) throw ChangedOnDisk(file);
}

void CaptionStore::commit(std::span<const FilePatch> patches, const WriteProgress& progress,
                          const TempFileCheck& check) {
    applyPatches(patches, check, progress);
    for (const FilePatch& patch : patches) {
        if (listStamps_.contains(patch.file)) listStamps_[patch.file] = stampOfCaption(patch.file);
    }
    if (!patches.empty()) reload(patches);
}

// From the disk, since a file may serve other clips too, and an empty cell uncovers a caption file.
void CaptionStore::reload(std::span<const FilePatch> patches) {
    std::unordered_set<std::string> lists;
    std::unordered_set<std::string> stems;
    for (const FilePatch& patch : patches) {
        const fs::path file = patch.file;
        if (listStamps_.contains(patch.file)) {
            lists.insert(patch.file);
            continue;
        }
        stems.insert(foldedStem(file.filename().string()));
        if (file.filename() == "caption.txt")
            stems.insert(foldedStem(file.parent_path().filename().string()));
    }
    SidecarReader sidecars(options_);
    std::map<const ClipOrigin*, std::vector<std::optional<std::string>>> rows;
    for (int64_t clip = 0; clip < clips_->size(); ++clip) {
        const ClipOrigin* origin = place(clip).origin.get();
        if (!lists.empty() && lists.contains(origin->list)) {
            if (!rows.contains(origin)) rows[origin] = captionsInRows(*origin);
            const auto& cell = rows[origin].at(place(clip).row);
            if (cell && (isInRow(clip) || !origin->prefersSidecars || !existingSidecar(clip, sidecars))) {
                if (!isInRow(clip) || *cell != caption(clip)) edited_[clip] = {cell, true};
                continue;
            }
            if (isInRow(clip)) edited_[clip] = {captionOutsideRow(clip, existingSidecar(clip, sidecars))};
        }
        if (!stems.empty() && !isInRow(clip) &&
            stems.contains(foldedStem(fileNameOf(clips_->scanned(clip).path))))
            edited_[clip] = {captionOutsideRow(clip, existingSidecar(clip, sidecars))};
    }
}

}  // namespace reelsmith
