#include "trainer/dataset/scan/scan.h"

#include <set>
#include <utility>

#include "trainer/base/parallel.h"
#include "trainer/base/seed.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/config.h"
#include "trainer/dataset/captions/captions.h"
#include "trainer/dataset/demo/demo_clips.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/lists/clip_list.h"
#include "trainer/dataset/pose/control_layout.h"
#include "trainer/dataset/scan/clip_folder.h"
#include "trainer/dataset/scan/prober.h"

namespace reelsmith {
namespace {

constexpr size_t batchSize = 4096;
/// Samples in an epoch, whose order is held in memory.
constexpr int64_t maxEpochSamples = maxRows;
constexpr size_t maxNesting = 8;
/// Lists that each name the next many times multiply, and would take hours to reach maxRows. So beyond an
/// allowance, the rows read may only be a fixed multiple of the distinct rows.
constexpr int64_t rereadAllowance = 100'000;
constexpr int64_t maxAmplification = 100;

/// A folder or list whose entries are being added.
struct Source {
    std::string root;
    std::string listName;  ///< empty unless it is a list
    ScanCache* cache;
    std::optional<std::string> caption;  ///< for clips without one
    int repeats = 1;
    std::string pictures;
    bool wasReadBefore = false;
    std::shared_ptr<ClipOrigin> origin = std::make_shared<ClipOrigin>();
};

/// The row's own `pictures` option, or else that of its list or folder.
const std::string& picturesFor(const ListEntry& entry, const Source& source) {
    return entry.options && !entry.options->pictures.empty() ? entry.options->pictures : source.pictures;
}

/// A list entry, and what it turned out to name.
struct Item {
    enum class Kind : uint8_t { Clip, Folder, List };

    ListEntry entry;
    int64_t row = 0;
    bool captionInRow = false;
    Kind kind = Kind::Clip;
    std::optional<ProbeRecord> probe;
    std::unique_ptr<FoundTracks> found;
    bool isGuess = false;  ///< taken for frames by its file names alone
};

class Scanner {
public:
    Scanner(const ScanOptions& options, Log& log, const ScanCallbacks& callbacks)
        : options_(options), log_(log), callbacks_(callbacks), prober_(log) {}

    Scan run(const std::string& path) && {
        const auto status = FileStatus::of(path);
        if (!status) throw BadInput("cannot read {}: {}", path, std::generic_category().message(errno));
        const std::string folder = status->isFolder ? path : fs::path(path).parent_path().string();
        try {
            addAll({.root = folder, .cache = &cacheOf(folder), .pictures = options_.pictures},
                   [&](const ListEntrySink& sink) {
                       sink({.path = path, .repeats = options_.repeats, .root = options_.root});
                       if (!options_.images.empty())
                           sink({.path = options_.images, .repeats = options_.imageRepeats});
                   });
        } catch (...) {
            closeCaches();  // so that what has been decoded is kept
            throw;
        }
        closeCaches();
        warnAboutDuplicates(path);
        if (frameFolders_ > 0) {
            scan_.warnings.push_back(
                {path, fmt::format("{} of numbered pictures taken for the frames of a clip; "
                                   "if they are stills, set data.pictures to stills",
                                   pluralize(frameFolders_, "folder"))});
        }
        return std::move(scan_);
    }

private:
    ScanCache& cacheOf(const std::string& folder) {
        return scan_.storage->caches.try_emplace(folder, folder, log_).first->second;
    }

    void closeCaches() const {
        for (auto& [name, cache] : scan_.storage->caches) cache.close();
    }

    void warnAboutDuplicates(const std::string& path) {
        std::vector<std::pair<uint64_t, const ScannedClip*>> marks;
        marks.reserve(scan_.clips.size());
        for (const ScannedClip& clip : scan_.clips)
            marks.emplace_back(
                (Seed(static_cast<int64_t>(clip.probe.stamp())) / clip.firstFrame / clip.frames).bits() ^
                    std::hash<std::string_view>()(clip.captionText),
                &clip);
        std::ranges::sort(marks);
        std::vector<std::string> names;
        for (size_t i = 1; i < marks.size(); ++i) {
            if (marks[i].first == marks[i - 1].first)
                names.push_back(fs::path(marks[i].second->path).filename());
        }
        if (names.empty()) return;
        scan_.warnings.push_back(
            {path, fmt::format("{} the same as another, caption and all, so these train more often: {}",
                               pluralize(std::ssize(names), "row") + (names.size() == 1 ? " is" : " are"),
                               joinTruncated(names))});
    }

