#pragma once

#include "trainer/dataloader/encoder_runner.h"
#include "trainer/distributed/comm/process_group.h"
#include "trainer/engine/device/compute.h"
#include "trainer/engine/recipe.h"
#include "trainer/media/encode/mp4_writer.h"
#include "trainer/run/previews.h"

namespace reelsmith {

using AppendFrames = std::function<void(const Frames&)>;

/// Writes videos into an existing folder as they come, as MP4 files with an index.
class VideoFolder {
public:
    VideoFolder(fs::path folder, double fps);

    void add(const std::string& caption, const Frames& frames);
    /// Adds to the end of the last video.
    void extend(const Frames& frames) { writer_.value().add(frames); }
    const std::vector<PreviewEntry>& finish();

private:
    fs::path folder_;
    double fps_;
    std::vector<PreviewEntry> entries_;
    std::optional<Mp4Writer> writer_;
};

using VideoSource = std::function<void(const PreviewSink&)>;

/// Writes what `source` gives as a VideoFolder that appears whole, in the place of any that was there.
void replaceVideos(const fs::path& folder, double fps, const VideoSource& source);

/// This rank's share of the recipe's previews, in the job's precision. `throwIfInterrupted` is called often,
/// and may throw.
void renderPreviews(
    const Recipe& recipe, const Compute& compute, EncoderRunner& encoderRunner, const Examples& examples,
    const PreviewSink& sink, const std::function<void()>& throwIfInterrupted,
    const AppendFrames& extend = [](const Frames&) {});

using Videos = std::vector<std::pair<std::string, Frames>>;

/// On rank 0 those of all ranks, in their order; on the others nothing.
Videos gatherVideos(Videos own, const ProcessGroup& ranks);

}  // namespace reelsmith
