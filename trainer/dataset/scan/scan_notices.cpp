#include "trainer/dataset/scan/scan_notices.h"

#include <unordered_set>

#include "trainer/base/seed.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/captions/sidecars.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/folders/folder_names.h"
#include "trainer/dataset/folders/loose_names.h"

namespace reelsmith {
namespace {

using Notice = std::optional<std::string>;

template <typename Predicate>
std::vector<std::string> namesOfClips(const Scan& scan, const Predicate& isChosen) {
    std::vector<std::string> names;
    for (const ScannedClip& clip : scan.clips) {
        if (!clip.isCopy() && isChosen(clip)) names.emplace_back(fileNameOf(clip.path));
    }
    return names;
}

/// "1 row is", "2 rows are"
std::string countWithVerb(size_t count, std::string_view noun, std::string_view one, std::string_view many) {
    return fmt::format("{} {}", pluralize(static_cast<int64_t>(count), noun), count == 1 ? one : many);
}

Notice aboutDuplicates(const Scan& scan) {
    std::vector<std::pair<uint64_t, const ScannedClip*>> marks;
    marks.reserve(scan.clips.size());
    for (const ScannedClip& clip : scan.clips) {
        if (clip.isCopy()) continue;
        Seed mark = Seed(static_cast<int64_t>(clip.probe.stamp())) / clip.firstFrame / clip.frames;
        for (const Size size : clip.source->resolutions) mark = mark / size.width / size.height;
        for (const int length : clip.source->lengths) mark = mark / length;
        marks.emplace_back(mark.bits() ^ std::hash<std::string_view>()(clip.captionText), &clip);
    }
    std::ranges::sort(marks);
    std::vector<std::string> names;
    for (size_t i = 1; i < marks.size(); ++i) {
        if (marks[i].first == marks[i - 1].first) names.emplace_back(fileNameOf(marks[i].second->path));
    }
    if (names.empty()) return std::nullopt;
    return fmt::format("{} the same as another, caption and all, so these train more often: {}",
                       countWithVerb(names.size(), "row", "is", "are"), joinTruncated(names));
}

Notice aboutCaptionLines(const Scan& scan) {
    const auto names = namesOfClips(scan, [](const ScannedClip& clip) {
        return !clip.hasAlternatives && clip.captionText.find('\n') != std::string_view::npos;
    });
    if (names.empty()) return std::nullopt;
    return fmt::format(
        "{} several lines, which are read as one caption: {}; if each line is a caption, set "
        "data.caption_lines to alternatives, and if not, to together",
        countWithVerb(names.size(), "caption", "has", "have"), joinTruncated(names));
}

Notice aboutSlowSeeking(const Scan& scan) {
    auto names = namesOfClips(scan, [](const ScannedClip& clip) { return clip.probe.media().seeksSlowly; });
    if (names.empty()) return std::nullopt;
    names.erase(std::ranges::unique(names).begin(), names.end());  // parts of one file
    return fmt::format(
        "{} slowly, since over 100 frames are decoded on average only to reach a sample: {}; re-encode with "
        "more keyframes, as in ffmpeg -i in.mp4 -g 30 -crf 16 out.mp4",
        countWithVerb(names.size(), "video", "loads", "load"), joinTruncated(names));
}

/// Text files near clips without captions, which may have been meant for them.
Notice aboutUnreadText(const Scan& scan, const std::string& path, const std::set<std::string>& lists) {
    constexpr size_t maxFolders = 16;
    std::set<std::string_view> folders;
    for (const ScannedClip& clip : scan.clips) {
        if (clip.lacksCaption() && folders.size() < maxFolders) folders.insert(parentPathOf(clip.path));
    }
    if (folders.empty() || !fs::is_directory(path)) return std::nullopt;
    std::erase_if(folders, [&](std::string_view folder) { return !folder.starts_with(path); });
    folders.insert(path);

    std::vector<std::string> unread;
    for (const std::string_view folder : folders) {
        std::vector<std::string> texts = FolderNames(std::string(folder)).inOrder([](std::string_view name) {
            return isSidecarExtension(lowerExtensionOf(name));
        });
        if (texts.empty()) continue;
        std::unordered_set<std::string> known{"readme", "license"};
        for (const ScannedClip& clip : scan.clips) {
            if (clip.hasCaption && parentPathOf(clip.path) == folder)
                known.insert(foldedStem(fileNameOf(clip.path)));
        }
        for (const ScanIssue& issue : scan.skipped) {
            if (parentPathOf(issue.path) == folder) known.insert(foldedStem(fileNameOf(issue.path)));
        }
        for (std::string& name : texts) {
            if (!known.contains(foldedStem(name)) && !lists.contains(fmt::format("{}/{}", folder, name)))
                unread.push_back(std::move(name));
        }
    }
    if (unread.empty()) return std::nullopt;
    return fmt::format(
        "some clips have no caption, and no caption is read from {}; a caption file takes its clip's name, a "
        "list is named as data.path, and data.caption_column names the key in JSON",
        joinTruncated(unread));
}

}  // namespace

void ScanNotices::addTo(Scan& scan, const std::string& path, const ScanOptions& options) const {
    const auto add = [&](Notice notice) {
        if (notice) scan.warnings.push_back({path, *std::move(notice)});
    };
    add(aboutDuplicates(scan));
    if (options.seeksInEachEpoch) add(aboutSlowSeeking(scan));
    if (frameFolders > 0) {
        add(
            fmt::format("{} of numbered pictures taken for the frames of a clip; if they are stills, set "
                        "data.pictures to stills",
                        pluralize(frameFolders, "folder")));
    }
    if (stillFolders > 0) {
        add(fmt::format(
            "{} of numbered pictures taken for stills, since neighbours do not look like one video; "
            "if they are frames, set data.pictures to frames",
            pluralize(stillFolders, "folder")));
    }
    if (!repeatFolders.empty()) {
        add(fmt::format(
            "the numbers in folder names are not taken for repeats: {}; if they are, as in kohya's "
            "trainers, set data.folder_repeats to apply, and if not, to ignore",
            joinTruncated({repeatFolders.begin(), repeatFolders.end()})));
    }
    if (!options.usesCaptions) return;
    for (const auto& [list, names] : overridden) {
        scan.warnings.push_back(
            {list,
             fmt::format("{} another caption in a file of its own, which is used: {}; to use this list "
                         "alone, name it as data.path",
                         countWithVerb(names.size(), "clip", "has", "each have"), joinTruncated(names))});
    }
    if (options.captionLines == "warn") add(aboutCaptionLines(scan));
    add(aboutUnreadText(scan, path, lists));
}

std::optional<std::string> missingTriggerWord(const Scan& scan, const TriggerWord& trigger) {
    const auto names = namesOfClips(scan, [&](const ScannedClip& clip) {
        return trigger.of(*clip.source).isMissingFor(clip.captionText);
    });
    if (names.empty()) return std::nullopt;
    return fmt::format("{} [trigger], and training needs a data.trigger_word to put in its place: {}",
                       countWithVerb(names.size(), "caption", "has", "have"), joinTruncated(names));
}

}  // namespace reelsmith
