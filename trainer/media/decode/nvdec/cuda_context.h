#pragma once

#include <stdexcept>

#include "trainer/media/ffmpeg.h"

namespace reelsmith {

class NoNvdec : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A GPU's primary context, which LibTorch uses too. A context of FFmpeg's own would take memory, and time
/// slices from training. Private to the media layer.
class CudaContext {
public:
    /// Loads the driver. Throws NoNvdec.
    explicit CudaContext(int gpu);
    CudaContext(const CudaContext&) = delete;
    CudaContext& operator=(const CudaContext&) = delete;
    ~CudaContext();

    /// An AVHWDeviceContext with a stream of its own, so that frames do not queue behind training's kernels.
    /// Null on failure. It must outlive its decoders, and this must outlive it.
    std::shared_ptr<AVBufferRef> openDevice() const;

private:
    struct Driver;
    std::unique_ptr<Driver> driver_;
};

}  // namespace reelsmith
