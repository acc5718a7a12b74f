#pragma once

#include <span>

#include "trainer/base/io/files.h"
#include "trainer/media/decode/video_probe.h"

namespace reelsmith {

enum class MediaType : uint8_t {
    Video,  ///< or, with one frame, a still
    FrameFolder,
    Encoded,
    MixedSizeImages,  ///< a folder whose pictures differ in size
    Unusable,
    Poses,  ///< DWPose's keypoints, which only a Track has
};

/// The metadata of a file or a folder of frames. The scan cache stores its raw bytes.
struct MediaInfo {
    uint64_t fingerprint = 0;  ///< of the content
    double fps = 0;            ///< 0 where there is none
    Size size;                 ///< as displayed, or of the latent
    int frames = 0;
    int latentChannels = 0;
    int textWidth = 0;  ///< of the text embedding in a pre-encoded file, or 0
    MediaType mediaType = MediaType::Unusable;
    bool damaged = false;
    bool isIndexed = false;    ///< as in VideoInfo
    bool seeksSlowly = false;  ///< its keyframes are so far apart that reaching a frame takes long
};

struct ProbeResult {
    MediaInfo media;
    /// By media type: a video's packed VideoInfo, a pre-encoded file's caption, or why it is unusable.
    std::string details;
};

// These throw BadInput only for I/O errors, which may be transient.
/// Indexes a video whose packets can be trusted, and decodes all of any other.
ProbeResult probeFile(const fs::path& file, const ProbeProgress& progress = {});
ProbeResult probeByDecoding(const fs::path& file, uint64_t fingerprint, const ProbeProgress& progress);
ProbeResult probeFrames(std::span<const fs::path> pictures, const ProbeProgress& progress);

/// A hash of the files' bytes, in order. Throws BadInput.
uint64_t fingerprintFiles(std::span<const fs::path> files, const ProbeProgress& progress = {});

VideoInfo unpackVideoInfo(const MediaInfo& media, std::string_view details);

}  // namespace reelsmith
