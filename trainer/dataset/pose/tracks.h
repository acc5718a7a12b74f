#pragma once

// A clip and the controls that go with it frame by frame.

#include <array>
#include <functional>

#include "trainer/dataset/scan/media_info.h"
#include "trainer/media/transform/framing.h"

namespace reelsmith {

/// In the order in which a model takes them.
inline constexpr std::array<std::string_view, 3> controlNames{"skeleton", "hands", "body"};

struct TrackFile {
    std::string path;
    ProbeResult probe;
    uint64_t stamp = 0;  ///< its FileStatus::stamp when it was probed
};

/// How poses are drawn.
struct SkeletonStyle {
    Size canvas;
    bool withFaces = false;
};

/// Pictures or poses over time: one file with every frame, or a file for each. Without files it is absent.
struct Track {
    /// Probes one file, whatever it holds. Throws BadInput if it cannot be read.
    using ProbeFunction = std::function<TrackFile(const std::string& path)>;
    static TrackFile probeUncached(const std::string& path);

    /// A video, a picture, a pose file, or a folder of pictures or of pose files. Throws BadInput, naming the
    /// file.
    static Track open(const std::string& path, const ProbeFunction& probe = probeUncached);

    bool isAbsent() const { return files.empty(); }
    int frames() const;
    const MediaInfo& mediaAt(int frame) const { return files.at(files.size() == 1 ? 0 : frame).probe.media; }
    /// Its file, or the folder of its files.
    std::string place() const;

    /// Black if it is absent. Throws BadInput, naming a file that is no longer what was probed.
    Frames read(std::span<const int> frames, const Framing& framing, const SkeletonStyle& style = {}) const;

    std::vector<TrackFile> files;
};

struct ClipTracks {
    Track pictures;
    std::array<Track, controlNames.size()> controls;
    bool isAlbum = false;  ///< pictures of one person, which need not follow each other nor share a size

    /// The names of the controls that are not absent.
    std::vector<std::string_view> present() const;
    uint64_t fingerprint() const;
};

/// Reads every pose. Throws BadInput only if the bytes cannot be read.
ProbeResult probePoses(const fs::path& file);

}  // namespace reelsmith