    /// A batch of entries is examined on other threads while the next is produced, and then added in order.
    void addAll(const Source& source, const std::function<void(const ListEntrySink&)>& produce) {
        std::vector<Item> produced;
        std::future<std::vector<Item>> examined;
        const auto addExamined = [&] {
            if (!examined.valid()) return;
            for (Item& item : examined.get()) add(item, source);
        };
        const auto handOver = [&] {
            addExamined();
            examined = std::async(std::launch::async, [&, batch = std::exchange(produced, {})]() mutable {
                forEachInParallel(batch.size(), [&](size_t i) { examine(batch[i], source); });
                return std::move(batch);
            });
        };
        int64_t row = 0;
        produce([&](ListEntry entry) {
            countRow(source);
            produced.push_back({std::move(entry), row++});
            if (produced.size() == batchSize) handOver();
        });
        handOver();
        addExamined();
    }

    void countRow(const Source& source) {
        if (++rows_ > maxRows) throw BadInput("a dataset may have up to {} rows", formatCount(maxRows));
        distinctRows_ += source.wasReadBefore ? 0 : 1;
        if (rows_ <= rereadAllowance + maxAmplification * distinctRows_) return;
        throw BadInput(
            "the dataset names the same lists or folders so often that its rows come to over {} times "
            "as many; name each once, and give it repeats",
            maxAmplification);
    }

    void examine(Item& item, const Source& source) {
        if (callbacks_.progress) callbacks_.progress(examined_++, rows_);
        ListEntry& entry = item.entry;
        item.captionInRow = entry.caption.has_value();
        const auto status = locate(entry, source.root);
        if (!entry.error.empty()) return;
        try {
            if (entry.caption) entry.caption = normalizeCaption(*entry.caption);
            if (!entry.album.empty()) {
                if (!options_.findsControls)
                    throw BadInput("a row of several pictures is only for the pose recipe");
            } else if (status->isFolder) {
                examineFolder(item, source);
            } else if (isList(entry.path, source)) {
                item.kind = Item::Kind::List;
            } else {
                item.probe = prober_.file(entry.path, *status, *source.cache);
                if (!entry.caption) entry.caption = sidecars_.ofFile(entry.path);
            }
            if (item.kind == Item::Kind::Clip && options_.findsControls) examineControls(item, source);
        } catch (const BadInput& error) {
            entry.error = error.what();
        }
    }

    void examineControls(Item& item, const Source& source) {
        if (item.probe && item.probe->media().mediaType == MediaType::Unusable) return;
        auto found = findTracks(item.entry, options_,
                                [&](const std::string& path) { return prober_.track(path, *source.cache); });
        if (!found) return;
        item.found = std::make_unique<FoundTracks>(*std::move(found));
        if (!item.found->tracks.isAlbum) return;
        const TrackFile& first = item.found->tracks.pictures.files.front();
        item.entry.path = first.path;
        item.probe = prober_.file(first.path, {.stamp = first.stamp, .identity = first.stamp}, *source.cache);
    }

    /// A list may name videos with any extension, and the user a list with any.
    static bool isList(const std::string& path, const Source& source) {
        return source.listName.empty() ? !isMediaFileName(path) : fileKindOf(path) == FileKind::Text;
    }

