#pragma once

#include "trainer/models/vision/sam_encoder.h"
#include "trainer/recipes/common/downloads/model_source.h"

namespace reelsmith::outpaint {

/// The frozen SAM image encoder that gives the anchor's features.
class AnchorEncoder {
public:
    /// With `isRandom`, `source` gives only the config. Reads no weights. Throws ConfigError.
    AnchorEncoder(const Config& config, const ModelSource& source, bool isRandom, Log& log);

    ParameterSet& parameters() { return parameters_; }
    int imageSize() const { return static_cast<int>(samConfig_.side); }
    int64_t channels() const { return samConfig_.channels; }

    /// Bytes [B,F,S,S,3], padded to the image size, and a mask [B,S,S,1] that is 0 on the padding ->
    /// [B,F,grid,grid,channels], without gradients.
    Tensor operator()(const Tensor& padded, const Tensor& pixelMask) const;
    /// Likewise for bytes [F,H,W,3] of any size, on the host; B is 1.
    Tensor encodeClip(const Tensor& bytes, Device device) const;

    /// Writes the weights under Segment Anything's original keys.
    void save(const fs::path& file, at::ScalarType type) const;

private:
    SamConfig samConfig_;
    ParameterSet parameters_;
    std::optional<SamImageEncoder> encoder_;
};

}  // namespace reelsmith::outpaint
