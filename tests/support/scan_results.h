#pragma once

#include "tests/support/clip_files.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/scan/scan.h"

namespace reelsmith::testing {

/// A folder to fill and to scan.
struct ScannedFolder : Scratch {
    /// Clips and stills by their extensions.
    ScannedFolder(std::initializer_list<std::string> names) {
        for (const std::string& name : names)
            asciiLower(name).ends_with(".mp4") ? writeClip(*this / name) : writePicture(*this / name, 1);
    }

    /// "NAME=CAPTION" for each clip, with " xREPEATS" and " (alternatives)" where they apply, or the error.
    std::string clips(const ScanOptions& options = {}, const fs::path& source = ".") const {
        return describe(options, source, [](const Scan& scan) {
            std::string text;
            for (const ScannedClip& clip : scan.clips) {
                text += fmt::format("{}{}{}{}{}{}", text.empty() ? "" : "; ", clip.path,
                                    clip.hasCaption ? "=" : "", clip.captionText,
                                    clip.repeats > 1 ? fmt::format(" x{}", clip.repeats) : "",
                                    clip.hasAlternatives ? " (alternatives)" : "");
            }
            return text;
        });
    }

    /// A line for each.
    std::string skipped(const ScanOptions& options = {}) const { return issues(options, &Scan::skipped); }
    std::string warnings(const ScanOptions& options = {}) const { return issues(options, &Scan::warnings); }

private:
    std::string issues(const ScanOptions& options, std::vector<ScanIssue> Scan::* kind) const {
        return describe(options, ".", [&](const Scan& scan) {
            std::string text;
            for (const auto& [file, reason] : scan.*kind) text += fmt::format("{}: {}\n", file, reason);
            return text;
        });
    }

    std::string describe(const ScanOptions& options, const fs::path& source,
                         const std::function<std::string(const Scan&)>& print) const {
        Log log;
        std::string text;
        try {
            text = print(scanClips(*this / source, options, log));
        } catch (const BadInput& error) {
            text = error.what();
        }
        return replaceAll(text, path().string() + "/", "");
    }
};

/// Written with single quotes, since moc cannot read raw strings.
inline std::string jsonText(const std::string& text) {
    return replaceAll(text, "'", "\"");
}

}  // namespace reelsmith::testing
