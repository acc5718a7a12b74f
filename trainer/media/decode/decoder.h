#pragma once

#include <optional>

#include "trainer/media/decode/video_info.h"
#include "trainer/media/ffmpeg.h"

namespace reelsmith {

/// Decodes a file's frames in presentation order. Private to the media layer.
class Decoder {
public:
    /// The stream's metadata.
    struct Header {
        Orientation orientation;
        std::optional<double> sampleAspectRatio;  ///< of the first frame, which otherwise has its own
        double timeBase = 0;                      ///< seconds per unit of `pts`
        double fps = 0;
        bool canSeek = false;
    };

    Decoder() = default;
    Decoder(const Decoder&) = delete;
    Decoder& operator=(const Decoder&) = delete;
    virtual ~Decoder() = default;

    /// Chooses by content, not by name. Throws BadInput.
    static std::unique_ptr<Decoder> open(const fs::path& file);

    /// Null at the end. The frame is valid until the next call.
    virtual const AVFrame* next() = 0;
    virtual Header header(const AVFrame& first) const = 0;
    /// Empty while no damage has been found. The last frames from next() may turn out not to be whole, so
    /// this is final only at the end.
    virtual std::optional<int> framesBeforeDamage() const = 0;
    /// Reads no further. next() then gives only the frames that are decoded already.
    virtual void endInput() {}
    /// How much of the file has been read, from 0 to 1, or 0 if that is not known.
    virtual double fractionRead() const { return 0; }
};

[[noreturn]] void throwNoWholeFrame();

/// Throws BadInput beyond maxFrameSide.
void expectFrameSize(int64_t width, int64_t height);

}  // namespace reelsmith
