#pragma once

// Frames prepared for cheap decoding: upright, in sRGB, scaled, and coded as short H.264 streams that each
// start with a keyframe.

#include <memory>
#include <span>

#include "trainer/base/io/files.h"
#include "trainer/media/decode/video_info.h"
#include "trainer/media/transform/framing.h"

namespace reelsmith {

class Nvdec;

/// Encodes each of `groups`, which are disjoint, ascending lists of a video's frames, at `size`, which has
/// even sides. A group's bytes do not depend on which others are made with it. Throws as readFrames() does.
std::vector<std::string> encodeFrameGroups(const fs::path& file, const VideoInfo& info,
                                           std::span<const std::vector<int>> groups, Size size, Nvdec* nvdec);

/// Changes whenever encodeFrameGroups() might give other bytes. Throws if FFmpeg has no encoder for them.
const std::string& frameGroupVersion();

/// Fills a clip with frames from groups.
class FrameGroupReader {
public:
    FrameGroupReader(int frameCount, const Framing& framing);
    FrameGroupReader(const FrameGroupReader&) = delete;
    FrameGroupReader& operator=(const FrameGroupReader&) = delete;
    ~FrameGroupReader();

    struct Pick {
        int position = 0;  ///< in the group
        int slot = 0;      ///< in the clip
    };
    /// `group` must be whole, as encodeFrameGroups() gave it.
    void read(std::string_view group, std::span<const Pick> picks);
    Frames take();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace reelsmith
