#pragma once

#include <utility>

#include "trainer/media/decode/decoder.h"

namespace reelsmith {

/// Hands out a picture that has been decoded whole. Private to the media layer.
class StillDecoder : public Decoder {
public:
    StillDecoder(ffmpeg::Owned<AVFrame> frame, Orientation orientation)
        : frame_(std::move(frame)), orientation_(orientation) {}

    const AVFrame* next() override { return std::exchange(isTaken_, true) ? nullptr : frame_.get(); }
    Header header(const AVFrame& /*first*/) const override { return {.orientation = orientation_}; }
    std::optional<int> framesBeforeDamage() const override { return std::nullopt; }

private:
    ffmpeg::Owned<AVFrame> frame_;
    Orientation orientation_;
    bool isTaken_ = false;
};

}  // namespace reelsmith
