#include "app/pages/configure/clip_count.h"

#include "trainer/config/config.h"
#include "trainer/dataset/demo/demo_clips.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/folders/clip_folder.h"
#include "trainer/dataset/folders/companions.h"
#include "trainer/dataset/folders/frame_likeness.h"
#include "trainer/dataset/folders/repeat_folders.h"
#include "trainer/dataset/lists/clip_list.h"
#include "trainer/dataset/scan/prober.h"

namespace reelsmith {

int64_t countListedClips(const std::string& path, ScanOptions options, const std::stop_token& stop) {
    const std::string source = hasScheme(path) ? demoClips(path).string() : path;
    if (isMediaFileName(source) && !fs::is_directory(source)) return fs::exists(source) ? 1 : 0;
    int64_t samples = 0;
    const auto count = [&](const ListEntry& entry, int64_t times) {
        if (stop.stop_requested()) throw std::runtime_error("the count was cancelled");
        if (entry.error.empty()) samples += entry.repeats * times;
    };
    const auto countList = [&](const std::string& list, int64_t times) {
        readClipList(list, options, [&](const ListEntry& row) { count(row, times); });
    };
    if (!fs::is_directory(source)) {
        countList(source, 1);
        return samples;
    }
    // Only this one folder's pictures are looked at, since a dataset of frames has thousands of folders.
    if (const FolderNames names(source); options.pictures == "auto" && holdsFrames(source, names, options) &&
                                         !lookLikeFrames(FrameFiles(source, frameNames(names)).paths))
        options.pictures = "stills";
    walkFolder(source, options, [&](const ListEntry& entry) {
        const auto folder =
            options.folderRepeats == "apply" ? repeatFolderOf(entry.path, source) : std::nullopt;
        const int64_t times = folder ? folder->repeats : 1;
        entry.error.empty() && fileKindOf(entry.path) == FileKind::Text ? countList(entry.path, times)
                                                                        : count(entry, times);
    });
    return samples;
}

}  // namespace reelsmith
