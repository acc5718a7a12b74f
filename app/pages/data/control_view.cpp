#include "app/pages/data/control_view.h"

#include <fmt/ranges.h>

#include "trainer/media/transform/stack.h"

namespace reelsmith {

ClipView viewWithControls(const ClipDataset& clips, int clip, const RandomResizedCrop& crop, Seed seed) {
    const ClipTracks& tracks = *clips.scanned(clip).tracks;
    ClipView view = clips.randomView(clip, seed);
    if (tracks.isAlbum) view.frames = {static_cast<int>(seed.randint(tracks.pictures.frames()))};
    view.framing = crop(tracks.pictures.mediaAt(view.frames[0]).size, view.framing.size, seed / "crop");
    return view;
}

Frames readWithControls(const ClipTracks& tracks, const ClipView& view, bool drawsFaces) {
    const SkeletonStyle style{tracks.pictures.mediaAt(view.frames[0]).size, drawsFaces};
    const auto read = [&](const Track& track) {
        return track.isAbsent() ? Frames() : track.read(view.frames, view.framing, style);
    };
    const auto row = [&](const Track& first, const Track& second) {
        const Frames left = read(first);
        const Frames right = read(second);
        return hstack({&left, &right});
    };
    return vstack(row(tracks.pictures, tracks.controls[0]), row(tracks.controls[1], tracks.controls[2]));
}

std::string describeControls(const ClipTracks& tracks) {
    std::vector<std::string_view> absent;
    for (size_t i = 0; i < controlNames.size(); ++i) {
        if (tracks.controls.at(i).isAbsent()) absent.push_back(controlNames.at(i));
    }
    const std::string text = fmt::format("{}", fmt::join(tracks.present(), ", "));
    return absent.empty() ? text : fmt::format("{}; trains without {}", text, fmt::join(absent, " and "));
}

}  // namespace reelsmith
