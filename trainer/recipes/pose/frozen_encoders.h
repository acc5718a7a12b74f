#pragma once

#include "trainer/models/vae/temporal_decoder.h"
#include "trainer/models/vision/dinov2.h"
#include "trainer/recipes/pose/downloads.h"

namespace reelsmith::pose {

/// `path` is a VAE, or a pipeline that has one. Throws BadInput.
AutoencoderConfig readVaeConfig(const fs::path& path);

/// The VAE and the DINOv2 image encoder. Both encode in fp32 and without gradients.
class FrozenEncoders {
public:
    /// Reads no weights. Throws ConfigError.
    FrozenEncoders(const Config& config, const ModelSources& sources, Log& log);

    ParameterSet& vaeParameters() { return vaeParameters_; }
    ParameterSet& imageEncoderParameters() { return imageEncoderParameters_; }
    const AutoencoderConfig& vaeConfig() const { return vaeConfig_; }
    int64_t imageEmbedDim() const { return imageEmbedDim_; }

    /// Bytes [B,F,H,W,3] -> scaled latents [B,F,h,w,C]: the posterior's sample for `noise`, or its mean if
    /// that is undefined.
    Tensor encodeLatents(const Tensor& bytes, const Tensor& noise = {}) const;
    /// Scaled latents [F,h,w,C] -> [F,H,W,3] in about [-1,1]
    Tensor decodeLatents(const Tensor& latents) const;
    /// Bytes [B,H,W,3] -> [B,T,imageEmbedDim()]. With `blank`, the normalised image is replaced by zeros.
    Tensor encodeImage(const Tensor& bytes, bool blank = false) const;

private:
    AutoencoderConfig vaeConfig_;
    int64_t imageEmbedDim_ = 0;
    ParameterSet vaeParameters_;
    ParameterSet imageEncoderParameters_;
    std::unique_ptr<AutoencoderKL> vae_;
    std::unique_ptr<TemporalDecoder> temporalDecoder_;  // null for an image VAE
    std::unique_ptr<Dinov2Model> imageEncoder_;
};

}  // namespace reelsmith::pose
