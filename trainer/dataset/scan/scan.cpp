#include "trainer/dataset/scan/scan.h"

#include <set>
#include <utility>

#include "trainer/base/io/path_hints.h"
#include "trainer/base/parallel.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/config.h"
#include "trainer/dataset/captions/captions.h"
#include "trainer/dataset/demo/demo_clips.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/folders/clip_folder.h"
#include "trainer/dataset/folders/repeat_folders.h"
#include "trainer/dataset/lists/clip_list.h"
#include "trainer/dataset/lists/paired_lists.h"
#include "trainer/dataset/scan/examiner.h"
#include "trainer/dataset/scan/scan_notices.h"
#include "trainer/dataset/sources/source_notices.h"
#include "trainer/dataset/undecodable.h"

namespace reelsmith {
namespace {

/// Samples in an epoch, whose order is held in memory.
constexpr int64_t maxEpochSamples = maxRows;
constexpr size_t maxNesting = 8;
/// Lists that each name the next many times multiply, and would take hours to reach maxRows. So beyond an
/// allowance, the rows read may only be a fixed multiple of the distinct rows.
constexpr int64_t rereadAllowance = 100'000;
constexpr int64_t maxAmplification = 100;

using Item = Examiner::Item;
using Source = Examiner::Source;

class Scanner {
public:
    Scanner(const ScanOptions& options, Log& log, const ScanCallbacks& callbacks)
        : options_(options),
          callbacks_(callbacks),
          examiner_(options, scan_.storage->cache.emplace(log)),
          progress_(log, callbacks.progress) {}

