#pragma once

// A model with experts has a transformer for high noise and another for low. Their tensors and configs are
// alike, so only names tell them apart, or from a model that has one transformer.

#include <optional>

#include "trainer/base/io/files.h"

namespace reelsmith {

enum class Expert : uint8_t { None, Unknown, HighNoise, LowNoise };

/// The names of one expert.
struct ExpertNames {
    std::string_view word;            ///< in settings, metrics and exports
    std::string_view denoiser;        ///< its folder in a diffusers pipeline
    std::string_view originalFolder;  ///< in Wan's own release
    std::string_view exportedFile;    ///< in an export with the original keys
};
inline constexpr ExpertNames highNoiseExpert{"high_noise", "transformer", "high_noise_model",
                                             "wan_high_noise.safetensors"};
inline constexpr ExpertNames lowNoiseExpert{"low_noise", "transformer_2", "low_noise_model",
                                            "wan_low_noise.safetensors"};

/// The expert that the stem of a transformer's or a LoRA's file names: Unknown if none, or both. Without
/// "noise" the word must stand out, since "low_angle" and "high_heels" are subjects.
Expert expertInName(const std::string& stem);

/// What the name of a transformer's folder or file, or the pipeline around it, says. Throws BadInput.
Expert expertAt(const fs::path& place);
/// Likewise for a transformer that is known to be an expert, so that a "high" or a "low" is enough.
Expert whichExpertAt(const fs::path& place);

/// The folder or file that `root` has for an expert in any layout, or else empty.
fs::path findExpert(const fs::path& root, const ExpertNames& expert);

/// The folder that is, or would be, the pipeline around a transformer's folder or file.
std::optional<fs::path> pipelineAround(const fs::path& place);

/// The `boundary_ratio` of that pipeline. Throws BadInput.
std::optional<double> pipelineBoundary(const fs::path& place);

}  // namespace reelsmith
