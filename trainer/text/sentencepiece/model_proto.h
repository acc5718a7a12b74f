#pragma once

// Field numbers from sentencepiece_model.proto, for which the library installs no header.

#include <protozero/types.hpp>

namespace reelsmith {

struct ModelProtoField {
    static constexpr protozero::pbf_tag_type pieces = 1, trainerSpec = 2, normalizerSpec = 3;
};

struct PieceField {
    static constexpr protozero::pbf_tag_type piece = 1, score = 2, type = 3;
};

struct TrainerSpecField {
    static constexpr protozero::pbf_tag_type modelType = 3;
};

struct NormalizerSpecField {
    static constexpr protozero::pbf_tag_type precompiledCharsmap = 2, addDummyPrefix = 3,
                                             removeExtraWhitespaces = 4;
};

}  // namespace reelsmith
