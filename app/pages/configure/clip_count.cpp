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

namespace {

/// `sourcesLeft` limits the rows that are followed, since a list may name thousands of folders of frames.
int64_t countSource(const std::string& path, ScanOptions options, const std::stop_token& stop,
                    int& sourcesLeft) {
    const std::string source = hasScheme(path) ? demoClips(path).string() : path;
    if (isMediaFileName(source) && !fs::is_directory(source)) return fs::exists(source) ? 1 : 0;
    int64_t samples = 0;
    const auto count = [&](const ListEntry& entry, int64_t times) {
        if (stop.stop_requested()) throw std::runtime_error("the count was cancelled");
        if (entry.error.empty()) samples += entry.repeats * times;
    };
    const auto countList = [&](const std::string& list, int64_t times) {
        const std::string root = options.root.empty() ? std::string(parentPathOf(list)) : options.root;
        readClipList(list, options, [&](ListEntry row) {
            const bool mayBeSource = sourcesLeft > 0 && row.error.empty() && !isMediaFileName(row.path);
            sourcesLeft -= mayBeSource ? 1 : 0;
            LoosePaths paths;
            const auto status = mayBeSource ? locate(row, root, paths) : std::nullopt;
            if (!status || (!status->isFolder && fileKindOf(row.path) != FileKind::Text)) {
                if (mayBeSource) row.error.clear();  // every listed clip is assumed to be there
                return count(row, times);
            }
            ScanOptions own = row.options ? *row.options : ScanOptions{.pictures = ""};
            if (own.pictures.empty()) own.pictures = options.pictures;
            own.root = resolvePath(row.root, root);
            own.encoding = options.encoding;
            own.folderRepeats = options.folderRepeats;
            const auto resolutions =
                row.cells ? std::ssize(SourceOptions().nested(*row.cells, root).resolutions) : 0;
            count(row,
                  times * std::max<int64_t>(resolutions, 1) * countSource(row.path, own, stop, sourcesLeft));
        });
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

}  // namespace

int64_t countListedClips(const std::string& path, ScanOptions options, const std::stop_token& stop) {
    int sourcesLeft = 32;
    options.reservedFolders = {options.masks, options.regularisation};
    const int64_t samples = countSource(path, options, stop, sourcesLeft);
    if (options.regularisation.empty()) return samples;
    return samples + countSource(options.regularisation,
                                 {.pictures = options.pictures, .encoding = options.encoding}, stop,
                                 sourcesLeft);
}

}  // namespace reelsmith
