#include "trainer/engine/preview_writer.h"

#include <ATen/core/grad_mode.h>

#include "trainer/dataset/clip_folder.h"
#include "trainer/media/video_writer.h"

namespace reelsmith {

std::vector<PreviewEntry> writePreviews(const Recipe& recipe, const Config& config, const Compute& compute,
                                        const fs::path& folder) {
    const at::NoGradGuard noGrad;
    const Autocast autocast(compute);
    writeAtomically(folder / notDataMarker, "", Durability::Cached);
    std::vector<PreviewEntry> entries;
    recipe.preview(compute.device, [&](const std::string& caption, const Frames& frames) {
        entries.push_back({folder / previewFileName(entries.size(), caption), caption});
        writeMp4(entries.back().video, frames, config.real("preview.fps"));
    });
    writePreviewIndex(folder, entries);
    return entries;
}

}  // namespace reelsmith
