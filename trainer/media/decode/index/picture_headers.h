#pragma once

#include <optional>

#include "trainer/media/ffmpeg.h"

namespace reelsmith {

/// What a decoder would make of one packet.
struct CodedPicture {
    bool isShown = true;
    bool isKeyframe = false;
    /// Ascends in the order of display. It is the same throughout if the codec never reorders.
    std::pair<int64_t, int64_t> order;
};

/// Follows a stream's packets in decoding order, and reads their headers. Private to the media layer.
class PictureHeaders {
public:
    PictureHeaders() = default;
    PictureHeaders(const PictureHeaders&) = delete;
    PictureHeaders& operator=(const PictureHeaders&) = delete;
    virtual ~PictureHeaders() = default;

    /// Null for a codec whose headers are not understood. `codec` must outlive the result.
    static std::unique_ptr<PictureHeaders> of(const AVCodecParameters& codec);

    /// Empty unless the packet is one picture, with the size and format of the first.
    virtual std::optional<CodedPicture> read(std::string_view packet) = 0;
};

std::unique_ptr<PictureHeaders> nalHeaders(const AVCodecParameters& codec);   ///< H.264 and HEVC
std::unique_ptr<PictureHeaders> mpegHeaders(const AVCodecParameters& codec);  ///< MPEG-2 and MPEG-4 part 2
std::unique_ptr<PictureHeaders> vp8Headers();
std::unique_ptr<PictureHeaders> vp9Headers();
std::unique_ptr<PictureHeaders> av1Headers();

/// A header that must not change within a stream.
class ConstantHeader {
public:
    /// Whether it is the first, or the same as that.
    bool accepts(std::string_view header) {
        if (!first_) first_ = header;
        return header == *first_;
    }

private:
    std::optional<std::string> first_;
};

}  // namespace reelsmith
