#include "app/pages/configure/clip_count.h"

#include "trainer/config/config.h"
#include "trainer/dataset/demo/demo_clips.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/lists/clip_list.h"
#include "trainer/dataset/scan/clip_folder.h"

namespace reelsmith {

int64_t countListedClips(const std::string& path, const ScanOptions& options, const std::stop_token& stop) {
    int64_t samples = 0;
    const auto count = [&](const ListEntry& entry) {
        if (stop.stop_requested()) throw std::runtime_error("the count was cancelled");
        if (entry.error.empty()) samples += entry.repeats;
    };
    const fs::path source = hasScheme(path) ? demoClips(path) : fs::path(path);
    if (fs::is_directory(source)) {
        walkFolder(source, options, count);
    } else if (!isMediaFileName(path)) {
        readClipList(source, options, count);
    } else if (fs::exists(source)) {
        samples = 1;
    }
    return samples;
}

}  // namespace reelsmith
