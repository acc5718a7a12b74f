#include "trainer/dataset/clip_dataset.h"

#include <algorithm>

#include "trainer/base/strings.h"
#include "trainer/dataset/demo_clips.h"

namespace reelsmith {

ClipShape ClipShape::from(const Config& config) {
    const auto read = [&](std::string_view key) { return static_cast<int>(config.integer(key)); };
    return {{read("data.width"), read("data.height")}, read("data.frames"), read("data.stride")};
}

std::vector<int> ClipShape::window(int available, Seed seed) const {
    const int step = frames == 1 ? 1 : std::min(stride, (available - 1) / (frames - 1));
    const auto first = static_cast<int>(seed.below(available - (frames - 1) * step));
    std::vector<int> indices(frames);
    for (int i = 0; i < frames; ++i) indices[i] = first + i * step;
    return indices;
}

ClipDataset::ClipDataset(const Config& config, Log& log) : shape_(ClipShape::from(config)) {
    const std::string& path = config.text("data.path");
    Scan scan = config.blame("data.path",
                             [&] { return scanClips(hasScheme(path) ? demoClips(path) : fs::path(path)); });

    int longest = 0;
    for (Clip& clip : scan.clips) {
        longest = std::max(longest, clip.info.frames);
        if (clip.info.frames >= shape_.frames) {
            clips_.push_back(std::move(clip));
        } else {
            scan.skipped.push_back(
                {clip.path, fmt::format("it has {}, and data.frames is {}",
                                        counted(clip.info.frames, "frame"), shape_.frames)});
        }
    }
    if (clips_.empty() && longest > 0) {
        config.reject("data.frames", fmt::format("is {}, but the longest clip in {} has {}", shape_.frames,
                                                 path, counted(longest, "frame")));
    }
    for (const auto& [file, reason] : scan.skipped)
        log.warn(fmt::format("left out {}: {}", file.string(), reason));
    if (clips_.empty()) {
        config.reject("data.path",
                      scan.skipped.empty()
                          ? fmt::format("there are no video files in {}", path)
                          : fmt::format("no file in {} can be used; {}: {}", path,
                                        scan.skipped[0].path.filename().string(), scan.skipped[0].reason));
    }
}

void ClipDataset::warnOfMissingCaptions(Log& log) const {
    std::vector<std::string> names;
    for (const Clip& clip : clips_) {
        if (!clip.caption) names.push_back(clip.path.filename().string());
    }
    if (names.empty()) return;
    log.warn(fmt::format("no caption (.txt) for {} of {}, which will train with the empty prompt: {}",
                         names.size(), counted(std::ssize(clips_), "clip"), firstFew(names)));
}

Frames ClipDataset::read(const Clip& clip, Seed seed) const {
    try {
        return readFrames(clip.path, clip.info, shape_.window(clip.info.frames, seed / "window"),
                          shape_.size);
    } catch (const BadInput& error) {
        throw std::runtime_error(
            fmt::format("cannot read {}: {}; replace or remove it, then continue the run", clip.path.string(),
                        error.what()));
    }
}

}  // namespace reelsmith
