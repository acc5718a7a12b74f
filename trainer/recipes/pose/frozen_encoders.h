#pragma once

#include "trainer/base/log.h"
#include "trainer/config/config.h"
#include "trainer/hub/selection.h"
#include "trainer/models/vae/temporal_decoder.h"
#include "trainer/models/vision/dinov2.h"

namespace reelsmith::pose {

/// A file or folder of `model.path`. Of an hf:// model only that is downloaded.
fs::path basePart(const Config& config, const std::string& part, Log& log, const DownloadFilter& wanted = {});

/// Of the autoencoder in `place`, or of the pipeline there. Throws BadInput.
AutoencoderConfig readVaeConfig(const fs::path& place);

/// The autoencoder and DINOv2. Both encode in fp32 and without gradients.
class FrozenEncoders {
public:
    /// Reads no weights. Throws ConfigError.
    FrozenEncoders(const Config& config, Log& log);

    ParameterSet& vaeParameters() { return vaeParameters_; }
    ParameterSet& dinoParameters() { return dinoParameters_; }
    const AutoencoderConfig& vaeSizes() const { return vaeSizes_; }
    int64_t featureWidth() const { return featureWidth_; }

    /// Bytes [B,F,H,W,3] -> scaled latents [B,F,h,w,C]: a sample by `noise`, or the mean if that is
    /// undefined.
    Tensor latents(const Tensor& bytes, const Tensor& noise = {}) const;
    /// Scaled latents [F,h,w,C] -> [F,H,W,3] in about [-1,1]
    Tensor decode(const Tensor& latents) const;
    /// Bytes [B,H,W,3] -> [B,T,featureWidth()]. A `blank` picture is zero once normalised.
    Tensor features(const Tensor& bytes, bool blank = false) const;

private:
    AutoencoderConfig vaeSizes_;
    int64_t featureWidth_ = 0;
    ParameterSet vaeParameters_;
    ParameterSet dinoParameters_;
    std::unique_ptr<AutoencoderKL> vae_;
    std::unique_ptr<TemporalDecoder> temporalDecoder_;  // null for an image autoencoder
    std::unique_ptr<Dinov2Model> dino_;
};

}  // namespace reelsmith::pose
