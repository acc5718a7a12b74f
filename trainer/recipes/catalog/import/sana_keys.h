#pragma once

#include "trainer/config/import/config_converter.h"

// The keys of SANA-Video's model configs, which its trainer reads and LongSANA's configs refer to.
namespace reelsmith::sana_keys {

inline constexpr const char* publishedTransformer =
    "hf://Efficient-Large-Model/SANA-Video_2B_480p/checkpoints/SANA_Video_2B_480p.pth";

/// The sections `vae` and `text_encoder`. What is left out is as published.
void translateEncoders(ConfigConverter& t);

/// The part of the section `model` that describes the layers.
void expectLayers(ConfigConverter& t, bool areCausal);

/// The shift of the noise levels in sampling.
void translateSamplingShift(ConfigConverter& t, const std::string& to);

}  // namespace reelsmith::sana_keys