    Scan run(const std::string& path) && {
        const auto status = FileStatus::of(path);
        if (!status)
            throw BadInput("cannot read {}: {}", path,
                           withPathHint(std::generic_category().message(errno), path));
        const std::string folder = status->isFolder ? path : fs::path(path).parent_path().string();
        try {
            const Source outermost{.root = folder, .pictures = options_.pictures};
            outermost.origin->options = options_;
            addAll(outermost, [&](const ListEntrySink& sink) { listSettings(path, sink); });
        } catch (...) {
            scan_.storage->cache->close();  // so that what has been probed is kept
            throw;
        }
        scan_.storage->cache->close();
        if (!undecodable_.empty()) throw UndecodableFiles(std::move(undecodable_), options_.encoding);
        sourceNotices_.addTo(scan_);
        notices_.addTo(scan_, path, options_);
        return std::move(scan_);
    }

private:
    /// The sources that the settings name.
    void listSettings(const std::string& path, const ListEntrySink& sink) const {
        const auto asCells = [](SourceCells cells) {
            cells.areSettings = true;
            return std::make_shared<const SourceCells>(std::move(cells));
        };
        sink({.path = path,
              .repeats = options_.repeats,
              .root = options_.root,
              .cells = asCells({.masks = options_.masks})});
        if (!options_.images.empty()) sink({.path = options_.images, .repeats = options_.imageRepeats});
        if (options_.regularisation.empty()) return;
        if (std::error_code unreadable; fs::equivalent(options_.regularisation, path, unreadable))
            throw BadInput("data.regularisation names it too, and needs other clips");
        sink({.path = options_.regularisation,
              .options = std::make_shared<ScanOptions>(ScanOptions{.pictures = ""}),  // has its own columns
              .cells = asCells(
                  {.weight = fmt::to_string(options_.regularisationWeight), .regularisation = "true"})});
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
                forEachInParallel(batch.size(), [&](size_t i) {
                    progress_.follow([&](const ProbeProgress& progress) {
                        examiner_.examine(batch[i], source, progress);
                        return batch[i].kind == Item::Kind::Clip;
                    });
                });
                return std::move(batch);
            });
        };
        int64_t row = 0;
        produce([&](ListEntry entry) {
            countRow(source);
            progress_.addFound();
            produced.push_back({std::move(entry), row++});
            if (produced.size() == scanBatchSize) handOver();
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

    void add(Item& item, const Source& source) {
        ListEntry& entry = item.entry;
        if (entry.isWarning) return scan_.warnings.push_back({entry.path, entry.error});
        if (!item.undecodable.empty()) return refuse({item.undecodable});
        const SourceOptions& own = takeOptions(item, source);
        if (item.wantsMask) sourceNotices_.addMask(own, entry.path, item.maskPath);
        if (!entry.error.empty()) return skip(entry, source);
        if (item.kind == Item::Kind::Clip && !item.probe) return;  // the scan is going to fail
        try {
            if (item.kind == Item::Kind::Clip) applyRepeatFolder(entry, source);
            if (int64_t{entry.repeats} * source.repeats > maxRepeats)
                throw BadInput("its repeat counts multiply to more than {}", formatCount(maxRepeats));
            entry.repeats *= source.repeats;
            if (item.isGuess)
                ++(item.kind == Item::Kind::Clip ? notices_.frameFolders : notices_.stillFolders);
            if (item.overridesRow)
                notices_.overridden[source.origin->list].push_back(fs::path(entry.path).filename());
            item.kind == Item::Kind::Clip ? addClip(item, *item.probe, source, own) : expectNewSource(entry);
        } catch (const BadInput& error) {
            entry.error = error.what();
            return skip(entry, source);
        }
        if (item.kind != Item::Kind::Clip) return addSource(item, source, own);
        if (epochSamples_ > maxEpochSamples)
            throw BadInput(
                "with its repeats, an epoch has more than {} clips, which is the limit; divide all the "
                "repeats by the same number",
                formatCount(maxEpochSamples));
    }

    /// Those of the clip or source that `item` names. A mistake in them stops the scan, since to leave out a
    /// whole source would change what the run learns.
    const SourceOptions& takeOptions(Item& item, const Source& source) {
        const ListEntry& entry = item.entry;
        if (!item.refusal.empty())
            throw BadInput("{}{}: {}", entry.path, lineOf(entry, source), item.refusal);
        if (!item.options) {
            if (entry.cells && entry.error.empty())
                sourceNotices_.addUnused(source.origin->list, *entry.cells);
            return *source.options;
        }
        if (item.kind != Item::Kind::Clip) sourceNotices_.addMisnamed(source.origin->list, *entry.cells);
        if (*item.options == *source.options) return *source.options;
        return scan_.storage->sources.emplace_back(std::move(*item.options));
    }

    /// The scan goes on, without probing, to find the other such files.
    void refuse(const std::vector<std::string>& undecodable) {
        examiner_.stopProbing();
        for (const std::string& file : undecodable) {
            if (refused_.insert(file).second) undecodable_.push_back(file);
        }
    }

    void applyRepeatFolder(ListEntry& entry, const Source& source) {
        const auto folder = repeatFolderOf(entry.path, source.origin->topFolder);
        if (!folder) return;
        if (options_.folderRepeats == "warn" && folder->looksDeliberate())
            notices_.repeatFolders.emplace(folder->folderName);
        if (options_.folderRepeats != "apply") return;
        const int64_t repeats = int64_t{entry.repeats} * folder->repeats;
        if (repeats < 1 || repeats > maxRepeats)
            throw BadInput("its folder {} gives it {} repeats, not 1 to {}", folder->folderName,
                           formatCount(repeats), formatCount(maxRepeats));
        entry.repeats = static_cast<int>(repeats);
    }

    static std::string lineOf(const ListEntry& entry, const Source& source) {
        return entry.line > 0 ? fmt::format(" ({}, line {})", source.listName, entry.line) : "";
    }

    void skip(const ListEntry& entry, const Source& source) {
        scan_.skipped.push_back(
            {entry.path.empty() ? source.listName : entry.path, entry.error + lineOf(entry, source)});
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

    Source openSource(const Item& item, const Source& outer, const SourceOptions& options) {
        const ListEntry& entry = item.entry;
        const bool isList = item.kind == Item::Kind::List;
        const std::string folder = isList ? fs::path(entry.path).parent_path().string() : entry.path;
        Source source{
            .root = entry.root.empty() ? folder : resolvePath(replaceAll(entry.root, "\\", "/"), outer.root),
            .listName = isList ? fs::path(entry.path).filename().string() : "",
            .repeats = entry.repeats,
            .pictures = item.kind == Item::Kind::Stills ? "stills" : outer.picturesFor(entry),
            .wasReadBefore = !read_.insert(FileStatus::of(entry.path).value_or(FileStatus()).identity).second,
            .options = &options};
        ClipOrigin& origin = *source.origin;
        origin.caption =
            entry.caption ? Caption{*entry.caption, entry.hasAlternatives} : outer.origin->caption;
        origin.topFolder = outer.origin->topFolder.empty() && !isList ? entry.path : outer.origin->topFolder;
        // The user's names for columns are those of the list that the user named.
        origin.options = options_;
        if (entry.options || !outer.listName.empty()) {
            const ScanOptions own = entry.options ? *entry.options : ScanOptions();
            origin.options.pathColumn = own.pathColumn;
            origin.options.captionColumn = own.captionColumn;
        }
        origin.options.pictures = source.pictures;
        origin.options.reservedFolders = {options.masks, options_.regularisation};
        if (!isList) return source;

        origin.list = entry.path;
        origin.prefersSidecars = entry.wasFound;
        if (const auto paired = findPairedLists(entry.path, origin.options)) {
            origin.prefersSidecars = paired->paths == entry.path;
            origin.list = paired->captions;
            origin.layout = {
                .form = ListLayout::Form::Paired, .captionColumn = 0, .pathsFile = paired->paths};
            source.listName = fs::path(paired->paths).filename();
        }
        notices_.lists.insert({entry.path, origin.list});
        origin.stamp = FileStatus::of(origin.list).value_or(FileStatus()).stamp;
        return source;
    }

    void addSource(Item& item, const Source& outer, const SourceOptions& options) {
        const size_t before = scan_.clips.size() + scan_.skipped.size();
        open_.push_back(item.entry.path);
        try {
            const Source source = openSource(item, outer, options);
            ClipOrigin& origin = *source.origin;
            addAll(source, [&](const ListEntrySink& sink) {
                if (origin.list.empty()) return walkFolder(item.entry.path, origin.options, sink);
                for (std::string& warning : readClipList(origin.list, origin.options, sink, &origin.layout))
                    scan_.warnings.push_back({item.entry.path, std::move(warning)});
            });
        } catch (const UndecodableFiles& error) {
            refuse(error.files());
        }
        open_.pop_back();
        if (!open_.empty() && before == scan_.clips.size() + scan_.skipped.size()) {
            item.entry.error = "there are no clips in it";
            skip(item.entry, outer);
        }
    }

    void addClip(Item& item, ProbeRecord probe, const Source& source, const SourceOptions& options) {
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
                 fmt::format("it is damaged or cut short, and is used only as far as it is whole: {}",
                             pluralize(media.frames, "frame"))});
        }
        for (ScanIssue& companion : item.companions) scan_.skipped.push_back(std::move(companion));
        const auto caption = entry.caption ? Caption{*std::move(entry.caption), entry.hasAlternatives}
                                           : source.origin->defaultCaption(entry.path);
        ScannedClip clip{.path = keep(entry.path),
                         .captionText = caption ? keep(caption->text) : std::string_view(),
                         .probe = probe,
                         .firstFrame = entry.firstFrame,
                         .frames = std::min(end, media.frames) - entry.firstFrame,
                         .repeats = entry.repeats,
                         .hasCaption = caption.has_value(),
                         .hasAlternatives =
                             options_.captionLines == "alternatives" || (caption && caption->hasAlternatives),
                         .tracks = item.found ? keep(std::move(*item.found)) : nullptr,
                         .source = &options};
        if (!item.mask.isAbsent()) clip.mask = &scan_.storage->masks.emplace_back(std::move(item.mask));
        const size_t resolutions = media.mediaType == MediaType::Encoded ? 1 : options.resolutions.size();
        do {
            scan_.clips.push_back(clip);
            epochSamples_ += entry.repeats;
            if (callbacks_.added) callbacks_.added(source.origin, item.row, item.captionInRow);
        } while (++clip.resolution < resolutions);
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
    const ScanCallbacks& callbacks_;
    Scan scan_;
    Examiner examiner_;
    ScanProgress progress_;
    ScanNotices notices_;
    SourceNotices sourceNotices_;
    std::vector<std::string> undecodable_;  // in the order found
    std::set<std::string> refused_;         // the same
    std::set<std::string> controlWarnings_;
    std::vector<std::string> open_;  // the sources being read, outermost first
    std::set<uint64_t> read_;        // the identities of all sources so far
    int64_t rows_ = 0;
    int64_t distinctRows_ = 0;
    int64_t epochSamples_ = 0;
};

}  // namespace

std::optional<Caption> ClipOrigin::defaultCaption(std::string_view path) const {
    const auto folder = options.folderRepeats == "apply" ? repeatFolderOf(path, topFolder) : std::nullopt;
    return folder && !caption ? Caption{normalizeCaption(folder->caption)} : caption;
}

Scan scanClips(const std::string& path, const ScanOptions& options, Log& log,
               const ScanCallbacks& callbacks) {
    return Scanner(options, log, callbacks)
        .run(hasScheme(path) ? demoClips(path).string() : resolvePath(path, "."));
}

}  // namespace reelsmith
