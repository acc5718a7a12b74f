#include "trainer/dataset/scan_report.h"

#include <fmt/ranges.h>

#include "trainer/base/json.h"
#include "trainer/base/printable.h"
#include "trainer/base/strings.h"
#include "trainer/dataset/captions.h"

namespace reelsmith {
namespace {

void forEachWarning(const Scan& scan, const std::function<void(const Finding&)>& visit) {
    for (const Finding& remark : scan.remarks) visit(remark);
    for (const ScannedClip& clip : scan.clips) {
        if (clip.lacksText()) visit({std::string(clip.path), "it has no caption"});
        if (clip.hasCaption && clip.captionText.empty())
            visit({std::string(clip.path), "its caption is empty"});
        if (const int words = countWords(clip.captionText); words > clipTokens) {
            visit({std::string(clip.path),
                   fmt::format(
                       "its caption is too long for CLIP, which reads {} tokens: it has {} words and marks",
                       clipTokens, words)});
        }
    }
}

bool isAlbum(const ScannedClip& clip) {
    return clip.tracks != nullptr && clip.tracks->isAlbum;
}

std::string_view kindName(const ScannedClip& clip) {
    const Footage footage = clip.probe.footage();
    if (isAlbum(clip)) return "album";
    if (footage.medium == Medium::Encoded) return "encoded";
    if (footage.medium == Medium::FrameFolder) return "frames";
    return footage.frames == 1 ? "still" : "video";
}

Json toJson(const ScannedClip& clip) {
    const Footage footage = clip.probe.footage();
    Json json{{"path", clip.path},
              {"width", footage.size.width},
              {"height", footage.size.height},
              {"frames", isAlbum(clip) ? clip.tracks->pictures.frames() : clip.frames},
              {"fps", footage.fps},
              {"caption", clip.hasCaption ? Json(clip.captionText) : Json()},
              {"kind", kindName(clip)},
              {"start_frame", clip.firstFrame},
              {"repeats", clip.repeats}};
    for (size_t i = 0; clip.tracks != nullptr && i < controlNames.size(); ++i) {
        const Track& control = clip.tracks->controls.at(i);
        json["controls"][controlNames.at(i)] = control.isAbsent() ? Json() : Json(control.place());
    }
    return json;
}

std::string toLine(const ScannedClip& clip) {
    const Footage footage = clip.probe.footage();
    std::string line =
        fmt::format("{}  {} {}×{}", clip.path, kindName(clip), footage.size.width, footage.size.height);
    if (footage.frames > 1) line += ", " + counted(clip.frames, "frame");
    if (clip.firstFrame > 0) line += fmt::format(" from {}", clip.firstFrame);
    if (footage.fps > 0) line += fmt::format(" at {:.4g} fps", footage.fps);
    if (isAlbum(clip)) line += ", " + counted(clip.tracks->pictures.frames(), "picture");
    if (clip.tracks != nullptr) line += fmt::format(", with {}", fmt::join(clip.tracks->present(), " + "));
    if (clip.repeats > 1) line += fmt::format(", {} times", clip.repeats);
    if (clip.hasCaption) line += "  " + dumpJson(clip.captionText);
    return line;
}

}  // namespace

void printScan(const Scan& scan, std::ostream& out) {
    for (const ScannedClip& clip : scan.clips) out << printable(toLine(clip)) << '\n';
    int64_t warnings = 0;
    forEachWarning(scan, [&](const Finding& finding) {
        ++warnings;
        out << fmt::format("warning: {}: {}\n", printable(finding.path), printable(finding.reason));
    });
    for (const auto& [path, reason] : scan.skipped)
        out << fmt::format("left out {}: {}\n", printable(path), printable(reason));
    out << fmt::format("{}, {} left out, {}\n", counted(std::ssize(scan.clips), "clip"),
                       withCommas(std::ssize(scan.skipped)), counted(warnings, "warning"))
        << std::flush;
}

void printScanAsJson(const Scan& scan, std::ostream& out) {
    const char* lead = "";
    const auto begin = [&](const char* opening) {
        out << opening;
        lead = "\n";
    };
    const auto element = [&](const Json& json) {
        out << std::exchange(lead, ",\n") << printable(dumpJson(json));
    };
    const auto finding = [&](const Finding& found) {
        element({{"path", found.path}, {"reason", found.reason}});
    };

    begin("{\"clips\": [");
    for (const ScannedClip& clip : scan.clips) element(toJson(clip));
    begin("\n], \"skipped\": [");
    std::ranges::for_each(scan.skipped, finding);
    begin("\n], \"warnings\": [");
    forEachWarning(scan, finding);
    out << "\n]}\n" << std::flush;
}

}  // namespace reelsmith
