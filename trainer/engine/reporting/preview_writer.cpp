#include "trainer/engine/reporting/preview_writer.h"

#include <ATen/core/grad_mode.h>

#include "trainer/base/json.h"
#include "trainer/dataset/folders/clip_folder.h"

namespace reelsmith {

VideoFolder::VideoFolder(fs::path folder, double fps) : folder_(std::move(folder)), fps_(fps) {
    writeAtomically(folder_ / notDataMarker, "", Durability::Cached);
}

void VideoFolder::add(const std::string& caption, const Frames& frames) {
    if (writer_) writer_->finish();
    entries_.push_back({folder_ / previewFileName(entries_.size(), caption), caption});
    writer_.emplace(entries_.back().video, frames.size, fps_).add(frames);
}

const std::vector<PreviewEntry>& VideoFolder::finish() {
    if (writer_) writer_->finish();
    writer_.reset();
    writePreviewIndex(folder_, entries_);
    return entries_;
}

void replaceVideos(const fs::path& folder, double fps, const VideoSource& source) {
    publishFolder(folder, [&](const fs::path& partial) {
        VideoFolder videos(partial, fps);
        source(std::bind_front(&VideoFolder::add, &videos));
        videos.finish();
        removeFolder(folder);
    });
}

void renderPreviews(const Recipe& recipe, const Compute& compute, EncoderRunner& encoderRunner,
                    const Examples& examples, const PreviewSink& sink,
                    const std::function<void()>& throwIfInterrupted, const AppendFrames& extend) {
    const at::NoGradGuard noGrad;
    const Autocast autocast = compute.autocast(Autocast::Casts::Keep);
    const auto embed = [&](const std::string& prompt) { return encoderRunner.embed(prompt); };
    const auto embedAs = [&](const std::string& name, const std::string& text) {
        return encoderRunner.embed(text, name);
    };
    recipe.preview(
        {compute.device, sink, throwIfInterrupted, embed, compute.world, examples, embedAs, extend});
}

Videos gatherVideos(Videos own, const ProcessGroup& ranks) {
    if (ranks.size() == 1) return own;
    Json sent = Json::array();
    for (auto& [caption, frames] : own)
        sent.push_back(Json::array({caption, frames.count, frames.size.height, frames.size.width,
                                    Json::binary(std::move(frames.rgb))}));
    std::string bytes;
    Json::to_msgpack(sent, bytes);

    Videos all;
    for (const std::string& received : ranks.gatherObject(std::move(bytes))) {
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
