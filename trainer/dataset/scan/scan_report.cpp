#include "trainer/dataset/scan/scan_report.h"

#include <fmt/ranges.h>

#include "trainer/base/json.h"
#include "trainer/base/text/printable.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/captions/captions.h"

namespace reelsmith {
namespace {

void forEachWarning(const Scan& scan, const TriggerWord& trigger,
                    const std::function<void(const ScanIssue&)>& visit) {
    for (const ScanIssue& warning : scan.warnings) visit(warning);
    for (const ScannedClip& clip : scan.clips) {
        if (clip.isCopy()) continue;
        if (clip.lacksCaption()) visit({std::string(clip.path), "it has no caption"});
        if (clip.hasCaption && clip.captionText.empty())
            visit({std::string(clip.path), "its caption is empty"});
        if (trigger.of(*clip.source).isMissingFor(clip.captionText))
            visit({std::string(clip.path),
                   "its caption has [trigger], so training is refused without data.trigger_word"});
        if (const int words = countWords(clip.captionText, clip.hasAlternatives); words > clipCaptionTokens) {
            visit({std::string(clip.path),
                   fmt::format(
                       "its caption is too long for CLIP, which reads {} tokens: it has {} words and marks",
                       clipCaptionTokens, words)});
        }
    }
}

bool isAlbum(const ScannedClip& clip) {
    return clip.tracks != nullptr && clip.tracks->isAlbum;
}

std::string_view kindName(const ScannedClip& clip) {
    const MediaInfo media = clip.probe.media();
    if (isAlbum(clip)) return "album";
    if (media.mediaType == MediaType::Encoded) return "encoded";
    if (media.mediaType == MediaType::FrameFolder) return "frames";
    return media.frames == 1 ? "still" : "video";
}

/// As they train.
std::vector<std::string> captionsOf(const ScannedClip& clip, const TriggerWord& trigger) {
    std::vector<std::string> captions = alternativesOf(clip.captionText, clip.hasAlternatives);
    for (std::string& caption : captions) caption = trigger.of(*clip.source).applyTo(std::move(caption));
    return captions;
}

Json toJson(const ScannedClip& clip, const TriggerWord& trigger) {
    const std::vector<std::string> captions = captionsOf(clip, trigger);
    const MediaInfo media = clip.probe.media();
    Json json{{"path", clip.path},
              {"width", media.size.width},
              {"height", media.size.height},
              {"frames", isAlbum(clip) ? clip.tracks->pictures.frames() : clip.frames},
              {"fps", media.fps},
              {"caption", clip.hasCaption ? Json(captions.front()) : Json()},
              {"kind", kindName(clip)},
              {"start_frame", clip.firstFrame},
              {"repeats", clip.repeats}};
    if (captions.size() > 1) json["alternatives"] = captions;
    const SourceOptions& source = *clip.source;
    for (const Size size : source.resolutions) json["resolutions"].push_back({size.width, size.height});
    if (!source.lengths.empty()) json["lengths"] = source.lengths;
    if (clip.mask != nullptr) json["mask"] = clip.mask->place();
    if (source.weight != 1) json["weight"] = source.weight;
    if (source.isRegularisation) json["regularisation"] = true;
    for (size_t i = 0; clip.tracks != nullptr && i < controlNames.size(); ++i) {
        const Track& control = clip.tracks->controls.at(i);
        json["controls"][controlNames.at(i)] = control.isAbsent() ? Json() : Json(control.place());
    }
    return json;
}

std::string toLine(const ScannedClip& clip, const TriggerWord& trigger) {
    const MediaInfo media = clip.probe.media();
    std::string line =
        fmt::format("{}  {} {}×{}", clip.path, kindName(clip), media.size.width, media.size.height);
    if (media.frames > 1) line += ", " + pluralize(clip.frames, "frame");
    if (clip.firstFrame > 0) line += fmt::format(" from {}", clip.firstFrame);
    if (media.fps > 0) line += fmt::format(" at {:.4g} fps", media.fps);
    if (isAlbum(clip)) line += ", " + pluralize(clip.tracks->pictures.frames(), "picture");
    if (clip.tracks != nullptr) line += fmt::format(", with {}", fmt::join(clip.tracks->present(), " + "));
    if (clip.repeats > 1) line += fmt::format(", {} times", clip.repeats);
    for (const std::string& part : clip.source->describe()) line += ", " + part;
    if (clip.mask != nullptr) line += ", masked by " + clip.mask->place();
    if (!clip.hasCaption) return line;
    for (const char* lead = "  "; const std::string& caption : captionsOf(clip, trigger))
        line += std::exchange(lead, " or ") + dumpJson(caption);
    return line;
}

}  // namespace

void printScan(const Scan& scan, std::ostream& out, const TriggerWord& trigger) {
    for (const ScannedClip& clip : scan.clips) {
        if (!clip.isCopy()) out << printable(toLine(clip, trigger)) << '\n';
    }
    int64_t warnings = 0;
    forEachWarning(scan, trigger, [&](const ScanIssue& issue) {
        ++warnings;
        out << fmt::format("warning: {}: {}\n", printable(issue.path), printable(issue.reason));
    });
    for (const auto& [path, reason] : scan.skipped)
        out << fmt::format("left out {}: {}\n", printable(path), printable(reason));
    out << fmt::format("{}, {} left out, {}\n", pluralize(scan.clipCount(), "clip"),
                       formatCount(std::ssize(scan.skipped)), pluralize(warnings, "warning"))
        << std::flush;
}

void printScanAsJson(const Scan& scan, std::ostream& out, const TriggerWord& trigger) {
    const char* lead = "";
    const auto begin = [&](const char* opening) {
        out << opening;
        lead = "\n";
    };
    const auto element = [&](const Json& json) {
        out << std::exchange(lead, ",\n") << printable(dumpJson(json));
    };
    const auto issue = [&](const ScanIssue& found) {
        element({{"path", found.path}, {"reason", found.reason}});
    };

    begin("{\"clips\": [");
    for (const ScannedClip& clip : scan.clips) {
        if (!clip.isCopy()) element(toJson(clip, trigger));
    }
    begin("\n], \"skipped\": [");
    std::ranges::for_each(scan.skipped, issue);
    begin("\n], \"warnings\": [");
    forEachWarning(scan, trigger, issue);
    out << "\n]}\n" << std::flush;
}

}  // namespace reelsmith
