#pragma once

// What CLIP's text and vision towers share.

#include "trainer/base/json.h"
#include "trainer/nn/attention.h"

namespace reelsmith {

/// The defaults are those of transformers' text tower.
struct ClipEncoderConfig {
    int64_t width = 512;
    int64_t mlpWidth = 2048;
    int64_t layers = 12;
    int64_t heads = 8;
    bool quickGelu = true;
    double eps = 1e-5;

    /// Takes the values that `json` has. Throws BadInput.
    void update(const JsonFile& json);
};

/// With the keys of transformers' CLIPEncoderLayer.
class ClipEncoderLayer {
public:
    enum class Mask : uint8_t { None, Causal };
    ClipEncoderLayer(const Weights& w, const ClipEncoderConfig& config, Mask mask);

    Tensor operator()(const Tensor& x) const;  // [B,T,width]

private:
    LayerNorm layerNorm1_;
    Attention selfAttn_;
    LayerNorm layerNorm2_;
    Linear fc1_;
    Linear fc2_;
    bool quickGelu_;
    Mask mask_;
};

}  // namespace reelsmith
