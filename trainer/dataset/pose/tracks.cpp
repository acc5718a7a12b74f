#include "trainer/dataset/pose/tracks.h"

#include <algorithm>

#include "trainer/base/errors.h"
#include "trainer/base/seed.h"
#include "trainer/dataset/folders/companions.h"
#include "trainer/dataset/folders/folder_names.h"
#include "trainer/dataset/pose/skeleton_drawing.h"
#include "trainer/dataset/scan/locate.h"
#include "trainer/media/decode/hidden_damage.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/media/transform/stack.h"

namespace reelsmith {
namespace {

FileStatus statusOf(const std::string& path) {
    const auto status = FileStatus::of(path);
    if (!status) throw BadInput("{}", std::generic_category().message(errno));
    return *status;
}

template <typename Work>
auto withPathInErrors(const std::string& path, const Work& work) {
    try {
        return work();
    } catch (const HiddenDamage& damage) {
        throw HiddenDamage(fmt::format("cannot read {}: {}", path, damage.what()), damage.wholeFrames());
    } catch (const BadInput& error) {
        throw BadInput("cannot read {}: {}", path, error.what());
    }
}

TrackFile usableFile(const std::string& path, const Track::ProbeFunction& probe) {
    return withPathInErrors(path, [&] {
        TrackFile file = probe(path);
        const MediaType mediaType = file.probe.media.mediaType;
        if (mediaType == MediaType::Unusable) throw BadInput("{}", file.probe.details);
        if (mediaType == MediaType::Encoded) throw BadInput("it is pre-encoded, and pictures are needed");
        return file;
    });
}

Frames readFile(const TrackFile& file, std::span<const int> frames, const Framing& framing,
                const SkeletonStyle& style) {
    const fs::path path = file.path;
    const auto& [media, details] = file.probe;
    if (statusOf(file.path).stamp != file.stamp && fingerprintFiles({&path, 1}) != media.fingerprint)
        throw BadInput("it has changed since it was scanned");
    if (media.mediaType != MediaType::Poses)
        return readFrames(path, unpackVideoInfo(media, details), frames, framing);
    Frames drawn(0, framing.size);
    for (const Pose& pose : readPoses(path, frames))
        append(drawn, resizeAndCrop(drawSkeleton(pose, style.canvas, style.withFaces), framing));
    return drawn;
}

}  // namespace

ProbeResult probePoses(const fs::path& file) {
    const uint64_t fingerprint = fingerprintFiles({&file, 1});
    try {
        const std::vector<Pose> poses = readPoses(file);
        return {{.fingerprint = fingerprint,
                 .size = poses.front().size,
                 .frames = static_cast<int>(poses.size()),
                 .mediaType = MediaType::Poses}};
    } catch (const BadInput& error) {
        return {.details = error.what()};
    }
}

TrackFile Track::probeUncached(const std::string& path) {
    const uint64_t stamp = statusOf(path).stamp;
    return {path, isPoseFileName(path) ? probePoses(path) : probeFile(path), stamp};
}

Track Track::open(const std::string& path, const ProbeFunction& probe) {
    if (!withPathInErrors(path, [&] { return statusOf(path).isFolder; })) return {{usableFile(path, probe)}};
    const FolderNames names(path);
    std::vector<std::string> chosen = frameNames(names);
    if (chosen.empty()) chosen = names.inOrder(isPoseFileName);
    if (chosen.empty()) throw BadInput("there are neither pictures nor pose files in {}", path);
    Track track;
    for (const std::string& name : chosen) {
        const TrackFile& file = track.files.emplace_back(usableFile(fmt::format("{}/{}", path, name), probe));
        if (file.probe.media.frames != 1)
            throw BadInput("{} has {} frames, and a file in a folder of frames must have one", file.path,
                           file.probe.media.frames);
    }
    return track;
}

int Track::frames() const {
    return files.size() == 1 ? files[0].probe.media.frames : static_cast<int>(files.size());
}

std::string Track::place() const {
    return files.size() == 1 ? files[0].path : fs::path(files.at(0).path).parent_path().string();
}

Frames Track::read(std::span<const int> frames, const Framing& framing, const SkeletonStyle& style) const {
    if (isAbsent()) return {static_cast<int>(frames.size()), framing.size};
    if (files.size() == 1)
        return withPathInErrors(files[0].path, [&] { return readFile(files[0], frames, framing, style); });
    Frames all(0, framing.size);
    for (const int frame : frames) {
        const TrackFile& file = files.at(frame);
        append(all,
               withPathInErrors(file.path, [&] { return readFile(file, std::array{0}, framing, style); }));
    }
    return all;
}

std::vector<std::string_view> ClipTracks::present() const {
    std::vector<std::string_view> names;
    for (size_t i = 0; i < controls.size(); ++i) {
        if (!controls.at(i).isAbsent()) names.push_back(controlNames.at(i));
    }
    return names;
}

uint64_t ClipTracks::fingerprint() const {
    Seed mixed;
    const auto add = [&](const Track& track) {
        mixed = mixed / std::ssize(track.files);
        for (const TrackFile& file : track.files)
            mixed = mixed / static_cast<int64_t>(file.probe.media.fingerprint);
    };
    add(pictures);
    std::ranges::for_each(controls, add);
    return mixed.bits();
}

}  // namespace reelsmith
