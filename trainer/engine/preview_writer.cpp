#include "trainer/engine/preview_writer.h"

#include <ATen/core/grad_mode.h>

#include "trainer/base/json.h"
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
                    const Examples& examples, const PreviewSink& sink, const std::function<void()>& mayStop) {
    const at::NoGradGuard noGrad;
    const Autocast autocast = compute.autocast(Autocast::Casts::Keep);
    const auto embed = [&](const std::string& prompt) { return encodings.embed(prompt); };
    recipe.preview({compute.device, sink, mayStop, embed, compute.placement, examples});
}

Videos collectVideos(Videos own, const Group& ranks) {
    if (ranks.size() == 1) return own;
    Json sent = Json::array();
    for (auto& [caption, frames] : own)
        sent.push_back(Json::array({caption, frames.count, frames.size.height, frames.size.width,
                                    Json::binary(std::move(frames.rgb))}));
    std::string bytes;
    Json::to_msgpack(sent, bytes);

    Videos all;
    for (const std::string& received : ranks.collect(std::move(bytes))) {
        for (Json& video : Json::from_msgpack(received)) {
            Frames& frames = all.emplace_back(video[0].get<std::string>(), Frames()).second;
            video[1].get_to(frames.count);
            video[2].get_to(frames.size.height);
            video[3].get_to(frames.size.width);
            frames.rgb.swap(video[4].get_binary());
        }
    }
    return all;
}

}  // namespace reelsmith
