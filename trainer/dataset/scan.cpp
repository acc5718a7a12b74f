#include "trainer/dataset/scan.h"

#include <set>
#include <utility>

#include "trainer/base/parallel.h"
#include "trainer/base/seed.h"
#include "trainer/base/strings.h"
#include "trainer/config/config.h"
#include "trainer/dataset/captions.h"
#include "trainer/dataset/clip_folder.h"
#include "trainer/dataset/clip_list.h"
#include "trainer/dataset/control_layout.h"
#include "trainer/dataset/demo_clips.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/prober.h"

namespace reelsmith {
namespace {

constexpr size_t batchSize = 4096;
/// In an epoch, whose order is held in memory.
constexpr int64_t mostVisits = mostRows;
constexpr size_t deepestNesting = 8;
/// Lists that each name the next many times multiply, and would take hours to reach mostRows. So beyond an
/// allowance, the rows that are read may be only so many times those that are written.
constexpr int64_t rereadAllowance = 100'000;
constexpr int64_t mostAmplification = 100;

/// A folder or list whose listings are being added.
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

/// A row's own choice, or else that of what it is in.
const std::string& picturesFor(const Listing& listing, const Source& source) {
    return listing.options && !listing.options->pictures.empty() ? listing.options->pictures
                                                                 : source.pictures;
}

/// A listing, and what it turned out to name.
struct Item {
    enum class Kind : uint8_t { Clip, Folder, List };

    Listing listing;
    int64_t row = 0;
    bool captionInRow = false;
    Kind kind = Kind::Clip;
    std::optional<ProbeRecord> probe;
    std::unique_ptr<FoundTracks> found;
    bool isGuess = false;  ///< a folder that nothing but its pictures' names shows to be frames
};

class Scanner {
public:
    Scanner(const ScanOptions& options, Log& log, const ScanWatcher& watcher)
        : options_(options), log_(log), watcher_(watcher), prober_(log) {}

