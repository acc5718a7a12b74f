#include "trainer/media/decode/damage/whole_frames.h"

#include <algorithm>

namespace reelsmith {

int64_t WholeFrames::addPacket(const AVPacket& packet) {
    if ((packet.flags & AV_PKT_FLAG_KEY) != 0 && !firstKeyPts_) {
        firstKeyPts_ = packet.pts;
        if (!mayStartAnywhere_ && !start_) start_ = sent_;
    }
    // In an open group of pictures, those shown before the keyframe refer to the group before.
    latestIsLeading_ =
        frames_.empty() && firstKeyPts_ && packet.pts != AV_NOPTS_VALUE && packet.pts < *firstKeyPts_;
    return sent_++;
}

void WholeFrames::addDecodingError() {
    if (latestIsLeading_) return;
    // Damage that reaches a packet's header has most likely begun in the packet before, perhaps unnoticed.
    addDamagedPacket(sent_ - 1);
    if (start_ && sent_ - 2 >= *start_) addDamagedPacket(sent_ - 2);
}

void WholeFrames::addContainerError(int64_t packet) {
    if (!mayStartAnywhere_ && !start_) start_ = packet;  // the first keyframe may be what is lost
    addDamagedPacket(packet);
}

void WholeFrames::addDamagedPacket(int64_t packet) {
    if (damaged_.empty() || damaged_.back() != packet) damaged_.push_back(packet);
}

bool WholeFrames::addFrame(const AVFrame& frame, int64_t packet, bool isPredicted) {
    const bool isWhole = frame.decode_error_flags == 0 && (frame.flags & AV_FRAME_FLAG_CORRUPT) == 0;
    if (!start_ || packet < *start_) {
        if (isPredicted || (mayStartAnywhere_ && !isWhole)) return false;
        start_ = packet;
    }
    if (isPredicted && frames_.empty() && frame.pts != AV_NOPTS_VALUE && frame.pts < firstKeyPts_)
        return false;
    if (!isWhole) addDamagedPacket(packet);
    frames_.push_back({packet, frame.pts, sent_ + (isDraining_ ? 1 : 0)});
    return true;
}

std::optional<int64_t> WholeFrames::firstDamaged() const {
    std::optional<int64_t> first;
    for (const int64_t packet : damaged_) {
        if (start_ && packet >= *start_) first = std::min(first.value_or(packet), packet);
    }
    return first;
}

std::optional<int> WholeFrames::countBeforeDamage() const {
    const auto damaged = firstDamaged();
    if (!damaged) return std::nullopt;
    int count = 0;
    int64_t shortestStep = 0;
    // A frame can refer only to packets before its own.
    for (; count < std::ssize(frames_) && frames_[count].packet < *damaged; ++count) {
        if (count == 0) continue;
        const Entry& frame = frames_[count];
        const Entry& previous = frames_[count - 1];
        const bool isTimed = frame.pts != AV_NOPTS_VALUE && previous.pts != AV_NOPTS_VALUE;
        const int64_t step = isTimed ? av_sat_sub64(frame.pts, previous.pts) : 0;
        // One that the decoder still held at the damage may be shown after B-frames that are lost.
        const bool wasHeld = frame.packetsSent > *damaged;
        if (wasHeld && (step <= 0 || step - shortestStep > shortestStep / 2)) break;
        if (step > 0 && (shortestStep == 0 || step < shortestStep)) shortestStep = step;
    }
    return count;
}

}  // namespace reelsmith
