#pragma once

#include "trainer/base/log.h"
#include "trainer/config/config.h"
#include "trainer/models/vision/sam_encoder.h"

namespace reelsmith::outpaint {

/// The frozen SAM encoder that the `anchor` settings name.
class AnchorEncoder {
public:
    /// Reads no weights. Throws ConfigError.
    AnchorEncoder(const Config& config, Log& log);

    ParameterSet& parameters() { return parameters_; }
    int side() const { return static_cast<int>(sizes_.side); }
    int64_t channels() const { return sizes_.channels; }

    /// Bytes [B,F,side,side,3] and their mask [B,side,side,1] -> [B,F,grid,grid,channels], without gradients.
    Tensor operator()(const Tensor& squares, const Tensor& inside) const;
    /// Likewise for bytes [F,H,W,3] of any size, on the host; B is 1.
    Tensor ofClip(const Tensor& bytes, Device device) const;

    /// As a file with the original keys.
    void write(const fs::path& file, at::ScalarType type) const;

private:
    SamConfig sizes_;
    ParameterSet parameters_;
    std::optional<SamImageEncoder> encoder_;
};

}  // namespace reelsmith::outpaint
