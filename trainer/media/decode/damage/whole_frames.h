#pragma once

#include <optional>

#include "trainer/media/ffmpeg.h"

namespace reelsmith {

/// Follows the packets into a decoder and the frames out of it, and works out how many frames come before the
/// first damage. Packets are numbered from 0 in decoding order. Private to the media layer.
class WholeFrames {
public:
    /// `mayStartAnywhere`: the format is one that is cut at any byte, as a broadcast is.
    explicit WholeFrames(bool mayStartAnywhere) : mayStartAnywhere_(mayStartAnywhere) {}

    /// Returns the packet's number.
    int64_t addPacket(const AVPacket& packet);
    void addEndOfPackets() { isDraining_ = true; }
    /// The decoder has failed on the latest packet.
    void addDecodingError();
    /// The container shows that this packet is damaged or missing.
    void addContainerError(int64_t packet);
    /// Returns false for a frame that is no part of the video, as it comes before the first keyframe.
    bool addFrame(const AVFrame& frame, int64_t packet, bool isPredicted);

    int64_t packets() const { return sent_; }
    bool isDamaged() const { return firstDamaged().has_value(); }
    /// Empty if there is no damage.
    std::optional<int> countBeforeDamage() const;

private:
    struct Entry {
        int64_t packet = 0;
        int64_t pts = 0;
        int64_t packetsSent = 0;  ///< when it came out; the end of the packets counts as one
    };

    void addDamagedPacket(int64_t packet);
    std::optional<int64_t> firstDamaged() const;

    bool mayStartAnywhere_;
    int64_t sent_ = 0;
    bool isDraining_ = false;
    bool latestIsLeading_ = false;
    std::optional<int64_t> firstKeyPts_;
    std::optional<int64_t> start_;  // the packet from which damage counts
    std::vector<int64_t> damaged_;
    std::vector<Entry> frames_;
};

}  // namespace reelsmith