    Scan run(const std::string& path) && {
        const auto status = FileStatus::of(path);
        if (!status) throw BadInput("cannot read {}: {}", path, std::generic_category().message(errno));
        const std::string folder = status->isFolder ? path : fs::path(path).parent_path().string();
        try {
            addAll({.root = folder, .cache = &cacheOf(folder), .pictures = options_.pictures},
                   [&](const ListingSink& sink) {
                       sink({.path = path, .repeats = options_.repeats, .root = options_.root});
                       if (!options_.images.empty())
                           sink({.path = options_.images, .repeats = options_.imageRepeats});
                   });
        } catch (...) {
            closeCaches();  // so that what has been decoded is kept
            throw;
        }
        closeCaches();
        remarkOnTwins(path);
        if (frameFolders_ > 0) {
            scan_.remarks.push_back(
                {path, fmt::format("{} of numbered pictures taken for the frames of a clip; "
                                   "if they are stills, set data.pictures to stills",
                                   counted(frameFolders_, "folder"))});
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

    void remarkOnTwins(const std::string& path) {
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
        scan_.remarks.push_back(
            {path, fmt::format("{} the same as another, caption and all, so these train more often: {}",
                               counted(std::ssize(names), "row") + (names.size() == 1 ? " is" : " are"),
                               firstFew(names))});
    }

    /// A batch of listings is examined on other threads while the next is produced, and then added in order.
    void addAll(const Source& source, const std::function<void(const ListingSink&)>& produce) {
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
        produce([&](Listing listing) {
            countRow(source);
            produced.push_back({std::move(listing), row++});
            if (produced.size() == batchSize) handOver();
        });
        handOver();
        addExamined();
    }

    void countRow(const Source& source) {
        if (++rows_ > mostRows) throw BadInput("a dataset may have up to {} rows", withCommas(mostRows));
        distinctRows_ += source.wasReadBefore ? 0 : 1;
        if (rows_ <= rereadAllowance + mostAmplification * distinctRows_) return;
        throw BadInput(
            "the dataset names the same lists or folders so often that its rows come to over {} times "
            "as many; name each once, and give it repeats",
            mostAmplification);
    }

    void examine(Item& item, const Source& source) {
        if (watcher_.progress) watcher_.progress(examined_++, rows_);
        Listing& listing = item.listing;
        item.captionInRow = listing.caption.has_value();
        const auto status = locate(listing, source.root);
        if (!listing.fault.empty()) return;
        try {
            if (listing.caption) listing.caption = tidyCaption(*listing.caption);
            if (!listing.album.empty()) {
                if (!options_.findsControls)
                    throw BadInput("a row of several pictures is only for the pose recipe");
            } else if (status->isFolder) {
                examineFolder(item, source);
            } else if (isList(listing.path, source)) {
                item.kind = Item::Kind::List;
            } else {
                item.probe = prober_.file(listing.path, *status, *source.cache);
                if (!listing.caption) listing.caption = sidecars_.ofFile(listing.path);
            }
            if (item.kind == Item::Kind::Clip && options_.findsControls) examineControls(item, source);
        } catch (const BadInput& error) {
            listing.fault = error.what();
        }
    }

    void examineControls(Item& item, const Source& source) {
        if (item.probe && item.probe->footage().medium == Medium::Unusable) return;
        auto found = findTracks(item.listing, options_,
                                [&](const std::string& path) { return prober_.track(path, *source.cache); });
        if (!found) return;
        item.found = std::make_unique<FoundTracks>(*std::move(found));
        if (!item.found->tracks.isAlbum) return;
        const TrackFile& first = item.found->tracks.pictures.files.front();
        item.listing.path = first.path;
        item.probe = prober_.file(first.path, {.stamp = first.stamp, .identity = first.stamp}, *source.cache);
    }

    /// A list may name videos with any extension, and the user a list with any.
    static bool isList(const std::string& path, const Source& source) {
        return source.listName.empty() ? !isFootageName(path) : kindOf(path) == FileKind::Text;
    }

    void examineFolder(Item& item, const Source& source) {
        Listing& listing = item.listing;
        const FolderNames names(listing.path);
        const std::string& pictures = picturesFor(listing, source);
        if (pictures != "auto" && pictures != "stills" && pictures != "frames" && pictures != "ignore")
            throw BadInput("its pictures column has \"{}\", not auto, stills, frames or ignore", pictures);
        if (!holdsFrames(names, {.pictures = pictures})) {
            item.kind = Item::Kind::Folder;
            return;
        }
        item.probe = prober_.frames(FrameFiles(listing.path, names.pictures()), *source.cache);
        const auto sidecar = SidecarReader::ofFrameFolder(listing.path);
        if (!listing.caption) listing.caption = sidecar;
        item.isGuess = pictures == "auto" && !sidecar;
        if (item.probe->footage().medium != Medium::UnlikePictures) return;
        if (pictures == "frames" || listing.caption)
            throw BadInput("its pictures differ in size, so are not one clip's frames; see data.pictures");
        item.kind = Item::Kind::Folder;
    }

    void add(Item& item, const Source& source) {
        Listing& listing = item.listing;
        if (listing.isRemark) return scan_.remarks.push_back({listing.path, listing.fault});
        if (!listing.fault.empty()) return skip(listing, source);
        try {
            if (int64_t{listing.repeats} * source.repeats > mostRepeats)
                throw BadInput("its repeat counts multiply to more than {}", withCommas(mostRepeats));
            listing.repeats *= source.repeats;
            frameFolders_ += item.kind == Item::Kind::Clip && item.isGuess ? 1 : 0;
            item.kind == Item::Kind::Clip ? addClip(item, *item.probe, source) : expectNewSource(listing);
        } catch (const BadInput& error) {
            listing.fault = error.what();
            return skip(listing, source);
        }
        if (item.kind != Item::Kind::Clip) return addSource(item, source);
        if (visits_ > mostVisits)
            throw BadInput(
                "with its repeats, an epoch has more than {} clips, which is the limit; divide all the "
                "repeats by the same number",
                withCommas(mostVisits));
    }

    void skip(const Listing& listing, const Source& source) {
        const std::string where =
            listing.line > 0 ? fmt::format(" ({}, line {})", source.listName, listing.line) : "";
        scan_.skipped.push_back(
            {listing.path.empty() ? source.listName : listing.path, listing.fault + where});
    }

    void expectNewSource(const Listing& listing) const {
        if (listing.hasRange()) throw BadInput("a start or end frame is given, but it is not one clip");
        const auto isSame = [&](const std::string& open) {
            std::error_code unreadable;
            return fs::equivalent(open, listing.path, unreadable);
        };
        if (std::ranges::any_of(open_, isSame)) throw BadInput("it would include itself");
        if (open_.size() == deepestNesting) throw BadInput("lists may be nested {} deep", deepestNesting);
    }

    void addSource(Item& item, const Source& outer) {
        Listing& listing = item.listing;
        const std::string& path = listing.path;
        const bool isFolder = item.kind == Item::Kind::Folder;
        const std::string folder = isFolder ? path : fs::path(path).parent_path().string();
        const FileStatus status = FileStatus::of(path).value_or(FileStatus());
        const Source source{.root = listing.root.empty()
                                        ? folder
                                        : resolvePath(replaceAll(listing.root, "\\", "/"), outer.root),
                            .listName = isFolder ? "" : fs::path(path).filename().string(),
                            .cache = item.probe ? outer.cache : &cacheOf(folder),
                            .caption = listing.caption ? listing.caption : outer.caption,
                            .repeats = listing.repeats,
                            .pictures = picturesFor(listing, outer),
                            .wasReadBefore = !read_.insert(status.identity).second};
        // The user's names for columns are those of the list that the user named.
        ScanOptions options = outer.listName.empty() ? options_ : ScanOptions();
        if (listing.options) options = *listing.options;
        options.pictures = source.pictures;
        source.origin->caption = source.caption;
        if (!isFolder) {
            source.origin->list = path;
            source.origin->options = options;
            source.origin->stamp = status.stamp;
        }
        const size_t before = scan_.clips.size() + scan_.skipped.size();
        open_.push_back(path);
        addAll(source, [&](const ListingSink& sink) {
            if (item.probe) {  // pictures that proved to be stills
                for (const std::string& name : FolderNames(path).pictures())
                    sink({.path = fmt::format("{}/{}", path, name)});
            } else if (isFolder) {
                walkFolder(path, options, sink);
            } else {
                for (std::string& remark : readClipList(path, options, sink, &source.origin->layout))
                    scan_.remarks.push_back({path, std::move(remark)});
            }
        });
        open_.pop_back();
        if (!open_.empty() && before == scan_.clips.size() + scan_.skipped.size()) {
            listing.fault = "there are no clips in it";
            skip(listing, outer);
        }
    }

    void addClip(Item& item, ProbeRecord probe, const Source& source) {
        Listing& listing = item.listing;
        const Footage footage = probe.footage();
        if (footage.medium == Medium::Unusable) throw BadInput("{}", probe.details());
        const bool isStill = footage.frames == 1 && kindOf(listing.path) == FileKind::Picture;
        if (isStill && source.pictures == "ignore" && source.listName.empty()) return;
        if (footage.medium == Medium::Encoded) {
            if (listing.hasRange()) throw BadInput("a start or end frame is given, but it is pre-encoded");
            if (!listing.caption && !probe.details().empty()) listing.caption = tidyCaption(probe.details());
        }
        if (listing.firstFrame >= footage.frames)
            throw BadInput("it has {}, so cannot start at frame {}", counted(footage.frames, "frame"),
                           listing.firstFrame);
        const int end = listing.endFrame.value_or(footage.frames);
        if (end > footage.frames) {
            scan_.remarks.push_back(
                {listing.path, fmt::format("it ends after {}, before the list's end frame {}",
                                           counted(footage.frames, "frame"), end)});
        }
        if (footage.damaged) {
            scan_.remarks.push_back(
                {listing.path,
                 fmt::format("it is damaged or cut short; the {} that decode are used, and may show it",
                             counted(footage.frames, "frame"))});
        }
        const auto& caption = listing.caption ? listing.caption : source.caption;
        scan_.clips.push_back({.path = keep(listing.path),
                               .captionText = caption ? keep(*caption) : std::string_view(),
                               .probe = probe,
                               .firstFrame = listing.firstFrame,
                               .frames = std::min(end, footage.frames) - listing.firstFrame,
                               .repeats = listing.repeats,
                               .hasCaption = caption.has_value(),
                               .tracks = item.found ? keep(std::move(*item.found)) : nullptr});
        visits_ += listing.repeats;
        if (watcher_.added) watcher_.added(source.origin, item.row, item.captionInRow);
    }

    const ClipTracks* keep(FoundTracks found) {
        std::ranges::move(found.leftOut, std::back_inserter(scan_.skipped));
        for (Finding& remark : found.remarks) {
            if (remarksOnControls_.insert(remark.path + remark.reason).second)
                scan_.remarks.push_back(std::move(remark));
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
    const ScanWatcher& watcher_;
    Scan scan_;
    Prober prober_;
    SidecarReader sidecars_;
    std::set<std::string> remarksOnControls_;
    std::vector<std::string> open_;  // the sources being read, outermost first
    std::set<uint64_t> read_;        // the identities of all sources so far
    std::atomic<int64_t> rows_ = 0;
    int64_t distinctRows_ = 0;
    int64_t visits_ = 0;
    std::atomic<int64_t> examined_ = 0;
    int64_t frameFolders_ = 0;  // that are guesses
};

}  // namespace

Scan scanClips(const std::string& path, const ScanOptions& options, Log& log, const ScanWatcher& watcher) {
    return Scanner(options, log, watcher)
        .run(hasScheme(path) ? demoClips(path).string() : resolvePath(path, "."));
}

}  // namespace reelsmith
