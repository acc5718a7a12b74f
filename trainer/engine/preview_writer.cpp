#include "trainer/engine/preview_writer.h"

#include <ATen/core/grad_mode.h>

#include "trainer/dataset/clip_folder.h"
#include "trainer/media/video_writer.h"

namespace reelsmith {

std::vector<PreviewEntry> writeVideos(const fs::path& folder, const Config& config,
                                      const VideoSource& source) {
    writeAtomically(folder / notDataMarker, "", Durability::Cached);
    std::vector<PreviewEntry> entries;
    source([&](const std::string& caption, const Frames& frames) {
        entries.push_back({folder / previewFileName(entries.size(), caption), caption});
        writeMp4(entries.back().video, frames, config.real("preview.fps"));
    });
    writePreviewIndex(folder, entries);
    return entries;
}

void replaceVideos(const fs::path& folder, const Config& config, const VideoSource& source) {
    publishFolder(folder, [&](const fs::path& partial) {
        writeVideos(partial, config, source);
        removeFolder(folder);
    });
}

void renderPreviews(const Recipe& recipe, const Compute& compute, Encodings& encodings,
                    const PreviewSink& sink, const std::function<void()>& mayStop) {
    const at::NoGradGuard noGrad;
    const Autocast autocast = compute.autocast(Autocast::Casts::Keep);
    const auto embed = [&](const std::string& prompt) { return encodings.embed(prompt); };
    encodings.withPassingNeeds([&] { recipe.preview({compute.device, sink, mayStop, embed}); });
}

}  // namespace reelsmith
