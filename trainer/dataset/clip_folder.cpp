#include "trainer/dataset/clip_folder.h"

#include <algorithm>
#include <set>

#include "trainer/base/errors.h"
#include "trainer/base/parallel.h"
#include "trainer/base/strings.h"

namespace reelsmith {
namespace {

constexpr size_t largestCaption = size_t{1} << 20U;

bool isVideoName(const fs::path& file) {
    static const std::set<std::string> extensions{".3gp", ".avi", ".flv", ".gif",  ".m2ts", ".m4v",
                                                  ".mkv", ".mov", ".mp4", ".mpeg", ".mpg",  ".mts",
                                                  ".mxf", ".ogv", ".ts",  ".webm", ".wmv"};
    return extensions.contains(asciiLower(file.extension().string()));
}

/// Links to folders are followed, each folder once.
void findVideos(const fs::path& folder, std::set<fs::path>& visited, std::vector<fs::path>& videos) {
    if (!visited.insert(fs::canonical(folder)).second) return;
    const std::set<fs::path> entries(fs::directory_iterator(folder), fs::directory_iterator{});
    for (const fs::path& entry : entries) {
        const std::string name = entry.filename().string();
        if (name.starts_with('.') || name == "lost+found") continue;
        std::error_code brokenLink;
        if (fs::is_directory(entry, brokenLink)) {
            if (!fs::exists(entry / notDataMarker)) findVideos(entry, visited, videos);
        } else if (isVideoName(entry)) {
            videos.push_back(entry);
        }
    }
}

std::optional<std::string> readCaption(const fs::path& video) {
    for (const fs::path& file : {fs::path(video).replace_extension(".txt"),
                                 fs::path(video).replace_extension(".TXT"), fs::path(video).concat(".txt")}) {
        std::error_code absent;
        if (fs::is_regular_file(file, absent))
            return trimmed(replaceAll(readText(file, largestCaption), "\r\n", "\n"));
    }
    return std::nullopt;
}

}  // namespace

Scan scanClips(const fs::path& path) {
    std::vector<fs::path> videos;
    if (fs::is_directory(path)) {
        std::set<fs::path> visited;
        findVideos(path, visited, videos);
    } else if (isVideoName(path)) {
        videos.push_back(path);
    } else {
        throw BadInput("{} is neither a folder nor a video", path.string());
    }

    std::vector<Clip> clips(videos.size());
    std::vector<std::string> faults(videos.size());
    forEachInParallel(videos.size(), [&](size_t i) {
        try {
            clips[i] = {videos[i], probeVideo(videos[i]), readCaption(videos[i])};
        } catch (const BadInput& error) {
            faults[i] = error.what();
        }
    });

    Scan scan;
    for (size_t i = 0; i < videos.size(); ++i) {
        if (faults[i].empty()) {
            scan.clips.push_back(std::move(clips[i]));
        } else {
            scan.skipped.push_back({videos[i], faults[i]});
        }
    }
    return scan;
}

}  // namespace reelsmith