    void examineFolder(Item& item, const Source& source) {
        ListEntry& entry = item.entry;
        const FolderNames names(entry.path);
        const std::string& pictures = picturesFor(entry, source);
        if (pictures != "auto" && pictures != "stills" && pictures != "frames" && pictures != "ignore")
            throw BadInput("its pictures column has \"{}\", not auto, stills, frames or ignore", pictures);
        if (!holdsFrames(names, {.pictures = pictures})) {
            item.kind = Item::Kind::Folder;
            return;
        }
        item.probe = prober_.frames(FrameFiles(entry.path, names.pictures()), *source.cache);
        const auto sidecar = SidecarReader::ofFrameFolder(entry.path);
        if (!entry.caption) entry.caption = sidecar;
        item.isGuess = pictures == "auto" && !sidecar;
        if (item.probe->media().mediaType != MediaType::MixedSizeImages) return;
        if (pictures == "frames" || entry.caption)
            throw BadInput("its pictures differ in size, so are not one clip's frames; see data.pictures");
        item.kind = Item::Kind::Folder;
    }

    void add(Item& item, const Source& source) {
        ListEntry& entry = item.entry;
        if (entry.isWarning) return scan_.warnings.push_back({entry.path, entry.error});
        if (!entry.error.empty()) return skip(entry, source);
        try {
            if (int64_t{entry.repeats} * source.repeats > maxRepeats)
                throw BadInput("its repeat counts multiply to more than {}", formatCount(maxRepeats));
            entry.repeats *= source.repeats;
            frameFolders_ += item.kind == Item::Kind::Clip && item.isGuess ? 1 : 0;
            item.kind == Item::Kind::Clip ? addClip(item, *item.probe, source) : expectNewSource(entry);
        } catch (const BadInput& error) {
            entry.error = error.what();
            return skip(entry, source);
        }
        if (item.kind != Item::Kind::Clip) return addSource(item, source);
        if (epochSamples_ > maxEpochSamples)
            throw BadInput(
                "with its repeats, an epoch has more than {} clips, which is the limit; divide all the "
                "repeats by the same number",
                formatCount(maxEpochSamples));
    }

    void skip(const ListEntry& entry, const Source& source) {
        const std::string where =
            entry.line > 0 ? fmt::format(" ({}, line {})", source.listName, entry.line) : "";
        scan_.skipped.push_back({entry.path.empty() ? source.listName : entry.path, entry.error + where});
    }

    void expectNewSource(const ListEntry& entry) const {
        if (entry.hasRange()) throw BadInput("a start or end frame is given, but it is not one clip");
        const auto isSame = [&](const std::string& open) {
            std::error_code unreadable;
            return fs::equivalent(open, entry.path, unreadable);
        };
        if (std::ranges::any_of(open_, isSame)) throw BadInput("it would include itself");
        if (open_.size() == maxNesting) throw BadInput("lists may be nested {} deep", maxNesting);
    }

    void addSource(Item& item, const Source& outer) {
        ListEntry& entry = item.entry;
        const std::string& path = entry.path;
        const bool isFolder = item.kind == Item::Kind::Folder;
        const std::string folder = isFolder ? path : fs::path(path).parent_path().string();
        const FileStatus status = FileStatus::of(path).value_or(FileStatus());
        const Source source{
            .root = entry.root.empty() ? folder : resolvePath(replaceAll(entry.root, "\\", "/"), outer.root),
            .listName = isFolder ? "" : fs::path(path).filename().string(),
            .cache = item.probe ? outer.cache : &cacheOf(folder),
            .caption = entry.caption ? entry.caption : outer.caption,
            .repeats = entry.repeats,
            .pictures = picturesFor(entry, outer),
            .wasReadBefore = !read_.insert(status.identity).second};
        // The user's names for columns are those of the list that the user named.
        ScanOptions options = outer.listName.empty() ? options_ : ScanOptions();
        if (entry.options) options = *entry.options;
        options.pictures = source.pictures;
        source.origin->caption = source.caption;
        if (!isFolder) {
            source.origin->list = path;
            source.origin->options = options;
            source.origin->stamp = status.stamp;
        }
        const size_t before = scan_.clips.size() + scan_.skipped.size();
        open_.push_back(path);
        addAll(source, [&](const ListEntrySink& sink) {
            if (item.probe) {  // pictures that proved to be stills
                for (const std::string& name : FolderNames(path).pictures())
                    sink({.path = fmt::format("{}/{}", path, name)});
            } else if (isFolder) {
                walkFolder(path, options, sink);
            } else {
                for (std::string& warning : readClipList(path, options, sink, &source.origin->layout))
                    scan_.warnings.push_back({path, std::move(warning)});
            }
        });
        open_.pop_back();
        if (!open_.empty() && before == scan_.clips.size() + scan_.skipped.size()) {
            entry.error = "there are no clips in it";
            skip(entry, outer);
        }
    }

