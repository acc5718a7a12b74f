#include "trainer/dataset/scan_report.h"

#include "trainer/base/json.h"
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

std::string_view kindName(const Footage& footage) {
    if (footage.medium == Medium::Encoded) return "encoded";
    if (footage.medium == Medium::FrameFolder) return "frames";
    return footage.frames == 1 ? "still" : "video";
}

Json toJson(const ScannedClip& clip) {
    const Footage footage = clip.probe.footage();
    return {{"path", clip.path},
            {"width", footage.size.width},
            {"height", footage.size.height},
            {"frames", clip.frames},
            {"fps", footage.fps},
            {"caption", clip.hasCaption ? Json(clip.captionText) : Json()},
            {"kind", kindName(footage)},
            {"start_frame", clip.firstFrame},
            {"repeats", clip.repeats}};
}

std::string toLine(const ScannedClip& clip) {
    const Footage footage = clip.probe.footage();
    std::string line =
        fmt::format("{}  {} {}×{}", clip.path, kindName(footage), footage.size.width, footage.size.height);
    if (footage.frames > 1) line += ", " + counted(clip.frames, "frame");
    if (clip.firstFrame > 0) line += fmt::format(" from {}", clip.firstFrame);
    if (footage.fps > 0) line += fmt::format(" at {:.4g} fps", footage.fps);
    if (clip.repeats > 1) line += fmt::format(", {} times", clip.repeats);
    if (clip.hasCaption) line += "  " + dumpJson(clip.captionText);
    return line;
}

}  // namespace

void printScan(const Scan& scan, std::ostream& out) {
    for (const ScannedClip& clip : scan.clips) out << toLine(clip) << '\n';
    int64_t warnings = 0;
    forEachWarning(scan, [&](const Finding& finding) {
        ++warnings;
        out << fmt::format("warning: {}: {}\n", finding.path, finding.reason);
    });
    for (const auto& [path, reason] : scan.skipped) out << fmt::format("left out {}: {}\n", path, reason);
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
    const auto element = [&](const Json& json) { out << std::exchange(lead, ",\n") << dumpJson(json); };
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
