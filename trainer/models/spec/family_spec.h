#pragma once

// The facts about a model family that need no LibTorch, so that the studio and the engine read the same ones.

#include <span>

#include "trainer/base/json.h"

namespace reelsmith {

/// How a video autoencoder compresses. The first latent frame stands for one frame.
struct LatentFormat {
    int64_t spatialCompression = 1;   ///< pixels per latent, along each side
    int64_t temporalCompression = 1;  ///< frames per latent frame, after the first
    int64_t channels = 0;

    int64_t latentFrames(int64_t frames) const { return 1 + (frames - 1) / temporalCompression; }
    int64_t pixelFrames(int64_t latentFrames) const { return 1 + (latentFrames - 1) * temporalCompression; }
};

/// What a model takes besides latents, which decides the clips that it can train on.
struct ModelInputs {
    int64_t textWidth = 0;               ///< 0 if it is not known
    bool takesImage = false;             ///< it cannot do without
    std::optional<double> fps;           ///< if that is not its family's
    std::optional<LatentFormat> format;  ///< of its published autoencoder, if that is not its family's
};

struct FamilySpec {
    std::string_view name;                     ///< in messages and in a LoRA's metadata
    std::vector<std::string_view> classNames;  ///< each `_class_name` of its transformers' config.json
    int64_t patchSize = 1;                     ///< latents per token, along each side
    int64_t textTokens = 0;                    ///< of a prompt, unless model.text_tokens gives them
    double fps = 0;                            ///< at which it was trained
    /// From the autoencoder's config.json; an empty one gives the published format. Throws BadInput.
    LatentFormat (*readLatentFormat)(const JsonFile& vaeConfig) = nullptr;
    /// From the transformer's config.json, which may be empty. Throws BadInput.
    ModelInputs (*readInputs)(const JsonFile& transformerConfig) = nullptr;
    /// What a model's address or file name, in lower-case letters and digits, says of them. May be null.
    ModelInputs (*guessInputs)(const std::string& name) = nullptr;
    /// Where an original release may have the vae, text_encoder, tokenizer and image_encoder, in its folder.
    std::multimap<std::string, std::string> originalPaths;
    std::string_view sampler = "euler";  ///< what a preview.sampler of auto stands for

    /// A clip's width and height must be multiples of this.
    int64_t sizeMultiple(const LatentFormat& format) const { return patchSize * format.spatialCompression; }
    bool hasClass(std::string_view className) const;
    /// The path of a component in `folder`, if that is an original release that has it; or else empty.
    fs::path findOriginal(const fs::path& folder, const std::string& component) const;
};

// Each family's spec folder defines its spec().
#define FAMILY(name)          \
    namespace name {          \
    const FamilySpec& spec(); \
    }
#include "trainer/models/spec/families.def"
#undef FAMILY

std::span<const FamilySpec* const> familySpecs();

/// The transformer's folder if `place` is a diffusers pipeline, the first expert's if it is an original
/// release with two, or else `place`.
fs::path transformerIn(const fs::path& place);

/// The family of the pipeline or the transformer's folder at `place`, by its config.json. Null if there is
/// none to read or it names another class: then only the weights can tell.
const FamilySpec* findFamilySpec(const fs::path& place);

}  // namespace reelsmith
