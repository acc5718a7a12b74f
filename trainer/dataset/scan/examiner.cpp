#include "trainer/dataset/scan/examiner.h"

#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/folders/clip_folder.h"
#include "trainer/dataset/folders/companions.h"
#include "trainer/dataset/sources/loss_masks.h"
#include "trainer/dataset/undecodable.h"

namespace reelsmith {
namespace {

/// A list may name videos with any extension, and the user a list with any.
bool namesList(const std::string& path, const Examiner::Source& source) {
    return source.listName.empty() ? !isMediaFileName(path) : fileKindOf(path) == FileKind::Text;
}

bool wantsSidecar(const ListEntry& entry, const Examiner::Source& source) {
    return !entry.caption || source.origin->prefersSidecars;
}

void useSidecar(Examiner::Item& item, std::optional<Sidecar> sidecar) {
    if (!sidecar) return;
    item.overridesRow = item.entry.caption && item.entry.caption != sidecar->caption.text;
    item.captionInRow = false;
    item.entry.caption = std::move(sidecar->caption.text);
    item.entry.hasAlternatives = sidecar->caption.hasAlternatives;
}

/// What a folder of frames holds besides them.
std::vector<ScanIssue> companionsOfFrames(const std::string& folder, const FolderNames& names) {
    std::vector<ScanIssue> left;
    CompanionFinder finder(folder, names);
    for (const std::string& name : names.files) {
        if (const auto companion = isMediaFileName(name) ? finder.find(name) : std::nullopt)
            left.push_back({fmt::format("{}/{}", folder, name), Companion{companion->role, false}.reason()});
    }
    for (const std::string& name : names.folders)
        left.push_back({fmt::format("{}/{}", folder, name),
                        "it is taken for masks or controls of the frames, by its name"});
    return left;
}

}  // namespace

void Examiner::examine(Item& item, const Source& source, const ProbeProgress& progress) {
    ListEntry& entry = item.entry;
    item.captionInRow = entry.caption.has_value();
    const auto status = locate(entry, source.root, loosePaths_);
    if (!status || !entry.error.empty()) return;
    try {
        if (entry.caption) entry.caption = normalizeCaption(*entry.caption);
        if (!entry.album.empty()) {
            if (!options_.findsControls)
                throw BadInput("a row of several pictures is only for the pose recipe");
        } else if (status->isFolder) {
            examineFolder(item, source, progress);
        } else if (namesList(entry.path, source)) {
            item.kind = Item::Kind::List;
        } else {
            examineFile(item, *status, source, progress);
        }
        if (item.kind == Item::Kind::Clip && options_.findsControls && probes_)
            examineControls(item, progress);
        if (entry.cells) examineCells(item, source);
        if (item.kind == Item::Kind::Clip && item.probe)
            examineMask(item, item.options ? *item.options : *source.options, progress);
    } catch (const UndecodableFiles& error) {
        stopProbing();
        item.undecodable = error.files().front();
    } catch (const BadInput& error) {
        entry.error = error.what();
    }
}

void Examiner::examineFile(Item& item, const FileStatus& status, const Source& source,
                           const ProbeProgress& progress) {
    if (probes_) item.probe = prober_.file(item.entry.path, status, progress);
    if (wantsSidecar(item.entry, source)) useSidecar(item, sidecars_.ofFile(item.entry.path));
}

void Examiner::examineFolder(Item& item, const Source& source, const ProbeProgress& progress) {
    ListEntry& entry = item.entry;
    const FolderNames names(entry.path);
    ScanOptions options = options_;
    const std::string& pictures = options.pictures = source.picturesFor(entry);
    if (pictures != "auto" && pictures != "stills" && pictures != "frames" && pictures != "ignore")
        throw BadInput("its pictures column has \"{}\", not auto, stills, frames or ignore", pictures);
    if (!holdsFrames(entry.path, names, options)) {
        item.kind = Item::Kind::Folder;
        return;
    }
    auto sidecar = sidecars_.ofFrameFolder(entry.path);
    const bool hasSidecar = sidecar.has_value();
    if (wantsSidecar(entry, source)) useSidecar(item, std::move(sidecar));
    if (!probes_) return;

    const FrameFiles files(entry.path, frameNames(names));
    const bool isOpen = pictures == "auto" && !entry.hasRange() && !hasControls(entry.path);
    if (isOpen && !prober_.areFrames(files, hasSidecar || !source.listName.empty())) {
        item.kind = Item::Kind::Stills;
        item.isGuess = true;
        return;
    }
    item.probe = prober_.frames(files, progress);
    if (item.probe->media().mediaType != MediaType::MixedSizeImages) {
        item.isGuess = pictures == "auto" && !hasSidecar;
        item.companions = companionsOfFrames(entry.path, names);
    } else if (pictures == "frames" || entry.caption) {
        throw BadInput("its pictures differ in size, so are not one clip's frames; see data.pictures");
    } else {
        item.kind = Item::Kind::Stills;
    }
}

// Lists of single clips often have columns of these names that mean something else.
void Examiner::examineCells(Item& item, const Source& source) const {
    const SourceCells& cells = *item.entry.cells;
    if (item.kind == Item::Kind::Clip && !cells.areSettings && options_.sourceColumns != "all") return;
    try {
        item.options = std::make_unique<SourceOptions>(source.options->nested(cells, source.root));
    } catch (const BadInput& error) {
        item.refusal = error.what();
        return;
    }
    if (!options_.followsSources && item.options->changesShapesOrLoss()) {
        item.refusal =
            "this recipe cannot give a source its own resolutions, lengths, masks or weight; remove them, "
            "or set data.source_columns to ignore";
    }
}

void Examiner::examineMask(Item& item, const SourceOptions& source, const ProbeProgress& progress) {
    const MediaInfo media = item.probe->media();
    item.wantsMask = !source.masks.empty() && media.mediaType != MediaType::Unusable;
    if (!item.wantsMask) return;
    const std::vector<std::string> found = findMasks(item.entry.path, source.masks, loosePaths_);
    if (found.empty()) return;
    item.maskPath = found.front();
    item.mask = openMask(found, item.entry.path, media, trackProbe(progress));
}

Track::ProbeFunction Examiner::trackProbe(const ProbeProgress& progress) {
    return [this, &progress](const std::string& path) {
        const ProbeRecord record = prober_.track(path, progress);
        return TrackFile{path, {record.media(), std::string(record.details())}, record.stamp()};
    };
}

void Examiner::examineControls(Item& item, const ProbeProgress& progress) {
    if (item.probe && item.probe->media().mediaType == MediaType::Unusable) return;
    auto found = findTracks(item.entry, options_, trackProbe(progress));
    if (!found) return;
    item.found = std::make_unique<FoundTracks>(*std::move(found));
    if (!item.found->tracks.isAlbum) return;
    const TrackFile& first = item.found->tracks.pictures.files.front();
    item.entry.path = first.path;
    item.probe = prober_.track(first.path, progress);
}

}  // namespace reelsmith
