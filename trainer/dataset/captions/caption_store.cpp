#include "trainer/dataset/captions/caption_store.h"

#include <algorithm>
#include <unordered_set>

#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"
#include "trainer/dataset/captions/captions.h"
#include "trainer/dataset/captions/list_edit.h"
#include "trainer/dataset/captions/text_editor.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/scan/locate.h"

namespace reelsmith {
namespace {

std::vector<bool> findSharedStems(const ClipDataset& clips) {
    std::vector<std::pair<size_t, int64_t>> stems(clips.size());
    for (int64_t clip = 0; clip < clips.size(); ++clip) {
        const std::string_view path = clips.scanned(clip).path;
        stems[clip] = {std::hash<std::string_view>()(path.substr(0, path.size() - extensionOf(path).size())),
                       clip};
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
                           bool generated)
    : clips_(std::move(clips)),
      places_(std::make_shared<const std::vector<Place>>(std::move(places))),
      sharesStem_(findSharedStems(*clips_)),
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

bool CaptionStore::goesInRow(int64_t clip) const {
    return isInRow(clip) || (place(clip).origin->layout.captionColumn >= 0 && !existingSidecar(clip));
}

std::vector<std::string> CaptionStore::sidecars(int64_t clip) const {
    const ScannedClip& scanned = clips_->scanned(clip);
    if (scanned.probe.media().mediaType == MediaType::FrameFolder)
        return frameFolderSidecarPaths(std::string(scanned.path));
    const auto files = sidecarPaths(scanned.path);
    return {files.begin(), files.end()};
}

std::optional<std::string> CaptionStore::existingSidecar(int64_t clip) const {
    for (const std::string& file : sidecars(clip)) {
        if (std::error_code absent; fs::is_regular_file(file, absent)) return file;
    }
    return std::nullopt;
}

// A sidecar path that only this clip reads, inside the dataset's folder.
std::string CaptionStore::newSidecar(int64_t clip) const {
    const ScannedClip& scanned = clips_->scanned(clip);
    if (scanned.probe.media().mediaType == MediaType::FrameFolder)
        return fmt::format("{}/caption.txt", scanned.path);
    return sharesStem_[clip] ? fmt::format("{}.txt", scanned.path) : sidecarPaths(scanned.path).front();
}

std::string CaptionStore::fileFor(int64_t clip) const {
    return goesInRow(clip) ? place(clip).origin->list : existingSidecar(clip).value_or(newSidecar(clip));
}

std::optional<std::string> CaptionStore::captionOutsideRow(int64_t clip) const {
    if (const auto file = existingSidecar(clip)) return readSidecar(*file);
    const ProbeRecord probe = clips_->scanned(clip).probe;
    if (probe.media().mediaType == MediaType::Encoded && !probe.details().empty())
        return normalizeCaption(probe.details());
    return place(clip).origin->caption;
}

FilePatch CaptionStore::patchSidecar(int64_t clip, const std::string& caption) const {
    const auto existing = existingSidecar(clip);
    TextEditor editor(existing.value_or(newSidecar(clip)));
    if (caption.starts_with("{\\rtf"))
        throw BadInput("a caption file that starts with {{\\rtf is taken for rich text");
    const std::string_view old = trimmedView(editor.text());
    editor.replace(old, replaceAll(caption, "\n", editor.lineEnd(old)) + (existing ? "" : "\n"));
    return std::move(editor).patch();
}

std::vector<FilePatch> CaptionStore::write(const std::vector<Change>& changes,
                                           const WriteProgress& progress) {
    std::vector<FilePatch> patches;
    std::map<const ClipOrigin*, ListEdit::Changes> rows;
    for (const auto& [clip, typed] : changes) {
        const std::string text = normalizeCaption(typed);
        if (text == caption(clip)) continue;
        if (!readOnlyReason(clip).empty()) throw BadInput("{}", readOnlyReason(clip));
        if (text.find('\0') != std::string::npos || !isUtf8(text))
            throw BadInput("the caption of {} holds binary data, such as a NUL", clips_->clip(clip).name());
        const bool inRow = goesInRow(clip);
        if (!inRow) patches.push_back(patchSidecar(clip, text));
        if (!isInRow(clip) && captionOutsideRow(clip).value_or("") != caption(clip))
            throw ChangedOnDisk(existingSidecar(clip).value_or(newSidecar(clip)));
        if (inRow) {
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
            readSidecar(tempFile);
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
    std::unordered_set<std::string> files;
    for (const FilePatch& patch : patches) files.insert(patch.file);
    const auto isChanged = [&](const std::string& file) { return files.contains(file); };
    const bool onlyLists =
        std::ranges::all_of(files, [&](const auto& file) { return listStamps_.contains(file); });
    std::map<const ClipOrigin*, std::vector<std::optional<std::string>>> rows;
    for (int64_t clip = 0; clip < clips_->size(); ++clip) {
        const ClipOrigin* origin = place(clip).origin.get();
        if (isChanged(origin->list)) {
            if (!rows.contains(origin)) rows[origin] = captionsInRows(*origin);
            if (const auto& cell = rows[origin].at(place(clip).row)) {
                if (!isInRow(clip) || *cell != caption(clip)) edited_[clip] = {cell, true};
                continue;
            }
            if (isInRow(clip)) edited_[clip] = {captionOutsideRow(clip)};
        }
        if (!onlyLists && !isInRow(clip) && std::ranges::any_of(sidecars(clip), isChanged))
            edited_[clip] = {captionOutsideRow(clip)};
    }
}

}  // namespace reelsmith