    void addClip(Item& item, ProbeRecord probe, const Source& source) {
        ListEntry& entry = item.entry;
        const MediaInfo media = probe.media();
        if (media.mediaType == MediaType::Unusable) throw BadInput("{}", probe.details());
        const bool isStill = media.frames == 1 && fileKindOf(entry.path) == FileKind::Picture;
        if (isStill && source.pictures == "ignore" && source.listName.empty()) return;
        if (media.mediaType == MediaType::Encoded) {
            if (entry.hasRange()) throw BadInput("a start or end frame is given, but it is pre-encoded");
            if (!entry.caption && !probe.details().empty()) entry.caption = normalizeCaption(probe.details());
        }
        if (entry.firstFrame >= media.frames)
            throw BadInput("it has {}, so cannot start at frame {}", pluralize(media.frames, "frame"),
                           entry.firstFrame);
        const int end = entry.endFrame.value_or(media.frames);
        if (end > media.frames) {
            scan_.warnings.push_back(
                {entry.path, fmt::format("it ends after {}, before the list's end frame {}",
                                         pluralize(media.frames, "frame"), end)});
        }
        if (media.damaged) {
            scan_.warnings.push_back(
                {entry.path,
                 fmt::format("it is damaged or cut short; the {} that decode are used, and may show it",
                             pluralize(media.frames, "frame"))});
        }
        const auto& caption = entry.caption ? entry.caption : source.caption;
        scan_.clips.push_back({.path = keep(entry.path),
                               .captionText = caption ? keep(*caption) : std::string_view(),
                               .probe = probe,
                               .firstFrame = entry.firstFrame,
                               .frames = std::min(end, media.frames) - entry.firstFrame,
                               .repeats = entry.repeats,
                               .hasCaption = caption.has_value(),
                               .tracks = item.found ? keep(std::move(*item.found)) : nullptr});
        epochSamples_ += entry.repeats;
        if (callbacks_.added) callbacks_.added(source.origin, item.row, item.captionInRow);
    }

    const ClipTracks* keep(FoundTracks found) {
        std::ranges::move(found.skipped, std::back_inserter(scan_.skipped));
        for (ScanIssue& warning : found.warnings) {
            if (controlWarnings_.insert(warning.path + warning.reason).second)
                scan_.warnings.push_back(std::move(warning));
        }
        return &scan_.storage->tracks.emplace_back(std::move(found.tracks));
    }

    std::string_view keep(std::string_view text) const {
        auto* copy = static_cast<char*>(scan_.storage->text.allocate(std::max<size_t>(text.size(), 1), 1));
        std::ranges::copy(text, copy);
        return {copy, text.size()};
    }

    const ScanOptions& options_;
    Log& log_;
    const ScanCallbacks& callbacks_;
    Scan scan_;
    Prober prober_;
    SidecarReader sidecars_;
    std::set<std::string> controlWarnings_;
    std::vector<std::string> open_;  // the sources being read, outermost first
    std::set<uint64_t> read_;        // the identities of all sources so far
    std::atomic<int64_t> rows_ = 0;
    int64_t distinctRows_ = 0;
    int64_t epochSamples_ = 0;
    std::atomic<int64_t> examined_ = 0;
    int64_t frameFolders_ = 0;  // taken for frames by their file names alone
};

}  // namespace

Scan scanClips(const std::string& path, const ScanOptions& options, Log& log,
               const ScanCallbacks& callbacks) {
    return Scanner(options, log, callbacks)
        .run(hasScheme(path) ? demoClips(path).string() : resolvePath(path, "."));
}

}  // namespace reelsmith
