#pragma once

#include <map>

#include "trainer/dataset/cache/cache_folder.h"
#include "trainer/media/decode/video_info.h"
#include "trainer/media/transform/framing.h"

namespace reelsmith {

class Nvdec;

/// Videos on disk in a form that is cheap to decode: see frame_groups.h. A group has up to 16 frames, a
/// stride apart, so that a window decodes few that it does not use. An entry has the groups of a few hundred
/// frames. What read() gives does not depend on what the folder holds, or on whether it can be written. Safe
/// to use from several threads.
class ClipCache {
public:
    /// A video, and the form that it is kept in.
    struct Video {
        const fs::path& file;
        const VideoInfo& info;
        uint64_t fingerprint = 0;  ///< of the file's content
        Size size;                 ///< with even sides
        int stride = 1;            ///< of most windows
    };

    /// The least in an entry: enough for a clip of ten seconds to be one file, and few enough that a miss is
    /// not a long wait.
    static constexpr int minEntryFrames = 320;

    /// The mean bytes of a frame, in the group that has `frame`. Throws as readFrames() does.
    static double measureFrame(const Video& video, int frame);

    /// Touches nothing outside its own subfolder of `parent`. `writers` counts the run's ranks.
    ClipCache(const fs::path& parent, int64_t limitBytes, int writers, Log& log);

    /// As readFrames(), but for the loss in coding. Prepares what is missing.
    Frames read(const Video& video, std::span<const int> indices, const Framing& framing, Nvdec* nvdec);

private:
    /// By their numbers in an entry.
    using Groups = std::map<int, std::string>;

    /// Each of these gives a value to all of `groups`, unless it returns false.
    bool load(const std::string& key, Groups& groups) const;
    bool prepareEntry(const Video& video, int entry, const std::string& key, Groups& groups, Nvdec* nvdec);

    CacheFolder folder_;
};

}  // namespace reelsmith
