#pragma once

// What the families share in reading and writing a transformer's files. Functions that read throw BadInput.

#include "trainer/base/json.h"
#include "trainer/models/video_transformer.h"

namespace reelsmith {

/// Refuses a pipeline around `place` that has more than one transformer, an autoencoder, a text encoder and
/// the `others`, or whose scheduler is not for a velocity at timesteps from 0 to 1000.
void expectPlainFlowPipeline(const fs::path& place, std::set<std::string> others = {});

/// Reads the keys that diffusers' video transformers share; `published` has the defaults. The caller sets
/// `ffnWidth` and `textWidth`.
TransformerSizes readDiffusersSizes(const JsonFile& json, const TransformerSizes& published,
                                    int64_t patchSize);
/// Refuses a config that attends to an image encoder's tokens.
void expectNoImageTokens(const JsonFile& json);
/// The keys of readDiffusersSizes(), with the class name.
nlohmann::json toDiffusersConfig(std::string_view className, const TransformerSizes& sizes,
                                 int64_t patchSize);

/// Where a transformer's weights show its sizes.
struct SizeKeys {
    std::string_view blockPrefix;
    std::string ffnOutput;  ///< in the first block; its inputs give `ffnWidth`
    std::string textInput;  ///< its inputs give `textWidth`
    int64_t publishedHeadSize;
};
/// With 0 `heads`, these have the published size.
TransformerSizes inferTransformerSizes(const TensorFile& file, const SizeKeys& keys, int64_t heads);

/// Writes a safetensors file with any adapters merged. It fetches one tensor at a time through
/// ParameterSet::value(), since the largest models do not fit most hosts in fp32.
void writeMergedWeights(const fs::path& file, const ParameterSet& parameters, at::ScalarType type,
                        const TensorFile::Rename& rename = std::identity());

}  // namespace reelsmith
