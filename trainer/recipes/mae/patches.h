#pragma once

#include "trainer/config/config.h"
#include "trainer/models/videomae/video_mae.h"

namespace reelsmith::mae {

/// How pixels are normalised, as in VideoMAEImageProcessor.
struct PixelOptions {
    std::vector<double> imageMean;  ///< red, green and blue, from 0 to 1
    std::vector<double> imageStd;   ///< likewise
    bool isBgr = false;

    /// Throws ConfigError.
    static PixelOptions from(const Config& config);
};

/// Splits clips into the model's patches, and turns those into its inputs. All of it runs on the
/// clips' device, and only the gathered patches become floats.
class Patches {
public:
    Patches(PixelOptions options, const VideoMaeConfig& model);

    /// Bytes [B,F,H,W,3] -> bytes [B,N,3,pixels]
    Tensor patchify(const Tensor& video) const;
    Tensor unpatchify(const Tensor& patches, at::IntArrayRef videoShape) const;
    /// The `tokens` [B,K] of each clip, still as bytes.
    static Tensor gather(const Tensor& patches, const Tensor& tokens);
    /// A copy of `patches` with `values`, rounded to bytes, at the `tokens`.
    static Tensor scatter(const Tensor& patches, const Tensor& tokens, const Tensor& values);

    /// Gathered patches, normalised by the dataset's mean and standard deviation.
    Tensor inputs(const Tensor& gathered) const;

    /// What ops::patchStatistics() and ops::patchLoss() add to a patch's standard deviation.
    Tensor eps(Device device) const;

private:
    /// [3,1] from 0 to 255, in the model's channel order.
    Tensor perChannel(const std::vector<double>& values, Device device) const;

    PixelOptions options_;
    int64_t patchSize_;
    int64_t tubeletSize_;
};

}  // namespace reelsmith::mae
